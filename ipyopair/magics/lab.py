"""Opens the link to the JupyterLab plugin, and builds the pair once its panel is on screen."""

from collections.abc import Callable
from typing import Any

from ipyopair.ui.frontend import in_kernel
lazy from ipyopair.pair.pair import Pair
lazy from ipyopair.ui.lab_link import Link


class LabLink:
    def __init__(self, shell: Any, pair: Callable[[], Pair]) -> None:
        self._shell = shell
        self._pair = pair
        self._link: Link | None = None

    def start(self) -> None:
        if in_kernel(self._shell):
            self._link = Link(self._shell)
            self._link.changed.connect(self._pages_changed)
            self._link.open()

    def stop(self) -> None:
        if self._link:
            self._link.close()
            self._link = None

    def open_panel(self) -> bool:
        """Show the side panel; False without the plugin."""
        if not (self._link and (page := self._link.page())):
            return False
        self._link.tell(page.session, "open-panel")
        return True

    def _pages_changed(self) -> None:
        if self._link and self._link.watchers():
            # On the main thread, between cells, where no cell can be building it too.
            self._shell.kernel.io_loop.add_callback(self._build_pair)

    def _build_pair(self) -> None:
        if self._link is None:
            return
        try:
            self._pair()
        except Exception as error:
            self._link.tell("", "failed", message=f"ipyopair could not start: {error}")
