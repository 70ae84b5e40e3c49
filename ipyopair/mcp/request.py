"""From the words after /install, and `Opair.mcp_servers`, to the server that is meant."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json
from ipyopair.core.secrets import redact
from ipyopair.core.text import did_you_mean, one_line
from ipyopair.mcp.presets import PRESETS
from ipyopair.mcp.server import Source

Configured = Mapping[str, Json]

SETTINGS = (
    *("url", "token_env"),
    *("client_id", "client_secret_env", "issuer", "redirect_uri", "scopes"),
)
_USAGE = "Use /install URL, /install PRESET or /install -- COMMAND..."


class Request(NamedTuple):
    """`name` is the one that the user chose, or "" for the server's own."""

    source: Source
    name: str


def parse_request(words: Sequence[str], configured: Configured) -> Request:
    name, environment, targets, command = "", [], [], []
    remaining = iter(words)
    for word in remaining:
        option, _, value = word.partition("=")
        if word == "--":
            command = [os.path.expanduser(part) for part in remaining]
        elif option in ("--name", "--env"):
            if (value := value or next(remaining, "--")).startswith("--"):
                raise OpairError(f"{option} needs a value, as in {option} NAME.")
            if option == "--name":
                name = value
            else:
                environment.append(_variable(value))
        elif word.startswith("-"):
            hint = did_you_mean(option, ("--name", "--env"))
            raise OpairError(f"There is no option {option}.{hint}\n{_USAGE}")
        else:
            targets.append(word)
    if len(targets) + bool(command) != 1:
        raise OpairError(f"Name one server.\n{_USAGE}")
    if command:
        return Request(Source(command=command, folder=os.getcwd(), environment=environment), name)
    if environment:
        raise OpairError("--env is for a server that is started by a command, not for a URL.")
    source = _remote(targets[0], configured)
    return Request(source, name or source.label)


def _variable(entry: str) -> str:
    if redact(entry) != entry:
        name = entry.partition("=")[0]
        raise OpairError(
            f"The value of {name} looks like a credential, and the notebook would keep it.\n"
            f"Set it in the kernel's environment, and write only --env {name}."
        )
    return entry


def _remote(target: str, configured: Configured) -> Source:
    if url := _url_of(target, configured):
        return Source(_checked(url), target)
    if "://" not in target:
        hint = did_you_mean(target, [*PRESETS, *configured])
        raise OpairError(
            f"{one_line(redact(target))!r} is neither an http(s) URL nor a preset "
            f"({', '.join(PRESETS)}).{hint}\n{_USAGE}"
        )
    return Source(_checked(target).removesuffix("/manifest"))


def _url_of(label: str, configured: Configured) -> str:
    default = PRESETS[label].url if label in PRESETS else ""
    return str(configured.get(label, {}).get("url") or default)


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url := url.strip())
        plain = url.isprintable() and " " not in url
        if plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.partition("#")[0]
    except ValueError:
        pass
    raise OpairError(
        f"{one_line(redact(url.partition('?')[0]))!r} is not a valid http or https URL.\n"
        "Write it like https://mcp.example.com/mcp."
    )


def settings_for(source: Source, configured: Configured) -> Json:
    """A server's entry, found by its URL: a server chooses its own name, so that proves nothing."""
    for label in sorted(configured, key=lambda label: label != source.label):
        if source.url and _url_of(label, configured).rstrip("/") == source.url.rstrip("/"):
            for unknown in configured[label].keys() - set(SETTINGS):
                raise OpairError(
                    f"Opair.mcp_servers[{label!r}] has no setting {unknown!r}.\n"
                    f"Use {', '.join(SETTINGS)}."
                )
            return configured[label]
    return {}


def variable(name: str, purpose: str) -> str:
    """The value of an environment variable that the user named."""
    if name not in os.environ:
        raise OpairError(
            f"The environment variable {name} is not set; it is {purpose}.\n"
            "Set it in the kernel's environment and try again."
        )
    return os.environ[name]
