"""One column of a table's first rows, and what its cells look like."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .sample import Sample

ENOUGH_ROWS = 5  # to take a pattern in a column for more than chance
ENOUGH_RISING_ROWS = 10  # merely rising is a weaker pattern, so it takes more
NEARLY_ALL = 0.9  # of the rows: a pattern holds although a few are repeated or out of place
LARGE_NUMBER = 1000  # identifiers often start here, and measurements that count by one seldom do
SHORTEST_CODE = 100  # below it, leading zeros only pad a month, an hour or the like
# Timestamps and serial numbers have eight digits or more, and share the first of them.
SMALLEST_SERIAL = 1e7
SERIAL_SPREAD = 1.5  # the largest over the smallest
DWARFING_FACTOR = 10  # between identifiers and the largest value in any other column
FEWEST_CODES = 2  # one cell with letters among numbers may be a slip of the hand

_LEADING_ZERO = r"^0\d+$"
# Dates and codes have neither a decimal mark nor a space before their letters.
_WITH_UNIT = r"^([<>~] ?-?\d[\d.,]*|-?\d+([.,]\d+ ?| )[\pL°/]{1,4}\d?)$"
_SEVERAL_NUMBERS = r"^-?[\d.,]+([ \t;|]+-?[\d.,]+)+$"
_LETTER = r"[^\W\d_]"
# A letter next to a digit, as in 103a, QC-2 or Pool 2, but not in ca.70.
_CODE = re.compile(rf"[\w/-]*(\d[_/-]?{_LETTER}|{_LETTER}[_/ -]?\d)[\w/-]*")


@dataclass
class Column:
    """Its arrays have an entry for each row, except `values`."""

    position: int
    name: str
    heading: str | None  # as written, which may be empty; None if the table has no header
    sample: Sample  # of all the columns
    is_number: np.ndarray
    is_word: np.ndarray
    values: np.ndarray  # of the cells that are numbers
    is_whole: bool  # whether those are all whole numbers
    has_leading_zeros: bool

    @cached_property
    def text(self) -> np.ndarray:
        return self.sample.text(slice(None), self.position)

    @property
    def is_nearly_number(self) -> np.ndarray:
        """Such as "5 km", "<0.1" or "1.5 2.5"."""
        has_unit = self.sample.like(_WITH_UNIT)[:, self.position]
        return has_unit | self.sample.like(_SEVERAL_NUMBERS)[:, self.position]


def split_columns(sample: Sample, names: list[str], headings: list[str] | None) -> list[Column]:
    """The columns of a sample."""
    values = sample.rough_values()
    has_value = ~np.isnan(values)
    is_whole = (np.isfinite(values) & (values == values.round())) | ~has_value
    all_whole = np.all(is_whole, axis=0)
    has_leading_zeros = np.any(sample.like(_LEADING_ZERO), axis=0)
    return [
        Column(
            position=position,
            name=name,
            heading=None if headings is None else headings[position],
            sample=sample,
            is_number=sample.is_number[:, position],
            is_word=sample.is_word[:, position],
            values=values[:, position][has_value[:, position]],
            is_whole=bool(all_whole[position]),
            has_leading_zeros=bool(has_leading_zeros[position]),
        )
        for position, name in enumerate(names)
    ]


def is_empty(column: Column) -> bool:
    """Every cell is missing."""
    return not (len(column.values) or column.is_number.any() or column.is_word.any())


def is_text(column: Column) -> bool:
    """Words are more frequent than numbers, and at least as varied.

    A few words among varied numbers, however often they occur, mean "below the limit" or the like.
    """
    if np.count_nonzero(column.is_word) <= np.count_nonzero(column.is_number):
        return False
    words = set(column.text[column.is_word])
    numbers = set(column.text[column.is_number])
    return len(words) >= len(numbers)


def is_nearly_numbers(column: Column) -> bool:
    """Most cells that are present have a unit, a bound or several numbers."""
    is_present = column.is_number | column.is_word
    return bool(column.is_nearly_number[is_present].mean() > 0.5)


def never_repeats(column: Column) -> bool:
    """No number occurs twice. The text decides, as long identifiers may round to one value."""
    cells = column.text[column.is_number]
    return len(set(cells)) == len(cells)


def is_ordered(column: Column) -> bool:
    """Nearly all steps from one value to another go the same way. A few may start a new run."""
    values = column.values
    if len(values) < ENOUGH_ROWS:
        return False
    rises = np.count_nonzero(values[1:] > values[:-1])
    falls = np.count_nonzero(values[1:] < values[:-1])
    return bool(max(rises, falls) >= NEARLY_ALL * (rises + falls))


def rises_by_one(column: Column) -> bool:
    """Whole numbers such as 7, 8, 9, 10, 11."""
    values = column.values
    return column.is_whole and len(values) >= ENOUGH_ROWS and bool((np.diff(values) == 1).all())


def starts_like_row_numbers(column: Column) -> bool:
    """It is the first column, or starts at 0, 1 or a large number, as ages or doses would not."""
    start = column.values[0]
    return bool(column.position == 0 or start in (0, 1) or start > LARGE_NUMBER)


def is_zero_padded_codes(column: Column) -> bool:
    """Whole numbers such as 00731."""
    if not column.is_whole or not column.has_leading_zeros:
        return False
    return bool(column.values.max() >= SHORTEST_CODE)


def is_mixed_codes(column: Column) -> bool:
    """A first column such as 101, 102, 103a, QC1, in which nearly all cells differ.

    Some code must start with a letter, because 103a and 104b could be numbers with units.
    """
    if column.position > 0 or not column.is_whole or (column.values < 0).any():
        return False
    if len(set(column.text)) < NEARLY_ALL * len(column.text):
        return False
    codes = {word for word in column.text[column.is_word] if _CODE.fullmatch(word)}
    return len(codes) >= FEWEST_CODES and any(code[0].isalpha() for code in codes)


def may_identify_rows(column: Column, columns: list[Column]) -> bool:
    """Distinct whole numbers that look like serials, or come first and rise or dwarf the rest."""
    if not _has_own_number_for_each_row(column):
        return False
    if _are_serials(column.values):
        return True
    if column.position > 0:
        return False
    return _rise_throughout(column.values) or _dwarf(column.values, columns[1:])


def _has_own_number_for_each_row(column: Column) -> bool:
    values = column.values
    if not column.is_whole or len(values) < len(column.is_number) or len(values) < ENOUGH_ROWS:
        return False
    return bool(values.min() >= 0 and len(np.unique(values)) >= NEARLY_ALL * len(values))


def _are_serials(values: np.ndarray) -> bool:
    smallest = values.min()
    return bool(smallest >= SMALLEST_SERIAL and values.max() < SERIAL_SPREAD * smallest)


def _rise_throughout(values: np.ndarray) -> bool:
    return len(values) >= ENOUGH_RISING_ROWS and bool((np.diff(values) > 0).all())


def _dwarf(values: np.ndarray, others: list[Column]) -> bool:
    if values.min() < LARGE_NUMBER:
        return False
    largest = max((abs(other.values).max(initial=0) for other in others), default=0)
    return bool(np.median(values) > DWARFING_FACTOR * largest)
