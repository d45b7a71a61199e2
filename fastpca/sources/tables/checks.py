"""Guesses come from the first rows. These hold the rest of the file to them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .numbers import Notation, flags, plain

_SUMMARY = (
    r"(?i)^((grand |sub-?)?totals?|sum|summe|gesamt|mean|average|合计|总计|合計|平均|итого):?$"
)


def stray(cell: str, row: int, name: str, notation: Notation) -> ValueError:
    """The error for text in a column of numbers."""
    cell = cell.strip()
    where = f"Row {row}, column {name!r} holds {cell[:60]!r}"
    for decimal in (notation.decimal, ".", ","):
        if flags(Notation(decimal, True).matches(plain(pa.array([cell]))))[0]:
            return ValueError(
                f"{where}, which is not written like the numbers above it. Mend it, or say which "
                "is the decimal mark: --decimal . or --decimal ,"
            )
    return ValueError(
        f"{where}, which is not a number. Mend it, read it as missing with --na {cell[:60]!r}, "
        f"leave the row out with --skip-rows {row}, or set the column aside with "
        f"--exclude {name!r}."
    )


def require_no_numbers(cells: Any, rows: np.ndarray, name: str, notation: Notation) -> None:
    """A column that began with nothing, or with words, may turn out to hold measurements."""
    if cells.type == pa.string():
        numeric = flags(pc.match_substring_regex(cells, r"^\s*[-+]?\d*[.,]?\d+([eE][-+]?\d+)?\s*$"))
        if not numeric.any() or 2 * numeric.sum() <= (~flags(notation.missing(cells))).sum():
            return
    elif not (numeric := ~np.isnan(notation.read(cells)[0])).any():
        return
    raise ValueError(
        f"Column {name!r} starts without numbers, but has them from row {rows[numeric.argmax()]}. "
        f"Analyse it with --include {name!r}, or set it aside with --exclude {name!r}."
    )


def require_closed_quotes(cells: Any, rows: np.ndarray, delimiter: str, width: int) -> None:
    """An unclosed quote makes one cell of the rows below it."""
    if flags(pc.match_substring_regex(cells, r"[\r\n]")).any():
        cell = rf"[^\r\n\x{ord(delimiter):02x}]*"
        line = rf"[\r\n]({cell}\d{cell}\x{ord(delimiter):02x}|{cell}\x{ord(delimiter):02x}{cell}\d)"
        swallowed = flags(pc.match_substring_regex(cells, line))
        swallowed &= flags(pc.greater_equal(pc.count_substring(cells, delimiter), width - 1))
        if swallowed.any() and (delimiter != " " or width > 2):
            raise ValueError(
                f"Row {rows[swallowed.argmax()]} opens a quote that takes in the rows below it. "
                "Close or remove the quote."
            )


class Totals:
    """Notices a row that is named as a total, and a first or last row that sums up the others."""

    def __init__(self, kept: Sequence[int]) -> None:
        self.kept, self.count = kept, 0
        self.sums: Any = 0.0
        self.ends: list[tuple[int, np.ndarray]] = []

    def add(self, values: np.ndarray, rows: np.ndarray, names: Any) -> None:
        if names is not None and names.type == pa.string():
            for row in rows[flags(pc.match_substring_regex(names, _SUMMARY))]:
                self._refuse(row)
        with np.errstate(all="ignore"):
            sums = values.sum(axis=0, dtype=float)
            self.sums += np.nansum(values, axis=0, dtype=float) if np.isnan(sums).any() else sums
        first, last = ((rows[at], values[at].copy()) for at in (0, -1))
        self.ends = [self.ends[0] if self.count else first, last]
        self.count += len(rows)

    def require_none(self) -> None:
        for row, values in self.ends:
            with np.errstate(all="ignore"):
                adds_up = abs(self.sums - 2 * values) < 1e-3 * abs(values)
            if self.count > 4 and adds_up.sum() > max(1, (~np.isnan(values)).sum() / 2):
                self._refuse(row)

    def _refuse(self, row: int) -> None:
        if row not in self.kept:
            raise ValueError(
                f"Row {row} looks like a total or a mean of other rows. Leave it out with "
                f"--skip-rows {row}, or analyse it with --keep-rows {row}."
            )
