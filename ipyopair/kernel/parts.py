"""A value as a graph of objects, each of which can be saved and later put back in place.

Restoring in place is what keeps aliases, views and the containers that hold an object intact.
"""

import gc
import sys
import types
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from ipyopair.kernel import kinds
from ipyopair.kernel.kinds import ATOMS, Kind

Restore = Callable[[], object]

_ITEM_BYTES = 40  # a pointer, and the small object that it keeps alive
_OBJECT_BYTES = 400
_WRAPPERS = (types.MethodType, types.CellType, classmethod, staticmethod, property)
_PLAIN_CONTAINERS = (dict, list, tuple)
_CONTAINERS = (Kind.SEQUENCE, Kind.SET, Kind.DICT)


def parts_of(value: object, never: object) -> Iterator[Any]:
    """The value and every object inside it, each once, except through `never`."""
    seen, waiting = {id(never)}, [value]
    while waiting:
        if id(part := waiting.pop()) not in seen:
            seen.add(id(part))
            yield part
            waiting += _without_atoms(_children(part))


def _without_atoms(items: Any) -> list[Any]:
    if not (classes := set(map(type, items)) - ATOMS) or kinds.are_all_atoms(classes):
        return []
    return [item for item in items if type(item) in classes]


def _children(part: Any) -> list[Any]:
    if (cls := type(part)) in _PLAIN_CONTAINERS:  # by far the commonest
        return list(part.values() if cls is dict else part)
    kind = kinds.kind_of(part)
    held = list(kinds.attributes(part).values()) if _has_attributes(part) else []
    if kind in _CONTAINERS:
        return [*kinds.items_of(part), *held]
    if kind is Kind.ARRAY:
        array = kinds.base_of(part).view(part, kinds.base_of(part))
        return [*held, *(array.flat if array.dtype == object else ())]
    if kind is Kind.PANDAS:
        return _pandas_children(part)
    if kind is Kind.TENSOR:
        return [part.grad] if part.is_leaf else []
    if kind is Kind.FUNCTION and kinds.is_users(part):
        return [*(part.__closure__ or ()), part.__defaults__, part.__kwdefaults__]
    if kind is Kind.CLASS and kinds.is_users(part):
        return [*part.__bases__, *_members(part).values()]
    if cls in _WRAPPERS:
        return gc.get_referents(part)
    if cls is types.BuiltinFunctionType:
        return [part.__self__]
    if cls is partial:
        return [part.func, part.args, part.keywords]
    if kinds.package_of(cls) == "pandas" and hasattr(cls, "_ndarray"):
        return [part._ndarray]  # of dates or of category codes
    return [*held, cls] if held or kinds.is_users_data(cls) else []


def _has_attributes(part: object) -> bool:
    """Whether the part's state is in its attributes, where it can safely be put back."""
    cls = type(part)
    if cls in _PLAIN_CONTAINERS or not (kinds.is_users_data(cls) or kinds.is_library_data(cls)):
        return False
    if kinds.kind_of(part) in (Kind.ATOM, Kind.PANDAS, Kind.TENSOR, Kind.CLASS, Kind.LAZY):
        return False
    # An old handle to native memory may have been freed since.
    return all(kinds.package_of(type(held)) != "ctypes" for held in kinds.attributes(part).values())


def _members(cls: type) -> dict[str, Any]:
    return {
        name: member
        for name, member in vars(cls).items()
        if not name.startswith("_") or kinds.kind_of(member) is Kind.FUNCTION
    }


def _pandas_copies_on_write() -> bool:
    return int(sys.modules["pandas"].__version__.split(".")[0]) >= 3


def _pandas_arrays(part: Any) -> list[Any]:
    manager = kinds.attributes(part).get("_mgr")  # an index has none, and its data never changes
    return [] if manager is None else [block.values for block in manager.blocks]


def _pandas_children(part: Any) -> list[Any]:
    arrays = _pandas_arrays(part)
    if not _pandas_copies_on_write():
        return arrays
    # A shallow copy keeps the data then, but not the objects in its cells.
    boxes = (array.ravel("K") for array in arrays if array.dtype == object)
    return [cell for box in boxes for cell in _without_atoms(box)]


def size_of(part: Any) -> int:
    """About how many bytes keeping this part costs, without the parts inside it."""
    if type(part) in _PLAIN_CONTAINERS:
        return _OBJECT_BYTES + _ITEM_BYTES * len(part)
    if type(part) in (str, bytes, bytearray):
        return len(part)
    kind = kinds.kind_of(part)
    if kind in _CONTAINERS:
        return _OBJECT_BYTES + _ITEM_BYTES * int(kinds.base_of(part).__len__(part))
    if kind in (Kind.ARRAY, Kind.ARROW, Kind.TENSOR) and not _is_on_disk(part):
        with suppress(RuntimeError):  # a sparse tensor
            return int(kinds.base_of(part).nbytes.__get__(part))
    if kind is Kind.POLARS:
        return int(kinds.plain(part).estimated_size())
    if kind is Kind.PANDAS and _pandas_copies_on_write():
        return _OBJECT_BYTES + sum(array.nbytes for array in _pandas_arrays(part))
    return _OBJECT_BYTES


def _is_on_disk(part: object) -> bool:
    return kinds.class_name(type(part)) == "numpy.memmap"


def save(part: Any) -> list[Restore]:
    """The steps that put the part back as it is now. The parts inside it have their own."""
    if type(part) in (dict, list):
        return [partial(_refill, type(part), part, part.copy())]
    saver = _SAVERS.get(kinds.kind_of(part), _save_other)
    steps = [saver(part), _save_attributes(part) if _has_attributes(part) else None]
    return [step for step in steps if step]


def _save_container(part: Any) -> Restore | None:
    base = OrderedDict if issubclass(type(part), OrderedDict) else kinds.base_of(part)
    if base in (tuple, frozenset, frozendict):
        return None
    saved = list(base.items(part) if issubclass(base, dict) else base.__iter__(part))
    return partial(_refill, base, part, saved)


def _refill(base: Any, container: Any, saved: Any) -> None:
    base.clear(container)
    (base.extend if base in (list, deque) else base.update)(container, saved)


def _save_array(part: Any) -> Restore | None:
    if _is_on_disk(part):
        return None
    base = kinds.base_of(part)
    saved = base.view(part, base).copy("K")

    def restore() -> None:
        if part.shape != saved.shape:
            base.resize(part, saved.shape, refcheck=part.size != saved.size)
        if part.flags.writeable:
            base.view(part, base)[...] = saved

    return restore


def _save_pandas(part: Any) -> Restore | None:
    base = kinds.base_of(part)
    if base.__name__ == "Index":
        return partial(base.set_names, part, list(part.names), inplace=True)
    saved = kinds.plain(part).copy(deep=False)
    attrs = dict(part.attrs)
    saved.index = saved.index.copy()  # its names can change in place
    if base.__name__ == "DataFrame":
        saved.columns = saved.columns.copy()

    def restore() -> None:
        base._update_inplace(part, saved.copy(deep=False))
        part.attrs = attrs
        if base.__name__ == "Series":
            part.name = saved.name

    return restore


def _save_polars(part: Any) -> Restore:
    saved = kinds.plain(part).clone()  # it shares the data, which polars never overwrites
    return lambda: _put_attributes(part, kinds.attributes(part) | kinds.attributes(saved.clone()))


def _save_tensor(part: Any) -> Restore:
    data, grad = part.data, part.grad if part.is_leaf else None
    saved = data.to("cpu", copy=True)

    def restore() -> None:
        part.data = data.copy_(saved)
        part.grad = grad

    return restore


def _save_class(cls: Any) -> Restore | None:
    if not kinds.is_users(cls):
        return None
    saved = _members(cls)

    def restore() -> None:
        for name in _members(cls).keys() - saved.keys():
            delattr(cls, name)
        for name, member in saved.items():
            if vars(cls).get(name) is not member:
                setattr(cls, name, member)

    return restore


def _save_other(part: Any) -> Restore | None:
    match kinds.class_name(type(part)):
        case "builtins.bytearray":
            return partial(part.__setitem__, slice(None), bytes(part))
        case "array.array":
            return partial(part.__setitem__, slice(None), part[:])
        case "builtins.cell":
            return partial(setattr, part, "cell_contents", part.cell_contents)
        case "numpy.Generator":
            return partial(setattr, part.bit_generator, "state", part.bit_generator.state)
        case "numpy.RandomState":
            return partial(part.set_state, part.get_state(legacy=False))
        case "random.Random":
            return partial(part.setstate, part.getstate())
    return None


def _save_attributes(part: object) -> Restore:
    return partial(_put_attributes, part, kinds.attributes(part))


def _put_attributes(part: object, saved: dict[str, Any]) -> None:
    slots = kinds.slots_of(type(part))
    if (held := kinds.instance_dict(part)) is not None:
        held.clear()
        held.update({name: value for name, value in saved.items() if name not in slots})
    for name, slot in slots.items():
        with suppress(AttributeError):  # it is empty already
            slot.__set__(part, saved[name]) if name in saved else slot.__delete__(part)


_SAVERS: dict[Kind, Callable[[Any], Restore | None]] = {
    **dict.fromkeys(_CONTAINERS, _save_container),
    Kind.ARRAY: _save_array,
    Kind.PANDAS: _save_pandas,
    Kind.POLARS: _save_polars,
    Kind.TENSOR: _save_tensor,
    Kind.CLASS: _save_class,
}
