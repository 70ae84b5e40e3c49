"""Listening to what running code shows, without changing any of it."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import get_ident
from traceback import walk_tb
from typing import Any

from ipyopair.core.messages import Json
from ipyopair.core.secrets import learn_secrets
from ipyopair.core.shadow import shadow
from ipyopair.kernel.outputs import Outputs
lazy from ipyopair.kernel.tracebacks import error_output


class Capture:
    """Records streams, displays, the result and errors from now until `stop`.

    It takes what IPython has already formatted, so no `repr` runs a second time.
    """

    def __init__(self, shell: Any, count: int, *, whole: bool = False) -> None:
        self._shell = shell
        self._count = count
        self._outputs = Outputs(whole=whole)
        self._is_stopped = False
        self._displaying: set[int] = set()  # threads; a terminal prints what they display
        self._last_error: BaseException | None = None
        self._restorers: list[Callable[[], None]] = []
        self._tee("stdout")
        self._tee("stderr")
        self._tap(shell.display_pub, "publish", self._on_display)
        self._tap(shell.display_pub, "clear_output", lambda wait=False: self._outputs.clear())
        self._tap(shell.displayhook, "write_output_prompt", lambda: None)
        self._tap(shell.displayhook, "write_format_data", self._on_result)
        self._tap(shell, "_showtraceback", lambda kind, error, lines: self.add_error(error))

    def add_error(self, error: BaseException) -> None:
        if error is not self._last_error:
            self._last_error = error
            for frame, _ in walk_tb(error.__traceback__):  # its message may quote a local variable
                if frame.f_globals is self._shell.user_ns and frame.f_locals is not frame.f_globals:
                    learn_secrets(frame.f_locals)
            self._outputs.error(error_output(self._shell, error))

    def stop(self) -> list[Json]:
        self._is_stopped = True
        while self._restorers:
            self._restorers.pop()()
        return self._outputs.as_list()

    @property
    def _listening(self) -> bool:
        return not self._is_stopped and get_ident() not in self._displaying

    def _tee(self, name: str) -> None:
        stream = getattr(sys, name)
        if not hasattr(stream, "__dict__"):
            return
        original, record = stream.write, partial(self._outputs.write, name)

        def write(text: Any, *rest: Any, **options: Any) -> Any:
            written = original(text, *rest, **options)
            if self._listening and text and isinstance(text, str):
                record(text)
            return written

        self._restorers.append(shadow(stream, "write", write))

    def _tap(self, holder: Any, name: str, listener: Callable[..., None]) -> None:
        original = getattr(holder, name)

        def tapped(*arguments: Any, **options: Any) -> Any:
            if not self._listening:
                return original(*arguments, **options)
            with suppress(Exception):  # an odd output is not worth the user's cell
                listener(*arguments, **options)
            self._displaying.add(thread := get_ident())
            try:
                return original(*arguments, **options)
            finally:
                self._displaying.discard(thread)

        self._restorers.append(shadow(holder, name, tapped))

    def _on_display(self, data: Json, *_: Any, **options: Any) -> None:
        display_id = (options.get("transient") or {}).get("display_id", "")
        self._outputs.display(data, display_id, options.get("update", False))

    def _on_result(self, format_dict: Json, md_dict: Json | None = None) -> None:
        self._outputs.result(format_dict, self._count)
