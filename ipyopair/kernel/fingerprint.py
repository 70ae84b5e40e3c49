"""A hash of a value's whole content. Nothing lazy is computed, and none of the user's code runs.

Equal hashes mean equal content. Equal content that is laid out differently in memory may, rarely,
hash differently, which errs on the safe side.
"""

import enum
import hashlib
import marshal
import re
import sys
import types
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

from ipyopair.kernel import kinds
from ipyopair.kernel.kinds import ATOMS, Kind

_CHUNK_BYTES = 4_000_000
_WIDE = 100  # columns
_DEEPEST_TREE = 12
_MARSHAL_VERSION = 2  # later ones record which strings happen to be shared
_CLASS_CACHES = ("_abc_impl", "__slotnames__", "__dict__", "__weakref__", "__annotate_func__")
_BUILT_IN_DATA = (bytearray, slice, types.EllipsisType)
# scikit-learn keeps timings and an address beside its results. No two runs agree on them.
_OF_ONE_RUN = frozenset(
    {f"{figure}{step}_time" for figure in ("", "mean_", "std_") for step in ("fit", "score")}
    | {"refit_time_", "_stop_words_id"}
)


class _Opaque(Exception):
    """The content of some part cannot be read."""


def fingerprint(value: object) -> str | None:
    """The same for the same content, also after a restart; None if that cannot be read."""
    try:
        return _Hasher(strict=True).digest(value).hex()
    except Exception:  # libraries raise all sorts for the objects that they cannot serialise
        return None


def live_fingerprint(value: object) -> tuple[bytes, bool]:
    """A hash for this process, and whether it is complete. Unreadable parts count by identity."""
    hasher = _Hasher(strict=False)
    return hasher.digest(value), hasher.complete


class _Sink:
    """A hash that can be written to like a file."""

    closed = False

    def __init__(self) -> None:
        self.hash = hashlib.sha256()

    def write(self, data: Any) -> None:
        self.hash.update(data)


class _Hasher:
    def __init__(self, *, strict: bool) -> None:
        self.complete = True
        self._strict = strict
        self._left_out = _OF_ONE_RUN if strict else frozenset()
        self._done: dict[int, bytes] = {}
        self._alive: list[object] = []  # an id stands for its object only while that lives

    def digest(self, value: Any) -> bytes:
        if type(value) in ATOMS:
            return _digest_flat(value)
        if id(value) not in self._done:
            self._done[id(value)] = b"a cycle"
            self._alive.append(value)
            self._done[id(value)] = self._digest_new(value)
        return self._done[id(value)]

    def _digest_new(self, value: Any) -> bytes:
        try:
            content = _READERS[kinds.kind_of(value)](self, value)
        except Exception:
            if self._strict:
                raise
            self.complete = False
            content = b"%d" % id(value)
        return hashlib.sha256(kinds.class_name(type(value)).encode() + content).digest()

    def _all(self, *values: Any) -> bytes:
        return self._items(values)

    def _items(self, items: Sequence[Any]) -> bytes:
        if _is_plain_tree(items):
            return _digest_flat(items)
        if kinds.are_all_atoms(classes := set(map(type, items))):  # dates, decimals and the like
            names = {cls: kinds.class_name(cls) for cls in classes}
            return _digest_flat([f"{names[type(item)]} {item!r}" for item in items])
        return b"".join(map(self.digest, items))

    def _sequence(self, value: Any) -> bytes:
        return self._items(list(kinds.items_of(value))) + self._extras(value)

    def _set(self, value: Any) -> bytes:
        return b"".join(sorted(map(self.digest, kinds.items_of(value))))

    def _dict(self, value: Any) -> bytes:
        base = kinds.base_of(value)
        keys = base.keys(value)
        if kinds.class_name(type(value)) == "collections.OrderedDict":
            keys = value.keys()  # its order is not that of the dict beneath
        held = base.values(value)
        if any(base.__contains__(value, key) for key in self._left_out):
            held = {key: each for key, each in base.items(value) if self._counts(key)}.values()
        return self._items([*keys, *base.keys(value), *held]) + self._extras(value)

    def _counts(self, key: object) -> bool:
        return type(key) is not str or key not in self._left_out

    def _extras(self, value: Any) -> bytes:
        """What a container's subclass holds beside the items."""
        return b"" if type(value) is kinds.base_of(value) else self.digest(kinds.attributes(value))

    def _array(self, value: Any) -> bytes:
        numpy, name = sys.modules["numpy"], kinds.class_name(type(value))
        if name == "numpy.memmap":
            raise _Opaque  # it is a file, perhaps far larger than memory
        mask = numpy.ma.getmaskarray(value) if name == "numpy.MaskedArray" else None
        array = numpy.ndarray.view(value, numpy.ndarray)
        layout = self._all(str(array.dtype), array.shape, mask)
        if array.dtype.hasobject:
            return layout + self._items(array.ravel().tolist())
        sink, step = _Sink(), _CHUNK_BYTES // max(array.itemsize, 1) + 1
        flags = ["external_loop", "buffered", "zerosize_ok"]
        for chunk in numpy.nditer(array, flags, buffersize=step, order="C"):
            sink.write(numpy.ascontiguousarray(chunk).view("u1"))
        return layout + sink.hash.digest()

    def _pandas(self, value: Any) -> bytes:
        value, name = kinds.plain(value), kinds.base_of(value).__name__
        if name == "DataFrame":
            columns = b"".join(self._columns(value))
            return columns + self._all(value.index, value.columns, value.attrs)
        if name == "Series":
            return self._column(value) + self._all(value.index, value.name, value.attrs)
        if type(value).__name__ == "RangeIndex":
            return self._all(value.start, value.stop, value.step, value.name)
        levels = (value.get_level_values(level) for level in range(value.nlevels))
        return b"".join(map(self._column, levels)) + self._all(*value.names)

    def _columns(self, frame: Any) -> Iterator[bytes]:
        """One by one; but in a wide frame, those of one NumPy type go in slabs, for speed."""
        by_type = defaultdict[Any, list[int]](list)
        is_wide = frame.shape[1] > _WIDE
        for at, (key, dtype) in enumerate(zip(frame.columns, frame.dtypes, strict=True)):
            if not self._counts(key):
                continue
            if is_wide and kinds.package_of(type(dtype)) == "numpy":
                by_type[dtype].append(at)
            else:
                yield self._column(frame.iloc[:, at])
        for dtype, places in by_type.items():
            yield _digest_flat(places)
            width = _CHUNK_BYTES // (len(frame) * dtype.itemsize + 1) + 1
            for start in range(0, len(places), width):
                yield self._array(frame.iloc[:, places[start : start + width]].to_numpy().T)

    def _column(self, column: Any) -> bytes:
        dtype, array = column.dtype, column.array
        if kinds.package_of(type(dtype)) == "numpy":
            return self._array(column.to_numpy())
        if hasattr(array, "_pa_array"):
            return self._all(str(dtype)) + self._arrow(array.__arrow_array__())
        if hasattr(array, "codes"):
            return self._all(array.codes, array.categories, array.ordered)
        if hasattr(array, "asi8"):
            return self._all(str(dtype), array.asi8)
        if hasattr(dtype, "numpy_dtype"):  # numbers with a mask
            filled = array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
            return self._all(str(dtype), array.isna(), filled)
        return self._all(str(dtype), array.tolist())

    def _polars(self, value: Any) -> bytes:
        value = kinds.plain(value)
        frame = value.to_frame() if kinds.base_of(value).__name__ == "Series" else value
        if not frame.width:
            return b""
        # Row hashes depend on no chunking. Categories are hashed by their codes, so spell them out.
        polars = sys.modules["polars"]
        spelled = frame.with_columns(polars.col(polars.Categorical).cast(polars.String))
        if re.search(r"\b(?:Object|Categorical)\b", str(spelled.dtypes)):
            raise _Opaque
        rows = spelled.hash_rows(seed=0).to_frame().rechunk().write_ipc_stream(None)
        return self._all(str(frame.schema), rows.getvalue())

    def _arrow(self, value: Any) -> bytes:
        pyarrow, sink = sys.modules["pyarrow"], _Sink()
        table = value if hasattr(value, "schema") else pyarrow.table({"": value})
        with pyarrow.ipc.new_stream(pyarrow.PythonFile(sink, "w"), table.schema) as stream:
            stream.write(table)
        return sink.hash.digest()

    def _xarray(self, value: Any) -> bytes:
        value = kinds.plain(value)
        if kinds.base_of(value).__name__ == "Dataset":
            variables = dict(value.variables)
        else:
            variables = {**value.coords.variables, ("data", value.name): value.variable}
        if not all(variable._in_memory for variable in variables.values()):
            raise _Opaque
        parts = [(name, one.dims, one.attrs, one.values) for name, one in variables.items()]
        return self._all(parts, value.attrs)

    def _tensor(self, value: Any) -> bytes:
        tensor = kinds.plain(value).detach().cpu().contiguous()
        data = tensor.reshape(-1).view(sys.modules["torch"].uint8).numpy()
        return self._all(str(tensor.dtype), tuple(tensor.shape), data)

    def _function(self, function: Any) -> bytes:
        if not kinds.is_users(function):
            return self._all(function.__module__, function.__qualname__)
        held = [cell.cell_contents for cell in function.__closure__ or ()]
        return self._all(function.__code__, function.__defaults__, function.__kwdefaults__, held)

    def _class(self, cls: Any) -> bytes:
        members = vars(cls).items() if kinds.is_users(cls) else ()
        own = {
            name: member
            for name, member in members
            if name not in _CLASS_CACHES
            and (not name.startswith("_") or kinds.kind_of(member) is Kind.FUNCTION)
        }
        return self._all(kinds.class_name(cls), own, cls.__bases__)

    def _module(self, module: Any) -> bytes:
        return self._all(kinds.attributes(module).get("__name__"))

    def _simple(self, value: Any) -> bytes:
        if kinds.package_of(type(value)) == "numpy":
            return self._all(str(value.dtype), value.tobytes())
        return self._all(repr(value))

    def _lazy(self, value: Any) -> bytes:
        raise _Opaque

    def _object(self, value: Any) -> bytes:
        cls = type(value)
        if cls is types.CodeType:  # without its file and lines, which differ between kernels
            return self._all(value.co_code, value.co_consts, value.co_names, value.co_varnames)
        if cls in (types.MethodType, classmethod, staticmethod):
            return self._all(value.__func__, getattr(value, "__self__", None))
        if cls is property:
            return self._all(value.fget, value.fset)
        if cls is types.MemberDescriptorType or kinds.class_name(cls) == "numpy.ufunc":
            return self._all(value.__name__)
        if cls is types.BuiltinFunctionType:
            return self._all(value.__qualname__, value.__self__)
        if cls.__name__ == "cython_function_or_method":
            return self._all(value.__module__, value.__qualname__)
        if kinds.class_name(cls) == "functools._lru_cache_wrapper":
            return self._all(value.__wrapped__)
        if issubclass(cls, enum.Enum):
            return self._all(value._name_, value._value_)
        if kinds.is_users_data(cls):
            return self._all(cls, kinds.attributes(value))
        if kinds.class_name(cls) == "re.Pattern":
            return self._all(value.pattern, value.flags)
        if kinds.is_library_data(cls) or cls in _BUILT_IN_DATA:
            return self._pickled_form(value)
        raise _Opaque

    def _pickled_form(self, value: Any) -> bytes:
        form = value.__reduce_ex__(4)
        if isinstance(form, str):
            return self._all(form)
        return self._all(*form[:3], *(list(items or ()) for items in form[3:5]))


def _is_plain_tree(items: Sequence[Any]) -> bool:
    """Whether this is like parsed JSON, which can be hashed far faster than by the piece."""
    for _ in range(_DEEPEST_TREE):
        classes = set(map(type, items))
        if classes <= ATOMS:
            return True
        if not classes <= ATOMS | {dict, list, tuple}:
            return False
        branches = [item for item in items if type(item) not in ATOMS and item]
        if len(set(map(id, branches))) < len(branches):
            return False  # a shared branch would be spelled out each time
        values = (branch.values() for branch in branches if type(branch) is dict)
        items = [*chain.from_iterable(branches), *chain.from_iterable(values)]
    return False


def _digest_flat(value: Any) -> bytes:
    return hashlib.sha256(marshal.dumps(value, _MARSHAL_VERSION)).digest()


_READERS: dict[Kind, Callable[[_Hasher, Any], bytes]] = dict.fromkeys(Kind, _Hasher._object) | {
    Kind.ATOM: _Hasher._simple,
    Kind.SEQUENCE: _Hasher._sequence,
    Kind.SET: _Hasher._set,
    Kind.DICT: _Hasher._dict,
    Kind.ARRAY: _Hasher._array,
    Kind.PANDAS: _Hasher._pandas,
    Kind.POLARS: _Hasher._polars,
    Kind.ARROW: _Hasher._arrow,
    Kind.XARRAY: _Hasher._xarray,
    Kind.TENSOR: _Hasher._tensor,
    Kind.FUNCTION: _Hasher._function,
    Kind.CLASS: _Hasher._class,
    Kind.MODULE: _Hasher._module,
    Kind.LAZY: _Hasher._lazy,
}
