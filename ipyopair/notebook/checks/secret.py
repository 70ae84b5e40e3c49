"""`secret`: a credential in a cell's source or output."""

from collections.abc import Iterator

from ipyopair.core.messages import Json
from ipyopair.core.secrets import find_secrets
from ipyopair.core.text import strip_ansi
from ipyopair.notebook.checks.problem import Problem
from ipyopair.notebook.dataflow.steps import Step

_REPLACE = "If the notebook was shared or committed, replace the credential."


def check(step: Step) -> Iterator[Problem]:
    for start, end, kind in find_secrets(step.source):
        yield Problem(
            "secret",
            "high",
            step,
            step.source.count("\n", 0, start) + 1,
            f"A credential ({kind}) is written in this cell.",
            f"Read it from `os.environ` or `getpass()` instead. {_REPLACE}",
            (step.key, hash(step.source[start:end])),
        )
    for text in (strip_ansi(text) for output in step.outputs for text in _texts(output)):
        for start, end, kind in find_secrets(text):
            yield Problem(
                "secret",
                "high",
                step,
                None,
                f"A credential ({kind}) is in this cell's output, which is saved with it.",
                f"Stop showing it, and clear the output. {_REPLACE}",
                (step.key, hash(text[start:end])),
            )


def _texts(output: Json) -> Iterator[str]:
    data = output.get("data") or {}
    shown = [data.get(kind) for kind in ("text/plain", "text/markdown")]
    for text in (output.get("text"), output.get("evalue"), *shown, *output.get("traceback", ())):
        if text:
            yield "".join(map(str, text)) if isinstance(text, list) else str(text)
