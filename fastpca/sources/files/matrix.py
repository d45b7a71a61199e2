"""A file that holds a matrix, with its columns chosen and its codes for missing cells applied."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from ..._utils.extras import require
from ...backends import Backend
from ...blocks import Array, Block, SparseBlock
from ..tables import reasons
from ..tables.batch import Batch
from ..tables.errors import NoRows, naming
from ..tables.options import Options, among, find, missing_codes
from ..tables.part import Part
from .stored import Stored

if TYPE_CHECKING:
    import pyarrow as pa

MATRIX_OPTIONS = ("columns", "match", "exclude", "na")
NAME_COLUMN = "name"  # the heading for the names that an array's file gives its rows


class Matrix(Part):
    """A subclass describes the matrix as it is stored, and then calls `_apply`.

    Where the file does not name its columns, they are called x0, x1 and so on.
    """

    def _apply(self, options: Options) -> None:
        """Make the attributes describe the matrix that is analysed."""
        self.set_aside = {}
        self._used: list[int] | None = None
        if options.columns is not None or options.match is not None or options.exclude:
            with naming(self.path):
                self._choose_columns(options)

        self._codes = missing_codes(options.na)
        self._growth = 1.0 if self._used is None else 2.0  # in memory, of a block as it is read
        if self._codes:
            stored = self.dtype
            self.dtype = _floating(stored)
            copy_growth = (self.dtype.itemsize + 1) / stored.itemsize  # the values, and a mask
            if self.density is not None and 0 in self._codes:
                copy_growth *= 2 / max(self.density, 1 / self.columns)
                self.density = None
            self._growth += copy_growth

    def _choose_columns(self, options: Options) -> None:
        names = self.names or [f"x{position}" for position in range(self.columns)]
        every = list(range(self.columns))
        if self.names is None and options.match is not None and not _all_among(options, names):
            chosen = None  # so they match by position
        else:
            chosen = options.chosen(names)
        excluded = set(find(options.exclude, names))
        used = [at for at in (every if chosen is None else chosen) if at not in excluded]
        if not used:
            raise ValueError("No column is left to analyse.")
        if used == every:
            return
        for position in sorted(set(every).difference(used)):
            reason = reasons.EXCLUDED if position in excluded else reasons.UNCHOSEN
            self.set_aside[names[position]] = reason
        self._used = used
        self.columns = len(used)
        self.names = [names[position] for position in used]

    @abstractmethod
    def _stored_batches(self, block_bytes: int, identifiers: Collection[str]) -> Iterator[Batch]:
        """One pass over the matrix as it is stored."""

    def batches(self, block_bytes: int, identifiers: Collection[str]) -> Iterator[Batch]:
        for batch in self._stored_batches(int(block_bytes / self._growth), identifiers):
            block = batch.block
            if self._used is not None:
                block = block.with_columns(self._used)
            if self._codes:
                block = _with_gaps(block, self._codes)
            yield Batch(block, self.path, batch.numbers, batch.identifiers)


class ArrayFile(Matrix):
    """An array of any format that `Stored` reads."""

    def __init__(self, path: Path, stored: Stored, options: Options) -> None:
        refuse_options(path, options, allowed=MATRIX_OPTIONS)
        if not stored.rows:
            raise NoRows(f"{path} has no rows.")
        self._stored = stored
        self.path = path
        self.rows = stored.rows
        self.columns = stored.columns
        self.names = None if stored.names is None else list(map(str, stored.names))
        self.dtype = stored.dtype
        self.density = stored.density
        self.fetch_seconds = stored.fetch_seconds
        self._apply(options)

    @property
    def unedited(self) -> Stored | None:
        """The array, if it is analysed just as it is stored."""
        return self._stored if self._used is None and not self._codes else None

    def placed(self, backend: Backend) -> "ArrayFile":
        if self.unedited is None:  # edits copy a block, which must be the smaller for that
            return self
        placed = copy(self)
        placed._stored = cast(Stored, self._stored.placed(backend))
        return placed

    @cached_property
    def stored_row_names(self) -> list[str] | None:
        return self._stored.row_names()

    @property
    def name_column(self) -> str | None:
        return None if self.stored_row_names is None else NAME_COLUMN

    def other_columns(self) -> "dict[str, pa.DataType]":
        if self.stored_row_names is None:
            return {}
        return {NAME_COLUMN: require("pyarrow", "io").string()}

    def _stored_batches(self, block_bytes: int, identifiers: Collection[str]) -> Iterator[Batch]:
        stored = copy(self._stored)
        stored.block_bytes = block_bytes
        start = 0
        for block in stored.blocks():
            stop = start + len(block)
            cells = {}
            if identifiers and self.stored_row_names is not None:
                names = self.stored_row_names[start:stop]
                cells[NAME_COLUMN] = require("pyarrow", "io").array(names, "string")
            yield Batch(block, self.path, np.arange(start, stop) + 1, cells)
            start = stop


def refuse_options(path: Path, options: Options, allowed: Sequence[str]) -> None:
    for name in options.given():
        if name not in allowed:
            flag = name.replace("_", "-")
            raise ValueError(f"{path} holds an array, and --{flag} is only for tables.")


def _all_among(options: Options, names: list[str]) -> bool:
    wanted = options.match or ()
    return len(among(wanted, names)) == len(wanted)


def _floating(dtype: np.dtype) -> np.dtype:
    """A dtype that has NaN, and gives results in the same precision."""
    return np.dtype(np.float64) if dtype.kind in "iub" else dtype


def _with_gaps(block: Block, codes: list[float]) -> Block:
    if 0 in codes:
        block = block.dense()
    values = _codes_as_nan(block.stored, codes)
    if isinstance(block, SparseBlock):
        return block.with_stored(values)
    return block.with_floats(values)


def _codes_as_nan(stored: Array, codes: list[float]) -> Array:
    """Each code is rounded as the values were, so that -999.9 is found in float32."""
    values = stored.astype(_floating(stored.dtype))
    with np.errstate(over="ignore"):
        for code in codes:
            values[values == values.dtype.type(code)] = np.nan
    return values
