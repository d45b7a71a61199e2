"""Formats whose cells have types, as grids: xlsx and Parquet."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ..._utils.extras import require
from .grid import Batch, Grid
from .options import Options, listing
from .times import duration_text, period_frequency, period_text

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

Worksheet = list[list[object]]  # rows of numbers, text, booleans, dates, times and durations

PARQUET_BUFFER_BYTES = 1 << 16  # for each column
PARQUET_SAMPLE_BATCH_ROWS = 50  # more than `SAMPLE_ROWS`, so that one batch makes the sample


class Sheet(Grid):
    """A worksheet, held in memory."""

    bytes_per_second = 5e6

    def __init__(self, path: Path, options: Options) -> None:
        self.options = options
        sheets = _read_sheets(path, options.sheet)
        name = _choose_sheet(sheets)
        self.cells = sheets[name]
        self.description = f"sheet {name!r}"

    def rows(self) -> Iterator[list[str]]:
        for row in self.cells:
            yield [self._text(cell) for cell in row]

    def _text(self, cell: object) -> str:
        """A number is written with the decimal mark of those that were typed as text."""
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", self.options.decimal or ".")
        return str(cell)


def _read_sheets(path: Path, wanted: str | None) -> dict[str, Worksheet]:
    """The wanted sheet of a workbook, or all of them, by name."""
    calamine = require("python_calamine", "cli")
    try:
        with path.open("rb") as file:
            book = calamine.CalamineWorkbook.from_filelike(file)
        if wanted is not None and wanted not in book.sheet_names:
            known = listing(book.sheet_names)
            raise ValueError(f"There is no sheet {wanted!r}. The sheets are {known}.")
        names = [wanted] if wanted else book.sheet_names
        sheets = {}
        for name in names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            sheets[name] = sheet.to_python(skip_empty_area=False)
        return sheets
    except calamine.CalamineError as error:
        raise ValueError(f"It is not a readable workbook: {error}") from None


def _choose_sheet(sheets: dict[str, Worksheet]) -> str:
    """The one sheet that holds numbers or, where none does, the longest."""
    with_numbers = [name for name, sheet in sheets.items() if _holds_numbers(sheet)]
    if len(with_numbers) > 1:
        raise ValueError(f"The sheets {listing(with_numbers)} hold numbers. Choose with --sheet.")
    if with_numbers:
        return with_numbers[0]
    return max(sheets, key=lambda name: len(sheets[name]))


def _holds_numbers(sheet: Worksheet) -> bool:
    """Whether several rows have several numbers each, which a page of notes does not."""
    numeric_rows = 0
    for row in sheet:
        numbers = [cell for cell in row if type(cell) in (int, float)]  # not a bool
        if len(numbers) > 1:
            numeric_rows += 1
        if numeric_rows > 1:
            return True
    return False


class Parquet(Grid):
    """A Parquet file. Columns of numbers keep their type, and all others become text."""

    bytes_per_second = 400e6
    description = "Parquet"
    sample_cells = 4000  # types settle most of what text leaves to be guessed

    def __init__(self, path: Path, options: Options) -> None:
        self.path = path
        self.options = options
        with self._open() as file:
            schema = file.schema_arrow
            self.count = file.metadata.num_rows
        self.names = schema.names
        self.types = schema.types
        self._frequencies = [period_frequency(field) for field in schema]

    def _open(self) -> "ParquetFile":
        parquet = require("pyarrow.parquet", "cli")
        # Arrow's default reads whole row groups ahead, and keeps them.
        return parquet.ParquetFile(self.path, pre_buffer=False, buffer_size=PARQUET_BUFFER_BYTES)

    def rows(self) -> Iterator[list[str]]:
        width = len(self.types)
        cells = max(self.sample_cells, PARQUET_SAMPLE_BATCH_ROWS * width)
        for batch in self.batches(first=1, width=width, filled=0, cells=cells):
            texts = [column.cast(pa.string()).fill_null("").to_pylist() for column in batch.columns]
            for row in zip(*texts, strict=True):
                yield list(row)

    def batches(self, first: int, width: int, filled: int, cells: int) -> Iterator[Batch]:
        """Every row: there is no title to pass over, and no row can be short."""
        with self._open() as file:
            start = 1
            for batch in file.iter_batches(max(1, cells // width)):
                columns = list(map(_numbers_or_text, batch.columns, self._frequencies))
                yield Batch(numbers=np.arange(start, start + len(batch)), columns=columns)
                start += len(batch)


def _numbers_or_text(column: pa.Array, frequency: str | None) -> pa.Array:
    """Only periods have a `frequency`. Cells with no text, such as lists, show their type."""
    if frequency is not None:
        return period_text(column, frequency)
    if pa.types.is_duration(column.type):
        return duration_text(column)
    if pa.types.is_float16(column.type):
        return column.cast(pa.float32())
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.repeat(f"<{column.type}>", len(column))
