"""`secret`: a credential in a cell's source or output."""

import re
from collections.abc import Iterator

from ipyopair.core.secrets import find_secrets
from ipyopair.notebook.checks.problem import Problem
from ipyopair.notebook.dataflow.steps import Step
from ipyopair.notebook.outputs import output_text

# Hiding too much from a model costs little; a false alarm costs more.
_STAND_IN = re.compile(
    r"(?:my|the|db)?_?(?:pass(?:word|wd)?|secret)\d?|pwd|changeme|postgres|tiger"
    r"|\w+ |-?\d*\.\d+\S?|['\"].*"
    r"|\.[a-z]+\W.*"  # code that follows a string, as in `"token=".length + 1`
    r"|.*(?:your|x{6}|[-_]xxx|\.{3}|[<{]\w*[>}]|=%[sd]|\w:\w+:\w).*",
    re.I,
)
_CALLED_AN_EXAMPLE = re.compile(r".*#.*\b(?:example|placeholder)\b(?!\.\w)", re.I)
# Signed links mostly last for minutes, as in a download's log. Azure's, with `sv=`, last for years.
_SIGNED_LINK = re.compile(r"[?&](?:sig|jwt|Signature|AWSAccessKeyId|X-(?:Amz|Goog)-[\w-]+)=$", re.I)
# The keys in a downloaded page are its site's own, and public. The page may be cut short.
_WEB_PAGE = re.compile(
    r"<(?:!doctype html|html|head|body|script|div|iframe)[\s>].*?(?:</html>|\Z)", re.I | re.S
)
# Outputs are full of other people's ids and tokens, so there a name must leave no doubt.
_DOUBTFUL_KIND = re.compile(
    r"cookie|signed token|value of (?![A-Z\d_]+$)"
    r"(?!(?i:.*(?:secret|passw|(?:api|access|auth|private|refresh)[_-]?(?:key|token)))).*"
)
_REPLACE = "If the notebook was shared or committed, replace the credential."


def check(step: Step) -> Iterator[Problem]:
    written = set()
    for line, kind, digest in _secrets(step.source):
        written.add(digest)
        message = f"{_named(kind)} is written in this cell."
        fix = f"Read it from `os.environ` or `getpass()` instead. {_REPLACE}"
        yield Problem("secret", "high", step, line, message, fix, (step.key, digest))
    shown = "\n".join(_WEB_PAGE.sub("\n", output_text(output)) for output in step.outputs)
    for _, kind, digest in _secrets(shown):
        if digest in written or _DOUBTFUL_KIND.fullmatch(kind):
            continue
        message = f"{_named(kind)} is in this cell's output, which is saved with it."
        fix = f"Stop showing it, and clear the output. {_REPLACE}"
        yield Problem("secret", "high", step, None, message, fix, (step.key, digest))
        return  # clearing the output mends them all


def _named(kind: str) -> str:
    return "A credential" if kind == "known credential" else f"A credential ({kind})"


def _secrets(text: str) -> Iterator[tuple[int, str, int]]:
    """The line, the kind and a hash of each credential."""
    line, counted = 1, 0
    for start, end, kind in find_secrets(text, repeats=False):
        line, counted = line + text.count("\n", counted, start), start
        if _is_real(text, start, end):
            yield line, kind, hash(text[start:end])


def _is_real(text: str, start: int, end: int) -> bool:
    secret, before = text[start:end], text[max(0, start - 300) : start]
    if _SIGNED_LINK.search(before) and "sv=" not in before:
        return False
    if secret.startswith("sk-") and before.endswith("-"):  # the middle of a longer name
        return False
    return not (_STAND_IN.fullmatch(secret) or _CALLED_AN_EXAMPLE.match(text, end, end + 200))
