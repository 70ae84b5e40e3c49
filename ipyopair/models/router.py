"""Which models answer in which role."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from ipyopair.core.cancel import Cancel
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import ModelInfo
from ipyopair.core.protocols import Documents, Screen
from ipyopair.core.settings import Opair
from ipyopair.models.credentials import remember_keys
from ipyopair.models.discovery import Consents, NoModel, discover
from ipyopair.models.names import as_list, known_names, qualify
from ipyopair.models.providers import Provider
from ipyopair.models.route import Degraded, Route, not_configured
from ipyopair.models.rows import find_provider
lazy from ipyopair.models.local import offered_models
lazy from ipyopair.models.local.model import LocalModel
lazy from ipyopair.models.model import Model
lazy from ipyopair.models.ollama import OllamaModel, installed_models
lazy from ipyopair.models.transport import Transport

__all__ = ["NoModel", "Route", "Router"]

SIZES = {"large": "large", "l": "large", "small": "small", "s": "small"}


class _Choice(NamedTuple):
    names: list[str]  # in failover order
    was_found: bool = False  # rather than named by the user


class Router:
    """Reads the settings afresh each time, as `%config` may have changed them. Thread-safe."""

    def __init__(self, settings: Opair, consents: Documents, stored_rates: Documents) -> None:
        self._settings = settings
        self._stored_rates = stored_rates
        self._consents = Consents(consents)
        self._degraded = Degraded()
        self._overrides: dict[str, str] = {}
        self._preferred = threading.local()
        self._models: dict[str, Model] = {}
        self._installed: dict[str, Sequence[str]] = {}  # Ollama's models, by address
        self._lock = threading.RLock()
        remember_keys(settings.providers)

    def use_consents(self, consents: Documents) -> None:
        """Go by another project's confirmations from now on."""
        self._consents = Consents(consents)

    def route(self, role: str, screen: Screen, cancel: Cancel | None = None) -> Route:
        """The models for one turn. It may ask the user to confirm a provider or a download."""
        choice = self._choose(role)
        route = self._route(choice)
        if choice.was_found:
            found, share_values = route.model, self._settings.share_values
            self._consents.require(found.provider, found.name, screen, share_values)
        route.prepare(screen, cancel or Cancel())
        return route

    def describe(self, role: str) -> ModelInfo:
        """The model that would answer now. It never asks; with no model it raises `NoModel`."""
        return self._route(self._choose(role)).info

    @contextmanager
    def preferring(self, model: str | None) -> Iterator[None]:
        """Have this thread's routes use that model for as long as the block runs."""
        before = getattr(self._preferred, "model", None)
        self._preferred.model = model or before
        try:
            yield
        finally:
            self._preferred.model = before

    def select(self, role: str, wanted: str) -> tuple[list[str], list[str]]:
        """Override the role with a model or a size, or return it to its settings with "".

        The result is the role's models from now on, and the providers no longer degraded.
        """
        self._installed.clear()
        if wanted and wanted not in SIZES:
            wanted = self._qualify(wanted)
        if not wanted:
            self._overrides.pop(role, None)
        names = self._resolve(role, wanted).names
        providers = [self._provider_of(name) for name in names]
        if wanted and all(provider.missing for provider in providers):
            raise OpairError(not_configured(providers[0]))
        if wanted:
            self._overrides[role] = wanted
        for name in self._models.keys() & names:
            self._models[name].forget_refusals()
        return names, [p.name for p in providers if self._degraded.clear(p.name)]

    def forget_session(self) -> None:
        """Drop the overrides and the degradation."""
        self._overrides.clear()
        self._degraded.clear_all()

    def known_models(self) -> list[str]:
        """The models that can be offered by name, each as `provider/model`."""
        return list(dict.fromkeys([*known_names(self._settings, self._offered), *self._models]))

    def found_without_download(self) -> bool:
        """Whether a model is set, or one is found that needs no download."""
        try:
            choice = self._choose("driver")
        except NoModel:
            return False
        return not choice.was_found or self._model(choice.names[0]).is_at_hand

    def close(self) -> None:
        with self._lock:
            while self._models:
                self._models.popitem()[1].close()
            if "_transport" in vars(self):
                self._transport.close()

    def _choose(self, role: str) -> _Choice:
        remember_keys(self._settings.providers)
        preferred = getattr(self._preferred, "model", None)
        return self._resolve(role, preferred or self._overrides.get(role, ""))

    def _resolve(self, role: str, wanted: str) -> _Choice:
        if wanted and wanted not in SIZES:
            return _Choice([self._qualify(wanted)])
        configured = self._settings.roles.get(role)
        sized = configured if isinstance(configured, dict) else {"large": configured}
        large = as_list(sized.get("large") or self._settings.model)
        small = as_list(sized.get("small"))
        wants_small = SIZES.get(wanted) == "small"
        if names := small if wants_small and small else large or small:
            choice = _Choice([self._qualify(name) for name in names])
        elif role != "driver":  # the driver's /model counts here only in place of a found model
            chosen = "" if "driver" in self._settings.roles else self._overrides.get("driver", "")
            return self._resolve("driver", wanted or chosen)
        else:
            choice = _Choice([discover(self._settings, self._models_of)], was_found=True)
        return self._smaller(choice, role) if wants_small and not small else choice

    def _smaller(self, choice: _Choice, role: str) -> _Choice:
        provider = self._provider_of(choice.names[0])
        if not provider.small:
            raise OpairError(
                f"No small model is configured for the {role} role.\n"
                f'Set one: %config Opair.roles = {{"{role}": {{"large": ..., "small": ...}}}}.'
            )
        return choice._replace(names=[f"{provider.name}/{provider.small}"])

    def _qualify(self, name: str) -> str:
        return qualify(name, self._settings, self._offered)

    def _provider_of(self, name: str) -> Provider:
        return find_provider(name.partition("/")[0], self._settings.providers)

    def _route(self, choice: _Choice) -> Route:
        return Route([self._model(name) for name in choice.names], self._degraded)

    def _model(self, name: str) -> Model:
        provider = self._provider_of(name)
        with self._lock:
            model = self._models.get(name)
            if model is None or model.provider != provider:
                if model:
                    model.close()
                kind, model_id = _model_class(provider), name.partition("/")[2]
                model = kind(provider, model_id, self._transport, self._stored_rates)
                self._models[name] = model
            return model

    def _offered(self, provider: Provider) -> Sequence[str]:
        """Its models, for a search by name. Ollama is asked only if there is a sign of its use."""
        if provider.name == "ollama":
            named = f"{self._settings.model} {self._settings.roles} {list(self._models)}"
            is_set = "ollama" in self._settings.providers or "OLLAMA_HOST" in os.environ
            if not (is_set or "ollama/" in named):
                return ()
        return self._models_of(provider)

    def _models_of(self, provider: Provider) -> Sequence[str]:
        if provider.is_embedded and not provider.models:
            return offered_models()
        if provider.models or provider.name != "ollama":
            return provider.models
        if not (models := self._installed.get(provider.base_url)):
            models = self._installed[provider.base_url] = installed_models(
                provider, self._transport
            )
        return models

    @cached_property
    def _transport(self) -> Transport:
        return Transport()


def _model_class(provider: Provider) -> type[Model]:
    if provider.is_embedded:
        return LocalModel
    if provider.name == "ollama":
        return OllamaModel
    return Model
