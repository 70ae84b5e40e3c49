"""Commands about the conversation as a whole: /compact, /new, /resume, /quit and /cost."""

from collections import defaultdict

from ipyopair.agent.compaction import compact
from ipyopair.agent.usage import cost_of, total
from ipyopair.commands.call import Call
from ipyopair.commands.declare import slash
from ipyopair.core.errors import OpairError
from ipyopair.core.events import Listing, Markdown, Notice, Quiet, Table
from ipyopair.core.messages import Text, Usage
from ipyopair.core.prompts import prompt
from ipyopair.core.text import plural
from ipyopair.sdk.assistant import Persona
from ipyopair.sdk.session import Session
from ipyopair.store.transcript import list_slugs
lazy from ipyopair.pair.pair import Pair

_SESSIONS_LISTED = 25


class Sessions:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair

    @slash("compact")
    def compact(self, call: Call, uncached: bool = False) -> None:
        """Replace the conversation with a summary, to free the model's window.

        This also happens by itself near the limit. The transcript keeps everything.

        Args:
            uncached: Flatten the conversation and summarise it on the compactUncached role.
                Use it when the provider's cache is cold, as after a change of model.
        """
        pair = self._pair
        if not pair.conversation.messages:
            call.screen.emit(Notice("There is no conversation to compact yet."))
            return
        persona = Persona("compactUncached", "", lambda tool: False) if uncached else pair.persona()
        speaker = pair.loop(persona, call, pair.conversation).speaker
        call.screen.emit(Markdown(compact(pair.conversation, speaker, call, flatten=uncached)))

    @slash("new")
    def new(self, call: Call) -> None:
        """Start a fresh conversation. The mode and model stay; what you allowed is asked again."""
        way_back = self._way_back()
        self._pair.start_session()
        call.screen.emit(Notice(f"Started a new conversation.{way_back}"))

    def _other_slugs(self, finished: list[str]) -> list[str]:
        slugs, mine = list_slugs(self._pair.workspace.sessions), self._pair.session.transcript.slug
        return [] if finished else [slug for slug in slugs if slug != mine]

    @slash("resume", complete=_other_slugs)
    def resume(self, call: Call, session: str = "") -> None:
        """Carry on from an earlier session, or list them. The original stays as it is.

        Args:
            session: Its slug, such as 2027-01-15-153045-why-is-the-join-empty.
        """
        pair = self._pair
        if not session:
            self._list(call)
            return
        if session == pair.session.transcript.slug:
            raise OpairError(f"{session} is the open session.\nJust send your next message.")
        fork = Session.fork(pair.workspace, session)
        size = plural(len(fork.conversation.messages), "message")
        fork.conversation.tell(Text(prompt(__file__, "resumed")))
        pair.start_session(fork)
        cold = "The provider's cache is cold, so the next message costs more."
        call.screen.emit(Notice(f"Resumed {session} ({size}) as {fork.transcript.slug}. {cold}"))

    def _list(self, call: Call) -> None:
        slugs, mine = list_slugs(self._pair.workspace.sessions), self._pair.session.transcript.slug
        if not slugs:
            call.screen.emit(Notice("This project has no sessions yet."))
            return
        lines = [slug + " (open)" * (slug == mine) for slug in slugs[:_SESSIONS_LISTED]]
        call.screen.emit(Listing("Sessions, newest first", lines))
        hidden = len(slugs) - len(lines)
        older = f"Tab completes these and {hidden:,} older ones. " if hidden else ""
        call.screen.emit(Quiet(f"{older}/resume SLUG carries one on."))

    @slash("quit", when_busy="run")
    def quit(self, call: Call) -> None:
        """End the session, even in mid-turn. The kernel and background commands live on."""
        way_back = self._way_back()
        self._pair.end_session()
        call.screen.emit(Notice(f"Session ended.{way_back}"))

    def _way_back(self) -> str:
        transcript = self._pair.session.transcript
        if transcript.problem:
            transcript.append_lines(b"")  # one more try
        if transcript.problem:
            return " Its latest turns could not be saved."
        slug = transcript.slug
        is_stored = slug and self._pair.conversation.messages
        return f" /resume {slug} brings it back." if is_stored else ""

    @slash("cost", when_busy="run")
    def cost(self, call: Call) -> None:
        """Show this session's tokens and cost, by model and role."""
        groups: defaultdict[tuple[str, str], list[Usage]] = defaultdict(list)
        for model, role, usage in self._pair.conversation.spent:
            groups[model, role].append(usage)
        if not groups:
            call.screen.emit(Notice("No model has been called in this session."))
            return
        if len(groups) > 1:
            groups["Total", ""] = [usage for _, _, usage in self._pair.conversation.spent]
        columns = ["Model", "Role", "Requests", "Tokens in", "Cached", "Tokens out", "Cost"]
        call.screen.emit(Table(columns, [[*key, *_figures(used)] for key, used in groups.items()]))


def _figures(usages: list[Usage]) -> list[str]:
    used = total(usages)
    counts = [f"{n:,}" for n in (len(usages), used.input, used.cached, used.output)]
    return [*counts, cost_of(usages) or "no price"]


def install(pair: Pair) -> None:
    pair.registry.add_declared(Sessions(pair))
