"""How wide a table is, which of its columns hold numbers, and where the numbers start."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .errors import NoRows
from .head import Head
from .sample import Sample

QUOTED_LIST_CHARACTERS = 80  # of a row that a message shows as a list


@dataclass(frozen=True)
class Outline:
    """The first rows of a table, before titles and headings are told from data.

    An `index` counts these rows from 0. A row's `number` is its place in the file.
    """

    rows: Head
    sample: Sample  # of all those rows
    width: int  # the usual count of cells in a row
    filled: int  # the width without empty columns at the end
    numeric: np.ndarray  # for each column, whether it holds numbers
    start: int  # the index of the first row of numbers, which may yet be headings


def find_outline(head: Head, na: Sequence[str]) -> Outline:
    """The first third of the rows may be titles and headings, so the others decide."""
    first_third = len(head) // 3
    lengths = head.lengths[first_third:]
    width = _usual_width(lengths)
    sample = Sample.of(head, width, na)
    is_always_empty = sample.is_empty[first_third:][lengths == width].all(axis=0)
    filled = int(np.flatnonzero(~is_always_empty)[-1]) + 1

    if not sample.is_number.any():
        raise _no_numbers(head)
    likely_headings = 0 if len(head) == 1 else max(first_third, 1)
    likely_data = slice(likely_headings, None)
    numeric = _numeric_columns(sample, likely_data)
    # R gives row names no heading, so a row may be one cell short.
    is_wide = head.lengths >= filled - 1
    start = int(np.argmax(is_wide & _rows_of_numbers(sample, numeric, likely_data)))
    return Outline(
        rows=head, sample=sample, width=width, filled=filled, numeric=numeric, start=start
    )


def filled_width(cells: list[str]) -> int:
    """The count of cells in a row, without the empty ones at its end."""
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return width


def _usual_width(lengths: np.ndarray) -> int:
    """The commonest count of cells, and of equally common ones the largest."""
    frequency = Counter(lengths.tolist())
    return max(frequency, key=lambda width: (frequency[width], width))


def _numeric_columns(sample: Sample, likely_data: slice) -> np.ndarray:
    """The columns with more numbers than words or, failing those, with any number."""
    numbers = sample.is_number[likely_data].sum(axis=0)
    words = sample.is_word[likely_data].sum(axis=0)
    mostly_numbers = numbers > words
    if mostly_numbers.any():
        return mostly_numbers
    return sample.is_number.any(axis=0)


def _rows_of_numbers(sample: Sample, numeric: np.ndarray, likely_data: slice) -> np.ndarray:
    """The rows with more numbers than words, and over half as many as a usual row of data."""
    numbers = sample.is_number[:, numeric].sum(axis=1)
    words = sample.is_word[:, numeric].sum(axis=1)
    usual = np.median(numbers[likely_data])
    return (numbers > words) & (numbers > usual / 2)


def _no_numbers(head: Head) -> NoRows:
    if len(head) == 1:
        return NoRows("It has one line and no numbers: there are no rows of data.")
    last = head[-1]
    shown = str(last.cells)[:QUOTED_LIST_CHARACTERS]
    return NoRows(
        f"No column holds numbers: row {last.number} reads as {shown}. If that is wrong, give "
        "--delimiter or --encoding."
    )
