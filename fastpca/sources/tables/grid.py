"""What the table reader needs of a file format: numbered rows of cells."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .head import Head
from .options import Options

# Guesses come from whichever of these is more, and the rest of the file is checked against them.
SAMPLE_CELLS = 100_000
SAMPLE_ROWS = 40
CONVERTED_CELLS = 1 << 14  # of short columns in one call, which costs as much as 300 cells do
VALUE_BYTES = 8  # of a cell, once it is a number
QUOTED_CHARACTERS = 60  # of a row or a cell, in a message


class Cells(NamedTuple):
    """Successive rows, column by column."""

    numbers: np.ndarray  # of the rows
    columns: list[pa.Array]  # of strings, or of numbers where the format has types
    stored: Sequence[pa.Array] = ()  # the same in the file's own types, if those are to be kept


class Grid(ABC):
    """A file as rows of cells, before anything is known about what they mean."""

    options: Options
    names: list[str] | None = None  # where the format keeps them apart from the rows
    stated_reasons: Mapping[int, str] = {}  # for the columns that the file says are no variables
    delimiter: str | None = None
    description: str
    bytes_per_second: float  # of the file, roughly
    is_in_memory = False
    sample_cells = SAMPLE_CELLS

    def count_rows(self) -> int | None:
        """Those that are not skipped, where the format tells that without their being read."""
        return None

    def cell_type(self, position: int) -> pa.DataType:
        """Of a column as an identifier."""
        return pa.string()

    def stored_dtype(self, position: int) -> np.dtype:
        """The float to which a column's numbers were rounded."""
        return np.dtype(np.float64)

    def head(self) -> Head:
        """The first rows that are neither blank nor skipped."""
        parts = []
        rows = 0
        cells = 0
        for part in self._head_parts():
            parts.append(part.without_blanks(self.options.skip_rows))
            rows += len(parts[-1])
            cells += len(parts[-1].cells)
            if cells > self.sample_cells and rows >= SAMPLE_ROWS:
                break
        head = Head.join(parts or [Head.of_rows([])])
        rows_within = np.count_nonzero(np.cumsum(head.lengths) <= self.sample_cells)
        return head.first(max(int(rows_within) + 1, SAMPLE_ROWS))

    @abstractmethod
    def _head_parts(self) -> Iterator[Head]:
        """The rows from the first on, a few at a time. Some may be blank or skipped."""

    @abstractmethod
    def batches(self, first: int, width: int, filled: int, cells: int) -> Iterator[Cells]:
        """Rows from number `first` on, about `cells` at a time. Each must reach column `filled`."""


def end_to_end(columns: Sequence[pa.Array]) -> Iterator[pa.Array]:
    """Short columns as fewer arrays, each of neighbours that have one type."""
    together = max(1, CONVERTED_CELLS // len(columns[0]))
    for _, of_one_type in groupby(columns, attrgetter("type")):
        while group := list(islice(of_one_type, together)):
            yield group[0] if len(group) == 1 else pa.concat_arrays(group)


def excerpt(cells: list[str]) -> str:
    """The start of a row, for a message."""
    return ", ".join(cells)[:QUOTED_CHARACTERS]
