"""The files that a command writes: whether they can be, and which one could not."""

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path

from .._utils.atomic import atomic
from .arguments import FORMATS, TABLE_SUFFIXES

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)  # on the disk, in a quota, or in one file


def check_targets(tables: list[Path], others: list[Path], inputs: Sequence[Path]) -> None:
    """Refuse, before any work, what could not be written or would destroy an input."""
    beds = [path for path in inputs if path.suffix.lower() == ".bed"]
    inputs = [*inputs, *(bed.with_suffix(suffix) for bed in beds for suffix in (".bim", ".fam"))]
    for path in tables:
        if path.suffix.lower() not in TABLE_SUFFIXES:
            raise ValueError(f"{path} must end in one of {FORMATS}.")
    for path in tables + others:
        _require_no_input(path, inputs)
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Name a file.")
        if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise ValueError(f"{path} cannot be written: its folder is missing or read-only.")
    for first, second in combinations(tables + others, 2):
        if _is_same(first, second):
            raise ValueError(f"{first} is named for two outputs.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make the error for a full disk name this file, and not a temporary one or none."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        reason = f"{os.strerror(error.errno)}, so it was not written."
        raise OSError(error.errno, reason, str(path)) from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that becomes this file once it is whole."""
    with writing(path), atomic(path) as draft:
        yield draft


def _require_no_input(path: Path, inputs: Sequence[Path]) -> None:
    """An input may be a folder, of Zarr or Parquet."""
    for source in inputs:
        if _is_same(path, source):
            raise ValueError(f"{path} is an input, and would be overwritten. Choose another name.")
        if source.is_dir() and any(_is_same(folder, source) for folder in path.resolve().parents):
            raise ValueError(f"{path} is inside {source}, which is an input. Write it elsewhere.")


def _is_same(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()
