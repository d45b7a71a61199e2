"""A table's numeric columns, read in batches and checked against what was guessed."""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._utils.spans import spans
from ...blocks import DenseBlock
from ..ahead import read_ahead
from ..changes import Snapshot
from ..stream import BLOCK_BYTES
from . import checks
from .batch import Batch
from .errors import naming
from .grid import VALUE_BYTES, Cells, Grid, end_to_end
from .guess import guess_structure
from .long_integers import remainders_of
from .numbers import flags
from .part import Part
from .totals import Totals

HELD_BYTES = 8 << 20  # a file this small is parsed once, and kept
HELD_TOTAL_BYTES = 32 << 20  # of several such files, or of wide ones, whose rows must be counted
HELD_GROWTH = 8  # times `HELD_BYTES`, for all their values, since files may be compressed
BATCHES_IN_BLOCK = 4  # several are held at once, as cells and as values
BATCH_BYTES = 32 << 20  # with more, the arithmetic waits long for the first batch
TYPICAL_CELL_BYTES = 8  # in a file


class Table(Part):
    """A grid, with its headings, notation and the roles of its columns guessed from its start."""

    names: list[str]

    def __init__(self, path: Path, grid: Grid, snapshot: Snapshot, total_bytes: int) -> None:
        """`total_bytes` is the size of all the files that are opened together."""
        self.path = path
        self._grid = grid
        self._snapshot = snapshot
        with naming(path):
            self._structure = structure = guess_structure(grid)
        roles = structure.roles
        self.names = [structure.names[position] for position in roles.used]
        self.columns = len(self.names)
        self.set_aside = {structure.names[position]: why for position, why in roles.aside.items()}
        self.label_column = self._name(roles.label)
        self.description = structure.description
        self.column_labels = structure.column_labels
        stored = [grid.stored_dtype(position) for position in roles.used]
        self.dtype = np.result_type(np.float32, *set(stored))
        self._storage = None if set(stored) == {self.dtype} else stored

        size = sum(file.stat().st_size for file in snapshot.paths)
        self.fetch_seconds = size / grid.bytes_per_second
        self.rows = grid.count_rows()
        self._held: list[Batch] | None = None
        if self.rows is not None:
            return
        is_small = size < HELD_BYTES and total_bytes < HELD_TOTAL_BYTES
        may_be_wide = total_bytes < TYPICAL_CELL_BYTES * self.columns**2
        if grid.is_in_memory or is_small or (may_be_wide and total_bytes < HELD_TOTAL_BYTES):
            self._hold(most_bytes=HELD_GROWTH * HELD_BYTES * size / total_bytes)
        if may_be_wide and self.rows is None:  # the solver depends on it
            with snapshot.unchanged(), naming(path):
                self.rows = sum(len(cells.numbers) for cells in self._cells(BLOCK_BYTES))

    @property
    def name_column(self) -> str | None:
        return self._name(self._structure.roles.row_names)

    def other_columns(self) -> dict[str, pa.DataType]:
        names = self._structure.names
        return {names[at]: self._grid.cell_type(at) for at in self._structure.roles.aside}

    def batches(self, block_bytes: int, identifiers: Collection[str]) -> Iterator[Batch]:
        with self._snapshot.unchanged():
            if self._held is None:
                yield from read_ahead(self._read(block_bytes, identifiers), self.fetch_seconds)
                return
            step = block_bytes // (VALUE_BYTES * self.columns)
            for held in self._held:
                wanted = {name: held.identifiers[name] for name in identifiers}
                batch = Batch(held.block, self.path, held.numbers, wanted)
                yield from map(batch.take, spans(len(batch), step))

    def column(self, name: str) -> Iterator[pa.Array]:
        """The numbers are not converted for it."""
        if self._held is not None:
            yield from super().column(name)
            return
        position = self._structure.names.index(name)
        with self._snapshot.unchanged(), naming(self.path):
            for cells in self._cells(BLOCK_BYTES):
                yield _identifier(cells, position)

    def _name(self, position: int | None) -> str | None:
        return None if position is None else self._structure.names[position]

    def _hold(self, most_bytes: float) -> None:
        """Keep the batches, if they turn out to be small."""
        held = []
        size = 0
        for batch in self.batches(BLOCK_BYTES, identifiers=self.set_aside):
            held.append(batch)
            size += batch.values.nbytes + sum(cells.nbytes for cells in batch.identifiers.values())
            if size > most_bytes:
                return
        self._held = held
        self.rows = sum(map(len, held))
        self.fetch_seconds = 0.0

    def _read(self, block_bytes: int, identifiers: Collection[str]) -> Iterator[Batch]:
        names = self._structure.names
        wanted = [at for at in self._structure.roles.aside if names[at] in identifiers]
        totals = Totals(self._grid.options.keep_rows)
        start = 0
        with naming(self.path):
            for cells in self._cells(block_bytes):
                self._check_other_columns(cells)
                analysed = [cells.columns[at] for at in self._structure.roles.used]
                values = self._values(analysed, cells.numbers)
                sums = checks.column_sums(values, cells.numbers, self.names)
                totals.add(values, sums, cells.numbers, self._row_names(cells))
                remainders = remainders_of(values, analysed, self._structure.notation)
                yield Batch(
                    block=self._block(values, start).with_remainders(remainders),
                    path=self.path,
                    numbers=cells.numbers,
                    identifiers={names[at]: _identifier(cells, at) for at in wanted},
                )
                start += len(values)
            totals.require_none()

    def _cells(self, block_bytes: int) -> Iterator[Cells]:
        unread = self._grid.batches(
            first=self._structure.first_row,
            width=len(self._structure.names),
            filled=self._structure.filled,
            cells=min(block_bytes // BATCHES_IN_BLOCK, BATCH_BYTES) // VALUE_BYTES,
        )
        for cells in map(self._rows_of_data, read_ahead(unread, self.fetch_seconds)):
            if len(cells.numbers):
                yield cells

    def _block(self, values: np.ndarray, start: int) -> DenseBlock:
        return DenseBlock(
            values, label=str(self.path), start=start, names=self.names, storage=self._storage
        )

    def _rows_of_data(self, cells: Cells) -> Cells:
        """Without the rows that are skipped or blank."""
        skipped = self._grid.options.skip_rows
        if skipped:
            cells = _select(cells, ~np.isin(cells.numbers, skipped))
        if self._grid.delimiter:
            cells = _without_blanks(cells, likeliest=self._structure.roles.used[0])
        return cells

    def _row_names(self, cells: Cells) -> pa.Array | None:
        position = self._structure.roles.row_names
        return None if position is None else _trimmed(cells.columns[position])

    def _check_other_columns(self, cells: Cells) -> None:
        structure = self._structure
        numbers, columns, _ = cells
        if delimiter := self._grid.delimiter:
            for at in structure.roles.aside:
                checks.require_closed_quotes(columns[at], numbers, delimiter, structure.filled)
        for at in structure.roles.watched:
            checks.require_no_numbers(columns[at], numbers, structure.names[at], structure.notation)

    def _values(self, columns: list[pa.Array], numbers: np.ndarray) -> np.ndarray:
        """Of the analysed columns, with NaN for missing cells. Raises at text."""
        notation = self._structure.notation
        rows = len(numbers)
        values = np.empty(rows * self.columns, self.dtype)
        start = 0
        for cells in end_to_end(columns):
            values[start : start + len(cells)], is_text = notation.read(cells)
            if is_text is not None:
                place = int(is_text.argmax())
                index, row = divmod(start + place, rows)
                raise checks.stray(cells[place].as_py(), numbers[row], self.names[index], notation)
            start += len(cells)
        return values.reshape(self.columns, rows).T


def _select(cells: Cells, keep: np.ndarray) -> Cells:
    if keep.all():
        return cells
    mask = pa.array(keep)
    return Cells(
        numbers=cells.numbers[keep],
        columns=[column.filter(mask) for column in cells.columns],
        stored=[column.filter(mask) for column in cells.stored],
    )


def _identifier(cells: Cells, position: int) -> pa.Array:
    return cells.stored[position] if cells.stored else _trimmed(cells.columns[position])


def _trimmed(column: pa.Array) -> pa.Array:
    if column.type != pa.string():
        return column
    return pc.utf8_trim_whitespace(column.fill_null(""))


def _without_blanks(cells: Cells, likeliest: int) -> Cells:
    """`likeliest` is a column that is seldom empty, so that one look at it mostly suffices."""
    is_blank = np.ones(len(cells.numbers), bool)
    for column in (cells.columns[likeliest], *cells.columns):
        is_blank &= flags(pc.equal(_trimmed(column), ""))
        if not is_blank.any():
            break
    return _select(cells, ~is_blank)
