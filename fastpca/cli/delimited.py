"""Results as CSV or TSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from .._utils.extras import require

if TYPE_CHECKING:
    import pyarrow as pa

FORMULA = r"^\s*[-+=@]|^[\t\r]"  # a spreadsheet would run such text,
SIGNED_NUMBER = r"^[-+]\d+(\.\d+)?$"  # unless it is only this


def write_delimited(
    path: Path, first: "pa.Table", tables: "Iterator[pa.Table]", delimiter: str
) -> None:
    """`first` is the first of the tables, which decides the headings and the encoding."""
    arrow = require("pyarrow", "cli")
    arrow_csv = require("pyarrow.csv", "cli")
    heading = _heading_line(first.column_names, delimiter)
    # Excel reads UTF-8 only after a byte-order mark, which trips simpler readers.
    is_ascii = heading.isascii() and all(map(_is_ascii, first.columns))
    options = arrow_csv.WriteOptions(include_header=False, delimiter=delimiter)
    with path.open("wb") as file:
        file.write(heading.encode("utf-8" if is_ascii else "utf-8-sig"))
        for table in tables:
            escaped = arrow.table(list(map(_without_formulas, table.columns)), table.column_names)
            arrow_csv.write_csv(escaped, file, options)


def _heading_line(names: list[str], delimiter: str) -> str:
    """Unless plain, they are quoted, lest a spreadsheet split one and find a formula in it."""
    are_plain = all(name.replace("_", "").isalnum() for name in names)
    line = io.StringIO()
    writer = csv.writer(
        line,
        delimiter=delimiter,
        lineterminator="\n",
        quoting=csv.QUOTE_MINIMAL if are_plain else csv.QUOTE_ALL,
    )
    writer.writerow(_without_formulas(require("pyarrow", "cli").array(names)).to_pylist())
    return line.getvalue()


def _is_text(cells: "pa.Array") -> bool:
    return require("pyarrow", "cli").types.is_string(cells.type)


def _is_ascii(cells: "pa.Array") -> bool:
    if not _is_text(cells):
        return True
    compute = require("pyarrow.compute", "cli")
    return compute.all(compute.string_is_ascii(cells), min_count=0).as_py()


def _without_formulas(cells: "pa.Array") -> "pa.Array":
    """With an apostrophe before any text that a spreadsheet would run."""
    if not _is_text(cells):
        return cells
    compute = require("pyarrow.compute", "cli")
    is_formula = compute.and_not(
        compute.match_substring_regex(cells, FORMULA),
        compute.match_substring_regex(cells, SIGNED_NUMBER),
    )
    return compute.if_else(is_formula, compute.binary_join_element_wise("'", cells, ""), cells)
