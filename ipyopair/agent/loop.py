"""The agent loop: ask the model, answer its tool calls, repeat. It knows no screen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ipyopair.agent.compaction import compact
from ipyopair.agent.conversation import Conversation
from ipyopair.agent.speaker import Speaker
from ipyopair.agent.toolbox import Toolbox
from ipyopair.commands.call import Call
from ipyopair.core import limits
from ipyopair.core.errors import Cancelled, Failure, ModelError, NobodyToAsk, OpairError
from ipyopair.core.events import Event, Notice, ReplyEnded, ReplyStarted, TextDelta
from ipyopair.core.messages import Image, Message, Reply, Text, ToolCall
from ipyopair.core.protocols import Approval
from ipyopair.core.screens import Relay
from ipyopair.core.text import CHARACTERS_PER_TOKEN, head_and_tail
from ipyopair.models.encoding import size_in_tokens

COMPACT_AT = 0.85  # of the window
_CUT_OFF_CALLS = 3
_REQUEST_CHARACTERS = 4000
_STILL_ASKED = "[ipyopair] The request that you are working on, word for word:"
_RESULT_SHARE = 0.25  # of the window, at most, for one tool result


class Unanswered(ModelError):
    """No model answered the message, so it has left the conversation."""


@dataclass
class Loop:
    """One turn of one agent."""

    conversation: Conversation
    speaker: Speaker
    toolbox: Toolbox
    call: Call
    # The context that a compaction has taken away; less of it, if the window was found full.
    context_anew: Callable[[bool], Sequence[Text | Image]] = lambda window_full: ()
    _request: Text | None = None

    def run(self, message: Message) -> Message:
        """Send the message, and return the model's last reply."""
        *_, last = self.conversation.append(message).parts
        self._request = last if isinstance(last, Text) else None
        try:
            reply = self._next_reply(kept=1)
        except ModelError as error:
            if self.conversation.messages[-1].role != "user":  # part of a reply was kept
                raise
            self.conversation.retract()
            raise Unanswered(error.failure, str(error), error.retry_after) from None
        return self.carry_on(reply)

    def carry_on(self, reply: Message, answered: int = 0) -> Message:
        """Go on from the latest reply, the first `answered` of whose calls have their results."""
        room = int(self.speaker.route.info.window * _RESULT_SHARE * CHARACTERS_PER_TOKEN)
        self.conversation.room = min(room, limits.TOOL_RESULT_CHARACTERS)
        steps = cut_off = 0
        while reply.calls:
            self._answer(reply.calls[0 if steps else answered :])
            steps, cut_off = steps + 1, cut_off + 1 if reply.partial else 0
            if cut_off == _CUT_OFF_CALLS:
                raise OpairError(
                    f"The model's calls ran into its output limit {cut_off} times in a row.\n"
                    "Ask for less at once, or raise the provider's max_output."
                )
            if steps % limits.TOOL_STEPS == 0:
                self._ask_to_go_on(steps)
            try:
                reply = self._next_reply(kept=0)
            except ModelError as error:
                if error.failure is Failure.FILTERED:
                    self._withdraw_results()
                raise
        return reply

    def _withdraw_results(self) -> None:
        """A result that a filter has refused would be refused with each later message too."""
        while self.conversation.messages[-1].role == "tool":
            self.conversation.retract()
        self.conversation.close_open_calls("The call was made, but a filter refused its result.")

    def _answer(self, requests: list[ToolCall]) -> None:
        self.call.ledger.moved_cells.clear()
        try:
            for request in requests:
                self.call.cancel.check()
                result = self.toolbox.answer(request, self.conversation)
                self._keep(Message("tool", (result,)))
        except NobodyToAsk:
            self.conversation.close_open_calls("Declined: nobody was there to ask. Nothing ran.")
            raise
        except BaseException:
            self.conversation.close_open_calls(
                "The user interrupted the turn. This call was declined or did not finish."
            )
            raise

    def _ask_to_go_on(self, steps: int) -> None:
        question = Approval(f"The model has taken {steps} tool steps in this turn. Go on")
        if not self.call.screen.approve(question).approved:
            raise Cancelled(f"Stopped after {steps} tool steps. Send a message to go on.")

    def _next_reply(self, kept: int) -> Message:
        """The next reply, compacting first where needed; the last `kept` messages stay whole."""
        messages, window = self.conversation.messages, self.speaker.route.info.window
        is_hopeless = kept and size_in_tokens(messages[-1].parts) > window
        can_compact = len(messages) > kept and not is_hopeless
        if can_compact and self.conversation.tokens > window * COMPACT_AT:
            can_compact = False
            try:
                self._compact("The conversation is near the model's limit", kept)
            except OpairError as error:
                if isinstance(error, Cancelled):
                    raise
                self.call.screen.emit(Notice(f"Compacting failed: {error}", "warning"))
        try:
            return self._stream()
        except ModelError as error:
            if error.failure is not Failure.WINDOW_FULL or not can_compact:
                raise
        self._compact("The model's window is full", kept, window_full=True)
        return self._stream()

    def _compact(self, why: str, kept: int, *, window_full: bool = False) -> None:
        self.call.screen.emit(Notice(f"{why}, so it is being compacted."))
        compact(self.conversation, self.speaker, self.call, kept=kept, flatten=window_full)
        parts = list(self.context_anew(window_full))
        if self._request and not kept and self._request not in parts:
            words = head_and_tail(self._request.text, _REQUEST_CHARACTERS)
            parts += [Text(_STILL_ASKED), replace(self._request, text=words)]
        if parts and kept:  # the user's message stays the last
            message = self.conversation.messages[-1]
            self.conversation.retract()
            self.conversation.tell(*parts)
            self.conversation.append(message)
        elif parts:
            self.conversation.tell(*parts)

    def _stream(self) -> Message:
        """One reply, shown as it comes. If it is cut off, what has come is kept as partial."""
        screen, shown, model = self.call.screen, list[str](), ""

        def watch(event: Event) -> None:
            nonlocal model
            if isinstance(event, TextDelta):
                shown.append(event.text)
            elif isinstance(event, ReplyStarted | ReplyEnded):
                shown.clear()
                model = event.model if isinstance(event, ReplyStarted) else model
            screen.emit(event)

        try:
            watched = replace(self.call, screen=Relay(watch, screen))
            reply = self.speaker.reply_to(self.conversation, watched)
        except BaseException:
            if text := "".join(shown):
                self._keep(Message("assistant", (Text(text),), model, partial=True))
            screen.emit(ReplyEnded("partial" if text else "discarded"))
            raise
        return self._finish(reply)

    def _finish(self, reply: Reply) -> Message:
        self._keep(message := replace(reply.message, partial=reply.truncated))
        if reply.usage.input:
            self.conversation.tokens = reply.usage.input + reply.usage.output
        self.call.screen.emit(ReplyEnded("partial" if reply.truncated else "complete"))
        if reply.truncated:
            self.call.screen.emit(Notice("The reply ran into the model's output limit.", "warning"))
        elif not (reply.message.text.strip() or reply.message.calls):
            self.call.screen.emit(Notice("The model's reply was empty.", "warning"))
        return message

    def _keep(self, message: Message) -> None:
        self.conversation.append(replace(message, saw_values=self.speaker.share_values))
