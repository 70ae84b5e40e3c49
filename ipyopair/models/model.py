"""One model behind HTTP: what is known of it, and one attempt at a reply."""

import re
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from typing import Any

from ipyopair.core import limits
from ipyopair.core.cancel import Cancel
from ipyopair.core.errors import Failure
from ipyopair.core.events import Notice, ReplyEnded, ReplyStarted
from ipyopair.core.messages import ModelInfo, Reply, Request
from ipyopair.core.prompts import prompt
from ipyopair.core.protocols import Documents, Screen
from ipyopair.models.credentials import headers_for
from ipyopair.models.encoding import Body, Encoder, request_tokens
from ipyopair.models.failures import Dropped, Feature, Problem, explain
from ipyopair.models.prices import PriceTag
from ipyopair.models.providers import ANTHROPIC, CHAT, DEFAULT_WINDOW, Provider
from ipyopair.models.wire.base import Target, Writer
lazy from ipyopair.models.transport import Transport
lazy from ipyopair.models.wire.anthropic import AnthropicWriter
lazy from ipyopair.models.wire.chat import ChatWriter
lazy from ipyopair.models.wire.responses import ResponsesWriter

# How each feature shows in a request, so that only one which was used can be blamed.
_TRACES: dict[Feature, bytes] = {
    "images": rb'"type":"(?:image|image_url|input_image)"',
    "tools": rb'"tools":\[',
    "summaries": rb'"summary":"auto"',
    "reasoning": rb'"(?:thinking|reasoning|reasoning_\w+|extra_content|encrypted_content)":',
    "stream_options": rb'"stream_options":',
}
_TEXT_ONLY_MODELS = r"gpt-oss|gpt-3|o[13]-mini|codestral|deepseek-(?:chat|reasoner|r1|v3)"
_SMALLEST_STATED_WINDOW = 8000  # in less, the tools alone would set off a compaction at each step
_USUAL_WINDOWS = [2**power for power in range(11, 18)]


class Model:
    """A model of a provider. It learns from the server's refusals what the model cannot take."""

    def __init__(
        self, provider: Provider, model_id: str, transport: Transport, stored_rates: Documents
    ) -> None:
        self.provider = provider
        self.id = model_id
        self.name = f"{provider.name}/{model_id}"
        self.transport = transport
        # `openai` with a base URL of its own may serve any model at all.
        is_foreign = provider.key_optional and not model_id.startswith(provider.families)
        is_listed = provider.prices and not is_foreign
        self._price = PriceTag(provider.prices, model_id, stored_rates) if is_listed else None
        self.measured_window: int | None = None
        self._known_lacks: frozenset[Feature] = frozenset()
        self._refused: frozenset[Feature] = frozenset()
        self._encoder = Encoder()
        self._told: set[str] = set()
        self.learn("tools", present=True)
        self.learn("images", present=not re.search(_TEXT_ONLY_MODELS, model_id))

    @property
    def info(self) -> ModelInfo:
        window = self.provider.window or self.measured_window
        if not window and self._price:
            window = self._price.window
        takes_images, calls_tools = "images" not in self.lacks, "tools" not in self.lacks
        return ModelInfo(self.name, window or DEFAULT_WINDOW, takes_images, calls_tools)

    @property
    def lacks(self) -> frozenset[Feature]:
        return self._known_lacks | self._refused

    @property
    def is_at_hand(self) -> bool:
        """Whether it can answer without a download."""
        return True

    def learn(self, feature: Feature, *, present: bool) -> None:
        """Note what the model can do, unless the user's row says otherwise."""
        stated = self.provider.tools if feature == "tools" else self.provider.images
        present = present if stated is None else stated
        lacks = self._known_lacks
        self._known_lacks = lacks - {feature} if present else lacks | {feature}

    def forget_refusals(self) -> None:
        """Offer everything again: the server may have been set up anew."""
        self._refused = frozenset()

    def prepare(self, screen: Screen, cancel: Cancel) -> None:
        """Do what must come before a request, such as a download."""

    def close(self) -> None:
        """Free what the model holds."""

    def tell_once(self, screen: Screen, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            screen.emit(Notice(text, "warning"))

    def reply(self, request: Request, screen: Screen, cancel: Cancel, attempt: int = 1) -> Reply:
        """One reply, shown as it comes. Raises `ModelError`."""
        self.prepare(screen, cancel)
        refused_before = self._refused
        while True:
            fitted = self.fit(request, screen)
            writer = self._writer(fitted)
            body = self._encoder.encode(fitted, writer)
            detail = f"{self.provider.address}, {len(body.data):,} bytes, attempt {attempt}"
            screen.emit(ReplyStarted(self.name, detail.removeprefix(", ")))
            try:
                reply = self._read(fitted, writer, body, screen, cancel)
            except Problem as problem:
                if not self._do_without(problem, body, screen):
                    self._refused = refused_before  # doing without has not helped
                    self._learn_window(problem.stated_window, fitted)
                    raise explain(problem, self.provider, self.id) from None
            else:
                self._check_all_was_read(fitted, reply, screen)
                return self._priced(reply)

    def fit(self, request: Request, screen: Screen) -> Request:
        """The request without what this model cannot take."""
        if "tools" not in self.lacks or not request.tools:
            return request
        self.tell_once(screen, self.without_tools_notice())
        system = f"{request.system}\n\n{prompt(__file__, 'no_tools')}"
        return Request(system, request.messages)

    def without_tools_notice(self) -> str:
        return (
            f"{self.name} cannot call tools, so it answers from the context alone: "
            "it cannot read files, edit or run anything."
        )

    def events(
        self, request: Request, writer: Writer, body: bytes, cancel: Cancel
    ) -> Generator[Any]:
        """Send the body, and yield the events of the reply. Raises `Problem`."""
        headers = {**writer.headers, **headers_for(self.provider)}
        if self._price:
            self._price.expect_reply()
        url = self.provider.url(writer.path)
        return self.transport.events(url, headers, body, cancel, self.patience)

    @property
    def patience(self) -> float:
        """The seconds of silence that count as a server error."""
        return limits.SILENCE_SECONDS

    def _writer(self, request: Request) -> Writer:
        provider, kind = self.provider, _writer_class(self.provider.api)
        lacks = self.lacks
        if kind.calls_need_tools and not request.tools:
            lacks |= {"tools"}
        max_output = provider.max_output
        if provider.api == ANTHROPIC and provider.window and not max_output:
            max_output = min(provider.window // 4, 32_000) or 1
        return kind(Target(self.name, max_output, provider.quirks, lacks))

    def _read(
        self, request: Request, writer: Writer, body: Body, screen: Screen, cancel: Cancel
    ) -> Reply:
        reader = writer.reader(body.digest)
        try:
            with closing(self.events(request, writer, body.data, cancel)) as events:
                for event in events:
                    for delta in reader.feed(event):
                        screen.emit(delta)
        except Dropped:
            if not reader.finish_reason:  # after it, only the token counts are lost
                raise
        return reader.reply(self.name)

    def _do_without(self, problem: Problem, body: Body, screen: Screen) -> bool:
        """Give up a feature that the server refused. False if the problem lies elsewhere."""
        for feature, trace in _TRACES.items():
            if (
                feature not in self.lacks
                and problem.blames(feature)
                and re.search(trace, body.data)
            ):
                self._refused |= {feature}
                screen.emit(ReplyEnded("discarded"))
                if feature == "images":
                    self.tell_once(screen, f"{self.name} refuses images, so plots are left out.")
                return True
        return False

    def _learn_window(self, stated: int, refused: Request) -> None:
        """Size later prompts to the window that the server named, if it explains the refusal."""
        if _SMALLEST_STATED_WINDOW <= stated < min(self.info.window, 2 * request_tokens(refused)):
            self.measured_window = stated

    def _check_all_was_read(self, request: Request, reply: Reply, screen: Screen) -> None:
        """Some servers silently drop what does not fit, and count just a window's worth."""
        counted = reply.usage.input
        window = next((size for size in _USUAL_WINDOWS if 0 <= size - counted <= 8), None)
        if window and not self._price and request_tokens(request) > 2 * window:
            self.measured_window = window
            text = (
                f"{self.name} seems to have truncated the prompt to {counted:,} tokens, so this "
                "answer may miss something. Give the server a larger context window."
            )
            screen.emit(Notice(text, "warning"))

    def _priced(self, reply: Reply) -> Reply:
        if not self._price or reply.usage.cost is not None:
            return reply
        return replace(reply, usage=replace(reply.usage, cost=self._price.cost(reply.usage)))


def refuse_if_too_long(request: Request, window: int, advice: str = "") -> None:
    """For a server that would drop the start of a long prompt rather than refuse it."""
    if (tokens := request_tokens(request)) > window:
        detail = f"it has about {tokens:,} tokens, and the window {window:,}. {advice}"
        raise Problem(Failure.WINDOW_FULL, detail)


def _writer_class(api: str) -> type[Writer]:
    if api == CHAT:
        return ChatWriter
    if api == ANTHROPIC:
        return AnthropicWriter
    return ResponsesWriter
