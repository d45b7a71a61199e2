"""What the table reader needs of a file format: numbered rows of cells."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .options import Options

# Guesses come from whichever of these is more, and the rest of the file is checked against them.
SAMPLE_CELLS = 100_000
SAMPLE_ROWS = 40
STRING_COST = 10  # the memory of a cell as a Python string in a list, over that of its value
QUOTED_CHARACTERS = 60  # of a row or a cell, in a message


class Row(NamedTuple):
    """A row as text."""

    number: int  # from 1, as a spreadsheet shows it
    cells: list[str]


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

    @abstractmethod
    def rows(self) -> Iterator[list[str]]:
        """The cells of every row as text, blank rows included."""

    def count_rows(self) -> int | None:
        """Those that are not skipped, where the format tells that without their being read."""
        return None

    def cell_type(self, position: int) -> pa.DataType:
        """Of a column as an identifier."""
        return pa.string()

    def stored_dtype(self, position: int) -> np.dtype:
        """The float to which a column's numbers were rounded."""
        return np.dtype(np.float64)

    def head(self) -> list[Row]:
        """The first rows that are neither blank nor skipped, without padding."""
        head = []
        cell_count = 0
        for number, row in self._rows_from(1):
            head.append(Row(number=number, cells=[cell.strip() for cell in row]))
            cell_count += len(row)
            if cell_count > self.sample_cells and len(head) >= SAMPLE_ROWS:
                break
        return head

    def batches(self, first: int, width: int, filled: int, cells: int) -> Iterator[Cells]:
        """Rows from number `first` on, about `cells` at a time. Each must reach column `filled`."""
        rows = self._rows_from(first)
        batch_rows = max(1, cells // STRING_COST // width)
        while part := list(islice(rows, batch_rows)):
            for number, row in part:
                if len(row) != width:
                    self._require_fit(number, row, width, filled)
                    row.extend([""] * (width - len(row)))
            yield _as_cells(part, width)

    def _rows_from(self, first: int) -> Iterator[tuple[int, list[str]]]:
        """The number and the cells of each row that is neither blank nor skipped."""
        skipped = set(self.options.skip_rows)
        for number, row in enumerate(self.rows(), 1):
            if number >= first and number not in skipped and _has_content(row):
                yield number, row

    def _require_fit(self, number: int, row: list[str], width: int, filled: int) -> None:
        """A row may differ from the table's width only by empty cells at its end."""
        if len(row) < filled or _has_content(row[width:]):
            raise ValueError(
                f"Row {number} has {len(row)} cell(s) where the table has {filled}: "
                f"{excerpt(row)!r}. Mend it, leave it out with --skip-rows {number}, or give "
                f"--delimiter if it is not {self.delimiter!r}."
            )


def excerpt(cells: list[str]) -> str:
    """The start of a row, for a message."""
    return ", ".join(cells)[:QUOTED_CHARACTERS]


def _has_content(cells: list[str]) -> bool:
    return any(map(str.strip, cells))


def _as_cells(rows: list[tuple[int, list[str]]], width: int) -> Cells:
    numbers = [number for number, _ in rows]
    columns = zip(*(cells for _, cells in rows), strict=False)
    return Cells(
        numbers=np.array(numbers),
        columns=[pa.array(column, pa.string()) for column in islice(columns, width)],
    )
