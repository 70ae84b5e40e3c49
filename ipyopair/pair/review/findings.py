"""Showing what a review or a check found, to the user and to the conversation."""

from collections import Counter
from collections.abc import Iterable

from ipyopair.core.cells import Finding, Report
from ipyopair.core.events import Markdown, Notice
from ipyopair.core.protocols import Screen
from ipyopair.core.secrets import redact
from ipyopair.core.text import plural

SEVERITIES = ("high", "medium", "low")


def show_report(screen: Screen, report: Report) -> None:
    """The summary, the findings with the gravest first, and the notes on what was not checked."""
    screen.emit(Markdown(report_text(report, notes=False)))
    for note in report.notes:
        screen.emit(Notice(redact(note), "warning"))


def report_text(report: Report, *, notes: bool = True) -> str:
    """The report as Markdown."""
    items = [_item(finding) for finding in by_severity(report.findings)]
    blocks = [report.summary, _tally(report), "\n".join(items), *(report.notes if notes else ())]
    return redact("\n\n".join(filter(None, blocks)))


def by_severity(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))


def _tally(report: Report) -> str:
    if not report.findings:
        return "" if report.summary else "No findings."
    counts = Counter(finding.severity for finding in by_severity(report.findings))
    spread = ", ".join(f"{count} {severity}" for severity, count in counts.items())
    return f"**{plural(len(report.findings), 'finding')}** ({spread})"


def _item(finding: Finding) -> str:
    place = f"`{finding.place.replace('`', chr(39))}`" if finding.place else ""
    check = "" if finding.source == "review" else f"check `{finding.source}`"
    head = " · ".join(filter(None, [f"**{finding.severity}**", place, check]))
    paragraphs = [head + "  \n" + finding.message, f"Fix: {finding.fix}" if finding.fix else ""]
    return "- " + "  \n".join(filter(None, paragraphs)).replace("\n", "\n  ")
