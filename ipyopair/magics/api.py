"""The functions of `ipyopair` that act on the running kernel's pair."""

from typing import Any

from IPython.core.getipython import get_ipython

from ipyopair.core.errors import OpairError
from ipyopair.magics.extension import OpairMagics, loaded_magics


def _magics() -> OpairMagics:
    shell: Any = get_ipython()
    if shell is None:
        raise OpairError("This needs IPython or Jupyter.\nElsewhere, use ipyopair.create_agent.")
    shell.extension_manager.load_extension("ipyopair")
    magics = loaded_magics(shell)
    assert magics is not None
    return magics


def register[T](agent_or_function: T) -> T:
    """Register an `Agent` subclass or a function, in place of any earlier one of that name."""
    magics = _magics()
    with magics.screen() as screen:
        magics.pair.agents.register(agent_or_function)
        magics.pair.show_problems(screen)
    return agent_or_function


def result(id_or_name: str) -> Any:
    """Wait for a background command (the latest of that name), and return its handler's value."""
    return _magics().pair.tasks.result(id_or_name)
