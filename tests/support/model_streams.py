"""A scripted answer as the server-sent events of each wire format."""

import json
from itertools import groupby

from tests.support.model_replies import Calling, Raw, Thinking


def _runs(answer):
    """The answer's parts, with the strings in a row gathered in a list."""
    for is_text, run in groupby(answer.parts, lambda part: isinstance(part, str)):
        parts = list(run)
        yield from [parts] if is_text else parts


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _usage(answer, request):
    said = sum(len(part) if isinstance(part, str) else 40 for part in answer.parts)
    counts = {"input": len(request.text) // 4, "output": said // 4 + 1, "cached": 0}
    counts |= answer.usage or {}
    return counts["input"], counts["output"], counts["cached"]


def _id(part, prefix, number, index):
    return f"{prefix}_{number}_{index}" if part.id is None else part.id


def _finished(answer):
    return answer.ending in ("stop", "length")


def _has_calls(answer):
    return any(isinstance(part, Calling) for part in answer.parts)


def _named(events, answer):
    pieces = [f"event: {e['type']}\ndata: {json.dumps(e)}\n\n".encode() for e in events]
    return Raw(pieces, answer.ending, answer.delay)


def chat(answer, request, number, strictness):
    deltas, index = [{"role": "assistant", "content": ""}], 0
    for part in answer.parts:
        if isinstance(part, Thinking):
            strictness.issued.add(part.text)
            deltas.append({"reasoning_content": part.text})
        elif isinstance(part, Calling):
            first, rest = _halves(part.arguments)
            opening = {"index": index, "id": _id(part, "call", number, index), "type": "function"}
            opening["function"] = {"name": part.name, "arguments": first}
            more = {"index": index, "function": {"arguments": rest}}
            deltas += [{"tool_calls": [opening]}, {"tool_calls": [more]}]
            index += 1
        else:
            deltas.append({"content": part})
    chunks = [{"choices": [{"index": 0, "delta": d, "finish_reason": None}]} for d in deltas]
    if _finished(answer):
        reason = "tool_calls" if index and answer.ending == "stop" else answer.ending
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
        given, made, cached = _usage(answer, request)
        usage = {"prompt_tokens": given, "completion_tokens": made, "total_tokens": given + made}
        usage["prompt_tokens_details"] = {"cached_tokens": cached}
        chunks.append({"choices": [], "usage": usage})
    head = {"id": f"c{number}", "object": "chat.completion.chunk", "created": 0}
    head["model"] = request.model
    pieces = [f"data: {json.dumps(head | chunk)}\n\n".encode() for chunk in chunks]
    return Raw(pieces + [b"data: [DONE]\n\n"] * _finished(answer), answer.ending, answer.delay)


def responses(answer, request, number, strictness):
    response = {"id": f"resp_{number}", "object": "response", "model": request.model, "output": []}
    events, items = [{"type": "response.created", "response": response}], []
    for index, part in enumerate(_runs(answer)):
        if isinstance(part, Thinking):
            sealed = f"sealed-{id(strictness)}-{number}-{index}"
            strictness.issued.add(sealed)
            summary = [{"type": "summary_text", "text": part.text}]
            item = {"type": "reasoning", "summary": summary, "encrypted_content": sealed}
            kind, pieces, empty = "reasoning_summary_text", [part.text], {"summary": []}
        elif isinstance(part, Calling):
            item = {"type": "function_call", "name": part.name, "arguments": part.arguments}
            item["call_id"] = _id(part, "call", number, index)
            kind, pieces = "function_call_arguments", _halves(part.arguments)
            empty = {"arguments": ""}
        else:
            content = [{"type": "output_text", "text": "".join(part), "annotations": []}]
            item = {"type": "message", "role": "assistant", "content": content}
            kind, pieces, empty = "output_text", part, {"content": []}
        item["id"] = f"item_{number}_{index}"
        at = {"output_index": index, "item_id": item["id"]}
        events.append({"type": "response.output_item.added", "item": item | empty, **at})
        events += [{"type": f"response.{kind}.delta", "delta": p, **at} for p in pieces]
        if _finished(answer):
            events.append({"type": "response.output_item.done", "item": item, **at})
        items.append(item)
    if _finished(answer):
        given, made, cached = _usage(answer, request)
        usage = {"input_tokens": given, "output_tokens": made, "total_tokens": given + made}
        usage["input_tokens_details"] = {"cached_tokens": cached}
        status = "completed" if answer.ending == "stop" else "incomplete"
        final = response | {"output": items, "usage": usage, "status": status}
        if status == "incomplete":
            final["incomplete_details"] = {"reason": "max_output_tokens"}
        events.append({"type": f"response.{status}", "response": final})
    return _named(events, answer)


def anthropic(answer, request, number, strictness):
    given, made, cached = _usage(answer, request)
    usage = {"input_tokens": given - cached, "cache_read_input_tokens": cached, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": []}
    message |= {"model": request.model, "usage": usage}
    events = [{"type": "message_start", "message": message}]
    for index, part in enumerate(_runs(answer)):
        if isinstance(part, Thinking):
            block = {"type": "thinking", "thinking": "", "signature": ""}
            signature = strictness.signature(request, request.history)
            deltas = [{"type": "thinking_delta", "thinking": part.text}]
            deltas.append({"type": "signature_delta", "signature": signature})
        elif isinstance(part, Calling):
            block = {"type": "tool_use", "name": part.name, "input": {}}
            block["id"] = _id(part, "toolu", number, index)
            deltas = [
                {"type": "input_json_delta", "partial_json": p} for p in _halves(part.arguments)
            ]
        else:
            block = {"type": "text", "text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in part]
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        if _finished(answer):
            events.append({"type": "content_block_stop", "index": index})
    if _finished(answer):
        reason = "tool_use" if _has_calls(answer) else "end_turn"
        delta = {"stop_reason": reason if answer.ending == "stop" else "max_tokens"}
        events.append({"type": "message_delta", "delta": delta, "usage": {"output_tokens": made}})
        events.append({"type": "message_stop"})
    return _named(events, answer)


STREAMS = {"openai-chat": chat, "openai-responses": responses, "anthropic": anthropic}
