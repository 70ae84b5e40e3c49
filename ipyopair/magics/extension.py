"""What `%load_ext ipyopair` sets up, and what unloading takes away again."""

import atexit
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from IPython.core.magic import Magics, cell_magic, line_magic, magics_class, no_var_expand

from ipyopair.commands import declared
from ipyopair.core.errors import Cancelled, OpairError
from ipyopair.core.protocols import Screen
from ipyopair.core.settings import settings_from
from ipyopair.kernel.cell_log import CellLog
from ipyopair.magics.completion import Completion
from ipyopair.magics.lab import LabLink
from ipyopair.magics.transform import keep_message_literal, slash_transformer
lazy from ipyopair.commands.declare import is_declared
lazy from ipyopair.magics.dispatch import run_agent_cell, run_line
lazy from ipyopair.pair.pair import Pair
lazy from ipyopair.ui.screens import open_screen


@magics_class
class OpairMagics(Magics):
    """The magics. The pair itself is built at first use, which keeps loading fast."""

    shell: Any

    def __init__(self, shell: Any) -> None:
        self.settings = settings_from(parent=shell)  # if it fails, the shell is left untouched
        super().__init__(shell)
        self.cell_log = CellLog(shell)
        self._pair: Pair | None = None
        self._transformers = [keep_message_literal, slash_transformer(self._means_autocall)]
        self._completion = Completion(lambda: self.pair)
        self._lab = LabLink(shell, lambda: self.pair)

    @property
    def pair(self) -> Pair:
        if self._pair is None:
            self._pair = Pair(self.settings, self.shell, self.cell_log)
        return self._pair

    def load(self) -> None:
        self.shell.register_magics(self)
        self.shell.configurables.append(self.settings)
        self.shell.input_transformers_cleanup[:0] = self._transformers
        self.shell.Completer.custom_matchers.append(self._completion)
        self.cell_log.start()
        declared.connect(self._take_up)
        self._lab.start()
        atexit.register(self._close_pair)

    def unload(self) -> None:
        atexit.unregister(self._close_pair)
        declared.disconnect(self._take_up)
        self._lab.stop()
        self._close_pair()
        self.cell_log.stop()
        self.shell.Completer.custom_matchers.remove(self._completion)
        for transformer in self._transformers:
            self.shell.input_transformers_cleanup.remove(transformer)
        self.shell.configurables.remove(self.settings)
        self.shell.configurables.remove(self)
        manager = self.shell.magics_manager
        del manager.magics["cell"]["agent"], manager.magics["line"]["opair"]
        del manager.registry[type(self).__name__]

    def _close_pair(self) -> None:
        if self._pair:
            self._pair.close()

    def _take_up(self, function: Callable[..., Any]) -> None:
        """`@command` on a function at the top level of a cell registers it there and then."""
        name = getattr(function, "__qualname__", ".")
        if getattr(function, "__module__", "") == "__main__" and "." not in name:
            self.pair.agents.register(function)

    def _means_autocall(self, name: str) -> bool:
        """Whether `/name x` is IPython's own way to call the user's function."""
        variable, dot, _ = name.partition(".")
        namespace = self.shell.user_ns
        if variable not in namespace or not (dot or callable(namespace[variable])):
            return False
        if any(command.slash == name for command in self.pair.registry.all()):
            return False
        if not dot and is_declared(namespace[name]):  # imported, or from before a reload
            with suppress(OpairError):
                return all(one.slash != name for one in self.pair.agents.register(namespace[name]))
        return True

    @no_var_expand
    @cell_magic
    def agent(self, line: str, cell: str) -> None:
        """Talk to the pair: %%agent [NAME] [--model MODEL] [--fresh] [--define]

        The body is the message, or a command if it starts with "/". With --define it is Python,
        and the agents and @command functions that it defines are registered.
        """
        self.cell_log.mark_ours()
        with self.screen() as screen:
            run_agent_cell(self.pair, line, cell, screen)

    @no_var_expand
    @line_magic
    def opair(self, line: str) -> None:
        """A one-line message or command; with nothing after it, the status and the sidebar."""
        self.cell_log.mark_ours()
        with self.screen() as screen:
            run_line(self.pair, line, screen, self._lab.open_panel)

    @contextmanager
    def screen(self) -> Iterator[Screen]:
        """The cell's screen. Whatever goes wrong inside fails the cell in a few lines."""
        try:
            with open_screen(self.shell) as screen:
                yield screen
        except KeyboardInterrupt:
            raise Cancelled("Interrupted. The conversation is intact; send a message.") from None
        except OpairError as error:
            # IPython prints a whole traceback if an exception group is anywhere in the chain.
            error.__context__ = error.__cause__ = None
            raise
        except Exception as error:
            if self._pair and self._pair.debug:
                raise
            raise OpairError(
                f"ipyopair failed unexpectedly: {type(error).__name__}: {error}\n"
                "Run /debug and try again to see the traceback."
            ) from error


def loaded_magics(shell: Any) -> OpairMagics | None:
    magics = shell.magics_manager.registry.get(OpairMagics.__name__) if shell else None
    return magics if isinstance(magics, OpairMagics) else None
