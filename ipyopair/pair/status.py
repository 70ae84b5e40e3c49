"""`%opair` alone: the status in a line, and the sidebar."""

from collections.abc import Callable

from ipyopair.agent.usage import cost_of
from ipyopair.core.errors import OpairError
from ipyopair.core.events import Notice, Quiet
from ipyopair.core.protocols import Screen
from ipyopair.core.version import __version__
from ipyopair.ui.frontend import in_kernel
lazy from ipyopair.pair.pair import Pair
lazy from ipyopair.ui.sidebar import Sidebar


def show_status(pair: Pair, screen: Screen, open_panel: Callable[[], bool]) -> None:
    status = pair.status()
    words = [f"ipyopair {__version__}", status.agent, f"{status.mode} mode", status.model]
    words += [f"window {status.window_used:.0%} full" if status.model else ""]
    words += [cost_of([usage for _, _, usage in pair.conversation.spent])]
    screen.emit(Notice(" · ".join(filter(None, words))))
    try:
        pair.router.describe(pair.mode)
    except OpairError as error:
        screen.emit(Notice(str(error), "warning"))
    pair.show_problems(screen)
    if in_kernel(pair.shell) and not open_panel():
        _show_sidebar(pair)
    else:
        screen.emit(Quiet("Put a message under %%agent. /help lists the commands."))


def _show_sidebar(pair: Pair) -> None:
    sidebar = Sidebar.of(pair.board)
    pair.closed.disconnect(sidebar.close)  # it may have been shown before
    pair.closed.connect(sidebar.close)
    view = {"version_major": 2, "version_minor": 0, "model_id": sidebar.widget.model_id}
    data = {"application/vnd.jupyter.widget-view+json": view, "text/plain": "(the sidebar)"}
    pair.shell.display_pub.publish(data)
