"""Where the headings are and where the data starts."""

from typing import NamedTuple

import numpy as np

from .errors import NoRows
from .head import Head, Row
from .header import find_header, heading_cells, require_one_header
from .options import Options, tidy
from .outline import Outline, find_outline
from .sample import Sample

# An apostrophe keeps a spreadsheet from running text that starts like a formula.
ESCAPED_FORMULA_STARTS = ("'=", "'+", "'-", "'@")


class Layout(NamedTuple):
    """A table's headings, and the first rows of its data."""

    headings: list[str] | None  # one for each column
    header_row: int | None  # its number in the file
    first_row: Row  # of data
    sample: Sample  # from that row on
    width: int
    filled: int  # the width without empty columns at the end


def find_layout(head: Head, options: Options) -> Layout:
    """Divide the first rows into titles, which are dropped, a header if there is one, and data."""
    outline = find_outline(head, options.na)
    header = find_header(outline, options.header)
    if header is None:
        headings = None
        header_row = None
        start = _count_titles(outline)
    else:
        start = header + 1
        if start == len(head):
            raise NoRows("There are headings but no rows of data.")
        require_one_header(outline, header, options.keep_rows)
        headings = _headings(outline, header)
        header_row = head[header].number
    return Layout(
        headings=headings,
        header_row=header_row,
        first_row=head[start],
        sample=outline.sample.rows_from(start),
        width=outline.width,
        filled=outline.filled,
    )


def _count_titles(outline: Outline) -> int:
    """How many rows lie above the data of a table that has no header.

    A title has words. It is narrower than the table, or has words and no number where the data
    has numbers.
    """
    sample = outline.sample
    has_words = sample.is_word.any(axis=1)
    is_narrow = outline.rows.lengths < outline.filled
    words_over_numbers = sample.is_word[:, outline.numeric].any(axis=1)
    has_numbers = sample.is_number[:, outline.numeric].any(axis=1)
    is_title = has_words & (is_narrow | (words_over_numbers & ~has_numbers))
    return int(np.argmax(~is_title))


def _headings(outline: Outline, header: int) -> list[str]:
    """One heading for each column, which is empty where the header has none."""
    first, *others = heading_cells(outline, header)
    headings = [first.removeprefix("# "), *others]  # as NumPy writes a header
    if _lacks_heading_of_row_names(outline, header):
        headings.insert(0, "")
    padding = [""] * outline.width
    return (headings + padding)[: outline.width]


def _lacks_heading_of_row_names(outline: Outline, header: int) -> bool:
    """As R writes a table: the header is one cell short, and the first column never repeats."""
    if outline.rows.lengths[header] != outline.width - 1 or outline.filled != outline.width:
        return False
    first_column = outline.sample.text(slice(header + 1, None), 0)
    return len(set(first_column)) == len(first_column)


def column_names(headings: list[str]) -> list[str]:
    """Distinct names, none of them empty."""
    names = []
    taken = set()
    for position, heading in enumerate(headings, 1):
        name = tidy(heading) or f"column_{position}"
        if name.startswith(ESCAPED_FORMULA_STARTS):
            name = name.removeprefix("'")
        while name in taken:
            name += f"_{position}"
        names.append(name)
        taken.add(name)
    return names
