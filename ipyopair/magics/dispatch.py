"""From the text of a magic to a message, a command or a definition."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ipyopair.commands.slash import is_command, split_words
from ipyopair.core.errors import OpairError
from ipyopair.core.protocols import Screen
from ipyopair.core.text import did_you_mean
from ipyopair.pair.pair import Pair
from ipyopair.ui.frontend import in_kernel
lazy from ipyopair.pair.define import define
lazy from ipyopair.pair.status import show_status

OPTIONS = ("--model", "--fresh", "--define")
_LEADING_BLANK_LINES = re.compile(r"\A\s*\n")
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
        elif word.startswith("-"):
            raise OpairError(f"%%agent takes no {word}.{did_you_mean(word, OPTIONS)}\n{_USAGE}")
        elif header.agent:
            raise OpairError(f"The message must start on the line below %%agent.\n{_USAGE}")
        else:
            header.agent = word
    return header


def run_agent_cell(pair: Pair, line: str, body: str, screen: Screen) -> None:
    if not body.strip() and (command := re.search(r"(?:^|\s)/", line)):
        line, body = line[: command.start()], line[command.start() :]
    header = _parse_header(line)
    if header.define:
        define(pair, body, screen)
        return
    with pair.agents.addressing(header.agent), pair.router.preferring(header.model):
        text = _LEADING_BLANK_LINES.sub("", body).rstrip()  # pasted code keeps its indentation
        if is_command(text.lstrip()):
            pair.slash(text, screen)
        elif in_kernel(pair.shell):
            pair.replays.send(text, screen, header.model, fresh=header.fresh)
        else:  # in a terminal, every input is a new cell
            pair.send(text, screen)


def run_line(pair: Pair, line: str, screen: Screen, open_panel: Callable[[], bool]) -> None:
    if is_command(text := line.strip()):
        pair.slash(text, screen)
    elif text:
        pair.send(text, screen)
    else:
        show_status(pair, screen, open_panel)
