"""The files that go with a message: attachments, AGENTS.md, and the name of the open notebook."""

import os
from dataclasses import replace

from ipyopair.agent.conversation import Seen
from ipyopair.commands.call import Call, Input
from ipyopair.core.errors import Cancelled, Declined, NobodyToAsk, OpairError
from ipyopair.core.events import Notice
from ipyopair.core.messages import Text
from ipyopair.core.permission import Access, Place
from ipyopair.core.text import fenced
from ipyopair.pair.context.budget import Budget, trimmed
from ipyopair.sdk.assistant import Briefing
lazy from ipyopair.pair.pair import Pair

CONVENTIONS = "AGENTS.md"
_FRAME_CHARACTERS = 100  # for the fence, and the note on where a page ends


def open_notebook(pair: Pair, seen: Seen, budget: Budget) -> list[Text]:
    path = pair.open_notebook
    if path is None or path == seen.facts.get("notebook"):
        return []
    seen.facts["notebook"] = path
    return [budget.fit(Text(f"[ipyopair] The open notebook is {pair.project.name_of(path)}."))]


def attached_files(pair: Pair, call: Call, paths: list[str], budget: Budget) -> list[Text]:
    parts = []
    for done, path in enumerate(paths):
        share = budget.share(1 / (len(paths) - done))
        try:
            parts.append(_page(pair, call, path, f"The user attached {path}:", share))
        except Cancelled, NobodyToAsk:
            raise
        except OpairError as error:
            if not isinstance(error, Declined):
                call.screen.emit(Notice(f"@{path} was not attached. {error}", "warning"))
            parts.append(share.fit(Text(f"[ipyopair] {path} was not attached. {error}")))
    return parts


def conventions(pair: Pair, briefing: Briefing, budget: Budget) -> list[Text]:
    """The project's AGENTS.md, when it is new or has changed."""
    path, facts = pair.project.root / CONVENTIONS, briefing.seen.facts
    briefing.call.ledger.inputs.add(Input("file", os.path.realpath(path)))
    if not os.path.isfile(path):
        gone = Text(f"[ipyopair] There is no {CONVENTIONS} now; the earlier one no longer holds.")
        return [budget.spend(gone)] if facts.pop(CONVENTIONS, None) else []
    status = path.stat()
    version = path, status.st_ino, status.st_mtime_ns, status.st_size
    if facts.get(CONVENTIONS) == version:
        return []
    # It is there to be read, even if git ignores it; but a link must not bring in another file.
    at = pair.project.locate(path)
    if at.place is not Place.ORDINARY and (at.place is not Place.IGNORED or path.is_symlink()):
        return []
    facts[CONVENTIONS] = version
    allowed = replace(briefing.call, grants={(Access.READ, at.scope)})
    try:
        return [_page(pair, allowed, str(path), f"The project's {CONVENTIONS}:", budget)]
    except OpairError as error:
        briefing.call.screen.emit(Notice(f"{CONVENTIONS} was not sent. {error}", "warning"))
        return []


def _page(pair: Pair, call: Call, path: str, title: str, budget: Budget) -> Text:

    heading = f"[ipyopair] {title}\n"
    room = max(budget.left - len(heading) - 2 * _FRAME_CHARACTERS, _FRAME_CHARACTERS)
    page = pair.files.read_text(replace(call, tool="read_file"), path, room)
    page = trimmed(page, room + _FRAME_CHARACTERS)
    safe = page.without_values and heading + fenced(page.without_values)
    return budget.spend(Text(heading + fenced(page.text), safe))
