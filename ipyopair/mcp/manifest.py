"""Servers that describe themselves at `URL/manifest` and take calls at `URL/tools/NAME`."""

import base64
import json
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx2

from ipyopair.core import limits
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json
from ipyopair.mcp.network import RESPONSE_BYTES, is_event_stream, read_within
from ipyopair.mcp.results import ToolFailed
from ipyopair.mcp.server import below, without_credentials

_SHAPE = '{"name": ..., "tools": [{"name": ..., "description": ..., "parameters": ...}]}'


class Offer(NamedTuple):
    """What a server says of itself, not checked yet."""

    name: str
    tools: list[Any]
    endpoint: str = ""


class NoManifest(OpairError):
    """There is nothing at /manifest."""


class BadManifest(OpairError):
    """What is at /manifest is not one."""

    def __init__(self, url: str, problem: str) -> None:
        super().__init__(f"The manifest at {url} is malformed: {problem}.\nIt must be {_SHAPE}.")


async def fetch_manifest(http: httpx2.AsyncClient, base: str) -> Offer:
    url = below(base, "manifest")
    shown = without_credentials(url)
    async with http.stream("GET", url, headers={"Accept": "application/json"}) as response:
        if not response.is_success or is_event_stream(response):
            raise NoManifest(f"HTTP {response.status_code}")
        body = await read_within(response, limits.MANIFEST_BYTES, f"The manifest at {shown}")
    try:
        manifest = json.loads(body)
    except ValueError, RecursionError:
        raise BadManifest(shown, "it is not valid JSON") from None
    if not isinstance(manifest, dict):
        raise BadManifest(shown, "it is not a JSON object")
    if not (isinstance(name := manifest.get("name"), str) and name.strip()):
        raise BadManifest(shown, 'it has no "name"')
    if not isinstance(manifest.get("tools"), list):
        raise BadManifest(shown, 'it has no list of "tools"')
    return Offer(name, manifest["tools"])


async def post_call(http: httpx2.AsyncClient, base: str, tool: str, arguments: Json) -> Json:
    """Call a tool without MCP, and put its answer in the shape of an MCP result."""
    step = quote(tool, safe="") if tool.strip(".") else "%2E" * len(tool)
    async with http.stream("POST", below(base, f"tools/{step}"), json=arguments) as response:
        body = await read_within(response, RESPONSE_BYTES, "The tool's result")
    kind = response.headers.get("content-type", "").partition(";")[0]
    if response.is_success and kind.startswith("image/"):
        data = base64.b64encode(body).decode()
        return {"content": [{"type": "image", "mimeType": kind, "data": data}]}
    text = body.decode(response.encoding or "utf-8", "replace").removeprefix("\ufeff")
    if not response.is_success:
        raise ToolFailed(f"The server answered HTTP {response.status_code}. {text}")
    if "\0" in text[:8000] or kind == "application/pdf":
        return {"content": [{"type": "resource", "resource": {"mimeType": kind or "binary"}}]}
    with suppress(ValueError, RecursionError):
        if _is_result(result := json.loads(text)):
            return dict(result)
    return {"content": [{"type": "text", "text": text}] if text else []}


def _is_result(answer: Any) -> bool:
    keys = {"content", "structuredContent", "isError", "_meta"}
    blocks = answer.get("content") if isinstance(answer, dict) and set(answer) <= keys else None
    kinds = ("text", "image", "audio", "resource", "resource_link")
    return isinstance(blocks, list) and all(
        isinstance(block, dict) and block.get("type") in kinds for block in blocks
    )
