"""The rules about credentials that hold for every write, to a file or to a cell."""

from dataclasses import replace

from ipyopair.core.errors import OpairError
from ipyopair.core.permission import Effect
from ipyopair.core.secrets import PLACEHOLDER, find_secrets, remember_secret
from ipyopair.core.text import plural


def guarded(write: Effect, old: str, new: str) -> Effect:
    """The effect of replacing `old` by `new`, with a warning if that drops a credential."""
    if new.count(PLACEHOLDER) > old.count(PLACEHOLDER):
        raise OpairError(
            f"{PLACEHOLDER} is a placeholder for a credential, and is never written.\n"
            "Edit only the text around it, or read the credential from the environment."
        )
    secrets = {old[start:end] for start, end, _ in find_secrets(old)}
    for secret in secrets:  # the edit may take away the name that marks it as a credential
        remember_secret(secret)
    if not (dropped := sum(secret not in new for secret in secrets)):
        return write
    warning = f"This removes {plural(dropped, 'credential')}, shown as {PLACEHOLDER}."
    return replace(write, scope="", warning=warning)  # "always" was for edits that hid nothing
