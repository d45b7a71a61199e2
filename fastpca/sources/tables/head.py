"""The first rows of a file as text, which may differ in length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


class Row(NamedTuple):
    """A row as text."""

    number: int  # from 1, as a spreadsheet shows it
    cells: list[str]


@dataclass(frozen=True)
class Head:
    """Rows without padding. Arrow holds their cells, since few are ever needed as Python's."""

    numbers: np.ndarray  # of the rows
    lengths: np.ndarray  # how many cells each has
    cells: pa.Array  # a row after another

    @classmethod
    def of_rows(cls, rows: Sequence[Row]) -> "Head":
        cells = pa.array([row.cells for row in rows], pa.list_(pa.string())).flatten()
        return cls(
            numbers=np.array([row.number for row in rows], int),
            lengths=np.array([len(row.cells) for row in rows], int),
            cells=pc.utf8_trim_whitespace(cells),
        )

    @classmethod
    def of_columns(cls, numbers: np.ndarray, columns: Sequence[pa.Array]) -> "Head":
        """From columns of text, some of which may be joined end to end. A null is an empty cell."""
        by_columns = pa.concat_arrays(columns)
        width = len(by_columns) // len(numbers)
        by_rows = by_columns.take(np.arange(len(by_columns)).reshape(width, -1).T.ravel())
        return cls(
            numbers=numbers,
            lengths=np.full(len(numbers), width),
            cells=pc.utf8_trim_whitespace(by_rows.fill_null("")),
        )

    @classmethod
    def join(cls, parts: Sequence["Head"]) -> "Head":
        if len(parts) == 1:
            return parts[0]
        return cls(
            numbers=np.concatenate([part.numbers for part in parts]),
            lengths=np.concatenate([part.lengths for part in parts]),
            cells=pa.concat_arrays([part.cells for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: int) -> Row:
        cells = self.cells.slice(self.lengths[:index].sum(), self.lengths[index])
        return Row(number=int(self.numbers[index]), cells=cells.to_pylist())

    def __iter__(self) -> Iterator[Row]:
        return map(self.__getitem__, range(len(self)))

    def first(self, count: int) -> "Head":
        lengths = self.lengths[:count]
        return Head(
            numbers=self.numbers[:count], lengths=lengths, cells=self.cells[: lengths.sum()]
        )

    def without_blanks(self, skipped: Sequence[int]) -> "Head":
        """Nor the rows that have these numbers."""
        ends = np.cumsum(self.lengths)
        bytes_before = np.append(0, np.cumsum(pc.binary_length(self.cells).to_numpy()))
        kept = bytes_before[ends] > bytes_before[ends - self.lengths]
        if skipped:
            kept &= ~np.isin(self.numbers, skipped)
        if kept.all():
            return self
        return Head(
            numbers=self.numbers[kept],
            lengths=self.lengths[kept],
            cells=self.cells.filter(np.repeat(kept, self.lengths)),
        )

    def places(self, width: int) -> np.ndarray:
        """Rows x `width` indices into `cells`. Past a row's end, they are one past the last."""
        starts = np.cumsum(self.lengths) - self.lengths
        positions = np.arange(width)
        places = starts[:, None] + positions
        places[positions >= self.lengths[:, None]] = len(self.cells)
        return places
