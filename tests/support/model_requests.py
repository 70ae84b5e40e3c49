"""A request as the scripted model server received it, readable whatever its wire format."""

import json
from dataclasses import dataclass
from functools import cached_property

APIS = {
    "/chat/completions": "openai-chat",
    "/responses": "openai-responses",
    "/messages": "anthropic",
}


@dataclass
class Received:
    path: str
    headers: object  # names match in any case
    text: str
    arrived: float  # by `time.perf_counter`

    @cached_property
    def json(self):
        return json.loads(self.text)

    @property
    def api(self):
        path = self.path.partition("?")[0]
        return next((api for ending, api in APIS.items() if path.endswith(ending)), None)

    @property
    def model(self):
        return self.json["model"]

    @property
    def history(self):
        return self.json["input" if self.api == "openai-responses" else "messages"]

    @property
    def system(self):
        told = [entry["content"] for entry in self.history if entry.get("role") == "system"]
        return text_of(self.json.get("system") or self.json.get("instructions") or [*told, ""][0])

    @property
    def tool_names(self):
        return [tool.get("function", tool)["name"] for tool in self.json.get("tools", [])]

    @property
    def tool_results(self):
        found = []
        for entry in self.history:
            if entry.get("role") == "tool" or entry.get("type") == "function_call_output":
                found.append(text_of(entry.get("content", entry.get("output"))))
            found += [text_of(b.get("content")) for b in blocks(entry, "tool_result")]
        return found

    @property
    def last_user(self):
        """All text of the trailing user messages."""
        texts = []
        for entry in reversed(self.history):
            if entry.get("role") != "user":
                break
            texts.insert(0, text_of(entry["content"]))
        return "\n\n".join(texts)


def blocks(entry, *kinds):
    content = entry.get("content")
    return [b for b in content if b["type"] in kinds] if isinstance(content, list) else []


def text_of(content):
    if isinstance(content, list):
        return "\n\n".join(block["text"] for block in content if "text" in block)
    return content or ""
