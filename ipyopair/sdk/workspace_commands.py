"""Commands and tools that every assistant has, in a notebook or hosted."""

from ipyopair.commands.call import Call, Input
from ipyopair.commands.declare import slash, tool
from ipyopair.commands.results import WITHHELD, values
from ipyopair.core import limits
from ipyopair.core.errors import OpairError
from ipyopair.core.events import Listing, Notice
from ipyopair.core.messages import Text
from ipyopair.core.permission import Access
from ipyopair.core.protocols import Approval
from ipyopair.core.secrets import redact
from ipyopair.core.text import head_and_tail, one_line, plural
from ipyopair.sdk.assistant import Assistant, Briefing
from ipyopair.store.transcript import list_slugs

_PAGE = limits.TOOL_RESULT_CHARACTERS * 2 // 3
_TASK_RESULT_CHARACTERS = 4000
_TASKS_TOLD_AT_ONCE = 10


def install_workspace_commands(assistant: Assistant) -> None:
    for feature in (Memory(assistant), Results(assistant), WorkspaceCommands(assistant)):
        assistant.registry.add_declared(feature)


class Memory:
    """Notes that the model keeps from one session to the next."""

    def __init__(self, assistant: Assistant) -> None:
        self._assistant = assistant
        self._shelf = assistant.workspace.shelf("memory")
        assistant.context_sources.append(self._name_the_keys)

    @tool(Access.TALK)
    def memory_set(self, call: Call, key: str, value: str) -> Text:
        """Remember something for later sessions. The user sees what you store.

        Args:
            key: A short name. Storing under the same key again replaces the value.
            value: What to remember; "" forgets the key.
        """
        key, value = redact(key), redact(value)
        if value:
            saw_values = self._assistant.settings.share_values
            self._shelf.put(key, {"text": value, "saw_values": saw_values})
        else:
            self._shelf.delete(key)
        call.screen.emit(Notice(f"Remembered {key}: {value}" if value else f"Forgot {key}."))
        return Text("Stored." if value else "Forgotten.")

    @tool(Access.READ)
    def memory_get(self, call: Call, key: str) -> Text:
        """Recall what memory_set stored under a key, in this session or an earlier one."""
        call.ledger.inputs.add(Input("file", str(self._shelf.path(key))))
        if (entry := self._shelf.get(key)) is None:
            missing = "Nothing is stored under that key."
            return values(f"{missing} The keys are: {self._keys() or 'none'}", missing)
        return values(entry["text"]) if entry["saw_values"] else Text(entry["text"])

    def _keys(self) -> str:
        return one_line(", ".join(key for key, _ in self._shelf.items()), 1000)

    def _name_the_keys(self, briefing: Briefing) -> list[Text]:
        if briefing.seen.facts.get("memory"):
            return []
        briefing.seen.facts["memory"] = True
        intro = "[ipyopair] memory_get can recall these keys:"
        return [values(f"{intro} {keys}", f"{intro} {WITHHELD}")] if (keys := self._keys()) else []


class Results:
    """The model's way to results that were too long, or that come from the background."""

    def __init__(self, assistant: Assistant) -> None:
        self._assistant = assistant
        self._tasks = assistant.tasks
        assistant.context_sources.append(self._tell_of_ended_tasks)
        assistant.turn_ended.connect(self._mark_told_tasks)

    @tool(Access.READ)
    def read_more(self, result: str, offset: int) -> Text:
        """Read on in a tool result that was shortened; its mark gives both arguments."""
        if (whole := self._assistant.conversation.long_results.get(result)) is None:
            raise OpairError("That result is no longer kept. Call its tool again.")
        room = self._assistant.conversation.room - 300
        start = max(offset, 0)

        def page(text: str) -> str:
            end = start + min(_PAGE, room)
            rest = f"\n[{len(text) - end:,} characters follow from offset {end}]"
            return (text[start:end] or "[the end]") + (rest if end < len(text) else "")

        return Text(page(whole.text), whole.without_values and page(whole.without_values))

    @tool(Access.READ)
    def task_result(self, call: Call, task: str) -> object:
        """Wait for a background task, given its id or its command's name, and get its result."""
        record = self._tasks.find(task, self._tasks.chat)
        call.ledger.inputs.add(Input("opaque", record.id))
        if live := self._tasks.live.get(record.id):
            self._tasks.join(live, call)
            self._tasks.log.mark_read(record.id)
            if not live.error:
                return live.value
        return record.for_model()

    def _tell_of_ended_tasks(self, briefing: Briefing) -> list[Text]:
        ended = self._tasks.log.unread(self._tasks.chat)
        briefing.seen.events["tasks"] = [record.id for record in ended]
        limit = min(_TASK_RESULT_CHARACTERS, briefing.budget // 4)
        told = [record.for_model() for record in ended[-_TASKS_TOLD_AT_ONCE:]]
        hint = "; task_result gives more"
        parts = [Text(head_and_tail(part.text, limit, hint), part.without_values) for part in told]
        if earlier := ended[:-_TASKS_TOLD_AT_ONCE]:
            names = one_line(", ".join(f"{r.id} ({r.name}: {r.state})" for r in earlier), limit)
            parts.insert(0, Text(f"[ipyopair] These background tasks ended too: {names}"))
        return parts

    def _mark_told_tasks(self, call: Call) -> None:
        for task_id in self._assistant.conversation.seen.events.pop("tasks", ()):
            self._tasks.log.mark_read(task_id)


class WorkspaceCommands:
    """Their replies are also what a hosted agent's `commands` return."""

    def __init__(self, assistant: Assistant) -> None:
        self._assistant = assistant

    @slash("reset")
    def reset(self, call: Call) -> str:
        """Delete this project's workspace: its sessions, memory, settings and servers. Asks first.

        Your files, notebooks and variables are not touched.
        """
        assistant, workspace = self._assistant, self._assistant.workspace
        counts = {"session": len(list_slugs(workspace.sessions))}
        for noun, shelf in (("memory key", "memory"), ("MCP server", "servers")):
            counts[noun] = sum(1 for _ in workspace.shelf(shelf).items())
        lost = ", ".join(plural(count, noun) for noun, count in counts.items())
        rest = "sign-ins, settings, agents' saved state, task results and replay records"
        warning = f"This deletes {lost}, and all {rest}. It cannot be undone."
        call.confirm(Approval("Delete this project's workspace", warning=warning))

        assistant.agents.tell_all("on_conversation_deleted", assistant.session.transcript.id)
        assistant.tasks.forget_all()
        workspace.delete()
        assistant.debug = False
        assistant.workspace_deleted.send()
        assistant.end_session()
        return _reply(call, "Context cleared. Starting fresh.")

    @slash("debug")
    def debug(self, call: Call) -> str:
        """Switch the details of requests, tool calls, timings and retries on or off."""
        assistant = self._assistant
        assistant.workspace.shelf("settings").put("debug", not assistant.debug)
        assistant.debug = not assistant.debug
        enabled = "Debug mode enabled. You'll see internal processing details."
        return _reply(call, enabled if assistant.debug else "Debug mode disabled.")

    @slash("tools", when_busy="run")
    def tools(self, call: Call) -> str:
        """List the tools that the model is offered: built-in, your own, and servers'."""
        names = [
            tool.name for tool in filter(self._assistant.offers, self._assistant.registry.tools())
        ]
        call.screen.emit(Listing("Available tools:", names))
        return "\n- ".join(["Available tools:", *names])


def _reply(call: Call, text: str) -> str:
    call.screen.emit(Notice(text))
    return text
