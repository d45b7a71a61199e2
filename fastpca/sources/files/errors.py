"""What is said of a file that cannot be read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import Unreadable

# How HDF5, Zarr and numcodecs say that they lack the code to decompress a sound file.
NO_DECOMPRESSOR = re.compile(
    "is not registered|find plugin|open directory|codec not available|unknown codec", re.IGNORECASE
)


@contextmanager
def reading(label: Any, row: int | None = None) -> Iterator[None]:
    """Every library has its own errors for a damaged file, and few of them name it."""
    try:
        yield
    except (Unreadable, ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:
        where = "" if row is None else f" from row {row} on"
        raise Unreadable(f"{label} cannot be read{where}{_likely_cause(error)}: {error}") from error


def _likely_cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno is not None:
        return ""  # the system's own words, such as for a lock or a folder, say it
    if NO_DECOMPRESSOR.search(str(error)):
        return " without the plugin that compressed it (for HDF5, import hdf5plugin first)"
    return "; it may be truncated or damaged"


def choose(path: Path, key: str | None, shapes: dict[str, Any]) -> str:
    """The name of the array that `key` means, or with no key of the file's only matrix."""
    matrices = {name: shape for name, shape in shapes.items() if len(shape) == 2}
    if key is None and len(matrices) == 1:
        return next(iter(matrices))
    if key is None and len(shapes) == 1:  # its source will say what is wrong with its shape
        return next(iter(shapes))
    if key is not None and key.strip("/") in shapes:
        return key.strip("/")
    if key:
        problem = f"has no array {key!r}"
    elif matrices:
        problem = "needs a key"
    else:
        problem = "has no 2-D array"
    listing = ", ".join(f"{name!r} {shape}" for name, shape in (matrices or shapes).items())
    raise Unreadable(f"{path} {problem}. It holds {listing or 'nothing'}.")
