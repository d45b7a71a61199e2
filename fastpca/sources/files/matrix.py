"""A file that holds a matrix, with its columns chosen and its codes for missing cells applied."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...blocks import Array, Block, SparseBlock
from ..tables import reasons
from ..tables.batch import Batch
from ..tables.errors import naming
from ..tables.options import Options, among, find, missing_codes
from ..tables.part import Part

MATRIX_OPTIONS = ("columns", "match", "exclude", "na", "transpose", "keep_columns")
IDENTIFIER_OPTIONS = ("label", "row_names")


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
            yield Batch(self._with_gaps(block), self.path, batch.numbers, batch.identifiers)

    def _with_gaps(self, block: Block) -> Block:
        if not self._codes:
            return block
        if 0 in self._codes:
            block = block.dense()
        values = _codes_as_nan(block.stored, self._codes)
        if isinstance(block, SparseBlock):
            return block.with_stored(values)
        return block.with_floats(values)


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


def _codes_as_nan(stored: Array, codes: list[float]) -> Array:
    """Each code is rounded as the values were, so that -999.9 is found in float32."""
    values = stored.astype(_floating(stored.dtype))
    with np.errstate(over="ignore"):
        for code in codes:
            values[values == values.dtype.type(code)] = np.nan
    return values
