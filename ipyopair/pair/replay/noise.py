"""What differs between two runs of the same code on the same data, and so is no change."""

import re
from collections.abc import Iterable

from ipyopair.kernel.reach import words_of

_CLOCK = (
    r"(?:\w+\.)*(?:(?:time|perf_counter|monotonic|process_time)(?:_ns)?"
    r"|now|utcnow|today|timer|default_timer)\("
)
_ASSIGNMENT = r"(?m)^[ \t]*(\w+)(\[[^\n=]*\][ \t]*=|[ \t]*\+?=(?!=)|\.append\()[ \t]*(.{1,500})"
_ROUNDING = {"round", "int", "float", "total_seconds"}
_OF_THE_PROCESS = (
    r" at 0x[0-9a-fA-F]+|In ?\[\d+\]|ipykernel_\d+[/\\]\d+"
    r"|(?m:^(?:CPU times:|Wall time:|\S+ \S+ ± \S+ \S+ per loop) .*)"
)
_TIMES = (
    r"\d\d?:\d\d:\d\d(?:[.,]\d+)?|\d{4}-\d\d-\d\d(?=[ T]\d\d:)|\w{3}, \d\d \w{3} \d{4}"
    r"|(?<![\d.])[\d.]++ ?(?:[mµμun]?s|secs?|seconds?|min|it/s)\b"
)
_LOG_LINE = (
    r"^\s*(?:\[[\w:]+[\] (]|(?:Date|Time): )|/(?:step|epoch|it)\b|it/s"
    r"|\b(?:INFO|WARN|DEBUG|ERROR|ETA)"
    r"|(?i:\b(?:elapsed|remaining|took|total time|(?:done|finished|completed|trained) in)\b)"
)


def steady(text: str) -> str:
    """The text without addresses, counts of cells, `%time`'s figures and the order of sets."""
    text = re.sub(_OF_THE_PROCESS, "", text)
    return re.sub(r"\{('[^{}:]*+)\}", lambda found: str(sorted(found[1].split(", "))), text)


def without_times(text: str) -> str:
    """The text without the durations and times of day that libraries log. Others may be data."""
    lines = text.splitlines(keepends=True)
    return "".join(re.sub(_TIMES, "", one) if re.search(_LOG_LINE, one) else one for one in lines)


def reads_a_clock(source: str) -> bool:
    return re.search(rf"(?<![\w.]){_CLOCK}", source) is not None


def timings(sources: Iterable[str]) -> set[str]:
    """The variables that these cells left holding a clock's reading, or the time since one."""
    names: set[str] = set()
    for source in sources:
        if not (names or reads_a_clock(source)):
            continue
        for name, sign, value in re.findall(_ASSIGNMENT, source):
            words = set(words_of(value)) - _ROUNDING
            subtracted = re.findall(r"- *(\w+)", value)
            if re.match(_CLOCK, value) or (words and words <= names) or names & set(subtracted):
                names.add(name)
            elif sign.strip() == "=":
                names.discard(name)
    return names
