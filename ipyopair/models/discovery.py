"""Finding a model when none is set, and asking before data goes to one that was only found."""

from contextlib import suppress

from ipyopair.core.errors import Declined, NobodyToAsk, OpairError
from ipyopair.core.protocols import Approval, Documents, Screen
from ipyopair.core.settings import Opair
from ipyopair.models.names import Lister, all_providers
from ipyopair.models.providers import BUILT_IN, Provider

_SET_UP = (
    "No model is set up.\n"
    "Set a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY, start Ollama, "
    'or install the embedded model: pip install "ipyopair[local]".\n'
    'To name one: %config Opair.model = "provider/model".'
)


class NoModel(OpairError):
    """No model is set, and none was found."""


class Unconfirmed(NoModel, NobodyToAsk):
    """A model was found, but it needs a yes, and nobody is there to give one."""


def discover(settings: Opair, models_of: Lister) -> str:
    """The default model of the first provider that can be used: Ollama and `local` come last."""
    providers = all_providers(settings)
    for provider in sorted(providers, key=lambda p: {"ollama": 1, "local": 2}.get(p.name, 0)):
        is_hosted = provider.name in BUILT_IN and provider.name not in ("ollama", "local")
        if provider.missing or (is_hosted and not (provider.key or provider.bearer)):
            continue
        if models := models_of(provider):
            return f"{provider.name}/{models[0]}"
    raise NoModel(_SET_UP)


class Consents:
    """The providers that the user has agreed to send this project's data to."""

    def __init__(self, stored: Documents) -> None:
        self._stored = stored
        self._unstored: dict[str, str] = {}

    def require(self, provider: Provider, name: str, screen: Screen, share_values: bool) -> None:
        """Return if data may go to this model, asking if need be."""
        if provider.is_on_this_machine and not (provider.key or provider.bearer):
            return
        key = f"consent:{provider.name}"
        if provider.address in (self._unstored.get(key), self._recall(key)):
            return
        _ask(provider, name, screen, share_values)
        try:
            self._stored.put(key, provider.address)
        except OpairError:
            self._unstored[key] = provider.address

    def _recall(self, key: str) -> object:
        with suppress(OpairError):
            return self._stored.get(key)
        return None


def _ask(provider: Provider, name: str, screen: Screen, share_values: bool) -> None:
    sent = (
        "the cells you run with their outputs, tracebacks and plots, summaries and sample rows "
        "of your variables, and the project files that the model reads"
        if share_values
        else "the code of cells and project files, and the names, types and shapes of variables"
    )
    question = Approval(
        f"Use {name} for this project",
        warning=f"No model is set, and {provider.name} was found. This will be sent to "
        f"{provider.address}: your messages, {sent}. Secrets are hidden first.",
    )
    how = f'%config Opair.model = "{name}", or IPYOPAIR_MODEL={name}'
    try:
        approved = screen.approve(question).approved
    except NobodyToAsk:
        raise Unconfirmed(
            f"No model is set. {provider.name} was found, but nobody is here to confirm sending "
            f"data to it.\nName the model: {how}."
        ) from None
    if not approved:
        raise Declined(
            f"Nothing was sent to {provider.name}.\n"
            'Choose a model with /model, or with %config Opair.model = "provider/model".'
        )
