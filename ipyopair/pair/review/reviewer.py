"""One review from start to end: the diff, the checks, the model, and the report."""

from collections.abc import Sequence
from dataclasses import replace

from ipyopair.agent.conversation import Seen
from ipyopair.commands.call import Call
from ipyopair.commands.command import Command
from ipyopair.core.cells import Finding, Report
from ipyopair.core.errors import Declined, Failure, ModelError, OpairError
from ipyopair.core.events import Code
from ipyopair.core.messages import Text
from ipyopair.core.prompts import prompt
from ipyopair.core.secrets import redact
from ipyopair.core.text import head_and_tail
from ipyopair.models.local import WEAK_MODEL
from ipyopair.models.router import NoModel
from ipyopair.pair.context.budget import Budget
from ipyopair.pair.context.files import conventions
from ipyopair.pair.review.answer import read_answer
from ipyopair.pair.review.changes import FileDiff, diff_text, rows_text
from ipyopair.pair.review.checks import check_change
from ipyopair.pair.review.findings import by_severity, report_text, show_report
from ipyopair.pair.review.parts import Part, split
from ipyopair.pair.subagent import SubAgent
from ipyopair.sdk.assistant import Briefing, Persona
lazy from ipyopair.pair.pair import Pair

_TOOLS = ("read_file", "list_files", "search_files", "git_log", "git_show", "read_more")
_OVERHEAD_TOKENS = 2000  # the prompt and the tools
_FEWEST_TOKENS, _MOST_TOKENS = 300, 60_000  # in a part; attention thins out over longer ones
_SHOWN_CHARACTERS = 200_000  # the diff is saved in the notebook
_TOLD_CHARACTERS = 12_000
_CONVENTIONS_CHARACTERS = 6000


class Review:
    """`title` says what is reviewed, as the command that prints it: "git diff --staged"."""

    def __init__(self, pair: Pair, call: Call, title: str, diffs: Sequence[FileDiff]) -> None:
        self._pair, self._call, self._diffs = pair, call, diffs
        self._title = redact(title)
        self._findings: list[Finding] = []
        self._summaries: list[str] = []
        self._notes: list[str] = []
        self._model, self._window = "", 0

    def run(self, notes: Sequence[str] = ()) -> Report:
        """Whatever was found is shown and kept, also where the model then fails."""
        self._notes += notes
        shown = head_and_tail(diff_text(self._diffs).text, _SHOWN_CHARACTERS, " here, but reviewed")
        self._call.screen.emit(Code(shown, "diff", self._title))
        self._findings += (found for diff in self._diffs for found in check_change(diff))
        persona = Persona("review", prompt(__file__, "review"), _is_offered)
        agent = SubAgent(self._pair, self._call, "review", persona)
        try:
            if why := self._why_no_model(agent):
                self._notes.append(why)
            else:
                with agent:
                    self._consult(agent)
        except BaseException:
            self._summaries.append("The review is incomplete: the model did not finish.")
            raise
        finally:
            report = self._report()
            show_report(self._call.screen, report)
            told = head_and_tail(report_text(report), _TOLD_CHARACTERS)
            names = ", ".join(list(dict.fromkeys(d.name for d in self._diffs if d.patch))[:30])
            agent.report(f"Review of `{self._title}` ({names}):\n\n{told}")
        return report

    def _why_no_model(self, agent: SubAgent) -> str:
        if not any(diff.is_reviewable for diff in self._diffs):
            return "No code, text or output changed that a model could read, so none was asked."
        try:
            if (name := self._pair.router.describe("review").name) == WEAK_MODEL:
                return f"{name} is too weak for reviews, so only the checks ran. Set Opair.model."
            self._window = agent.window  # this asks where a model was only found, not named
        except (NoModel, Declined) as error:
            return f"There is no model to ask, so only the checks ran.\n{error}"
        return ""

    def _consult(self, agent: SubAgent) -> None:
        budget = min(max((self._window - _OVERHEAD_TOKENS) // 2, _FEWEST_TOKENS), _MOST_TOKENS)
        checked = list(self._findings)
        while True:
            try:
                return self._review_parts(agent, budget)
            except ModelError as error:  # the window may be smaller than the model is known for
                sent = min(budget, sum(diff.size for diff in self._diffs) // 3)
                if error.failure is not Failure.WINDOW_FULL or sent < 2 * _FEWEST_TOKENS:
                    raise
                budget, self._findings, self._summaries = sent // 2, list(checked), []

    def _review_parts(self, agent: SubAgent, budget: int) -> None:
        share_values = self._pair.settings.share_values
        parts = split(self._diffs, budget, share_values)
        room = min(budget, _CONVENTIONS_CHARACTERS)
        context = conventions(self._pair, Briefing("", self._call, Seen(), room), Budget(room))
        for number, part in enumerate(parts, 1):
            which = f"part {number} of {len(parts)}" if len(parts) > 1 else "the diff"
            agent.progress(f"reading {which}")
            answer = agent.ask(*context, *self._request(part, which), fresh=True, show=False)
            last = agent.conversation.messages[-1]
            if not answer.strip():
                raise OpairError("The model's review was empty.\nTry again, or use another model.")
            read = read_answer(answer, part.diffs)
            if last.partial and not read.findings:
                raise OpairError(
                    "The model's review was cut off.\nTry again, or use another model."
                )
            self._findings += read.findings
            self._summaries.append(read.summary)
            self._model = last.model
            if last.partial:
                self._notes.append(f"The answer on {which} was cut off, and may lack findings.")
        if len(parts) > 1:
            self._notes.append(f"The diff was reviewed in {len(parts)} parts, each on its own.")
        if not share_values and diff_text(self._diffs).without_values is not None:
            self._notes.append("Data files and output values were withheld from the model.")

    def _request(self, part: Part, which: str) -> list[Text]:
        names = {diff.name for diff in part.diffs}
        known = [f for f in self._findings if f.source != "review" and f.file in names][:10]
        listed = "".join(f"\n- {finding.place}: {finding.message}" for finding in known)
        told = Text(f"The checks have already reported these; do not repeat them:{listed}")
        request = [Text(f"Review {which}, from `{self._title}`:"), rows_text(part.rows)]
        return [*request, told] if known else request

    def _report(self) -> Report:
        hidden = (
            replace(finding, message=redact(finding.message), fix=redact(finding.fix))
            for finding in self._findings
        )
        summary = redact("\n\n".join(dict.fromkeys(filter(None, self._summaries))))
        return Report(by_severity(dict.fromkeys(hidden)), summary, self._notes, self._model)


def _is_offered(tool: Command) -> bool:
    return tool.name in _TOOLS
