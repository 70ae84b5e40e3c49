"""Set ipyopair up in `.venv` and use it. This needs only Python 3.15 or later, and git.

python bootstrap.py demo [--headless]   install, then start the demo
python bootstrap.py test [PYTEST ARGS]  install, then run the tests
python bootstrap.py lint                install, then run ruff, mypy and the import rules
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(BIN / "python")

EXTRAS = {"demo": "demo", "test": "test", "lint": "test,lint"}
STEPS = {
    "demo": [[PYTHON, "-m", "ipyopair", "demo"]],
    "test": [[PYTHON, "-m", "pytest", "-n", "auto", "--maxprocesses=4", "--dist=loadfile"]],
    "lint": [
        [PYTHON, "-m", "ruff", "check"],
        [PYTHON, "-m", "ruff", "format", "--check"],
        [PYTHON, "-m", "mypy"],
        [str(BIN / "lint-imports")],
    ],
}


def run(command: list[str], folder: Path) -> None:
    path = f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}"
    # Without cached bytecode, each new kernel would compile the package again.
    env = os.environ | {"PATH": path, "PYTHONDONTWRITEBYTECODE": ""}
    process = subprocess.Popen(command, cwd=folder, env=env)
    while process.returncode is None:
        try:
            process.wait()
        except KeyboardInterrupt:  # the child got it too, and decides
            continue
    if process.returncode:
        sys.exit(process.returncode)


def install(extras: str) -> None:
    """Install the package with these extras, unless that is done and nothing has changed."""
    # An editable install copies the JupyterLab plugin, so a new bundle needs a new install.
    sources = [ROOT / "pyproject.toml", *sorted(ROOT.glob("labextension/*/package.json"))]
    wanted = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
    stamps = [VENV / f"installed-{extra}" for extra in extras.split(",")]
    if all(stamp.exists() and stamp.read_text() == wanted for stamp in stamps):
        return
    print(f"Installing ipyopair[{extras}] into {VENV}; this takes a minute or two.", flush=True)
    if not BIN.exists():
        venv.create(VENV, with_pip=True)
    run([PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".[{extras}]"], ROOT)
    for stamp in stamps:
        stamp.write_text(wanted)


def main(job: str = "", *arguments: str) -> None:
    if job not in STEPS or sys.version_info < (3, 15):
        sys.exit(__doc__)
    install(EXTRAS[job])
    for step in STEPS[job]:
        run([*step, *arguments], Path.cwd() if job == "demo" else ROOT)


if __name__ == "__main__":
    main(*sys.argv[1:])
