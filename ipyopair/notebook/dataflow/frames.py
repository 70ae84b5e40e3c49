"""Which expressions are data frames, their columns or copies of their rows, going by the code."""

import ast
import re

from ipyopair.notebook.dataflow import syntax

# Methods that return a changed copy. These names mean that wherever they appear,
COPYING = frozenset(
    {"dropna", "fillna", "drop_duplicates", "sort_values", "sort_index", "reset_index", "astype"}
    | {"set_index", "reindex", "ffill", "bfill", "drop_nulls", "fill_null", "with_columns"}
    | {"withColumn", "withColumnRenamed", "dropDuplicates", "rename_axis", "reshape"}
    | {"select_dtypes", "tz_convert", "tz_localize", "asfreq", "droplevel", "swaplevel"}
    | {"add_prefix", "add_suffix", "convert_dtypes", "combine_first", "pivot_table", "pct_change"}
)
# and these only on what is known to be a data frame.
COPYING_ON_FRAMES = frozenset(
    {"drop", "rename", "replace", "merge", "join", "assign", "query", "filter", "select", "clip"}
    | {"round", "interpolate", "melt", "explode", "sort", "where", "mask", "transpose", "cast"}
    | {"sample", "abs", "pivot", "shift", "diff", "cumsum", "stack", "unstack", "set_axis"}
    | {"add", "sub", "subtract", "mul", "multiply", "div", "divide", "dot", "rank", "copy"}
)
_FRAME_MAKER = re.compile(
    r"DataFrame|(?:read|scan)_(?:csv|excel|parquet|sql\w*|table|feather|stata|fwf)|to_frame"
    r"|pivot_table|to_pandas|toPandas"
)
_PANDAS_MAKERS = ("concat", "merge", "get_dummies", "read_json", "json_normalize", "melt")
_ONLY_ON_FRAMES = ("reset_index", "set_index", "dropna", "fillna", "drop_duplicates", "sort_values")
_KEEPS_FRAME = COPYING | COPYING_ON_FRAMES | {"head", "tail"}
_FRAME_NAME = re.compile(r"(?!.*(?:list|dict|by_))(?:df\d*|df_\w+|\w+_df)")
# Code that uses one of these on a variable shows that it holds a frame.
_FRAME_USE = re.compile(r"(?<![\w.])(\w+)\.(?:i?loc\[|head\(\d*\)|groupby\(|dropna\(|isnull\()")
INDEXERS = ("loc", "iloc", "at", "iat", "ix")


class Frames:
    """Given the statements in order, it learns which names hold data frames."""

    def __init__(self) -> None:
        self._is_frame: dict[str, bool] = {}
        self._stylers: set[str] = set()

    def notice_uses(self, source: str) -> None:
        for name in _FRAME_USE.findall(source):
            self._is_frame.setdefault(name, True)

    def may_be_frame(self, name: str) -> bool:
        return self._is_frame.get(name, True)

    def learn(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign([ast.Name(name)], ast.Dict() | ast.List() | ast.DictComp()):
                self._is_frame[name] = False
            case ast.Assign(
                [ast.Name(name)],
                ast.Call(ast.Attribute(ast.Name("np" | "xr")) | ast.Name("dict" | "defaultdict")),
            ):
                self._is_frame[name] = False
            case ast.Assign([ast.Name(name)], ast.Call() as call) if _reads_sheets(call):
                self._is_frame[name] = False
            case ast.Assign([ast.Name(name)], value) if self.is_styler(value):
                self._is_frame[name] = False
                self._stylers.add(name)
            case ast.Assign([ast.Name(name)], value) if self.is_frame(value):
                self._is_frame[name] = True
            case ast.Assign([ast.Name(name)]):
                self._is_frame.pop(name, None)

    def is_frame(self, node: ast.expr) -> bool:
        match node:
            case ast.Name(name):
                return self._is_frame.get(name, bool(_FRAME_NAME.fullmatch(name)))
            case ast.Call(ast.Attribute(ast.Name("pd"), method)):
                return method in _PANDAS_MAKERS or bool(_FRAME_MAKER.fullmatch(method))
            case ast.Call(ast.Attribute(ast.Name("sns"), "load_dataset")):
                return True
            case ast.Call(ast.Attribute(_, method)) if method in _ONLY_ON_FRAMES:
                return True
            case ast.Call(ast.Attribute(owner, method)) if method in _KEEPS_FRAME:
                return self.is_frame(owner)
            case ast.Call():
                return bool(_FRAME_MAKER.fullmatch(syntax.called_name(node)))
            case ast.Subscript(ast.Attribute(owner, "loc" | "iloc"), ast.Tuple([_, ast.Slice()])):
                return self.is_frame(owner)
            case ast.Subscript(ast.Attribute(owner, "loc") | owner, index):
                return _selects_copy(index) and self.is_frame(owner)
        return False

    def is_styler(self, node: ast.expr) -> bool:
        """Whether it comes from `frame.style`, whose `apply` and `map` work in place."""
        while isinstance(node, ast.Call | ast.Attribute):
            if syntax.last_word(node) == "style":
                return True
            node = node.func if isinstance(node, ast.Call) else node.value
        return syntax.last_word(node) in self._stylers

    def is_column(self, node: ast.expr) -> bool:
        match node:
            case ast.Attribute(owner, name):
                return name not in (*INDEXERS, "values", "attrs", "style") and self.is_frame(owner)
            case ast.Subscript(owner, ast.Constant(str()) | ast.Name()):
                return self.is_frame(owner)
        return False

    def is_selection(self, node: ast.expr) -> bool:
        """Whether this takes rows by a mask or columns by a list, which always makes a copy."""
        match node:
            case ast.Subscript(ast.Attribute(_, "loc"), ast.Tuple([rows, _]) | rows):
                return _selects_copy(rows)
            case ast.Subscript(owner, ast.Name(name)) if re.search("mask|cond", name):
                return self.is_frame(owner)
            case ast.Subscript(owner, index) if _selects_copy(index):
                mentioned = {each.id for each in ast.walk(index) if isinstance(each, ast.Name)}
                return self.is_frame(owner) or syntax.root_name(owner) in mentioned
        return isinstance(node, ast.Call) and syntax.called_name(node) in ("query", "dropna")


def _reads_sheets(call: ast.Call) -> bool:
    """Whether it asks for several sheets of a workbook, which come as a dict of frames."""
    match syntax.called_name(call), syntax.argument(call, 1, "sheet_name"):
        case "read_excel", ast.Constant(None) | ast.List():
            return True
    return False


def _selects_copy(index: ast.expr) -> bool:
    match index:
        case ast.Compare() | ast.List() | ast.UnaryOp(ast.Invert()):
            return True
        case ast.BinOp(_, ast.BitAnd() | ast.BitOr()):
            return _selects_copy(index.left)
        case ast.Call(ast.Attribute(_, method)):
            return method in ("isna", "isnull", "notna", "notnull", "isin", "between", "contains")
    return False
