"""Adding usage up, and saying it in one line."""

from collections.abc import Sequence

from ipyopair.core.messages import Usage
from ipyopair.core.text import dollars


def total(usages: Sequence[Usage]) -> Usage:
    """The sum. Its cost is that of the replies whose price is known, or None if none is."""
    costs = [usage.cost for usage in usages if usage.cost is not None]
    return Usage(
        sum(usage.input for usage in usages),
        sum(usage.output for usage in usages),
        sum(usage.cached for usage in usages),
        sum(usage.cache_written for usage in usages),
        sum(costs) if costs else None,
    )


def usage_line(spent: Sequence[tuple[str, str, Usage]]) -> str:
    usages = [usage for _, _, usage in spent]
    used = total(usages)
    words = [", ".join(dict.fromkeys(model for model, _, _ in spent))]
    if used.input or used.output:
        words.append(f"{used.input:,} tokens in, {used.output:,} out")
    if used.cached and used.input:
        words.append(f"{used.cached / used.input:.0%} cached")
    if used.cost:
        words.append(cost_of(usages))
    return " · ".join(words)


def cost_of(usages: Sequence[Usage]) -> str:
    """The cost in dollars, or "" if no price is known."""
    if (cost := total(usages).cost) is None:
        return ""
    partly = "at least " if any(usage.cost is None for usage in usages) else ""
    return partly + dollars(cost)
