"""Rows that sum up other rows, and so are no data."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .numbers import matching

TOTAL_TOLERANCE = 1e-3  # relative: a printed total is rounded, and so are its terms
FEWEST_ROWS_WITH_TOTAL = 5  # among fewer, a row may be the sum of the others by chance

STATISTIC_TOLERANCE = 0.1  # in standard deviations: it is rounded, and may divide by n or n - 1
STATISTIC_SHARE = 0.75  # of its cells: an ordinary row may be the least or greatest in many
MOST_LISTED_ROWS = 10

_SUMMARY_WORDS = (
    r"(grand |sub-?)?totals?|sum|summe|gesamt|合计|总计|合計|итого",
    r"mean|average|mittelwert|durchschnitt|moyenne|promedio|平均[值値]?|среднее",
    r"median|minimum|maximum|variance|standard deviation|std?\.? ?dev\.?",
)
# These also name people, genes and states, so the row's values decide.
_STATISTICS: dict[str, Callable[..., Any]] = {
    "min": np.min,
    "max": np.max,
    "sd": np.std,
    "std": np.std,
}
_SUMMARY_NAME = rf"(?i)^({'|'.join([*_SUMMARY_WORDS, *_STATISTICS])}):?$"


class _NumericRow(NamedTuple):
    number: int
    values: np.ndarray


class Totals:
    """Notices a row that is named as a summary, and a first or last row that sums the others.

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
            self._refuse_unless_kept(rows[_named_summaries(values, names)])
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
                self._refuse_unless_kept([row.number])

    def _sums_the_others(self, values: np.ndarray) -> bool:
        """Whether a row is the sum of all others in most of its cells, and in at least two."""
        with np.errstate(all="ignore"):
            others = self.sums - values
            is_sum = abs(others - values) < TOTAL_TOLERANCE * abs(values)
        present = np.count_nonzero(~np.isnan(values))
        return is_sum.sum() >= 2 and is_sum.sum() > present / 2

    def _refuse_unless_kept(self, numbers: Iterable[int]) -> None:
        refused = [str(number) for number in numbers if number not in self.kept]
        rows = ",".join(refused[:MOST_LISTED_ROWS])
        if len(refused) == 1:
            raise ValueError(
                f"Row {rows} looks like a total or a statistic of other rows. Leave it out with "
                f"--skip-rows {rows}, or analyse it with --keep-rows {rows}."
            )
        if refused:
            raise ValueError(
                f"{len(refused):,} rows look like totals or statistics of other rows. Leave them "
                f"out with --skip-rows {rows}, or analyse them with --keep-rows {rows}."
            )


def _named_summaries(values: np.ndarray, names: pa.Array) -> list[int]:
    """The positions of the rows whose names say that they sum up the others."""
    is_named = matching(names, _SUMMARY_NAME)
    if not is_named.any():
        return []
    others = values[~is_named]
    found = []
    for at in np.flatnonzero(is_named).tolist():
        statistic = _STATISTICS.get(names[at].as_py().lower().removesuffix(":"))
        if statistic is None or _is_statistic(values[at], statistic, others):
            found.append(at)
    return found


def _is_statistic(row: np.ndarray, statistic: Callable[..., Any], others: np.ndarray) -> bool:
    """Whether it is that of the others in at least two cells, and in nearly all that it has."""
    if len(others) < FEWEST_ROWS_WITH_TOTAL:
        return False
    with np.errstate(all="ignore"):
        present = np.ma.masked_invalid(others)
        slack = STATISTIC_TOLERANCE * present.std(axis=0)
        agrees = (abs(np.ma.masked_invalid(row) - statistic(present, axis=0)) <= slack)[
            slack.filled(0) > 0
        ]
    return agrees.count() >= 2 and agrees.mean() > STATISTIC_SHARE
