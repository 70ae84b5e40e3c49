"""Questions answered with buttons while the cell is still running."""

from typing import Any

from ipyopair.core.protocols import Approver


def button_approver(shell: Any) -> Approver | None:
    """Buttons for the running cell, or None where no widgets answer."""
    return None
