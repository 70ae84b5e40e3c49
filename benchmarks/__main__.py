"""Run the benchmarks of the named areas, or of all, and print one Markdown table."""

import argparse
import re
import sys
import traceback
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Row


def areas() -> list[str]:
    files = sorted(Path(__file__).parent.glob("*.py"))
    return [f.stem for f in files if re.search(r"^def measure\(", f.read_text("utf-8"), re.M)]


def figure(value: float, unit: str) -> str:
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{number} {unit}".strip()


def table_line(row: Row) -> str:
    peers = "; ".join(f"{name} {figure(value, row.unit)}" for name, value in row.peers.items())
    goal = "" if row.goal is None else figure(row.goal, row.unit)
    holds = "" if row.goal is None else "yes" if row.holds else "**no**"
    return f"| {row.name} | {figure(row.ours, row.unit)} | {peers} | {goal} | {holds} |"


def main() -> int:
    """The exit code is 0 if every goal holds, 1 if one is missed, and 2 if an area failed."""
    known = areas()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("area", nargs="*", help=", ".join(known))
    chosen = parser.parse_args().area or known
    if unknown := set(chosen) - set(known):
        parser.error(f"no such area: {', '.join(sorted(unknown))}. Use {', '.join(known)}.")
    rows, failed = list[Row](), False
    for area in chosen:
        print(f"Measuring {area}", file=sys.stderr)
        try:
            rows += import_module(f"benchmarks.{area}").measure()
        except Exception:  # the other areas' figures are still worth having
            traceback.print_exc()
            failed = True
    print("| Measure | ipyopair | Beside it | Goal | Holds |\n|---|---:|---|---:|---|")
    print("\n".join(map(table_line, rows)))
    return 2 if failed else 0 if all(row.holds for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
