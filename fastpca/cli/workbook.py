"""Results as an xlsx workbook, written a row at a time."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from .._utils.extras import require

if TYPE_CHECKING:
    import pyarrow as pa
    from xlsxwriter.worksheet import Worksheet

# The limits of the format.
SHEET_ROWS = 1 << 20
SHEET_COLUMNS = 1 << 14
CELL_CHARACTERS = 32_767

PYTHON_CELLS = 10_000  # that are held as Python objects at a time


def write_workbook(
    path: Path, headings: list[str], width: int, tables: "Iterator[pa.Table]"
) -> None:
    """The last `width` columns are numbers, and those before them are written as text."""
    exceptions = require("xlsxwriter.exceptions", "cli")
    # Its rows wait beside the target, because the usual temporary folder may be in memory.
    with TemporaryDirectory(prefix=".", dir=path.parent) as scratch, _quiet_finalisers():
        try:
            _write(path, scratch, headings, width, tables)
            return
        except exceptions.FileCreateError as error:
            failure = OSError(*error.args[0].args)
        except OSError as error:
            if error.filename:
                raise
            failure = OSError(*error.args)
    raise failure


@contextmanager
def _quiet_finalisers() -> Iterator[None]:
    """After a failed write, XlsxWriter's open files fail again as they are collected."""
    before = sys.unraisablehook
    sys.unraisablehook = lambda unraisable: None
    try:
        yield
    finally:
        gc.collect()
        sys.unraisablehook = before


def _write(
    path: Path, scratch: str, headings: list[str], width: int, tables: "Iterator[pa.Table]"
) -> None:
    options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
    book = require("xlsxwriter", "cli").Workbook(str(path), options)
    sheet = book.add_worksheet()
    text_count = len(headings) - width
    _write_text(sheet, 0, headings)
    row = 0
    for table in tables:
        if row + len(table) >= SHEET_ROWS or len(headings) > SHEET_COLUMNS:
            raise ValueError("The result is too large for a sheet. Write .csv or .parquet.")
        for part in table.to_batches(max(1, PYTHON_CELLS // len(headings))):
            for cells in zip(*(column.to_pylist() for column in part.columns), strict=True):
                row += 1
                texts = ["" if cell is None else str(cell) for cell in cells[:text_count]]
                _write_text(sheet, row, texts)
                sheet.write_row(row, text_count, cells[text_count:])
    book.close()


def _write_text(sheet: "Worksheet", row: int, texts: list[str]) -> None:
    for column, text in enumerate(texts):
        if len(text) > CELL_CHARACTERS:
            raise ValueError(
                f"Row {row + 1} of the result has more text than a cell of a sheet holds. Write "
                ".csv or .parquet."
            )
        sheet.write_string(row, column, text)
