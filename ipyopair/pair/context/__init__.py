"""What goes with a message: all that is new in the kernel since the last one, within a budget."""

from ipyopair.core.messages import Image, Text
from ipyopair.kernel.kinds import data_variables
from ipyopair.pair.context.budget import Budget
from ipyopair.pair.context.cells import NewCells
from ipyopair.pair.context.files import attached_files, conventions, open_notebook
from ipyopair.pair.context.mentions import mentions_in
from ipyopair.pair.context.variables import Variables
from ipyopair.sdk.assistant import Briefing
lazy from ipyopair.pair.pair import Pair

_OUR_SHARE = 0.9  # of the briefing's budget; the rest is for other sources


def gather(pair: Pair, briefing: Briefing) -> list[Text | Image]:
    """Each section may take a share of what is left, so the order is that of importance."""
    budget = Budget(int(briefing.budget * _OUR_SHARE))
    values = data_variables(pair.shell) if pair.shell else {}
    mentions = mentions_in(briefing.message, values, pair.project)
    cells = NewCells(pair.cell_log, briefing.seen)
    variables = Variables(pair.shell, values, cells.runs, briefing)

    cells.take_latest_error(budget.share(0.6))
    notebook = open_notebook(pair, briefing.seen, budget.share(0.2))
    named = variables.named(mentions, budget.share(0.4 if mentions.files else 0.6))
    files = attached_files(pair, briefing.call, mentions.files, budget.share(0.7))
    rules = conventions(pair, briefing, budget.share(0.5))
    changed = variables.changed(budget.share(0.4 if cells.runs else 1))
    cells.take_others(budget)

    told = [*rules, *notebook, *cells.parts(), *changed, *named, *files]
    return [*told, *cells.plots(briefing.budget)]
