"""A cell as the checks see it: its statements, with the names that each one touches."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from ipyopair.core.messages import Json
from ipyopair.core.text import strip_ansi
from ipyopair.notebook.dataflow.names import Usage, usage_of
from ipyopair.notebook.dataflow.parse import parse
from ipyopair.notebook.dataflow.sources import UNKNOWN, Source
from ipyopair.notebook.read import joined

_SEED = re.compile(r"seed\(|(?:default_rng|RandomState|Random)\([^)]")
_FAILED_LINE = re.compile(r"^-+> *(\d{1,9})|Cell In ?\[\d*\], line (\d{1,9})", re.M)


@dataclass(frozen=True, eq=False)
class Statement:
    """One statement at the top level of a cell. Comments and spacing leave its `digest` alone."""

    node: ast.stmt
    usage: Usage
    digest: int

    @property
    def is_setting(self) -> bool:
        """Whether it is like `limit = 10`."""
        return isinstance(self.node, ast.Assign) and not self.usage.reads

    def writes(self, name: str) -> bool:
        return name in self.usage.binds or any(name == each for each, _ in self.usage.changes)


@dataclass(frozen=True, eq=False)
class Code:
    """A cell's code. `defines` holds the names that it may bind, and `df['a']` for a new column.

    Its `sources` may bring in further names.
    """

    statements: Sequence[Statement] = ()
    defines: frozenset[str] = frozenset()
    deletes: frozenset[str] = frozenset()
    sources: frozenset[Source] = frozenset()
    is_broken: bool = False

    @cached_property
    def only_sets(self) -> bool:
        return all(statement.is_setting for statement in self.statements)


@lru_cache(maxsize=4096)
def analyse(source: str) -> Code:
    parsed = parse(source)
    try:
        statements = [Statement(node, usage_of(node), hash(ast.dump(node))) for node in parsed.body]
    except RecursionError:
        return Code(sources=frozenset({UNKNOWN}), is_broken=True)
    defines, deletes, sources = set(parsed.may_define), set[str](), parsed.sources
    for usage in (statement.usage for statement in statements):
        defines.update(usage.binds, *(body.binds for body in usage.functions.values()))
        deletes = (deletes - usage.binds) | usage.deletes
        if usage.defines_unseen:
            sources |= {UNKNOWN}
    defines.update(filter(None, map(_new_column, statements)))
    return Code(statements, frozenset(defines), frozenset(deletes), sources, parsed.is_broken)


def _new_column(statement: Statement) -> str:
    match statement.node:
        case ast.Assign([ast.Subscript(ast.Name(name), ast.Constant(str(column)))]):
            if sum(read.part == column for read in statement.usage.reads) == 1:  # the target
                return f"{name}[{column!r}]"
    return ""


@dataclass(eq=False)
class Step:
    """A cell as it is written, or as it ran. Each version of a cell has the same `key`.

    `number` is its place in the notebook, where that is known, and `count` that of its run.
    """

    key: str
    source: str
    number: int | None = None
    count: int | None = None
    outputs: Sequence[Json] = ()
    cell_id: str = ""
    is_code: bool = True
    failed: bool = False
    code: Code = field(init=False)

    def __post_init__(self) -> None:
        self.code = analyse(self.source) if self.is_code else Code()
        self.failed = self.failed or bool(self.error)

    @property
    def is_guessed(self) -> bool:
        """Whether only its code tells which cell it is."""
        return not (self.cell_id or self.number)

    @property
    def sets_seed(self) -> bool:
        return bool(_SEED.search(self.source))

    @property
    def error(self) -> Json:
        return next((each for each in self.outputs if each.get("output_type") == "error"), {})

    @cached_property
    def completed(self) -> Sequence[Statement]:
        """The statements that ran to their end: after a failure, those above its line."""
        if not self.failed:
            return self.code.statements
        found = _FAILED_LINE.search(strip_ansi(joined(self.error.get("traceback"))))
        line = int(found[1] or found[2]) if found else 0
        return [each for each in self.code.statements if (each.node.end_lineno or 0) < line]
