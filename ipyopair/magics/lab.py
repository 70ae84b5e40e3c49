"""The kernel's end of the link to the JupyterLab plugin."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ipyopair.pair.pair import Pair


class LabLink:
    def __init__(self, shell: Any, pair: Callable[[], "Pair"]) -> None:
        self._shell = shell
        self._pair = pair

    def start(self) -> None:
        """Listen for the plugin."""

    def stop(self) -> None:
        """Stop listening."""

    def open_panel(self) -> bool:
        """Show the side panel; False without the plugin."""
        return False
