"""Which arguments reach git: a model's by a list of those allowed, a person's unless harmful."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ipyopair.core.errors import OpairError

_SUMMARIES = r"--(?:stat|numstat|shortstat|summary|name-only|name-status)"
_WITH_VALUE = r"--(?:max-count|skip|since|until|after|before|author|committer|grep|date)"
_ALLOWED_EVERYWHERE = (
    rf"{_SUMMARIES}|-[pwbRMC]|-[UMC]\d{{1,4}}%?|--unified=\d{{1,4}}|--diff-filter=[A-Za-z]+"
    r"|--(?:patch|no-color|color=never|no-ext-diff|no-renames|find-renames|minimal|patience|histogram)"
    r"|--ignore-(?:all-space|space-change|blank-lines|space-at-eol|cr-at-eol)"
)
# A format that is only a name could be one from git's settings, and %G runs gpg.
_FORMAT = r"--graph|--(?:format|pretty)=(?:oneline|short|medium|full(?:er)?|(?!.*%[-+ ]?G).*%.*)"
_ALLOWED_FOR_COMMITS = (
    rf"{_WITH_VALUE}=.*|{_FORMAT}|-n?\d{{1,6}}|-[si]|--(?:oneline|no-patch|abbrev-commit|decorate)"
    r"|--(?:all|branches|tags|remotes|follow|first-parent|merges|no-merges|reverse)"
)
_ALLOWED = {
    "diff": rf"{_ALLOWED_EVERYWHERE}|--(?:staged|cached|merge-base)",
    "show": rf"{_ALLOWED_EVERYWHERE}|{_ALLOWED_FOR_COMMITS}",
    "log": rf"{_ALLOWED_EVERYWHERE}|{_ALLOWED_FOR_COMMITS}",
}

_WRITE_OR_RUN = (
    *("--output", "--ext-diff", "--textconv", "--show-signature", "--help", "--help-all"),
    *("--remerge-diff", "--alternate-refs"),
)
_RUNS_BY_VALUE = r"-h|--diff-merges=r(?:emerge)?|--(?:format|pretty)=.*%[-+ ]?G.*"
# These only change how git prints a change. A review reads the patch and lays it out itself.
_LAYOUT = (
    r"-[psuz]+|--(?:name-only|name-status|no-patch|quiet|check|raw|binary|graph|oneline|no-prefix)"
    r"|--(?:(?:num|short|dir)?stat|(?:compact-)?summary|patch-with-\w+|color[\w-]*|word-diff[\w-]*"
    r"|format|pretty|submodule|(?:src|dst|line)-prefix|output-indicator-\w+)(?:=.*)?"
)


@dataclass
class Arguments:
    """A model's arguments. `words` stood before `--`, so each is a revision or a path."""

    options: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)

    def has(self, pattern: str) -> bool:
        return any(re.fullmatch(pattern, option, re.S) for option in self.options)


def model_arguments(command: str, given: Sequence[str]) -> Arguments:
    parsed, rest = Arguments(), iter(given)
    for word in rest:
        if word == "--":
            parsed.paths += rest
        elif word.startswith("-"):
            if word == "-n":
                word += next(rest, "")
            elif re.fullmatch(_WITH_VALUE, word):
                word += f"={next(rest, '')}"
            if not re.fullmatch(_ALLOWED[command], word, re.S):
                raise OpairError(
                    f"git_{command} does not take {word}.\n"
                    "Use the options that its description names, one to a list item."
                )
            parsed.options.append(word)
        else:
            parsed.words.append(word)
    asks_for_patch = parsed.has(r"-p|--patch|-U\d+|--unified=\d+")
    if command == "show" and not asks_for_patch and not parsed.has(_SUMMARIES):
        asks_for_patch = not parsed.has("-s|--no-patch")
    if asks_for_patch and parsed.has(_FORMAT):  # the patch could no longer be told from the rest
        raise OpairError("--format, --pretty and --graph cannot go with a patch.\nAdd --no-patch.")
    if command == "diff":  # unlike --numstat, these list files whose time alone has changed
        parsed.options = [re.sub("^--name-.*", "--numstat", word) for word in parsed.options]
    return parsed


def review_arguments(given: Sequence[str]) -> list[str]:
    """A person's arguments, less those about layout. Any that writes or runs is an error."""
    end = given.index("--") if "--" in given else len(given)
    for word, following in zip(given[:end], [*given[1:], ""], strict=False):
        if _writes_or_runs(word) or _writes_or_runs(f"{word}={following}"):
            raise OpairError(
                f"{word} makes git write a file or run a program, so it is not passed on.\n"
                "Leave it out."
            )
    kept = [word for word in given[:end] if not re.fullmatch(_LAYOUT, word, re.S)]
    # Options such as --stat-width switch the patch off, and the change would pass for none.
    return ["--patch", *kept, *given[end:]]


def _writes_or_runs(word: str) -> bool:
    """Git takes some long options by any start of their name."""
    name = word.partition("=")[0]
    is_long = name.startswith("--") and name != "--text"
    if is_long and any(option.startswith(name) for option in _WRITE_OR_RUN):
        return True
    return bool(re.fullmatch(_RUNS_BY_VALUE, word, re.S))
