"""A project, a kernel's state and a use of each command and tool, growing with `scale`."""

import json
from pathlib import Path
from typing import NamedTuple

from tests.support.git import commit, git
from tests.support.model_server import call

ANSWER = "The **mean** price is $5, once the rows without one are dropped. " * 5
REVIEW = '```json\n{"summary": "No fault found.", "findings": []}\n```'
ALLOWED = ["run_code", "write_file", "edit_file", "insert_cell", "edit_cell", "delete_cell"]
TURNS = 20


class Step(NamedTuple):
    """`line` is typed, and the model gives `replies` and then `default` for as long as it asks."""

    name: str
    line: str
    replies: tuple[object, ...] = ()
    default: str = ANSWER
    asks: bool = False


def _notebook(cells: int, edit: int) -> str:
    def cell(n: int) -> dict[str, object]:
        source = f"v{n} = {f'v{n - 1}' if n else 0} + {edit if n % 10 == 0 else 1}\nprint(v{n})"
        printed = {"output_type": "stream", "name": "stdout", "text": f"{n}\n" * 20}
        run = {"execution_count": n + 1, "outputs": [printed]}
        return {"cell_type": "code", "id": f"c{n}", "metadata": {}, "source": source, **run}

    listed = [cell(n) for n in range(cells)]
    saved = {"cells": listed, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(saved, indent=1)


def _module(functions: int, edit: int = 1) -> str:
    amounts = (edit if n % 10 == 0 else 1 for n in range(functions))
    return "".join(f"def f{n}(x):\n    return x + {a}\n\n\n" for n, a in enumerate(amounts))


def make_project(folder: Path, scale: int) -> None:
    """A repository whose last commit, and whose unstaged change, touch every tenth cell."""

    def edited(edit: int) -> dict[str, str]:
        return {"a.ipynb": _notebook(60 * scale, edit), "long.py": _module(250 * scale, edit)}

    git(folder, "init", "-q")
    git(folder, "config", "user.name", "benchmark")
    git(folder, "config", "user.email", "benchmark@example.invalid")
    commit(folder, edited(1) | {f"src/p{n // 20}/m{n}.py": _module(25) for n in range(100 * scale)})
    commit(folder, edited(2))
    for name, text in edited(3).items():
        (folder / name).write_text(text)


def functions(scale: int) -> str:
    """Defines a list `own` of functions, of which each returns some records."""
    made = f"def own{{n}}(start: int = 0): return [dict(n=n) for n in range({100 * scale})]"
    count = 5 * scale
    return f"own = [exec(f{made!r}, globals()) or globals()[f'own{{n}}'] for n in range({count})]"


def set_up(scale: int) -> list[Step]:
    """What comes before each round: the variables, commands, tasks and conversation."""
    lines = [
        "import numpy as np, pandas as pd, ipyopair",
        f"df = pd.DataFrame(np.random.default_rng(0).random(({100_000 * scale}, 10)))",
        f"globals().update({{f'x{{n}}': [n] * 100 for n in range({50 * scale})}})",
        functions(scale),
        "own = [ipyopair.register(each) for each in own]",
        "exec('def job(): return 1')",
        "/register job --async",
        *["/job --wait"] * (5 * scale),
        *(f"%opair Question {n}" for n in range(TURNS * scale)),
    ]
    return [Step("", line) for line in lines]


def _tool(name: str, /, **arguments: object) -> Step:
    return Step(name, "%opair Go on", (call(name, **arguments),))


def _command(line: str, **options: object) -> Step:
    return Step(line, line, **options)  # type: ignore[arg-type]


def steps(scale: int) -> list[Step]:
    undo = _command("/undo", asks=True)
    plain = "/help /agent /context /cost /model /tools /tasks /debug /navigator /driver /own0"
    return [
        Step("a message", "%opair What now?"),
        Step("a message about a frame", "%opair Describe @df"),
        *map(_command, plain.split()),
        Step("", "/debug"),
        *map(_command, ["/register job --async", "/job --wait", "/check", "/check a.ipynb"]),
        *(_command(line, default=REVIEW) for line in ("/review-diff", "/review-commit")),
        *map(_command, ["/plan the cleaning", "/document the cleaning"]),
        _tool("list_variables"),
        _tool("inspect_variable", name="df"),
        _tool("read_notebook", path="a.ipynb"),
        _tool("read_file", path="long.py"),
        _tool("list_files"),
        _tool("search_files", pattern="def f249"),
        *map(_tool, ["git_status", "git_log", "git_diff", "git_show"]),
        _tool("memory_set", key="unit", value="euros"),
        _tool("memory_get", key="unit"),
        _tool("task_result", task="job"),
        _tool("ask_user", question="Which?")._replace(asks=True),
        *(
            step
            for change in (
                _tool("write_file", path="long.py", content=_module(250 * scale, 4)),
                _tool("edit_file", path="long.py", old="def f7(", new="def g7("),
                _tool("insert_cell", source="1", after="c5", path="a.ipynb"),
                _tool("edit_cell", cell="c5", source="1", path="a.ipynb"),
                _tool("delete_cell", cell="c5", path="a.ipynb"),
                _tool("run_code", code="df[0] += 1"),
            )
            for step in (change, undo._replace(name=f"/undo of {change.name}"))
        ),
        Step("", "df['absent']"),
        *map(_command, ["/fix", "/compact", "/resume", "/new", "/quit"]),
        _command("/reset", asks=True),
    ]
