"""What a lazy matrix reads: the arrays and the file names that can be reached from it."""

import pickle
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePath
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ..blocks import on_device
from ..blocks.frames import is_frame
from ..blocks.tensors import is_tensor


def is_stored_array(data: object) -> bool:
    """Whether it is an h5py dataset or a Zarr array."""
    return type(data).__module__.partition(".")[0] in ("h5py", "zarr") and hasattr(data, "dtype")


def read_through(data: Any) -> list[Any]:
    """What may be behind an array of any library, such as the file of one of xarray's."""
    is_list_of_lists = isinstance(data, list | tuple) and not isinstance(data[0], np.ndarray)
    if is_list_of_lists or is_frame(data) or is_tensor(data):  # which pickle would copy
        return []
    return reachable([data])


def reachable(roots: Iterable[Any]) -> list[Any]:
    """The arrays, paths and strings that would be sent along if the roots were pickled."""
    walker = _Walker(list(roots))
    while walker.unvisited:
        with suppress(Exception):  # such as a lock, which holds no data
            walker.dump(walker.unvisited.pop())
    return list(walker.found.values())


class _Walker(pickle.Pickler):
    """Pickle knows the parts of every object. Nothing is written."""

    def __init__(self, roots: list[Any]) -> None:
        super().__init__(SimpleNamespace(write=lambda _: None), pickle.HIGHEST_PROTOCOL)
        self.unvisited = roots
        self.found: dict[Any, Any] = {}
        self.functions: set[FunctionType] = set()

    def persistent_id(self, part: Any) -> int | None:
        """A number for the parts that pickle is not to look into."""
        if isinstance(part, str | PurePath):
            self.found[part] = part
        elif _is_array(part):
            self.found[id(part)] = part
        elif isinstance(part, FunctionType):
            if part not in self.functions:
                self.functions.add(part)
                self.unvisited += _used_by(part)
        elif not isinstance(part, type | ModuleType):
            return None
        return 0


def _is_array(part: Any) -> bool:
    return isinstance(part, np.ndarray) or on_device(part) or is_stored_array(part)


def _used_by(function: FunctionType) -> list[Any]:
    """Its defaults, what it closes over, and the arrays and paths among its globals."""
    used = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # an empty one
            used.append(cell.cell_contents)
    named = map(function.__globals__.get, function.__code__.co_names)
    return used + [part for part in named if isinstance(part, str | PurePath) or _is_array(part)]
