"""The JupyterLab plugin, in a kernel."""

from ipyopair.ui.frontend import in_kernel
lazy from ipyopair.pair.lab import Plugin
lazy from ipyopair.pair.pair import Pair
lazy from ipyopair.ui.lab_link import Link


def install(pair: Pair) -> None:
    if in_kernel(pair.shell) and (link := Link.of(pair.shell)):
        Plugin(pair, link).connect()
