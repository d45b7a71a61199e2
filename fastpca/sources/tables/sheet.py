"""A sheet of an xlsx workbook as a grid."""

from collections.abc import Iterator
from pathlib import Path

from ..._utils.extras import require
from .grid import Grid
from .options import Options, listing

Worksheet = list[list[object]]  # rows of numbers, text, booleans, dates, times and durations


class Sheet(Grid):
    """A worksheet, held in memory."""

    bytes_per_second = 5e6
    is_in_memory = True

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
