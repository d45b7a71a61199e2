"""Parquet as a grid."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa

from . import reasons
from .grid import VALUE_BYTES, Cells, Grid, end_to_end
from .head import Head
from .options import Options
from .parquet_files import ParquetFiles
from .times import duration_text, period_frequency, period_text

SAMPLE_BATCH_ROWS = 50  # more than `SAMPLE_ROWS`, so that one batch makes the sample
IDENTIFIER_BYTES = 64  # enough for a UUID or a SHA-512 hash


class Parquet(Grid):
    """Columns of numbers keep their type, and all others become text."""

    bytes_per_second = 400e6
    sample_cells = 4000  # types settle most of what text leaves to be guessed

    def __init__(self, parquet: ParquetFiles, options: Options) -> None:
        self._parquet = parquet
        self.options = options
        self.description = parquet.description
        self.stated_reasons = parquet.stated_reasons
        self.names = [field.name for field in parquet.fields]
        self._types = list(map(cell_type, parquet.fields))

    def count_rows(self) -> int:
        skipped = {row for row in self.options.skip_rows if 1 <= row <= self._parquet.rows}
        return self._parquet.rows - len(skipped)

    def cell_type(self, position: int) -> pa.DataType:
        field = self._parquet.fields[position]
        return field.type if self.options.keep_columns else self._types[position]

    def stored_dtype(self, position: int) -> np.dtype:
        kind = self._parquet.fields[position].type
        return np.dtype(kind.to_pandas_dtype() if pa.types.is_floating(kind) else np.float64)

    def _head_parts(self) -> Iterator[Head]:
        rows = max(self.sample_cells // len(self._parquet.fields) + 1, SAMPLE_BATCH_ROWS)
        for cells in self._batches(rows):
            columns = list(cells.columns)
            for position, reason in self.stated_reasons.items():
                if reason == reasons.DEFAULT_INDEX:  # or a row of nulls would not be blank
                    columns[position] = pa.nulls(len(cells.numbers), pa.string())
            texts = [joined.cast(pa.string()) for joined in end_to_end(columns)]
            yield Head.of_columns(cells.numbers, texts)

    def batches(self, first: int, width: int, filled: int, cells: int) -> Iterator[Cells]:
        """Every row: there is no title to pass over, and no row can be short."""
        row_cells = max(width, self._parquet.row_bytes / VALUE_BYTES)  # as long text counts
        return self._batches(int(cells / row_cells))

    def _batches(self, rows: int) -> Iterator[Cells]:
        """Lists and records are read only to be kept. Their cells show their type."""
        fields = self._parquet.fields
        flat = [at for at in range(len(fields)) if self.stated_reasons.get(at) != reasons.NESTED]
        converters = {
            at: converter(fields[at]) for at in flat if fields[at].type != self._types[at]
        }
        keeps = self.options.keep_columns
        read = range(len(fields)) if keeps else flat
        for numbers, stored in self._parquet.batches(read, rows):
            columns = dict(zip(read, stored, strict=True))
            for position, convert in converters.items():
                columns[position] = convert(columns[position])
            for position in set(range(len(fields))).difference(flat):
                columns[position] = pa.repeat(f"<{fields[position].type}>", len(numbers))
            yield Cells(
                numbers=numbers,
                columns=[columns[at] for at in range(len(fields))],
                stored=stored if keeps else (),
            )


def cell_type(field: pa.Field) -> pa.DataType:
    """What a column becomes: a type of numbers, or text."""
    if pa.types.is_float16(field.type):
        return pa.float32()
    if pa.types.is_floating(field.type):
        return field.type
    if pa.types.is_integer(field.type) and period_frequency(field) is None:
        return field.type
    return pa.string()


def converter(field: pa.Field) -> Callable[[pa.Array], pa.Array]:
    """The function that gives a column its `cell_type`."""
    frequency = period_frequency(field)
    if frequency is not None:
        return partial(period_text, frequency=frequency)
    if pa.types.is_duration(field.type):
        return duration_text
    kind = cell_type(field)
    if kind == field.type:
        return lambda column: column
    if kind == pa.string():
        return _as_text
    return lambda column: column.cast(kind)


def _as_text(column: pa.Array) -> pa.Array:
    """Bytes that are no text are hexadecimal if they are few, and else show only their type."""
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    if not pa.types.is_fixed_size_binary(column.type):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return column.cast(pa.string())
    cells = column.to_pylist()
    return pa.array([_bytes_text(cell, column.type) for cell in cells], pa.string())


def _bytes_text(cell: object, kind: pa.DataType) -> str | None:
    if cell is None:
        return None
    if isinstance(cell, bytes) and len(cell) <= IDENTIFIER_BYTES:
        return cell.hex()
    return f"<{kind}>"
