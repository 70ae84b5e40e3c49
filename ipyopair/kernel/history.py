"""The cells that ran before the extension was loaded, as far as IPython kept them."""

import sys
from typing import Any

from ipyopair.core.cells import CellRun
from ipyopair.core.messages import Json
from ipyopair.kernel.outputs import Outputs
lazy from ipyopair.kernel.tracebacks import error_output, failed_cell

_CELLS_WITH_OUTPUTS = 30
_WRITES_KEPT = 2000  # at each end of a stream
_OUR_CALLS = ("get_ipython().run_cell_magic('agent'", "get_ipython().run_line_magic('opair'")


def earlier_runs(shell: Any, before: int) -> list[CellRun]:
    """The cells whose execution count is below `before`."""
    history = shell.history_manager
    if history is None:
        return []
    errors = _errors(shell)
    sources = zip(history.input_hist_raw[:before], history.input_hist_parsed, strict=False)
    runs = [
        CellRun(count, "", raw, failed=count in errors, is_ours=parsed.startswith(_OUR_CALLS))
        for count, (raw, parsed) in enumerate(sources)
        if raw.strip()
    ]
    for run in runs:
        recent = run.count >= before - _CELLS_WITH_OUTPUTS
        outputs = _kept_outputs(history, run.count) if recent and not run.is_ours else Outputs()
        if run.failed:
            outputs.error(errors[run.count])
        run.outputs = outputs.as_list()
    return runs


def _errors(shell: Any) -> dict[int, Json]:
    """IPython 9 keeps every error, but its tracebacks may hold local variables."""
    errors = {
        count: {
            "output_type": "error",
            "ename": kept["ename"],
            "evalue": kept["evalue"],
            "traceback": [f"{kept['ename']}: {kept['evalue']}"],
        }
        for count, kept in getattr(shell.history_manager, "exceptions", {}).items()
    }
    last = getattr(sys, "last_value", None)
    if isinstance(last, BaseException) and (count := failed_cell(shell, last)):
        errors[count] = error_output(shell, last)
    return errors


def _kept_outputs(history: Any, count: int) -> Outputs:
    outputs = Outputs()
    if not hasattr(history, "outputs"):  # IPython 8 keeps only the text of results
        if text := history.output_hist_reprs.get(count):
            outputs.result({"text/plain": text}, count)
        return outputs
    for kept in history.outputs.get(count, ()):
        if kept.output_type == "execute_result":
            outputs.result(kept.bundle, count)
        elif kept.output_type == "display_data":
            outputs.display(kept.bundle)
        else:
            name = "stderr" if kept.output_type == "err_stream" else "stdout"
            outputs.write(name, _written(kept.bundle["stream"]))
    return outputs


def _written(writes: list[str] | str) -> str:
    if isinstance(writes, list) and len(writes) > 2 * _WRITES_KEPT:
        writes = [*writes[:_WRITES_KEPT], "\n[… output left out …]\n", *writes[-_WRITES_KEPT:]]
    return writes if isinstance(writes, str) else "".join(writes)
