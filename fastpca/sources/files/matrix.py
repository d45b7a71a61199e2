"""A file that holds a matrix, with its columns chosen and its codes for missing cells applied."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping
from copy import copy
from dataclasses import replace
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

MATRIX_OPTIONS = ("columns", "match", "exclude", "na", "transpose", "keep_columns")
IDENTIFIER_OPTIONS = ("label", "row_names")
UNUSED = -1  # as the place of a column


class Matrix(Part):
    """A subclass describes the matrix as it is stored, and then calls `_apply`.

    Where the file does not name its columns, they are called x0, x1 and so on.
    """

    def _apply(self, options: Options, stated_reasons: Mapping[int, str] = {}) -> None:
        """Make the attributes describe the matrix that is analysed."""
        self.set_aside = {}
        self._used: list[int] | None = None
        is_chosen = options.columns is not None or options.match is not None
        if is_chosen or options.exclude or stated_reasons:
            with naming(self.path):
                self._choose_columns(options, stated_reasons)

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

    def _choose_columns(self, options: Options, stated_reasons: Mapping[int, str]) -> None:
        names = self.names or [f"x{position}" for position in range(self.columns)]
        every = list(range(self.columns))
        usual = [at for at in every if at not in stated_reasons]
        if self.names is None and options.match is not None and not _all_among(options, names):
            chosen = None  # so they match by position
        else:
            chosen = options.unmasked(every, lambda: usual).chosen(names)
        excluded = set(find(options.exclude, names))
        used = [at for at in (usual if chosen is None else chosen) if at not in excluded]
        if not used:
            raise ValueError("No column is left to analyse.")
        if used == every:
            return
        for position in sorted(set(every).difference(used)):
            reason = stated_reasons.get(position, reasons.UNCHOSEN)
            self.set_aside[names[position]] = reasons.EXCLUDED if position in excluded else reason
        self._used = used
        self.columns = len(used)
        self.names = [names[position] for position in used]
        if self.alleles:
            self.alleles = [self.alleles[position] for position in used]

    def _apply_beside(
        self, options: Options, others: dict[str, str], stated_reasons: Mapping[int, str] = {}
    ) -> str | None:
        """`_apply`, for a file with other columns, which are set aside for these reasons.

        It returns the one that the options say names the rows.
        """
        names = list(others)
        excluded = among(options.exclude, names)
        of_matrix = [item for item in options.exclude if item not in excluded]
        self._apply(replace(options, exclude=of_matrix), stated_reasons)
        given = {names[at]: reasons.EXCLUDED for at in find(excluded, names)}
        name_column = None
        with naming(self.path):
            if options.label is not None:
                self.label_column = names[find([options.label], names)[0]]
                given[self.label_column] = reasons.LABEL
            if options.row_names is not None:
                name_column = names[find([options.row_names], names)[0]]
                given[name_column] = reasons.ROW_NAMES
        self.set_aside = others | given | self.set_aside
        return name_column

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
        refuse_options(path, options, has_other_columns=bool(stored.set_aside))
        if not stored.rows:
            raise NoRows(f"{path} has no rows.")
        self._stored = stored
        self.path = path
        self.rows = stored.rows
        self.columns = stored.columns
        self.names = None if stored.names is None else list(map(str, stored.names))
        self.dtype = stored.dtype
        self.density = stored.density
        self.by_columns = stored.by_columns
        self.alleles = stored.alleles
        self.fetch_seconds = stored.fetch_seconds
        self.description = stored.description
        named = self._apply_beside(options, stored.set_aside, stored.stated_reasons)
        self._name_column = named or stored.name_column
        if self.set_aside.get(self._name_column) == reasons.PEDIGREE:
            self.set_aside[self._name_column] = reasons.ROW_NAMES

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
    def identifiers(self) -> dict[str, list[str]]:
        """Of all the rows. The values are not read for them."""
        return self._stored.identifiers()

    @property
    def name_column(self) -> str | None:
        is_excluded = self.set_aside.get(self._name_column) == reasons.EXCLUDED
        return (
            None if is_excluded or self._name_column not in self.identifiers else self._name_column
        )

    def other_columns(self) -> "dict[str, pa.DataType]":
        return {name: require("pyarrow", "io").string() for name in self.identifiers}

    def _reading(self, block_bytes: int) -> Stored:
        stored = copy(self._stored)
        stored.block_bytes = block_bytes
        return stored

    def _stored_batches(self, block_bytes: int, identifiers: Collection[str]) -> Iterator[Batch]:
        start = 0
        for block in self._reading(block_bytes).blocks():
            stop = start + len(block)
            cells = {
                name: require("pyarrow", "io").array(self.identifiers[name][start:stop], "string")
                for name in identifiers
            }
            yield Batch(block, self.path, np.arange(start, stop) + 1, cells)
            start = stop

    def column_blocks(self, block_bytes: int) -> Iterator[Block]:
        """One pass over an array that is stored `by_columns`, in the file's order."""
        places = np.arange(self.columns)
        if self._used is not None:
            places = np.full(self._stored.columns, UNUSED)
            places[self._used] = np.arange(self.columns)
        for block in self._reading(int(block_bytes / self._growth)).stored_column_blocks():
            block = replace(block, places=places[block.places])
            used = np.flatnonzero(block.places != UNUSED)
            if not len(used):
                continue
            if len(used) < block.shape[1]:
                block = block.with_columns(used.tolist())
            yield _with_gaps(block, self._codes) if self._codes else block


def refuse_options(path: Path, options: Options, has_other_columns: bool) -> None:
    allowed = MATRIX_OPTIONS + IDENTIFIER_OPTIONS if has_other_columns else MATRIX_OPTIONS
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
