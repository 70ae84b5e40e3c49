"""A model that runs on this machine, with no server."""

import json
import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

from ipyopair.core.cancel import Cancel
from ipyopair.core.errors import Declined, Failure, ModelError, NobodyToAsk
from ipyopair.core.events import StatusRow
from ipyopair.core.messages import Json, Request
from ipyopair.core.protocols import Approval, Documents, Screen
from ipyopair.models.discovery import Unconfirmed
from ipyopair.models.failures import Problem
from ipyopair.models.local import DEFAULT_MODEL, WEAK_MODEL, is_installed
from ipyopair.models.local.child import Child
from ipyopair.models.local.worker import find_folder
from ipyopair.models.model import Model, refuse_if_too_long
from ipyopair.models.providers import Provider
from ipyopair.models.wire.base import Writer
lazy from ipyopair.models.transport import Transport

ASK_FROM_BYTES = 1_000_000_000
_DEFAULT_MODEL_BYTES = 8_060_000_000

# Prompts are sized to these windows, so that a CPU reads them in tolerable time.
_WINDOW = 16_384
_WEAK_WINDOW = 3072

_SAMPLING = {"temperature": 0.7, "top_p": 0.8, "top_k": 20, "max_tokens": 4096}
# The weak model wanders and rarely stops by itself, so it is held to a few sentences.
_WEAK_SAMPLING = {"top_k": 1, "repetition_penalty": 1.05, "max_tokens": 400, "enough_tokens": 60}
_WEAK_NOTICE = (
    "SmolLM2-135M is a tiny model that is often wrong and cannot call tools. For real work, set a "
    f"provider's key, start Ollama, or use /model {DEFAULT_MODEL}."
)


class LocalModel(Model):
    """An interrupt ends its process, and the next message loads it again."""

    def __init__(
        self, provider: Provider, model_id: str, transport: Transport, stored_rates: Documents
    ) -> None:
        super().__init__(provider, model_id, transport, stored_rates)
        self._is_weak = self.name.lower() == WEAK_MODEL.lower()
        self.measured_window = _WEAK_WINDOW if self._is_weak else _WINDOW
        self.learn("tools", present=not self._is_weak)
        self.learn("images", present=False)
        self._true_window = self.measured_window
        self._child: Child | None = None
        self._lock = threading.Lock()

    @property
    def is_at_hand(self) -> bool:
        return is_installed() and find_folder(self.id) is not None

    def without_tools_notice(self) -> str:
        return _WEAK_NOTICE if self._is_weak else super().without_tools_notice()

    def prepare(self, screen: Screen, cancel: Cancel) -> None:
        if self._child and self._child.is_running:
            return
        if not is_installed():
            raise ModelError(
                Failure.BAD_REQUEST,
                f'{self.name} needs the embedded runtime.\nRun pip install "ipyopair[local]".',
            )
        if self._is_weak:
            self.tell_once(screen, _WEAK_NOTICE)
        with self._alone(cancel):
            if not (self._child and self._child.is_running):
                self._child = self._start(screen, cancel)

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            child.stop()

    def events(
        self, request: Request, writer: Writer, body: bytes, cancel: Cancel
    ) -> Generator[Any]:
        refuse_if_too_long(request, self._true_window)
        options = dict(_WEAK_SAMPLING if self._is_weak else _SAMPLING)
        options["max_tokens"] = self.provider.max_output or options["max_tokens"]
        with self._alone(cancel):
            if (child := self._child) is None:
                raise Problem(Failure.SERVER, "its process was stopped")
            try:
                child.send(b'{"options":%s,"request":%s}' % (json.dumps(options).encode(), body))
                while "done" not in (event := child.receive(cancel)):
                    yield event
            except BaseException:
                self.close()
                raise

    @contextmanager
    def _alone(self, cancel: Cancel) -> Iterator[None]:
        while not self._lock.acquire(timeout=0.05):
            cancel.check()
        try:
            yield
        finally:
            self._lock.release()

    def _start(self, screen: Screen, cancel: Cancel) -> Child:
        is_agreed = self.name == DEFAULT_MODEL and not self.is_at_hand
        if is_agreed:  # before anything is asked of the network
            self._ask_to_download(_DEFAULT_MODEL_BYTES, screen)
        child = Child(self.id)
        try:
            abilities = self._await_loading(child, screen, cancel, is_agreed)
        except BaseException as error:
            child.stop()
            screen.emit(StatusRow("local", f"Did not load {self.name}", "failed"))
            if isinstance(error, Problem):
                raise ModelError(
                    Failure.BAD_REQUEST,
                    f"Cannot load {self.name}: {error.detail}\nName a text model on Hugging Face "
                    "that you can reach, or a folder that holds one, as local/NAME_OR_FOLDER.",
                ) from None
            raise
        self._true_window = abilities["window"] or self._true_window
        self.measured_window = min(self._true_window, _WEAK_WINDOW if self._is_weak else _WINDOW)
        self.learn("tools", present=abilities["tools"])
        screen.emit(StatusRow("local", f"Loaded {self.name}", "done"))
        return child

    def _await_loading(self, child: Child, screen: Screen, cancel: Cancel, is_agreed: bool) -> Json:
        size = 0
        while True:
            match child.receive(cancel):
                case {"to_download": size}:
                    if size >= ASK_FROM_BYTES and not is_agreed:
                        self._ask_to_download(size, screen)
                    child.send(b"{}")
                case {"downloaded": done}:
                    share = f"{min(done / (size or 1), 1):.0%} of {_in_words(size)}"
                    screen.emit(StatusRow("local", f"Downloading {self.id}: {share}"))
                case {"loading": _}:
                    screen.emit(StatusRow("local", f"Loading {self.name}"))
                case {"ready": dict(abilities)}:
                    return abilities

    def _ask_to_download(self, size: int, screen: Screen) -> None:
        question = Approval(
            f"Download {self.id} ({_in_words(size)}) from Hugging Face",
            warning="It runs on this machine, so none of your data leaves it. Without a GPU it is "
            "slow; a provider's key or a running Ollama needs no download.",
        )
        other = "Set a key such as ANTHROPIC_API_KEY, start Ollama, or name a model in Opair.model"
        try:
            approved = screen.approve(question).approved
        except NobodyToAsk:
            raise Unconfirmed(
                f"No model is ready: nobody is here to agree to downloading {self.name} "
                f"({_in_words(size)}).\n{other}; or run this once in a live notebook."
            ) from None
        if not approved:
            raise Declined(f"Nothing was downloaded.\n{other}.")


def _in_words(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
