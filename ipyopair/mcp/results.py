"""From a server's result to what the model is given."""

import base64
import json
from collections.abc import Iterator
from typing import Any

from ipyopair.commands.results import values
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Image, Json, Text
from ipyopair.core.secrets import redact, redact_data
from ipyopair.core.text import one_line

# What every provider takes. One picture that a provider refuses would fail each later request.
_IMAGE_MARKS = {
    b"\x89PNG\r\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"RIFF": "image/webp",
}
_IMAGE_CHARACTERS = 5_000_000


class ToolFailed(OpairError):
    """The tool itself reported a failure. The user sees the first line, and the model all of it."""

    def __init__(self, report: str) -> None:
        report = redact(report).strip() or "The tool failed and gave no reason."
        headline = one_line(report, 200)
        super().__init__(headline)
        self.args = (report if report == headline else f"{headline}\n{report}",)


def parts_of(result: Json) -> list[Text | Image]:
    """The content of an MCP `CallToolResult`. Raises `ToolFailed` if it reports a failure."""
    parts = [_part(block) for block in result.get("content", ())]
    texts = [part.text for part in parts if isinstance(part, Text)]
    structured = result.get("structuredContent")
    if structured is not None and not _repeats(structured, texts):
        texts.append(json.dumps(redact_data(structured), ensure_ascii=False))
        parts.append(values(texts[-1]))
    if result.get("isError"):
        raise ToolFailed("\n".join(texts))
    if not texts:
        parts.insert(0, values("The result is this picture.") if parts else Text("Done."))
    return parts


def _part(block: Json) -> Text | Image:
    if block.get("type") == "resource_link":
        return values(f"Link: {block.get('name', '')} {block.get('uri', '')}")
    body = block["resource"] if isinstance(block.get("resource"), dict) else block
    if "text" in body:
        return values(str(body["text"]))
    kind = str(body.get("mimeType") or block.get("type"))
    image = _image(body.get("data") or body.get("blob")) if kind.startswith("image") else None
    return image or values(f"[Content of type {kind} is left out: it cannot be sent to a model.]")


def _image(encoded: Any) -> Image | None:
    try:
        picture = base64.b64decode(encoded) if len(encoded) <= _IMAGE_CHARACTERS else b""
    except TypeError, ValueError:
        return None
    for mark, media_type in _IMAGE_MARKS.items():
        if picture.startswith(mark):
            return Image(media_type, base64.b64encode(picture).decode())
    return None


def _repeats(structured: Any, texts: list[str]) -> bool:
    """Most servers send a structured result as text too, some of them wrapped as `result`."""
    parsed = list(_parsed(texts))
    if isinstance(structured, dict) and list(structured) == ["result"] and texts:
        return structured in parsed or structured["result"] in (texts, parsed, *texts, *parsed)
    return structured in parsed


def _parsed(texts: list[str]) -> Iterator[Any]:
    for text in texts:
        try:
            yield json.loads(text)
        except ValueError, RecursionError:
            yield text
