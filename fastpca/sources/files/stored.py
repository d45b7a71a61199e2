"""A source over anything on disk whose rows can be read in order."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from ..._utils.spans import spans
from ...backends import Backend
from ...blocks import Block, as_block, check_form, readable_dtype
from ..ahead import read_ahead
from ..base import Source
from ..changes import Snapshot, changed
from ..errors import Unreadable
from ..stream import BLOCKS_HELD, Stream, as_columns
from .errors import reading
from .transposing import transpose

NAME_COLUMN = "name"  # the heading for the names that an array's file gives its rows
DISK = 1e9  # bytes a second. The planner cannot know what is cached, or compressed.
MOST_DECODINGS = 8  # of a chunk in one pass, so that time does not grow as the square of its rows


class Stored(Stream):
    """`opened()` gives an array with a shape and a dtype, to be sliced or asked for `batches`.

    A pass raises if any of the `watched` files or folders, by default `path`, has changed.
    """

    def __init__(
        self,
        opened: Callable[[], AbstractContextManager[Any]],
        path: Path | None,
        watched: Sequence[Path] | None = None,
    ) -> None:
        self.opened = opened
        self.label = str(path or "X")
        self.paths = [path] if path else []
        self.snapshot = Snapshot(self.paths if watched is None else watched, self.label)
        self.identifiers: Callable[[], dict[str, list[str]]] = dict  # of the rows, by heading
        self.name_column = NAME_COLUMN  # the one of them that names the rows
        self.set_aside: dict[str, str] = {}  # those that are columns of the file, with the reason
        self.description = ""
        self.stated_reasons: dict[int, str] = {}  # for columns that are analysed only on request
        with opened() as array:
            _require_matrix(array, self.label)
            self.form = _form(array)
            self.chunk_rows = (getattr(array, "chunks", None) or (1,))[0]  # decoded together
            self.is_sliced = not hasattr(array, "batches")
            self.by_columns = getattr(array, "by_columns", False)
            if hasattr(array, "nnz"):
                self.density = array.nnz / max(1, math.prod(array.shape))
        (self.rows, self.columns), stored_dtype = self.form
        self.dtype = readable_dtype(stored_dtype)
        self.fetch_seconds = (self.rows or 0) * self.row_bytes / DISK
        self.rows_at_once: int | None = None  # in place of a block's usual size

    def blocks(self) -> Iterator[Block]:
        step = self.rows_at_once or self.block_rows(self.row_bytes)
        if step >= (self.rows or 0):
            return self._read(step)
        if step > self.chunk_rows:
            step -= step % self.chunk_rows  # or a chunk is decoded twice
        return read_ahead(self._read(step), self.fetch_seconds)

    def placed(self, backend: Backend) -> Source:
        """Blocks grow, as far as memory allows, where each has to decode many more rows."""
        placed = cast(Stored, super().placed(backend))
        wanted = self._rows_worth_holding()
        if wanted > placed.block_rows(self.row_bytes):
            allowed = int(backend.memory / BLOCKS_HELD / self.row_bytes)
            placed.rows_at_once = max(1, min(wanted, allowed))
        return placed

    def _rows_worth_holding(self) -> int:
        return math.ceil(self.chunk_rows / MOST_DECODINGS)

    def stored_column_blocks(self) -> Iterator[Block]:
        transposed = self._unnamed_transpose()
        transposed.block_bytes = self.block_bytes
        return as_columns(transposed.blocks())

    def transposed(self) -> "Stored":
        """The names of its rows and of its columns change places."""
        transposed = self._unnamed_transpose()
        transposed.names = self.identifiers().get(self.name_column)
        transposed.description = "transposed"
        if names := self.names:
            transposed.identifiers = lambda: {NAME_COLUMN: list(map(str, names))}
        return transposed

    def _unnamed_transpose(self) -> "Stored":
        @contextmanager
        def opened() -> Iterator[Any]:
            with self.opened() as array:
                yield transpose(array)

        with self.snapshot.unchanged(), reading(self.label):
            transposed = type(self)(opened, next(iter(self.paths), None), watched=())
        transposed.snapshot = self.snapshot
        transposed.fetch_seconds = self.fetch_seconds
        return transposed

    def whole(self) -> Block:
        """In one slice, which need not be joined."""
        source = copy(self)
        if self.is_sliced:
            source.rows_at_once = self.rows
        return Stream.whole(source)

    def _read(self, step: int) -> Iterator[Block]:
        with self.snapshot.unchanged(), ExitStack() as stack:
            with reading(self.label):
                array = stack.enter_context(self.opened())
            if _form(array) != self.form:
                raise changed(self.label)
            batches = _batches(array, step)
            start = 0
            while (values := self._next(batches, start)) is not None:
                if values.shape[0]:
                    yield self._block(values, start)
                start += values.shape[0]

    def _block(self, values: Any, start: int) -> Block:
        block = values if isinstance(values, Block) else as_block(values, self.label, start)
        return replace(block, start=start, names=self.names)

    def _next(self, batches: Iterator[Any], start: int) -> Any:
        with reading(self.label, start):
            return next(batches, None)


class StoredUnordered(Stored):
    """All of it is scanned for each block, so a block is as large as memory allows."""

    def _rows_worth_holding(self) -> int:
        return sys.maxsize


def _form(array: Any) -> tuple[tuple[int, int], np.dtype]:
    return tuple(array.shape), np.dtype(array.dtype)


def _require_matrix(array: Any, label: str) -> None:
    try:
        check_form(array, label, allow_no_rows=True)
    except ValueError as error:
        raise Unreadable(error) from None


def _batches(array: Any, rows: int) -> Iterator[Any]:
    if hasattr(array, "batches"):
        yield from array.batches(rows)
    else:
        for span in spans(array.shape[0], rows):
            yield array[span]
