"""Taking a turn's changes back. Each function removes from the list what it has dealt with."""

from ipyopair.agent.conversation import Conversation
from ipyopair.commands.call import Call, Change
from ipyopair.core.errors import Cancelled, OpairError
from ipyopair.core.events import Listing, Notice
from ipyopair.core.messages import Text
from ipyopair.core.protocols import Approval
from ipyopair.core.text import plural
lazy from ipyopair.pair.pair import Pair

_TOLD = "[ipyopair] The user ran /undo on the latest changes. Do not redo them unless they ask."
_WAY_ON = "Put that back and run /undo again, or use /undo --skip to reach the turn before."


def undo_turn(pair: Pair, changes: list[Change], call: Call) -> None:
    """Take back the changes, latest first, but none that would overwrite the user's own work."""
    # An earlier change may seem to conflict only because a later one still lies on top of it,
    # so nothing can be ruled out beforehand unless everything is.
    if all(map(_conflict, reversed(changes))):
        raise OpairError(f"Nothing was undone: {_conflict(changes[-1])}.\n{_WAY_ON}")
    call.confirm(Approval(f"Undo {plural(len(changes), 'change')}", _listed(changes)))

    undone, lost, refusals = list[str](), list[str](), list[str]()
    try:
        for at in reversed(range(len(changes))):
            description, undo = changes[at]
            try:
                if why := _conflict(changes[at]):
                    raise OpairError(why)
                lost += undo.restore() if undo else [description]
            except Cancelled:
                raise
            except OpairError as refusal:
                refusals.append(str(refusal).splitlines()[0].rstrip("."))
                continue
            undone += [description] if undo else []
            pair.replays.undone(changes.pop(at))
    finally:
        _report(undone, list(dict.fromkeys(lost)), call, pair.conversation)
    if refusals:
        raise OpairError(f"Not undone: {'; '.join(dict.fromkeys(refusals))}.\n{_WAY_ON}")


def keep_turn(changes: list[Change], call: Call) -> None:
    call.confirm(Approval("Keep these changes, out of the reach of /undo", _listed(changes)))
    changes.clear()
    call.screen.emit(Notice("Kept. /undo now takes back the turn before."))


def _conflict(change: Change) -> str:
    return change.undo.conflict().rstrip(".") if change.undo else ""


def _listed(changes: list[Change]) -> str:
    return "\n".join(
        change.description + ("" if change.undo else " (this cannot be undone)")
        for change in changes
    )


def _report(undone: list[str], lost: list[str], call: Call, conversation: Conversation) -> None:
    lists = {title: lines for title, lines in (("Undone", undone), ("Not restored", lost)) if lines}
    told = [_TOLD]
    for title, lines in lists.items():
        call.screen.emit(Listing(title, lines))
        told += [f"{title}:", *(f"- {line}" for line in lines)]
    if lists:
        # The lines quote code, which may quote data.
        conversation.tell(Text("\n".join(told), _TOLD))
