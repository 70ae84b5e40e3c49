"""Questions as every screen shows them, and answers typed at `input()`."""

import getpass
from collections.abc import Iterator
from typing import Any

from ipyopair.core.errors import NobodyToAsk
from ipyopair.core.events import Code, Event, Listing, Notice
from ipyopair.core.protocols import Approval, Decision
from ipyopair.core.secrets import redact
from ipyopair.core.text import one_line
from ipyopair.ui.characters import revealed
from ipyopair.ui.frontend import allows_input

_PROMPT_CHARACTERS = 120  # a longer question is shown above the prompt, and not in it
_TRIES = 3  # answers that decide nothing, before they count as a no


def approval_events(approval: Approval) -> Iterator[Event]:
    """All that a person must see before deciding, with nothing cut and nothing hidden."""
    yield Listing(_title(approval), ())
    if approval.warning:
        yield Notice(revealed(approval.warning), "warning")
    if approval.preview:
        preview = revealed(approval.preview)
        if preview != approval.preview.replace("\r\n", "\n"):
            yield Notice("This holds invisible characters, spelt out between ⟨ and ⟩.", "warning")
        yield Code(preview, approval.language)


def decision_text(approval: Approval, decision: Decision) -> str:
    if not decision.approved:
        return f"Declined: {redact(decision.reason)}" if decision.reason else "Declined"
    return f"Approved {approval.always}" if decision.always and approval.always else "Approved"


def fits_prompt(question: str) -> bool:
    return len(question) <= _PROMPT_CHARACTERS and "\n" not in question


def _title(approval: Approval) -> str:
    title = revealed(approval.title).replace("\n", "⟨\\n⟩")
    return title if title.endswith(("?", ".")) else f"{title}?"


class Typed:
    """Asks through `input()`. The screen has already shown the question."""

    def __init__(self, shell: Any = None) -> None:
        self._shell = shell

    def approve(self, approval: Approval) -> Decision:
        always = f", [a]lways {revealed(approval.always)}" if approval.always else ""
        choices = f"[y]es, [n]o{always}, or say why not: "
        prompt = f"{one_line(_title(approval), 60)} {choices}"
        for _ in range(_TRIES):
            answer = self._read(prompt, f"approve this: {approval.title}").strip()
            word = answer.lower()
            if word in ("y", "yes", "n", "no"):
                return Decision(word.startswith("y"))
            if word in ("a", "always"):
                if approval.always:
                    return Decision(True, always=True)
                prompt = f"Always is not offered here. {choices}"
            elif answer:
                return Decision(False, reason=answer)
        return Decision(False)

    def ask(self, question: str, *, secret: bool = False) -> str:
        prompt = f"{revealed(question)} " if fits_prompt(question) else "Your answer: "
        return self._read(prompt, f"answer this: {question}", secret).strip()

    def _read(self, prompt: str, wanted: str, secret: bool = False) -> str:
        try:
            if allows_input(self._shell):
                return getpass.getpass(prompt) if secret else input(prompt)
        except EOFError, NotImplementedError, OSError:
            pass
        raise NobodyToAsk(f"Nobody is here to {wanted}")
