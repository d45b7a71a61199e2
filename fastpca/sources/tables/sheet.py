"""A sheet of an Excel or OpenDocument workbook as a grid."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._utils.extras import require
from ..._utils.spans import spans
from .grid import Cells, Grid
from .head import Head
from .options import Options, listing

Worksheet = list[list[object]]  # rows of numbers, text, booleans, dates, times and durations

# Between these sizes, Arrow writes a float as Python does, without an exponent, and much sooner.
SMALLEST_PLAIN = 1e-4
LARGEST_PLAIN = 1e9


class Sheet(Grid):
    """A worksheet, held in memory as text. All its rows have the same length."""

    bytes_per_second = 5e6
    is_in_memory = True

    def __init__(self, path: Path, options: Options) -> None:
        self.options = options
        sheets = _read_sheets(path, options.sheet)
        name = _choose_sheet(sheets)
        rows = sheets[name]
        self.description = f"sheet {name!r}"
        self._rows = Head(
            numbers=np.arange(len(rows)) + 1,
            lengths=np.array([len(row) for row in rows], int),
            cells=_texts(list(chain.from_iterable(rows)), options.decimal or "."),
        ).without_blanks(skipped=())

    def _head_parts(self) -> Iterator[Head]:
        yield self._rows

    def batches(self, first: int, width: int, filled: int, cells: int) -> Iterator[Cells]:
        numbers = self._rows.numbers
        unread = np.flatnonzero(numbers >= first)
        for span in spans(len(unread), cells // width):
            starts = unread[span] * width
            columns = [self._rows.cells.take(starts + position) for position in range(width)]
            yield Cells(numbers=numbers[unread[span]], columns=columns)


def _texts(cells: list[object], decimal: str) -> pa.Array:
    """Without padding. A number has the decimal mark of those that were typed as text."""
    floats = np.array([cell if isinstance(cell, float) else np.nan for cell in cells])
    is_plain = (floats == 0) | ((abs(floats) >= SMALLEST_PLAIN) & (abs(floats) < LARGEST_PLAIN))
    texts = pa.array(floats).cast(pa.string())
    if decimal != ".":
        texts = pc.replace_substring(texts, ".", decimal)
    others = [_text(cells[at], decimal) for at in np.flatnonzero(~is_plain).tolist()]
    return pc.replace_with_mask(texts, pa.array(~is_plain), pa.array(others, pa.string()))


def _text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell).strip()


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
