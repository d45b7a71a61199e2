"""An array in a file, as one part of a dataset."""

from collections.abc import Collection, Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from ..._utils.extras import require
from ...backends import Backend
from ...blocks import Block
from ..tables import reasons
from ..tables.batch import Batch
from ..tables.errors import NoRows
from ..tables.options import Options
from .matrix import Matrix, refuse_options
from .stored import Stored

if TYPE_CHECKING:
    import pyarrow as pa

UNUSED = -1  # as the place of a column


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
        placed = copy(self)
        placed._stored = cast(Stored, self._stored.placed(backend))
        if rows := placed._stored.rows_at_once:  # edits copy a block, which must be the smaller
            placed._stored.rows_at_once = max(1, int(rows / self._growth))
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
            yield self._with_gaps(block)
