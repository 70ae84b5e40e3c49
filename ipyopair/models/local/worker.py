"""The child process: it fetches one model, loads it and answers, in lines of JSON.

Downloading and loading cannot be interrupted in place, which is why they happen here. This file
runs as a script and imports nothing of ipyopair. It ends when its standard input closes.
"""

import json
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

lazy from huggingface_hub import constants, snapshot_download, try_to_load_from_cache
lazy from mistralrs import ChatCompletionRequest, Runner, ToolChoice, Which
lazy from tqdm import tqdm

Json = dict[str, Any]
Send = Callable[[Json], None]

_FILES = {
    "allow_patterns": ["*.json", "*.jinja", "model*.safetensors", "*.model"],
    "ignore_patterns": ["*/*"],
}
_QUANTISE_FROM_BYTES = 3_000_000_000
_LONGEST_WAIT = 86_400  # seconds


def find_folder(name: str) -> Path | None:
    """The model's folder, if all of it is on this machine."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    with suppress(ValueError, OSError):
        if isinstance(config := try_to_load_from_cache(name, "config.json"), str):
            folder = Path(config).parent
            shards = _read(folder / "model.safetensors.index.json").get("weight_map", {})
            weights = set(shards.values()) or {"model.safetensors"}
            needed = {"tokenizer.json", "tokenizer_config.json", *weights}
            return folder if all((folder / file).exists() for file in needed) else None
    return None


def _read(path: Path) -> Json:
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def bound_timeouts() -> None:
    """People set these to a huge number to mean "never", which overflows in httpcore2."""
    for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        setattr(constants, name, min(getattr(constants, name), _LONGEST_WAIT))


def _download(name: str, send: Send, orders: SimpleQueue[Json]) -> Path:
    class Progress(tqdm):
        def __init__(self, *args: Any, name: str = "", **options: Any) -> None:
            super().__init__(*args, **options | {"disable": False, "mininterval": 0.5})

        def display(self, *args: Any, **options: Any) -> None:
            if self.unit == "B":
                send({"downloaded": self.n})

    if name.startswith((".", "~")) or os.path.isabs(name):
        raise ValueError("there is no such folder")
    bound_timeouts()
    files = snapshot_download(name, dry_run=True, **_FILES)
    if not any(file.filename.endswith(".safetensors") for file in files):
        raise ValueError("it has no safetensors weights")
    send({"to_download": sum(file.file_size or 0 for file in files if file.will_download)})
    orders.get()  # the go-ahead; after a no, the process is ended
    return Path(snapshot_download(name, tqdm_class=Progress, **_FILES))


def _load(folder: Path) -> tuple[Any, Json]:
    """The runner, and what the model can do."""
    size = sum(file.stat().st_size for file in folder.glob("*.safetensors"))
    if not size or not (config := _read(folder / "config.json")):
        raise ValueError("its folder needs config.json and safetensors weights")
    quantisation = "Q4K" if size > _QUANTISE_FROM_BYTES else None
    runner = Runner(Which.Plain(str(folder)), token_source="none", in_situ_quant=quantisation)
    templates = [_read(folder / "tokenizer_config.json").get("chat_template")]
    templates += [file.read_bytes() for file in folder.glob("*.jinja")]
    window = config.get("max_position_embeddings")
    return runner, {"window": window, "tools": "tools" in str(templates)}


def _answer(runner: Any, request: Json, options: Json) -> Iterator[Json]:
    """The reply to a Chat Completions request, as its chunks."""
    if tools := request.get("tools"):
        options |= {"tool_schemas": list(map(json.dumps, tools)), "tool_choice": ToolChoice.Auto}
    messages = list(map(_plain_message, request["messages"]))
    asked = ChatCompletionRequest(messages, "default", stream=True, **options)
    for chunk in runner.send_chat_completion_request(asked):
        choice, counts = chunk.choices[0], chunk.usage
        delta = {"content": choice.delta.content, "reasoning": choice.delta.reasoning_content}
        delta["tool_calls"] = [
            {"id": call.id, "function": _fields(call.function, "name", "arguments")}
            for call in choice.delta.tool_calls or ()
        ]
        yield {
            "choices": [{"delta": delta, "finish_reason": choice.finish_reason}],
            "usage": counts and _fields(counts, "prompt_tokens", "completion_tokens"),
        }


def _kept_short(chunks: Iterator[Json], tokens: int) -> Iterator[Json]:
    """End with the first sentence or code block after that many tokens, or after twice as many."""
    text = ""
    for count, chunk in enumerate(chunks, 1):
        yield chunk
        choice = chunk["choices"][0]
        text += choice["delta"]["content"] or ""
        is_in_code = text.count("```") % 2
        is_whole = not is_in_code and re.search(r"(?:\D[.!?]|```)\s*$", text)
        if not choice["finish_reason"] and count >= (tokens if is_whole else 2 * tokens):
            ending = "" if is_whole else " …" + "\n```" * is_in_code
            yield {"choices": [{"delta": {"content": ending}, "finish_reason": "stop"}]}
            return


def _counted(chunks: Iterator[Json], runner: Any, request: Json) -> Iterator[Json]:
    """mistralrs counts tokens only for a reply that it ends itself."""
    count, usage = 0, None
    for chunk in chunks:
        count, usage = count + 1, chunk.get("usage")
        yield chunk
    if not usage:
        prompt = "\n".join(_plain_message(message)["content"] for message in request["messages"])
        given = len(runner.tokenize_text(prompt, False, None))
        yield {"usage": {"prompt_tokens": given, "completion_tokens": count - 1}}


def _fields(holder: object, *names: str) -> Json:
    return {name: getattr(holder, name) for name in names}


def _plain_message(message: Json) -> dict[str, str]:
    """mistralrs takes only text, so past calls are written as Qwen's template writes them."""
    lines = [message.get("content")]
    for function in (call["function"] for call in message.get("tool_calls", ())):
        made = f'{{"name": "{function["name"]}", "arguments": {function["arguments"]}}}'
        lines.append(f"<tool_call>\n{made}\n</tool_call>")
    return {"role": message["role"], "content": "\n".join(filter(None, lines))}


def _listen(orders: SimpleQueue[Json]) -> None:
    try:
        for line in sys.stdin.buffer:
            orders.put(json.loads(line))
    finally:
        os._exit(0)


def _serve(name: str, send: Send, orders: SimpleQueue[Json]) -> None:
    folder = find_folder(name) or _download(name, send, orders)
    send({"loading": True})
    runner, abilities = _load(folder)
    send({"ready": abilities})
    while order := orders.get():
        request, options = order["request"], order["options"]
        enough = options.pop("enough_tokens", None)
        try:
            chunks = _answer(runner, request, options)
            if enough:
                chunks = _counted(_kept_short(chunks, enough), runner, request)
            for chunk in chunks:
                send(chunk)
            del chunks  # which stops the generation
        except ValueError as error:
            send({"error": {"message": str(error), "code": 400}})
        send({"done": True})


def main(name: str) -> None:
    output = open(os.dup(1), "wb", buffering=0)  # noqa: SIM115
    os.dup2(2, 1)  # libraries log to standard output
    orders: SimpleQueue[Json] = SimpleQueue()
    threading.Thread(target=_listen, args=(orders,), daemon=True).start()

    def send(event: Json) -> None:
        output.write(json.dumps(event).encode() + b"\n")

    try:
        _serve(name, send, orders)
    except BaseException as error:  # a panic in mistralrs is no `Exception`
        send({"fatal": str(error) or type(error).__name__})
    finally:
        os._exit(1)


if __name__ == "__main__":
    main(sys.argv[1])
