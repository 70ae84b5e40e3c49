"""The question that comes before every write, to a file or to a cell."""

from ipyopair.core.errors import OpairError
from ipyopair.core.permission import Access, Effect, Place
from ipyopair.core.secrets import PLACEHOLDER, find_secrets, remember_secret
from ipyopair.core.text import plural
from ipyopair.project.root import Location
from ipyopair.project.textdiff import unified_diff


def file_change(verb: str, at: Location, old: str, new: str) -> Effect:
    """The effect of changing a file's text from `old` to `new`."""
    return _change(f"{verb} {at.name}", at, old, new, at.name)


def cell_change(title: str, old: str, new: str, at: Location | None = None) -> Effect:
    """The effect of changing a cell's source, in the notebook `at`, or else in the open one."""
    return _change(title, at, old and old + "\n", new and new + "\n", "")


def _change(title: str, at: Location | None, old: str, new: str, heading: str) -> Effect:
    if new.count(PLACEHOLDER) > old.count(PLACEHOLDER):
        raise OpairError(
            f"{PLACEHOLDER} is a placeholder for a credential, and is never written.\n"
            "Edit only the text around it, or read the credential from the environment."
        )
    place, scope = (at.place, at.name) if at else (Place.ORDINARY, "this notebook's cells")
    secrets = {old[start:end] for start, end, _ in find_secrets(old)}
    for secret in secrets:  # the edit may take away the name that marks it as a credential
        remember_secret(secret)
    warning = ""
    if dropped := sum(secret not in new for secret in secrets):
        warning = f"This removes {plural(dropped, 'credential')}, shown as {PLACEHOLDER}."
        scope = ""  # "always" was for edits that hid nothing
    preview = unified_diff(old, new, heading) or "(no text changes)"
    return Effect(Access.WRITE, title, place, scope, preview, "diff", warning)
