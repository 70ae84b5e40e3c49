"""The JupyterLab plugin, in a kernel."""

from typing import TYPE_CHECKING

from ipyopair.ui.frontend import in_kernel

if TYPE_CHECKING:
    from ipyopair.pair.pair import Pair


def install(pair: Pair) -> None:
    if in_kernel(pair.shell):
        from ipyopair.pair.lab import Plugin
        from ipyopair.ui.lab_link import Link

        if link := Link.of(pair.shell):
            Plugin(pair, link).connect()
