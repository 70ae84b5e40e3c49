"""Running code in the user's namespace, as a cell would but without being one.

A nested `run_cell` would change `Out` and `_`, and tell every extension that a cell has run.
"""

import ast
import inspect
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import CodeType, SimpleNamespace
from typing import Any

from IPython.display import display

from ipyopair.commands.runner import call_user_code
from ipyopair.core.messages import Json
from ipyopair.core.shadow import shadow
from ipyopair.kernel.capture import Capture


def execute(shell: Any, code: str, python: str, count: int) -> tuple[list[Json], bool]:
    """Run `python`, which is `code` with its magics translated. Give the outputs and if it failed.

    The user sees the outputs as they come, except for the error. An interrupt passes through.
    """
    run = _Run(shell, Capture(shell, count, whole=True))
    with ExitStack() as stack:
        stack.callback(run.capture.stop)
        # `exit()` asks the shell to close the kernel, where SystemExit only ends this code.
        stack.callback(shadow(shell, "ask_exit", sys.exit))
        stack.callback(_flush_figures, shell)
        stack.enter_context(_autoreloading(shell, code, python))
        with shell.builtin_trap, run.catching():
            run.start(_compile(shell, code, python, count))
    outputs = run.capture.stop()
    # Magics such as %run show an error themselves, and do not raise it.
    return outputs, any(output["output_type"] == "error" for output in outputs)


class _Run:
    def __init__(self, shell: Any, capture: Capture) -> None:
        self.capture = capture
        self._scopes = shell.user_global_ns, shell.user_ns

    @contextmanager
    def catching(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self.capture.add_error(error)

    def start(self, blocks: list[CodeType]) -> None:
        if any(map(_awaits, blocks)):
            call_user_code("The code", lambda: self._run_awaiting(blocks))
        else:
            for block in blocks:
                _show(eval(block, *self._scopes))

    async def _run_awaiting(self, blocks: list[CodeType]) -> None:
        with self.catching():
            for block in blocks:
                value = eval(block, *self._scopes)
                _show(await value if _awaits(block) else value)


def _compile(shell: Any, code: str, python: str, count: int) -> list[CodeType]:
    """The statements, and apart from them a last expression, whose value is to be shown."""
    name = shell.compile.cache(python, count, raw_code=code)
    tree = shell.transform_ast(shell.compile.ast_parse(python, filename=name))
    pieces = [(tree, "exec")]
    if tree.body and isinstance(tree.body[-1], ast.Expr) and not python.rstrip().endswith(";"):
        pieces.append((ast.Expression(tree.body.pop().value), "eval"))
    with shell.compile.extra_flags(ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
        return [shell.compile(piece, name, mode) for piece, mode in pieces]


def _awaits(block: CodeType) -> bool:
    return bool(block.co_flags & inspect.CO_COROUTINE)


def _show(value: object) -> None:
    if value is not None:
        display(value)


@contextmanager
def _autoreloading(shell: Any, code: str, python: str) -> Iterator[None]:
    """Give `%autoreload` its turn, or code would run a module as it was before an edit."""
    magics = shell.magics_manager.registry.get("AutoreloadMagics")
    with suppress(Exception):
        magics.pre_run_cell(SimpleNamespace(raw_cell=code, transformed_cell=python))
    yield
    with suppress(Exception):
        magics.post_execute_hook()


def _flush_figures(shell: Any) -> None:
    """Show the open plots, where the end of a cell would."""
    flush = getattr(sys.modules.get("matplotlib_inline.backend_inline"), "flush_figures", None)
    if flush and flush in shell.events.callbacks["post_execute"]:
        flush()
