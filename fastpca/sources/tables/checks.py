"""Guesses come from the first rows. These checks hold the rest of the file to them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .grid import QUOTED_CHARACTERS
from .numbers import OTHER_MARK, Notation, flags, matching, plain

_SIMPLE_NUMBER = r"^\s*[-+]?\d*[.,]?\d+([eE][-+]?\d+)?\s*$"
_LINE_BREAK = r"[\r\n]"


def stray(cell: str, row: int, name: str, notation: Notation) -> ValueError:
    """The error for a cell that `notation` cannot read, in a column of numbers."""
    cell = cell.strip()
    shown = repr(cell[:QUOTED_CHARACTERS])
    where = f"Row {row}, column {name!r} holds {shown}"
    if _is_number_in_any_notation(cell):
        return ValueError(
            f"{where}, which is not written like the numbers above it. Mend it, or say which "
            "is the decimal mark: --decimal . or --decimal ,"
        )
    return ValueError(
        f"{where}, which is not a number. Mend it, read it as missing with --na {shown}, "
        f"leave the row out with --skip-rows {row}, or set the column aside with "
        f"--exclude {name!r} or, if it names the rows, --row-names {name!r}."
    )


def _is_number_in_any_notation(cell: str) -> bool:
    cells = plain(pa.array([cell]))
    notations = [Notation(decimal=mark, grouped=True) for mark in OTHER_MARK]
    return any(flags(notation.matches(cells))[0] for notation in notations)


def column_sums(values: np.ndarray, rows: np.ndarray, names: list[str]) -> np.ndarray:
    """Without missing cells. Raises at infinity, which finite sums rule out at no cost."""
    with np.errstate(all="ignore"):
        sums = values.sum(axis=0, dtype=float)
        if np.isfinite(sums).all():
            return sums
        _require_no_infinity(values, rows, names)
        return np.nansum(values, axis=0, dtype=float)


def _require_no_infinity(values: np.ndarray, rows: np.ndarray, names: list[str]) -> None:
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise ValueError(
            f"Row {rows[row]}, column {names[column]!r} is infinite. Mend it, or "
            f"read it as missing with --na={values[row, column]}."
        )


def require_no_numbers(cells: pa.Array, rows: np.ndarray, name: str, notation: Notation) -> None:
    """A column that began with nothing, or with words, may turn out to hold measurements."""
    if cells.type == pa.string():
        is_number = matching(cells, _SIMPLE_NUMBER)
        has_numbers = is_number.any() and _are_most_of_those_present(is_number, cells, notation)
    else:
        values, _ = notation.read(cells)
        is_number = ~np.isnan(values)
        has_numbers = is_number.any()
    if has_numbers:
        first = rows[is_number.argmax()]
        raise ValueError(
            f"Column {name!r} starts without numbers, but has them from row {first}. "
            f"Analyse it with --include {name!r}, or set it aside with --exclude {name!r} or, if "
            f"it names the rows, --row-names {name!r}."
        )


def _are_most_of_those_present(mask: np.ndarray, cells: pa.Array, notation: Notation) -> bool:
    is_present = ~flags(notation.missing(cells))
    return mask.sum() > is_present.sum() / 2


def require_closed_quotes(cells: pa.Array, rows: np.ndarray, delimiter: str, width: int) -> None:
    """An unclosed quote makes one cell of the rows below it."""
    if delimiter == " " and width <= 2:  # any two words of a note would pass for a row
        return
    if not matching(cells, _LINE_BREAK).any():
        return
    swallows_rows = _hold_a_row(cells, delimiter, width)
    if swallows_rows.any():
        raise ValueError(
            f"Row {rows[swallows_rows.argmax()]} opens a quote that takes in the rows below it. "
            "Close or remove the quote."
        )


def _hold_a_row(cells: pa.Array, delimiter: str, width: int) -> np.ndarray:
    """Which cells have a row's worth of delimiters, and a later line that starts like data."""
    separator = rf"\x{ord(delimiter):02x}"
    text = rf"[^\r\n{separator}]*"
    digit_in_first_cell = rf"{text}\d{text}{separator}"
    digit_in_second_cell = rf"{text}{separator}{text}\d"
    has_data_line = matching(cells, f"{_LINE_BREAK}({digit_in_first_cell}|{digit_in_second_cell})")
    has_delimiters = flags(pc.greater_equal(pc.count_substring(cells, delimiter), width - 1))
    return has_data_line & has_delimiters
