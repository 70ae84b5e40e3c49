"""The `ipyopair` program: reviews and checks in a shell, and the demo."""

import argparse
import json
import os
import shlex
import sys
from collections.abc import Sequence
from dataclasses import asdict

from ipyopair.core.cells import PartlyDone, Report
from ipyopair.core.errors import OpairError
from ipyopair.core.version import __version__
lazy from ipyopair.pair.demo.run import run_demo
lazy from ipyopair.pair.pair import Pair
lazy from ipyopair.sdk.config import load_settings
lazy from ipyopair.ui.screens import console_screen

CLEAN, FINDINGS, COULD_NOT_RUN = 0, 1, 2

_COMMANDS = {
    "review-diff": ("[GIT DIFF ARGUMENTS]", "review changes, by default the unstaged ones"),
    "review-commit": ("[GIT SHOW ARGUMENTS]", "review a commit, by default HEAD"),
    "review-pr": ("PR [GH PR DIFF ARGUMENTS]", "review a GitHub pull request"),
    "check": ("[NOTEBOOK...]", "find mistakes in notebooks, with no model"),
}


def _parser() -> argparse.ArgumentParser:
    exits = "Exit codes: 0 clean, 1 findings, 2 could not run."
    parser = argparse.ArgumentParser("ipyopair", description="A pair programmer for Jupyter.")
    parser.add_argument("--version", action="version", version=f"ipyopair {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (arguments, about) in _COMMANDS.items():
        usage = f"ipyopair {name} [--json] [--model MODEL] {arguments}"
        command = commands.add_parser(
            name, help=about, description=about, usage=usage, epilog=exits, allow_abbrev=False
        )
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        command.add_argument("--model", help="use this model, as provider/model")
    about = "copy the demo project to a new folder and open it in JupyterLab"
    demo = commands.add_parser("demo", help=about, description=about)
    demo.add_argument("folder", nargs="?", help="where to put it (default: ipyopair-demo)")
    demo.add_argument("--headless", action="store_true", help="run it and print the results")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    end = argv.index("--") if "--" in argv else len(argv)  # argparse would swallow git's `--`
    options, words = _parser().parse_known_args(argv[:end])
    words += argv[end:]
    as_json = getattr(options, "json", False)
    try:
        if options.command == "demo":
            return run_demo(options.folder, options.headless, words)
        report = _report(f"/{options.command} {shlex.join(words)}", options.model, as_json)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return COULD_NOT_RUN
    except (Exception, KeyboardInterrupt) as error:  # Python's own exit code, 1, means findings
        is_ours = isinstance(error, OpairError)
        message = str(error if is_ours else OpairError(f"ipyopair stopped: {error!r}"))
        print(message, file=sys.stderr)
        if as_json:
            partial = asdict(error.report) if isinstance(error, PartlyDone) else {}
            print(json.dumps({"error": message, **partial}))
        return COULD_NOT_RUN
    if as_json:
        print(json.dumps(asdict(report), indent=2))
    return FINDINGS if report.findings else CLEAN


def _report(line: str, model: str | None, as_json: bool) -> Report:
    pair = Pair(load_settings())
    try:
        with (
            console_screen(sys.stderr if as_json else sys.stdout) as screen,
            pair.router.preferring(model),
        ):
            report = pair.slash(line, screen)
    finally:
        pair.close()
    assert isinstance(report, Report)
    return report
