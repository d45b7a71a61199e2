"""A table's numeric columns as a source of blocks."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...blocks import Block, DenseBlock
from ..stream import Stream, read_ahead
from . import checks
from .grid import Batch, Grid
from .layout import Layout, column_names, find_layout
from .numbers import Notation, Sample, choose_notation, flags
from .options import Options
from .roles import assign
from .text import Text
from .typed import Parquet, Sheet

HELD_BYTES = 8 << 20  # a file this small is parsed once, and kept
PIECE_BYTES = 32 << 20  # with more, the arithmetic waits long for the first piece


class Piece(NamedTuple):
    """Some rows of a table."""

    values: np.ndarray
    numbers: np.ndarray  # of the rows in the file, from 1
    text: dict[str, Any]  # row names, labels and the like, as Arrow arrays


class Table(Stream):
    """Beside the attributes of a source, it says how the file was read.

    Attributes
    ----------
    set_aside : dict
        The reason for each column that is not analysed.
    name_column, label_column : str or None
        Keys of each piece's `text`.
    description : str
        The format, as it was guessed or given.
    """

    names: list[str]

    def __init__(self, path: Path, options: Options) -> None:
        self.paths, self.options = [path], options
        size = path.stat().st_size
        with self._naming_the_file():
            formats: dict[str, Any] = {".xlsx": Sheet, ".parquet": Parquet, ".pq": Parquet}
            self.grid: Grid = formats.get(path.suffix.lower(), Text)(path, options)
            self._guess()
        self.rows, self.columns = None, len(self.names)
        self.dtype, self.fetch_seconds = np.dtype("f8"), size / self.grid.bytes_per_second
        if isinstance(self.grid, Parquet):
            narrow = (pa.float32(), pa.float16())
            if all(self.grid.types[index] in narrow for index in self.roles.used):
                self.dtype = np.dtype("f4")
        self.held: list[Piece] | None = None
        if isinstance(self.grid, Sheet) or (isinstance(self.grid, Text) and size < HELD_BYTES):
            self._hold()
        elif isinstance(self.grid, Parquet) and not options.skip_rows:
            self.rows = self.grid.count
        elif size < 8 * self.columns**2:  # it may be wide, and the solver depends on that
            self.rows = sum(len(piece.values) for piece in self.pieces())

    def _hold(self) -> None:
        held, size = [], 0
        for piece in self.pieces():
            held.append(piece)
            if (size := size + piece.values.nbytes) > 8 * HELD_BYTES:  # it was compressed
                return
        self.held, self.rows, self.fetch_seconds = held, sum(len(p.values) for p in held), 0.0

    def _guess(self) -> None:
        grid, options = self.grid, self.options
        if not (head := grid.head()):
            raise ValueError("It is empty.")
        if grid.names is None:
            layout = find_layout(head, options)
        else:
            layout = Layout(grid.names, None, head, len(grid.names), 0)
        self.layout, self.first_row = layout._replace(data=[]), layout.data[0][0]
        self.all_names = names = column_names(layout.headings or [""] * layout.width)
        sample = Sample([row for _, row in layout.data], layout.width, options.na)
        self.roles = roles = assign(sample, names, layout.headings, options)
        if options.decimal or isinstance(grid, Parquet):
            self.notation = Notation(options.decimal or ".", bool(options.decimal), options.na)
        else:
            self.notation = choose_notation(sample, roles.used, names, grid.delimiter, options.na)
        self.names = [names[index] for index in roles.used]
        self.set_aside = {names[index]: why for index, why in roles.aside.items()}
        self.name_column, self.label_column = (
            None if index is None else names[index] for index in (roles.row_names, roles.label)
        )
        notes = [grid.description, *["decimal commas"] * (self.notation.decimal == ",")]
        if grid.names is None:
            notes.append(
                f"headings in row {layout.header_row}" if layout.headings else "no headings"
            )
            notes.append(f"data from row {self.first_row}")
        self.description = ", ".join(notes)

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, OSError, EOFError, zlib.error, pa.ArrowException) as error:
            if getattr(error, "filename", None) or isinstance(error, MemoryError):
                raise
            raise ValueError(f"{self.paths[0]}: {error}") from None

    def blocks(self) -> Iterator[Block]:
        start = 0
        for piece in self.pieces():
            yield DenseBlock(piece.values, label=str(self.paths[0]), start=start, names=self.names)
            start += len(piece.values)

    def pieces(self) -> Iterator[Piece]:
        """One pass over the rows, with the text that goes with them."""
        if self.held is None:
            yield from read_ahead(self._read())
            return
        step = max(1, int(self.block_bytes) // (8 * self.columns))
        for values, numbers, text in self.held:
            for start in range(0, len(values), step):
                at = slice(start, start + step)
                yield Piece(values[at], numbers[at], {name: text[name][at] for name in text})

    def _read(self) -> Iterator[Piece]:
        cells = int(min(self.block_bytes, PIECE_BYTES)) // 8
        totals = checks.Totals(self.options.keep_rows)
        batches = self.grid.batches(self.first_row, self.layout.width, self.layout.filled, cells)
        with self._naming_the_file():
            for batch in read_ahead(batches):
                if len((piece := self._convert(batch)).values):
                    totals.add(piece.values, piece.numbers, piece.text.get(self.name_column or ""))
                    yield piece
            totals.require_none()

    def _convert(self, batch: Batch) -> Piece:
        if self.options.skip_rows:
            batch = _select(batch, ~np.isin(batch.numbers, self.options.skip_rows))
        if self.grid.delimiter:
            batch = _without_blanks(batch, self.roles.used[0])
        numbers, columns = batch
        if delimiter := self.grid.delimiter:
            for index in self.roles.aside:
                checks.require_closed_quotes(columns[index], numbers, delimiter, self.layout.filled)
        for index in self.roles.watched:
            checks.require_no_numbers(columns[index], numbers, self.all_names[index], self.notation)
        values = np.empty((len(numbers), self.columns), self.dtype, order="F")
        for position, index in enumerate(self.roles.used):
            values[:, position], text = self.notation.read(columns[index])
            if text is not None:
                cell, row = columns[index][text.argmax()].as_py(), numbers[text.argmax()]
                raise checks.stray(cell, row, self.names[position], self.notation)
        if np.isinf(values).any():
            row, position = np.argwhere(np.isinf(values))[0]
            raise ValueError(
                f"Row {numbers[row]}, column {self.names[position]!r} is infinite. Mend it, or "
                f"read it as missing with --na={values[row, position]}."
            )
        carried = {self.all_names[index]: _trim(columns[index]) for index in self.roles.carried}
        return Piece(values, numbers, carried)


def _select(batch: Batch, keep: np.ndarray) -> Batch:
    if keep.all():
        return batch
    mask = pa.array(keep)
    return Batch(batch.numbers[keep], [column.filter(mask) for column in batch.columns])


def _trim(cells: Any) -> Any:
    return pc.utf8_trim_whitespace(cells.fill_null("")) if cells.type == pa.string() else cells


def _without_blanks(batch: Batch, likeliest: int) -> Batch:
    blank = np.ones(len(batch.numbers), bool)
    for cells in (batch.columns[likeliest], *batch.columns):
        blank &= flags(pc.equal(_trim(cells), ""))
        if not blank.any():
            break
    return _select(batch, ~blank)
