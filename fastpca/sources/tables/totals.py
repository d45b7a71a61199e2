"""Rows that sum up other rows, and so are no data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .numbers import matching

TOTAL_TOLERANCE = 1e-3  # relative: a printed total is rounded, and so are its terms
FEWEST_ROWS_WITH_TOTAL = 5  # among fewer, a row may be the sum of the others by chance

_TOTAL_NAME = (
    r"(?i)^((grand |sub-?)?totals?|sum|summe|gesamt|mean|average|合计|总计|合計|平均|итого):?$"
)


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

    def add(
        self, values: np.ndarray, sums: np.ndarray, rows: np.ndarray, names: pa.Array | None
    ) -> None:
        """Take in the next rows, with their columns' sums, their numbers and their names."""
        if names is not None and names.type == pa.string():
            for number in rows[matching(names, _TOTAL_NAME)]:
                self._refuse_unless_kept(number)
        with np.errstate(all="ignore"):
            self.sums += sums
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
