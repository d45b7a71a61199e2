"""Where the headings are and where the data starts."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from .grid import Row
from .numbers import Sample
from .options import Options, tidy

YEARS = (1800, 2100)


class Layout(NamedTuple):
    headings: list[str] | None
    header_row: int | None
    data: list[Row]  # those of the first rows that are data
    width: int
    filled: int  # the width without empty columns at the end


def find_layout(head: list[Row], options: Options) -> Layout:
    body = [row for _, row in head[len(head) // 3 :]]
    lengths = Counter(map(len, body))
    width = max(lengths, key=lambda length: (lengths[length], length))
    filled = max(_reach(row) for row in body if len(row) == width)
    sample = Sample([row for _, row in head], width, options.na)
    later = slice(max(len(head) // 3, min(1, len(head) - 1)), None)
    numeric = sample.number[later].sum(axis=0) > sample.word[later].sum(axis=0)
    if not numeric.any():
        numeric = sample.number.any(axis=0)
    if not numeric.any() and len(head) == 1:
        raise ValueError("It has one line and no numbers: there are no rows of data.")
    if not numeric.any():
        raise ValueError(
            f"No column holds numbers: row {head[-1][0]} reads as {str(head[-1][1])[:80]}. If that "
            "is wrong, give --delimiter or --encoding."
        )
    numbers, words = (kind[:, numeric].sum(axis=1) for kind in (sample.number, sample.word))
    whole = np.array([len(row) >= filled - 1 for _, row in head])
    start = int(np.argmax((numbers > words) & (2 * numbers > np.median(numbers[later])) & whole))
    header = None
    if options.header is not False:
        header = _worded_header(head, sample, numeric, start, filled, options)
        if header is None and (options.header or _numbered_header(head, sample, numeric, start)):
            header = start
    if header is None:
        # Titles end where a row has only numbers, or the table's width and no words in their place.
        wide = np.array([len(row) >= filled for _, row in head])
        first = int(np.argmax((wide & ((numbers > 0) | (words == 0))) | ~sample.word.any(axis=1)))
        return Layout(None, None, head[first:], width, filled)
    headings, rows = _uncommented(head[header][1]), head[header + 1 :]
    if not rows:
        raise ValueError("There are headings but no rows of data.")
    _refuse_second_header(rows, sample, numeric, header + 1, options)
    names = sample.text[header + 1 :, 0]
    if len(headings) == width - 1 and filled == width and len(set(names)) == len(names):
        headings = ["", *headings]  # R gives row names no heading
    headings = (headings + [""] * width)[:width]
    return Layout(headings, head[header][0], rows, width, filled)


def _reach(row: list[str]) -> int:
    return next((index for index in range(len(row), 0, -1) if row[index - 1]), 0)


def _uncommented(row: list[str]) -> list[str]:
    """As NumPy writes a header."""
    return [row[0].removeprefix("# "), *row[1:]]


def _worded_header(
    head: list[Row],
    sample: Sample,
    numeric: np.ndarray,
    start: int,
    filled: int,
    options: Options,
) -> int | None:
    """The row above the data that names the most numeric columns."""
    width = len(numeric)
    named: dict[int, int] = {}  # how many columns each row names
    fractions = sample.like(r"\d[.,]\d") & sample.number
    for index, (number, row) in enumerate(head[:start]):
        if row[0] == "#" and len(row) == width + 1:
            del row[0]
        elif row[0] == "#" and fractions[:, 0].any():  # a comment, not the heading of row numbers
            continue
        if not sample.word[index].any():
            continue
        if _reach(row) > width and index == start - 1 and not (named or row[0].startswith("#")):
            raise ValueError(
                f"Row {number} has {_reach(row)} headings for {width} columns. Put quotes around "
                f"those that hold a separator, or leave the row out with --skip-rows {number}."
            )
        over = [row[column] for column in np.flatnonzero(numeric) if column < len(row)]
        count = sum(map(bool, over)) + (len(row) == width - 1 and numeric[-1])
        worded = sample.word[index, numeric].any() and (_reach(row) > 1 or filled == 1)
        if worded and filled - 1 <= len(row) and _reach(row) <= width and 2 * count >= sum(numeric):
            named[index] = count
    if not named:
        return None
    *others, header = [index for index in named if named[index] == max(named.values())]
    number = head[header][0]
    if others and ((other := head[others[-1]][0]) == number - 1 or named[header] > 2):
        raise ValueError(
            f"Rows {other} and {number} both look like headings, as where one holds units or "
            f"groups. Leave one out with --skip-rows {other} or --skip-rows {number}."
        )
    repeated = (sample.text[header] == sample.text[header + 1 :]) & sample.word[header]
    like_data = fractions[header].any() or repeated[:, ~numeric].any()
    if like_data and sample.number[header, numeric].any() and not options.header:
        raise _unclear(head[header], "has both words and numbers")
    return header


def _numbered_header(head: list[Row], sample: Sample, numeric: np.ndarray, start: int) -> bool:
    """Whether the first row of numbers is headings, such as 0, 1, 2, years or wavelengths."""
    if start + 1 == len(head):
        return False
    if sample.word[start, numeric].any():
        raise _unclear(head[start], "has both words and numbers")
    corner = not sample.text[start, 0] and all(sample.text[start + 1 :, 0])
    values = sample.rough_values()[start:, numeric]
    values = values[:, ~np.isnan(values[0])]
    first, rest = values[0], values[1:]
    if corner and not numeric[0] and all(sample.text[start, numeric]):
        return True
    with np.errstate(all="ignore"):
        steps = np.diff(values, axis=1)
        even = (abs(steps - steps[:, :1]) < 1e-6 * abs(steps[:, :1])).all(axis=1)
        ordered = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
        low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
        apart = (first < 2 * low - high) | (first > 2 * high - low)
    years: Any = ((values >= YEARS[0]) & (values <= YEARS[1]) & (values == values.round())).all(
        axis=1
    )
    counts = len(first) > 1 and np.array_equal(first, np.arange(len(first)))
    if counts and corner:
        return True
    # Each with as many columns as make chance unlikely.
    series: list[tuple[Any, int]] = [(even, 3), (ordered, 7), (years, 2)]
    if any(len(first) >= least and row[0] and row[1:].mean() < 0.5 for row, least in series):
        raise _unclear(head[start], "has a series of numbers")
    fractional = ((rest != rest.round()) & ~np.isnan(rest)).mean() if rest.size else 0
    unlike = (
        (counts and fractional > 0)
        or (len(rest) >= 8 and apart.all() and fractional > 0)
        or ((first == first.round()).all() and fractional > 0.8)
        or any(_heads_groups(column) for column in sample.text[start:, ~numeric].T)
    )
    if unlike and len(set(first)) == len(first) > 1:
        raise _unclear(head[start], "is unlike the rows below it")
    return False


def _heads_groups(column: np.ndarray) -> bool:
    """Whether the first cell is the only one that does not repeat."""
    counts = Counter(column[1:])
    return bool(column[0]) and column[0] not in counts and min(counts.values()) > 3


def _refuse_second_header(
    rows: list[Row], sample: Sample, numeric: np.ndarray, at: int, options: Options
) -> None:
    """A line such as a unit or a year under each heading."""
    number, cells = rows[0][0], sample.text[at, numeric]
    if len(rows) < 3 or len(cells) < 2 or number in options.keep_rows:
        return
    unnamed = (sample.missing[at] & sample.word[at + 1 :].all(axis=0)).any()
    years: Any = sample.like(r"^(18|19|20)\d\d$")[at:, numeric].all(axis=1)
    same = unnamed and len(set(cells)) == 1 and sample.number[at, numeric].all()
    units = not sample.number[at].any() and (sample.word[at, numeric].any() or "-" in cells)
    if same or units or (years[0] and not years[1:].any()):
        raise ValueError(
            f"Row {number} ({', '.join(cells[:3])}, ...) looks like a second line of headings. "
            f"Leave it out with --skip-rows {number}, or analyse it with --keep-rows {number}."
        )


def _unclear(row: Row, why: str) -> ValueError:
    return ValueError(
        f"Row {row[0]} ({', '.join(row[1])[:60]}) {why}, so it may be headings or data. Say which "
        "with --header or --no-header."
    )


def column_names(headings: list[str]) -> list[str]:
    """Distinct names, none of them empty."""
    names: dict[str, None] = {}
    for position, heading in enumerate(map(tidy, headings), 1):
        if heading.startswith(("'=", "'+", "'-", "'@")):  # kept as text for a spreadsheet
            heading = heading[1:]
        name = heading or f"column_{position}"
        while name in names:
            name += f"_{position}"
        names[name] = None
    return list(names)
