"""Which row holds a table's headings."""

from collections.abc import Sequence

import numpy as np

from .dates import YEAR
from .grid import excerpt
from .head import Row
from .numeric_header import doubt_about_first_numbers, is_clear_header
from .outline import Outline, filled_width

COMMENT_MARK = "#"
MOST_TITLE_CELLS = 2  # as in "Author, Smith": a row that names more columns is no title
# To tell a second line of headings from data takes at least this much of a table.
FEWEST_ROWS = 3
FEWEST_COLUMNS = 2

_FRACTION = r"\d[.,]\d"
_MIXED = "has both words and numbers"


def find_header(outline: Outline, has_header: bool | None) -> int | None:
    """The index of the row of headings, or None. `has_header` is the user's word, if given."""
    if has_header is False:
        return None
    header = _worded_header(outline, has_header)
    if header is not None:
        return header
    if has_header or _first_numbers_are_headings(outline):
        return outline.start
    return None


def heading_cells(outline: Outline, index: int) -> list[str]:
    """A row's cells, without a comment mark that has become a cell, as in "# a b c"."""
    cells = outline.rows[index].cells
    if index < outline.start and cells[0] == COMMENT_MARK and len(cells) == outline.width + 1:
        return cells[1:]
    return cells


def _worded_header(outline: Outline, has_header: bool | None) -> int | None:
    """The row above the numbers that names the most numeric columns; of several, the last."""
    is_fraction = outline.sample.like(_FRACTION) & outline.sample.is_number
    named = _candidates(outline, first_column_has_fractions=bool(is_fraction[:, 0].any()))
    if not named:
        return None
    most = max(named.values())
    best = [index for index, count in named.items() if count == most]
    while len(best) > 1 and _is_coded_row_below(outline, best[-1], above=best[-2]):
        best.pop()
    header = best[-1]
    if len(best) > 1:
        _require_title(outline.rows[best[-2]], outline.rows[header], most)
    if not has_header and _may_be_data(outline, header, is_fraction):
        number = outline.rows[header].number
        raise _unclear(Row(number=number, cells=heading_cells(outline, header)), _MIXED)
    return header


def _is_coded_row_below(outline: Outline, index: int, above: int) -> bool:
    """Whether a row such as "QC1, NA, 2.5" follows another: data, whose only word is its code."""
    is_next = outline.rows[index].number == outline.rows[above].number + 1
    return is_next and not outline.sample.is_word[index, 1:].any()


def _candidates(outline: Outline, first_column_has_fractions: bool) -> dict[int, int]:
    """The rows above the numbers that could be the header, and how many columns each names."""
    named: dict[int, int] = {}
    for index in range(outline.start):
        cells = heading_cells(outline, index)
        # A lone "#" heads a column of row numbers, which has no fractions, or starts a comment.
        has_lone_mark = cells[0] == COMMENT_MARK and cells == outline.rows[index].cells
        is_comment = has_lone_mark and first_column_has_fractions
        if is_comment or not outline.sample.is_word[index].any():
            continue
        is_last_chance = index == outline.start - 1 and not named
        if is_last_chance and not cells[0].startswith(COMMENT_MARK):
            _require_no_extra_headings(outline.rows[index].number, cells, outline.width)
        count = _count_named_columns(cells, outline.numeric)
        names_half = count >= outline.numeric.sum() / 2
        has_words_over_numbers = outline.sample.is_word[index, outline.numeric].any()
        if names_half and has_words_over_numbers and _spans_the_table(cells, outline):
            named[index] = count
    return named


def _count_named_columns(cells: list[str], numeric: np.ndarray) -> int:
    """How many numeric columns have a heading among the cells."""
    headings = [cell for cell, is_numeric in zip(cells, numeric, strict=False) if is_numeric]
    count = len(headings) - headings.count("")
    # R gives row names no heading, so the last column has one although the row stops short of it.
    if len(cells) == len(numeric) - 1 and numeric[-1]:
        count += 1
    return count


def _spans_the_table(cells: list[str], outline: Outline) -> bool:
    """Whether a row is as wide as the table, or one cell short, and more than a padded title."""
    filled = filled_width(cells)
    is_title = filled <= 1 and outline.filled != 1
    return not is_title and len(cells) >= outline.filled - 1 and filled <= outline.width


def _require_no_extra_headings(number: int, cells: list[str], width: int) -> None:
    count = filled_width(cells)
    if count > width:
        raise ValueError(
            f"Row {number} has {count} headings for {width} columns. Put quotes around those "
            f"that hold a separator, or leave the row out with --skip-rows {number}."
        )


def _require_title(rival: Row, header: Row, named: int) -> None:
    """A row above the header that names as many columns must be short, and stand apart from it."""
    if rival.number == header.number - 1 or named > MOST_TITLE_CELLS:
        raise ValueError(
            f"Rows {rival.number} and {header.number} both look like headings, as where one holds "
            f"units or groups. Leave one out with --skip-rows {rival.number} or --skip-rows "
            f"{header.number}."
        )


def _may_be_data(outline: Outline, index: int, is_fraction: np.ndarray) -> bool:
    """Whether a row with words also has numbers, and a fraction or a label that recurs below."""
    sample = outline.sample
    if not sample.is_number[index, outline.numeric].any():
        return False
    labels = sample.text(slice(index, None), sample.is_word[index] & ~outline.numeric)
    return bool(is_fraction[index].any() or (labels[0] == labels[1:]).any())


def _first_numbers_are_headings(outline: Outline) -> bool:
    """Whether the first row of numbers is the header. Raises where it may be either."""
    row = outline.rows[outline.start]
    if outline.start == len(outline.rows) - 1:
        return False
    if outline.sample.is_word[outline.start, outline.numeric].any():
        raise _unclear(row, _MIXED)
    values = _comparable_values(outline)
    if is_clear_header(outline, values):
        return True
    doubt = doubt_about_first_numbers(outline, values)
    if doubt:
        raise _unclear(row, doubt)
    return False


def _comparable_values(outline: Outline) -> np.ndarray:
    """The first row of numbers and the rows below it, in the columns where it has a value."""
    values = outline.sample.rough_values()[outline.start :, outline.numeric]
    return values[:, ~np.isnan(values[0])]


def _unclear(row: Row, why: str) -> ValueError:
    return ValueError(
        f"Row {row.number} ({excerpt(row.cells)}) {why}, so it may be headings or data. Say which "
        "with --header or --no-header."
    )


def require_one_header(outline: Outline, header: int, keep_rows: Sequence[int]) -> None:
    """The row below the header must not be more of it, such as a unit under each heading."""
    index = header + 1
    number = outline.rows[index].number
    cells = outline.sample.text(index, outline.numeric)
    is_too_small = len(outline.rows) - index < FEWEST_ROWS or len(cells) < FEWEST_COLUMNS
    if is_too_small or number in keep_rows:
        return
    if (
        _is_line_of_units(outline, index)
        or _is_line_of_one_number(outline, index)
        or _is_only_line_of_years(outline, index)
    ):
        raise ValueError(
            f"Row {number} ({', '.join(cells[:3])}, ...) looks like a second line of headings. "
            f"Leave it out with --skip-rows {number}, or analyse it with --keep-rows {number}."
        )


def _is_line_of_units(outline: Outline, index: int) -> bool:
    """A row with no number, and with a word or a dash in a numeric column."""
    sample = outline.sample
    if sample.is_number[index].any():
        return False
    has_word = bool(sample.is_word[index, outline.numeric].any())
    return has_word or "-" in sample.text(index, outline.numeric)


def _is_line_of_one_number(outline: Outline, index: int) -> bool:
    """A row with the same number in each numeric column, and no name where all others have one."""
    sample = outline.sample
    others_have_words = sample.is_word[index + 1 :].all(axis=0)
    lacks_name = (sample.is_missing[index] & others_have_words).any()
    all_numbers = sample.is_number[index, outline.numeric].all()
    all_equal = len(set(sample.text(index, outline.numeric))) == 1
    return bool(lacks_name and all_numbers and all_equal)


def _is_only_line_of_years(outline: Outline, index: int) -> bool:
    """A row with a year in each numeric column, as no row below it has."""
    all_years = np.all(outline.sample.like(f"^{YEAR}$")[:, outline.numeric], axis=1)
    return bool(all_years[index] and not all_years[index + 1 :].any())
