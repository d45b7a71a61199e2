"""Signs that the first row of numbers is headings, such as 0, 1, 2, years or wavelengths.

`values` is that row and the rows below it, in the numeric columns where it has a value.
"""

from collections import Counter

import numpy as np

from .dates import EARLIEST_YEAR, LATEST_YEAR
from .outline import Outline

STEP_TOLERANCE = 1e-6  # relative: steps such as 0.1 are not exact in binary

# With fewer columns, a row of data would too often make such a series by chance.
FEWEST_EVENLY_SPACED = 3
FEWEST_ORDERED = 7
FEWEST_YEARS = 2

FEWEST_ROWS_FOR_RANGE = 8  # fewer do not show how far a column's values spread
MOSTLY_FRACTIONS = 0.8  # above this share of cells, a row of data is seldom all whole numbers
FEWEST_GROUP_MEMBERS = 4  # when all labels recur so often, one that never does is a heading


def is_clear_header(outline: Outline, values: np.ndarray) -> bool:
    """Whether the row has an empty corner, and counts 0, 1, 2 or is complete above named rows."""
    if not _has_empty_corner(outline):
        return False
    rows_are_named = not outline.numeric[0]
    is_complete = not outline.sample.is_empty[outline.start, outline.numeric].any()
    return (rows_are_named and is_complete) or _counts_from_zero(values[0])


def doubt_about_first_numbers(outline: Outline, values: np.ndarray) -> str | None:
    """Why the row may be headings, in the words of a message. None if it is like any other."""
    first = values[0]
    if _only_first_is_series(values):
        return "has a series of numbers"
    could_name_columns = len(first) > 1 and len(set(first)) == len(first)
    if could_name_columns and (_is_unlike(first, values[1:]) or _heads_labels(outline)):
        return "is unlike the rows below it"
    return None


def _has_empty_corner(outline: Outline) -> bool:
    """Whether the row's first cell is empty and none below it is, as pandas writes an index."""
    is_empty = outline.sample.is_empty[outline.start :, 0]
    return bool(is_empty[0] and not is_empty[1:].any())


def _counts_from_zero(row: np.ndarray) -> bool:
    """The headings that pandas gives to unnamed columns."""
    return len(row) > 1 and np.array_equal(row, np.arange(len(row)))


def _only_first_is_series(values: np.ndarray) -> bool:
    """Whether the first row is a kind of series that most rows below it are not."""
    kinds = (
        (_evenly_spaced_rows, FEWEST_EVENLY_SPACED),
        (_ordered_rows, FEWEST_ORDERED),
        (_rows_of_years, FEWEST_YEARS),
    )
    for rows_of_kind, fewest_columns in kinds:
        if values.shape[1] >= fewest_columns:
            with np.errstate(all="ignore"):
                is_series = rows_of_kind(values)
            if is_series[0] and is_series[1:].mean() < 0.5:
                return True
    return False


def _evenly_spaced_rows(values: np.ndarray) -> np.ndarray:
    steps = np.diff(values, axis=1)
    first_step = steps[:, :1]
    return np.all(abs(steps - first_step) < STEP_TOLERANCE * abs(first_step), axis=1)


def _ordered_rows(values: np.ndarray) -> np.ndarray:
    steps = np.diff(values, axis=1)
    return np.all(steps > 0, axis=1) | np.all(steps < 0, axis=1)


def _rows_of_years(values: np.ndarray) -> np.ndarray:
    in_range = (values >= EARLIEST_YEAR) & (values <= LATEST_YEAR)
    return (in_range & (values == values.round())).all(axis=1)


def _is_unlike(first: np.ndarray, below: np.ndarray) -> bool:
    """Whether rows with fractions lie below one that counts, is far from them, or has none."""
    is_fraction = (below != below.round()) & ~np.isnan(below)
    if not is_fraction.any():
        return False
    if _counts_from_zero(first) or _is_far_from(first, below):
        return True
    all_whole = (first == first.round()).all()
    return bool(all_whole and is_fraction.mean() > MOSTLY_FRACTIONS)


def _is_far_from(first: np.ndarray, below: np.ndarray) -> bool:
    """Whether each cell lies outside its column's range, by more than the length of that range."""
    if len(below) < FEWEST_ROWS_FOR_RANGE:
        return False
    lowest = np.fmin.reduce(below)
    highest = np.fmax.reduce(below)
    with np.errstate(all="ignore"):
        far_below = first < 2 * lowest - highest
        far_above = first > 2 * highest - lowest
    return bool((far_below | far_above).all())


def _heads_labels(outline: Outline) -> bool:
    """Whether, in some column of text, the row's cell is the only one that does not recur."""
    for column in outline.sample.text(slice(outline.start, None), ~outline.numeric).T:
        cell = column[0]
        groups = Counter(column[1:])
        if cell and cell not in groups and min(groups.values()) >= FEWEST_GROUP_MEMBERS:
            return True
    return False
