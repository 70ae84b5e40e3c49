"""What a provider's error means, and what the user can do about it."""

import json
import re
from typing import Any, Literal

from ipyopair.core.errors import Failure, ModelError
from ipyopair.core.secrets import redact
from ipyopair.core.text import one_line, strip_ansi
from ipyopair.models.credentials import key_source
from ipyopair.models.providers import Provider

Feature = Literal["tools", "images", "summaries", "reasoning", "stream_options"]

_NO_CREDIT = (
    r"insufficient[_ ](?:quota|balance|credits?|funds)|credit.balance|billing_(?:error|hard)"
    r'|spend_limit|usage_limit_|specified.{0,20} api usage limits|"code": "?1113\b'
    r"|budget has been exceeded"
)
_BAD_KEY = r"invalid_api_key|api_key_invalid|authentication_error|valid api key|api key not valid"
_NO_ACCESS = r"(?:have|allowed to) access (?:to )?(?:it|(?:the )?model)|decommissioned"
_NOT_THE_KEY = r"model_not_found|firewall|a web page"
_FILTERED = r"content_filter|content_policy|content management policy|moderation|flagged"
_WINDOW_FULL = (
    r"context[_ ](?:length|window|size|limit)|(?:prompt|input) (?:is )?too long|request_too_large"
    r"|reduce the length|exceeds the maximum number of tokens|maximum (?:model|prompt) length"
    r"|prompt exceeds max length|too large for model|too many (?:input )?tokens"
    r"|max_new_tokens` must be <=|max_tokens must be at least 1, got -|range of input length"
    r"|exceeded model token limit|(?:input length|input tokens|prompt token count).{0,30}exceed"
)
_STATED_WINDOW = (
    r"(?:maximum (?:context|model) length|context size) (?:is |of |\()(\d{4,8})|> (\d{4,8}) maximum"
)
_RATE_LIMITED = r"rate[_ ]limit|too_many_requests|resource_exhausted"
_REFUSED = r"invalid_request|invalid_prompt|not_found"
_NOT = r"(?:not support|n't support|unsupported|not allowed|not enabled|no endpoints found)"
_LACKS: dict[Feature, str] = {
    "images": r"image|\bvision|multimodal|too much media|content must be a string"
    r"|content\.type is invalid",
    "tools": rf"{_NOT}\W{{1,3}}(?:\w+\W{{1,3}}){{0,2}}(?:tools|tool use|(?:tool|function).call)"
    rf"|(?:tools|tool use|(?:tool|function).call\w*)\W{{1,3}}(?:\w+ ){{0,2}}{_NOT}"
    r"|enable-auto-tool-choice|requires --jinja|unrecognized request argument supplied: tools",
    "summaries": r"reasoning.summar",  # OpenAI gives them only to verified organisations
    "reasoning": r"signature|thinking|encrypted.content|reasoning_content|type .reasoning.",
    "stream_options": r"stream_options",
}


class Problem(Exception):
    """A failed exchange with a server, before it is put in words for the user."""

    def __init__(self, failure: Failure, detail: str, status: int = 0) -> None:
        super().__init__(detail)
        self.failure = failure
        self.detail = one_line(strip_ansi(redact(detail)), 300).encode("utf-8", "replace").decode()
        self.status = status
        self.retry_after: float | None = None

    @property
    def stated_window(self) -> int:
        """The window that a refusal for length names, or 0."""
        found = re.search(_STATED_WINDOW, self.detail.lower())
        return int(found[1] or found[2]) if found and self.failure is Failure.WINDOW_FULL else 0

    def blames(self, feature: Feature) -> bool:
        """Whether the server says that the request would do without this feature."""
        refused = self.failure is Failure.BAD_REQUEST or self.status == 500
        return refused and bool(re.search(_LACKS[feature], self.detail.lower()))


class Unreachable(Problem):
    """No server answered."""


class Dropped(Problem):
    """The connection broke or fell silent."""


def reported(body: Any, status: int = 0) -> Problem:
    """The problem that an error body reports. One inside a stream comes with no status."""
    body = body[0] if isinstance(body, list) and body else body
    error = body.get("error") or body if isinstance(body, dict) else body
    if not isinstance(error, dict):
        page = re.match(r"(?is)\s*<(?:.{0,5000}?<title>([^<]{0,200}))?", str(error))
        error = {"message": f"it sent a web page: {page[1] or 'untitled'}" if page else str(error)}
    codes = (str(error.get(key)) for key in ("status_code", "code", "status"))
    status = status or next((int(code) for code in codes if re.fullmatch(r"[45]\d\d", code)), 0)
    detail = str(error.get("message") or error.get("detail") or json.dumps(error))
    if isinstance(extra := error.get("metadata"), dict) and extra.get("raw"):
        detail += f": {extra['raw']}"  # OpenRouter quotes the provider behind it
    problem = Problem(_classify(status, json.dumps(error)[:5000].lower()), detail, status)
    if wait := re.search(r"(?:retry|try again) in (\d{1,6}(?:\.\d+)?)s", detail):
        problem.retry_after = float(wait[1])  # Google sends no header for it
    return problem


def _classify(status: int, words: str) -> Failure:
    if status == 402 or re.search(_NO_CREDIT, words):
        return Failure.CREDIT
    if status in (0, 400, 403) and re.search(_FILTERED, words):
        return Failure.FILTERED
    if re.search(_NO_ACCESS, words) or (status == 403 and re.search(_NOT_THE_KEY, words)):
        return Failure.NO_ACCESS
    if status in (401, 403) or re.search(_BAD_KEY, words):
        return Failure.AUTH
    if status == 413 or (status != 429 and re.search(_WINDOW_FULL, words)):
        return Failure.WINDOW_FULL
    if status == 429 or (not status and re.search(_RATE_LIMITED, words)):
        return Failure.RATE_LIMIT
    # Groq reports a call that the model got wrong as a bad request; asking again mends it.
    if status >= 500 or status in (408, 409) or "tool_use_failed" in words:
        return Failure.SERVER
    return Failure.BAD_REQUEST if status or re.search(_REFUSED, words) else Failure.SERVER


def explain(problem: Problem, provider: Provider, model: str) -> ModelError:
    """The cause on one line, and the next step on another."""
    cause, step = _cause_and_step(problem, provider, f"{provider.name}/{model}")
    status = f" (HTTP {problem.status})" if problem.status else ""
    detail = f": {problem.detail}" if problem.detail else "."
    return ModelError(problem.failure, f"{cause}{status}{detail}\n{step}", problem.retry_after)


def _cause_and_step(problem: Problem, provider: Provider, name: str) -> tuple[str, str]:
    other = "or choose another model with /model."
    if isinstance(problem, Unreachable):
        return (
            f"Cannot reach {name} at {provider.address}",
            f"{_remedy(problem, provider)}, {other}",
        )
    match problem.failure:
        case Failure.AUTH:
            step = f"Check {key_source(provider)}, then select it again with /model {name}."
            return f"{provider.name} refused the key", step
        case Failure.CREDIT:
            step = f"Top up the account, then select it again with /model {name}."
            return f"{provider.name} has no credit left", step
        case Failure.RATE_LIMIT:
            wait = f"{problem.retry_after:,.0f} s" if problem.retry_after else "a moment"
            return f"{name} hit a rate limit", f"Wait {wait} and try again, {other}"
        case Failure.WINDOW_FULL:
            step = "Send less, use /compact or /new, or choose a larger model with /model."
            return f"The request does not fit the context window of {name}", step
        case Failure.NO_ACCESS:
            return (
                f"{name} is not available",
                f"Check its name, the key's permissions and any firewall, {other}",
            )
        case Failure.FILTERED:
            step = "Ask again in other words, start afresh with /new,"
            return f"{name} refused the request", f"{step} {other}"
        case Failure.SERVER:
            return f"{name} failed", f"Try again in a moment, {other}"
    if problem.status == 404 and provider.name == "ollama":
        return f"{name} was not found", f"Run `ollama pull {name.partition('/')[2]}`, {other}"
    if problem.status == 404:
        return f"{name} was not found", f"Check the model's name and the base URL, {other}"
    step = "Change the message, start afresh with /new,"
    if re.search(r"max_(?:\w+_)?tokens", problem.detail):
        step = "Set the provider's max_output to what it allows,"
    elif re.search(r"tools[.[']|schema for function", problem.detail):
        step = "A tool may be at fault: see /tools and /uninstall its server,"
    return f"{name} refused the request", f"{step} {other}"


def _remedy(problem: Unreachable, provider: Provider) -> str:
    if "certificate" in problem.detail.lower():
        return "Point REQUESTS_CA_BUNDLE at your organisation's certificates"
    if provider.name == "ollama":
        return "Start it with `ollama serve` and check OLLAMA_HOST"
    return "Check the server, its address and any proxy"
