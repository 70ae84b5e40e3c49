"""The sub-agents that write documents: /plan and /document."""

from ipyopair.commands.call import Call
from ipyopair.commands.command import Command, Origin
from ipyopair.commands.declare import slash
from ipyopair.core.messages import Text
from ipyopair.core.permission import Access
from ipyopair.core.prompts import prompt
from ipyopair.sdk.assistant import Persona
lazy from ipyopair.pair.pair import Pair
lazy from ipyopair.pair.subagent import SubAgent
lazy from ipyopair.project.root import Location

_SUBJECT = {"slash_style": "text", "argument_required": True}


class Writers:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair

    @slash("plan", **_SUBJECT)
    def plan(self, call: Call, subject: str) -> None:
        """Have a sub-agent study the project, ask you what is unclear, and write a plan.

        You approve each file that it creates; it then edits that file without asking again.
        """
        self._write("plan", subject, call)

    @slash("document", **_SUBJECT)
    def document(self, call: Call, subject: str) -> None:
        """Have a sub-agent read the project and write or update its documentation.

        You approve each file that it creates; it then edits that file without asking again.
        """
        self._write("document", subject, call)

    def _write(self, role: str, subject: str, call: Call) -> None:
        pair, created = self._pair, self._pair.files.created
        persona = Persona(
            role, f"{prompt(__file__, 'writer')}\n\n{prompt(__file__, role)}", _offers
        )
        pair.session.entitle(f"{role} {subject}")
        created.connect(_allow_edits)
        writer, account = SubAgent(pair, call, role, persona), None
        try:
            with writer:
                account = writer.ask(*writer.context(subject), Text(subject))
        finally:
            created.disconnect(_allow_edits)
            changes = "; ".join(change.description for change in call.ledger.changes)
            if changes or account is not None:
                ending = "It did not finish." if account is None else account
                writer.report(f"Subject: {subject}\nChanged: {changes or 'nothing'}\n\n{ending}")


def _offers(tool: Command) -> bool:
    writes_files = tool.origin is Origin.BUILT_IN and tool.name in ("write_file", "edit_file")
    return tool.only_reads or writes_files


def _allow_edits(call: Call, location: Location) -> None:
    call.grants.add((Access.WRITE, location.name))


def install(pair: Pair) -> None:
    pair.registry.add_declared(Writers(pair))
