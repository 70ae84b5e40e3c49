"""From what a user calls a model to `provider/model`."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from ipyopair.core.errors import OpairError
from ipyopair.core.settings import Opair
from ipyopair.core.text import did_you_mean
from ipyopair.models.providers import Provider
from ipyopair.models.route import not_configured
from ipyopair.models.rows import find_provider, provider_names

Lister = Callable[[Provider], Sequence[str]]


def all_providers(settings: Opair) -> list[Provider]:
    """A mistake in the user's rows is raised; a stray variable only hides its own provider."""
    providers = [find_provider(name, settings.providers) for name in settings.providers]
    for name in provider_names(settings.providers)[len(providers) :]:
        with suppress(OpairError):
            providers.append(find_provider(name, {}))
    return providers


def known_names(settings: Opair, models_of: Lister) -> list[str]:
    """The models that the settings name, and those of each configured provider."""
    named = [settings.model]
    for choice in settings.roles.values():
        for models in choice.values() if isinstance(choice, dict) else [choice]:
            named += as_list(models)
    providers = {p.name: p for p in all_providers(settings) if not p.missing}
    named = [name for name in named if "/" in name and name.partition("/")[0] in providers]
    listed = [f"{p.name}/{model}" for p in providers.values() for model in models_of(p)]
    return list(dict.fromkeys(named + listed))


def qualify(name: str, settings: Opair, models_of: Lister) -> str:
    """`provider/model` for that, for a model's bare name, or for a provider's default model."""
    name = name.strip()
    prefix, _, model = name.partition("/")
    is_provider = prefix in provider_names(settings.providers)
    if is_provider and model:
        return name
    known = known_names(settings, models_of)
    matches = [full for full in known if full.partition("/")[2] in (name, f"{name}:latest")]
    if not matches and is_provider:
        return _default_of(find_provider(prefix, settings.providers), known)
    matches = matches or _by_family(name, settings)
    if len(matches) > 1:
        raise OpairError(
            f"Several providers have {name}: {', '.join(sorted(matches))}.\nPick one of those."
        )
    if not matches and model:
        find_provider(prefix, settings.providers)  # which says that there is no such provider
    if not matches:
        near = did_you_mean(name, [*known, *(full.partition("/")[2] for full in known)])
        raise OpairError(
            f"No configured provider lists a model {name!r}.{near}\n"
            "Name it as provider/model, which accepts any model."
        )
    return matches[0]


def _default_of(provider: Provider, known: Sequence[str]) -> str:
    if provider.missing:
        raise OpairError(not_configured(provider))
    for full in known:
        if full.startswith(f"{provider.name}/"):
            return full
    raise OpairError(f"{provider.name} lists no models.\nName one, as {provider.name}/MODEL.")


def _by_family(name: str, settings: Opair) -> list[str]:
    makers = [p for p in all_providers(settings) if name.startswith(p.families)]
    return [f"{maker.name}/{name}" for maker in makers]


def as_list(models: str | Sequence[str] | None) -> list[str]:
    return [models] if isinstance(models, str) and models else list(models or ())
