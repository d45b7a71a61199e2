"""Guesses come from the first rows. These checks hold the rest of the file to them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .grid import QUOTED_CHARACTERS
from .numbers import OTHER_MARK, Notation, flags, matching, plain

TOTAL_TOLERANCE = 1e-3  # relative: a printed total is rounded, and so are its terms
FEWEST_ROWS_WITH_TOTAL = 5  # among fewer, a row may be the sum of the others by chance

_TOTAL_NAME = (
    r"(?i)^((grand |sub-?)?totals?|sum|summe|gesamt|mean|average|合计|总计|合計|平均|итого):?$"
)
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


class _NumericRow(NamedTuple):
    number: int
    values: np.ndarray


class Totals:
    """Notices a row that is named as a total, and a first or last row that sums up the others.

    `kept` holds the numbers of the rows that are data whatever they look like.
    """

    def __init__(self, kept: Sequence[int]) -> None:
        self.kept = kept
        self.count = 0
        self.sums: np.ndarray | float = 0.0
        self.first: _NumericRow | None = None
        self.last: _NumericRow | None = None

    def add(self, values: np.ndarray, rows: np.ndarray, names: pa.Array | None) -> None:
        """Take in the next rows, with their numbers and their names."""
        if names is not None and names.type == pa.string():
            for number in rows[matching(names, _TOTAL_NAME)]:
                self._refuse_unless_kept(number)
        with np.errstate(all="ignore"):
            self.sums += _column_sums(values)
        if self.first is None:
            self.first = _NumericRow(number=rows[0], values=values[0].copy())
        self.last = _NumericRow(number=rows[-1], values=values[-1].copy())
        self.count += len(rows)

    def require_none(self) -> None:
        """Check the first and the last row, once all rows are added."""
        if self.count < FEWEST_ROWS_WITH_TOTAL:
            return
        for row in (self.first, self.last):
            if row is not None and self._sums_the_others(row.values):
                self._refuse_unless_kept(row.number)

    def _sums_the_others(self, values: np.ndarray) -> bool:
        """Whether a row is the sum of all others in most of its cells, and in at least two."""
        with np.errstate(all="ignore"):
            others = self.sums - values
            is_sum = abs(others - values) < TOTAL_TOLERANCE * abs(values)
        present = np.count_nonzero(~np.isnan(values))
        return is_sum.sum() >= 2 and is_sum.sum() > present / 2

    def _refuse_unless_kept(self, number: int) -> None:
        if number not in self.kept:
            raise ValueError(
                f"Row {number} looks like a total or a mean of other rows. Leave it out with "
                f"--skip-rows {number}, or analyse it with --keep-rows {number}."
            )


def _column_sums(values: np.ndarray) -> np.ndarray:
    """Sums that pass over missing cells. `nansum` copies, so it runs only where there are some."""
    sums = values.sum(axis=0, dtype=float)
    if np.isnan(sums).any():
        return np.nansum(values, axis=0, dtype=float)
    return sums
