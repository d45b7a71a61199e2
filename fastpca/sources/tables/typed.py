"""Formats whose cells have types: xlsx and Parquet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..._utils.extras import require
from .grid import Batch, Grid, Row
from .options import Options, listing


class Sheet(Grid):
    """A worksheet, held in memory."""

    bytes_per_second = 5e6

    def __init__(self, path: Path, options: Options) -> None:
        self.options, calamine = options, require("python_calamine", "cli")
        try:
            with path.open("rb") as file:
                book = calamine.CalamineWorkbook.from_filelike(file)
            if options.sheet not in (None, *book.sheet_names):
                known = listing(book.sheet_names)
                raise ValueError(f"There is no sheet {options.sheet!r}. The sheets are {known}.")
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for name in ([options.sheet] if options.sheet else book.sheet_names)
            }
        except calamine.CalamineError as error:
            raise ValueError(f"It is not a readable workbook: {error}") from None
        tables = [name for name, rows in sheets.items() if _has_numbers(rows)]
        if len(tables) > 1:
            raise ValueError(f"The sheets {listing(tables)} hold numbers. Choose with --sheet.")
        name = tables[0] if tables else max(sheets, key=lambda name: len(sheets[name]))
        self.cells, self.description = sheets[name], f"sheet {name!r}"

    def rows(self) -> Iterator[Row]:
        for number, row in enumerate(self.cells, 1):
            yield number, [self._text(cell) for cell in row]

    def _text(self, cell: Any) -> str:
        if isinstance(cell, float):  # written as the numbers that were typed as text are
            return repr(cell).removesuffix(".0").replace(".", self.options.decimal or ".")
        return str(cell)


def _has_numbers(rows: list[list[Any]]) -> bool:
    return sum(sum(type(cell) in (int, float) for cell in row) > 1 for row in rows) > 1


class Parquet(Grid):
    bytes_per_second = 400e6
    description = "Parquet"
    sample_cells = 4000  # types settle most of what text leaves to be guessed

    def __init__(self, path: Path, options: Options) -> None:
        self.path, self.options = path, options
        with self._open() as file:
            self.names, self.types = file.schema_arrow.names, file.schema_arrow.types
            self.count = file.metadata.num_rows

    def _open(self) -> Any:
        # Arrow's default reads whole row groups ahead, and keeps them.
        parquet = require("pyarrow.parquet", "cli")
        return parquet.ParquetFile(self.path, pre_buffer=False, buffer_size=1 << 16)

    def rows(self) -> Iterator[Row]:
        for numbers, columns in self.batches(
            1, len(self.types), 0, max(self.sample_cells, 50 * len(self.types))
        ):
            texts = [column.cast(pa.string()).fill_null("").to_pylist() for column in columns]
            yield from zip(numbers.tolist(), map(list, zip(*texts, strict=True)), strict=True)

    def batches(self, first: int, width: int, filled: int, cells: int) -> Iterator[Batch]:
        with self._open() as file:
            start = 1
            for batch in file.iter_batches(max(1, cells // width)):
                columns = [_number_or_text(column) for column in batch.columns]
                yield Batch(np.arange(start, start + len(batch)), columns)
                start += len(batch)


def _number_or_text(column: Any) -> Any:
    kind = column.type
    if pa.types.is_float16(kind):
        return column.cast(pa.float32())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return column
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.repeat(f"<{kind}>", len(column))
