"""From the text of a magic to a message, a command or a definition."""

from collections.abc import Callable
from dataclasses import dataclass

from ipyopair.commands.slash import split_words
from ipyopair.core.errors import OpairError
from ipyopair.core.protocols import Screen
from ipyopair.core.text import did_you_mean
from ipyopair.pair.pair import Pair

OPTIONS = ("--model", "--fresh", "--define")
_USAGE = "Usage: %%agent [NAME] [--model MODEL] [--fresh] [--define], with the message below it."


@dataclass
class _Header:
    agent: str = ""
    model: str | None = None
    fresh: bool = False
    define: bool = False


def _parse_header(line: str) -> _Header:
    header, words = _Header(), iter(split_words(line))
    for word in words:
        option, _, value = word.partition("=")
        if option == "--model":
            header.model = value or next(words, "")
            if not header.model:
                raise OpairError(f"--model needs a model's name.\n{_USAGE}")
        elif word in OPTIONS:
            setattr(header, word.removeprefix("--"), True)
        elif word.startswith("-") or header.agent:
            raise OpairError(f"%%agent takes no {word}.{did_you_mean(word, OPTIONS)}\n{_USAGE}")
        else:
            header.agent = word
    return header


def run_agent_cell(pair: Pair, line: str, body: str, screen: Screen) -> None:
    if line.startswith("/") and not body.strip():
        line, body = "", line
    header = _parse_header(line)
    if header.define:
        from ipyopair.pair.define import define

        define(pair, body, screen)
        return
    with pair.agents.addressing(header.agent):
        _submit(pair, body.strip(), screen, header.model, header.fresh)


def run_line(pair: Pair, line: str, screen: Screen, open_panel: Callable[[], bool]) -> None:
    if line.strip():
        _submit(pair, line.strip(), screen, None, fresh=True)
    else:
        from ipyopair.pair.status import show_status

        show_status(pair, screen, open_panel)


def _submit(pair: Pair, text: str, screen: Screen, model: str | None, fresh: bool) -> None:
    # A message may start with a path, as in "/data/a.csv will not load".
    if text.startswith("/") and "/" not in text.split()[0][1:]:
        with pair.router.preferring(model):
            pair.slash(text, screen)
    else:
        pair.send(text, screen, model)
