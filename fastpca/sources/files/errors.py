"""What is said of a file that cannot be read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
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
