"""Getting a reply from a list of models: retries, degradation and failover."""

from collections.abc import Sequence
from random import uniform

from ipyopair.core.cancel import Cancel
from ipyopair.core.errors import Failure, ModelError
from ipyopair.core.events import Notice, ReplyEnded
from ipyopair.core.messages import ModelInfo, Reply, Request
from ipyopair.core.protocols import Screen
from ipyopair.models.providers import Provider
lazy from ipyopair.models.model import Model

BACKOFF_SECONDS = (0.5, 1.0, 2.0)
LONGEST_WAIT_SECONDS = 30.0  # for all the retries of one request together

_PASSING = (Failure.RATE_LIMIT, Failure.SERVER)
_LASTING = {Failure.AUTH: "a refused key", Failure.CREDIT: "empty credit"}


class Degraded:
    """The providers that are not to be asked. A new key or address gives one a fresh start."""

    def __init__(self) -> None:
        self._marks: dict[str, tuple[object, Failure]] = {}

    def mark(self, provider: Provider, failure: Failure) -> None:
        self._marks[provider.name] = _account(provider), failure

    def clear(self, name: str) -> bool:
        return self._marks.pop(name, None) is not None

    def clear_all(self) -> None:
        self._marks.clear()

    def obstacle(self, model: Model) -> ModelError | None:
        """Why this model cannot be asked now, if it cannot."""
        provider = model.provider
        if provider.missing:
            return ModelError(Failure.AUTH, not_configured(provider))
        account, failure = self._marks.get(provider.name, (None, Failure.AUTH))
        if account != _account(provider):
            return None
        return ModelError(
            failure,
            f"{provider.name} is degraded after {_LASTING[failure]}.\n"
            f"Put that right, then select it again with /model {model.name}.",
        )


def _account(provider: Provider) -> object:
    return provider.base_url, provider.key, provider.bearer, provider.headers


def not_configured(provider: Provider) -> str:
    what = "key" if provider.missing in provider.key_variables else "address"
    return (
        f"{provider.name} is not configured: it has no {what}, as {provider.missing} is not set.\n"
        "Set that environment variable, or choose another model with /model."
    )


class Route:
    """The models of one turn, in failover order. Once it has moved on, it does not go back."""

    def __init__(self, models: Sequence[Model], degraded: Degraded) -> None:
        self._models = list(models)
        self._degraded = degraded

    @property
    def model(self) -> Model:
        """The one that would be asked now."""
        return (self._usable() or self._models)[0]

    @property
    def info(self) -> ModelInfo:
        return self.model.info

    def prepare(self, screen: Screen, cancel: Cancel) -> None:
        """Make the first model ready, so that `info` is right before a prompt is sized to it."""
        if usable := self._usable():
            usable[0].prepare(screen, cancel)
            if (first := self._models[0]).provider.missing:
                first.tell_once(
                    screen, f"{first.name} is skipped: {first.provider.missing} is not set."
                )

    def reply(self, request: Request, screen: Screen, cancel: Cancel) -> Reply:
        """The first complete reply. Raises `ModelError` or `Cancelled`."""
        if not (usable := self._usable()):
            raise self._none_usable()
        while True:
            model, *later = usable
            try:
                return _with_retries(model, request, screen, cancel)
            except ModelError as error:
                if error.failure in _LASTING:
                    self._degraded.mark(model.provider, error.failure)
                usable = [other for other in later if not self._degraded.obstacle(other)]
                if not usable or error.failure not in (*_PASSING, *_LASTING, Failure.NO_ACCESS):
                    raise
                self._models = usable
                _announce(error, f"Failing over to {usable[0].name}.", screen)

    def _usable(self) -> list[Model]:
        return [model for model in self._models if not self._degraded.obstacle(model)]

    def _none_usable(self) -> ModelError:
        obstacles = [error for error in map(self._degraded.obstacle, self._models) if error]
        causes = dict.fromkeys(map(_cause, obstacles))
        step = str(obstacles[0]).splitlines()[-1]
        return ModelError(obstacles[0].failure, f"{' '.join(causes)}\n{step}")


def _with_retries(model: Model, request: Request, screen: Screen, cancel: Cancel) -> Reply:
    waited = 0.0
    for attempt, backoff in enumerate(BACKOFF_SECONDS, 1):
        try:
            return model.reply(request, screen, cancel, attempt)
        except ModelError as error:
            asked = error.retry_after
            wait = backoff * uniform(1, 1.2) if asked is None else asked
            waited += wait
            if error.failure not in _PASSING or waited > LONGEST_WAIT_SECONDS:
                raise
            step = f"Retrying in {wait:.1f} s ({attempt} of {len(BACKOFF_SECONDS)})."
            _announce(error, step, screen)
        cancel.sleep(wait)
    return model.reply(request, screen, cancel, len(BACKOFF_SECONDS) + 1)


def _announce(error: ModelError, step: str, screen: Screen) -> None:
    screen.emit(ReplyEnded("discarded"))
    screen.emit(Notice(f"{_cause(error)} {step}", "warning"))


def _cause(error: ModelError) -> str:
    return str(error).splitlines()[0].rstrip(".") + "."
