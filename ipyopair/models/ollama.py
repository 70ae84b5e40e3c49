"""Ollama. It truncates a long prompt silently, so its real window is measured and enforced."""

import json
import math
from collections.abc import Generator
from dataclasses import replace
from typing import Any

from ipyopair.core.cancel import Cancel
from ipyopair.core.events import StatusRow
from ipyopair.core.messages import Json, Request
from ipyopair.core.protocols import Documents, Screen
from ipyopair.models.credentials import headers_for
from ipyopair.models.encoding import request_tokens
from ipyopair.models.failures import Problem
from ipyopair.models.model import Model, refuse_if_too_long
from ipyopair.models.providers import Provider
from ipyopair.models.wire.base import Writer
lazy from ipyopair.models.transport import Transport

_PROBE_SECONDS = 3.0
_LOAD_SECONDS = 600.0
_TOOLS_SHARE = 0.7  # of the window, at most, for the system prompt and the tools
_ADVICE = "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, such as 32768."


def installed_models(provider: Provider, transport: Transport) -> list[str]:
    """The chat models that run on that server, those that call tools first; none if it is down."""
    able = {
        entry["name"]: _capabilities(provider, transport, entry) or ["completion"]
        for entry in _listed(provider, transport, "tags")
        if not (entry.get("remote_host") or "embed" in entry["name"])
    }
    names = [name for name in able if "completion" in able[name]]
    return sorted(names, key=lambda name: "tools" not in able[name])


def _capabilities(provider: Provider, transport: Transport, entry: Json) -> list[str]:
    if "capabilities" not in entry and "digest" in entry:
        entry = _native(provider, transport, "show", {"model": entry["name"]})
    found = entry.get("capabilities")
    return found if isinstance(found, list) else []


def _native(
    provider: Provider,
    transport: Transport,
    path: str,
    body: Json | None = None,
    cancel: Cancel | None = None,
) -> Json:
    """The reply of Ollama's own API, or nothing if there is none."""
    url = f"{provider.base_url.rstrip('/').removesuffix('/v1')}/api/{path}"
    data = json.dumps(body).encode() if body else None
    wait = _LOAD_SECONDS if path == "generate" else _PROBE_SECONDS
    try:
        reply = transport.fetch(url, headers_for(provider), data, cancel or Cancel(), wait)
    except Problem:
        return {}
    return reply if isinstance(reply, dict) else {}


def _listed(provider: Provider, transport: Transport, path: str) -> list[Json]:
    models = _native(provider, transport, path).get("models")
    entries = models if isinstance(models, list) else []
    return [e for e in entries if isinstance(e, dict) and isinstance(e.get("name"), str)]


class OllamaModel(Model):
    def __init__(
        self, provider: Provider, model_id: str, transport: Transport, stored_rates: Documents
    ) -> None:
        super().__init__(provider, model_id, transport, stored_rates)
        self._entry: Json = {}
        self._crowded_window: int | None = None  # a window that the tools were found not to fit
        self._was_loaded = False
        self._look_up()

    @property
    def patience(self) -> float:
        """Reading a long prompt on a CPU can take many minutes."""
        return math.inf if self.provider.is_on_this_machine else super().patience

    def prepare(self, screen: Screen, cancel: Cancel) -> None:
        """Only a loaded model tells its window, which changes when the server is restarted."""
        if not self._entry:
            self._look_up()
        if not self._entry.get("digest") or self._entry.get("remote_host") or self._measure():
            return
        screen.emit(StatusRow("ollama", f"Loading {self.name}"))
        try:
            _native(self.provider, self.transport, "generate", {"model": self.id}, cancel)
        except BaseException:
            screen.emit(StatusRow("ollama", f"Stopped loading {self.name}", "failed"))
            raise
        self._was_loaded = True
        if self._measure():
            text = f"Loaded {self.name}, with a window of {self.info.window:,} tokens"
            screen.emit(StatusRow("ollama", text, "done"))
        else:
            screen.emit(StatusRow("ollama", f"Could not load {self.name}", "failed"))

    def fit(self, request: Request, screen: Screen) -> Request:
        window = self.measured_window
        offers_tools = request.tools and "tools" not in self.lacks and self.provider.tools is None
        fixed = replace(request, messages=())
        if window and offers_tools and request_tokens(fixed) > window * _TOOLS_SHARE:
            self._crowded_window = window
            self.learn("tools", present=False)
        return super().fit(request, screen)

    def without_tools_notice(self) -> str:
        if not self._crowded_window:
            return super().without_tools_notice()
        return (
            f"The window of {self.name}, {self._crowded_window:,} tokens, is too small for tools, "
            f"so it answers from the context alone. {_ADVICE}"
        )

    def events(
        self, request: Request, writer: Writer, body: bytes, cancel: Cancel
    ) -> Generator[Any]:
        if self.measured_window:
            refuse_if_too_long(request, self.measured_window, _ADVICE)
        return super().events(request, writer, body, cancel)

    def _own_entry(self, entries: list[Json]) -> Json:
        return next((e for e in entries if e["name"] in (self.id, f"{self.id}:latest")), {})

    def _look_up(self) -> None:
        self._entry = self._own_entry(_listed(self.provider, self.transport, "tags"))
        if capabilities := _capabilities(self.provider, self.transport, self._entry):
            self.learn("tools", present="tools" in capabilities)
            self.learn("images", present="vision" in capabilities)

    def _measure(self) -> bool:
        """Take the window from the loaded model. False if it is not loaded."""
        running = _listed(self.provider, self.transport, "ps")
        # Models that share their weights run as one, under the name of the first to be loaded.
        twins = (e for e in running if self._was_loaded and _weights(e) == _weights(self._entry))
        loaded = self._own_entry(running) or next(twins, {})
        window = loaded.get("context_length")
        if isinstance(window, int) and window > 0:
            self.measured_window = window
            if self._crowded_window and window > self._crowded_window:
                self._crowded_window = None
                self.learn("tools", present=True)
        return bool(loaded)


def _weights(entry: Json) -> list[object]:
    details = entry.get("details") or {}
    return [details.get(key) for key in ("family", "parameter_size", "quantization_level")]
