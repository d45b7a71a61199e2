"""NumPy's .npy files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from ..errors import Unreadable
from .raw import RawArray
from .stored import Stored


def npy(path: Path, key: str | None) -> Stored:
    @contextmanager
    def opened() -> Iterator[RawArray]:
        with path.open("rb") as file:
            yield require_complete(read_header(file), path)

    return Stored(opened, path)


def read_header(file: IO[bytes]) -> RawArray:
    """The array in a .npy stream, whose values are yet to be read."""
    if np.lib.format.read_magic(file) == (1, 0):
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, fortran, dtype = np.lib.format.read_array_header_2_0(file)
    return RawArray(file, offset=file.tell(), shape=shape, dtype=dtype, fortran=fortran)


def require_no_pickle(array: RawArray, path: Path) -> RawArray:
    if array.dtype.hasobject:
        raise Unreadable(
            f"{path} holds pickled Python objects, which could run code as they are loaded. Save "
            "an array of numbers: X.astype(float)."
        )
    return array


def require_complete(array: RawArray, path: Path) -> RawArray:
    require_no_pickle(array, path)
    if array.shape and (rows := array.rows_within(path.stat().st_size)) < array.shape[0]:
        raise Unreadable(f"{path} is truncated: it ends at row {rows} of {array.shape[0]}.")
    return array
