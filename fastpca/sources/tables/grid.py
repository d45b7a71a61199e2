"""What the table reader needs of a file format: numbered rows of cells."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .options import Options

Row = tuple[int, list[str]]  # its number from 1, and its cells
SAMPLE_CELLS, SAMPLE_ROWS = 100_000, 40  # guesses come from whichever is more, and are then checked


class Batch(NamedTuple):
    numbers: np.ndarray  # of the rows
    columns: list[Any]  # Arrow arrays of strings, or of numbers where the format has types


class Grid(ABC):
    options: Options
    names: list[str] | None = None  # where the format keeps them apart from the rows
    delimiter: str | None = None
    description: str
    bytes_per_second: float  # of the file, roughly
    sample_cells = SAMPLE_CELLS

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Every row as text."""

    def head(self) -> list[Row]:
        """The first rows that are not blank."""
        head, cells = [], 0
        for number, row in self._filled(1):
            head.append((number, [cell.strip() for cell in row]))
            cells += len(row)
            if cells > self.sample_cells and len(head) >= SAMPLE_ROWS:
                break
        return head

    def batches(self, first: int, width: int, filled: int, cells: int) -> Iterator[Batch]:
        """Rows from number `first` on, about `cells` at a time. Each must reach column `filled`."""
        rows = self._filled(first)
        while part := list(islice(rows, max(1, min(cells, SAMPLE_CELLS * 4) // width))):
            for number, row in part:
                if len(row) < filled or any(cell.strip() for cell in row[width:]):
                    raise ValueError(
                        f"Row {number} has {len(row)} cell(s) where the table has {filled}: "
                        f"{', '.join(row)[:60]!r}. Mend it, leave it out with --skip-rows "
                        f"{number}, or give --delimiter if it is not {self.delimiter!r}."
                    )
                row.extend([""] * (width - len(row)))
            yield Batch(np.array([number for number, _ in part]), _columns(part, width))

    def _filled(self, first: int) -> Iterator[Row]:
        skipped = set(self.options.skip_rows)
        for number, row in self.rows():
            if number >= first and number not in skipped and any(map(str.strip, row)):
                yield number, row


def _columns(rows: Iterable[Row], width: int) -> list[Any]:
    columns = islice(zip(*(row for _, row in rows), strict=False), width)
    return [pa.array(column, pa.string()) for column in columns]
