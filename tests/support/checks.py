"""Notebooks and sessions for the tests of the checks."""

import json
import time

from ipyopair.core.cells import Cell, CellRun
from ipyopair.notebook.checks import check_cells
from ipyopair.notebook.checks.live import LiveChecks
from ipyopair.notebook.checks.problem import as_findings
from ipyopair.notebook.dataflow.placement import NotebookText


def found(check, *sources, counts=()):
    """One check's findings in a saved notebook. A cell is its source, or a `Cell`."""
    counts = counts or [None] * len(sources)
    cells = [
        Cell(f"c{n}", "code", source, (), count) if isinstance(source, str) else source
        for n, (source, count) in enumerate(zip(sources, counts, strict=True), 1)
    ]
    return [finding for finding in check_cells(cells) if check in (finding.source, None)]


def save_notebook(path, cells, language="python", outputs=()):
    """Write code cells, given as a list of sources or as a dict by id."""
    by_id = cells if isinstance(cells, dict) else {f"c{n}": s for n, s in enumerate(cells, 1)}
    common = {"cell_type": "code", "metadata": {}, "outputs": outputs, "execution_count": None}
    document = {
        "cells": [{"id": key, "source": source, **common} for key, source in by_id.items()],
        "metadata": {"language_info": {"name": language}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document))
    return path


class Session:
    """Really runs cells, and tells the live checks, with no kernel in between."""

    def __init__(self, **namespace):
        self.namespace = namespace
        self.checks = LiveChecks(namespace)
        self.text = None
        self.count = 0

    def show(self, cells):
        """Say what the notebook now holds: its sources by id."""
        self.text = NotebookText([Cell(key, "code", s) for key, s in cells.items()], time.time())
        self.checks.update([], self.text)

    def run(self, source, cell_id=""):
        """The findings of this run."""
        self.count += 1
        exec(source, self.namespace)
        self.checks.update([CellRun(self.count, cell_id, source)], self.text)
        return as_findings(self.checks.shown_by(self.count), self.checks.outline)

    def play(self, *runs):
        """Run cells, each as "id: source" or just its source, and give the last one's findings."""
        for run in runs:
            cell_id, source = (run[0], run[3:]) if run[1:3] == ": " else ("", run)
            findings = self.run(source, cell_id)
        return findings
