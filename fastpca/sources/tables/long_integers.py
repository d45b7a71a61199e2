"""Columns of integers with more digits than float64 holds, such as nanosecond counters."""

import numpy as np
import pyarrow as pa

from ...blocks.dtypes import EXACT_INTEGERS, difference
from .numbers import Notation

# Half of where rounding begins, so that batches on either side of it lie too far apart for
# rounding to matter if they are joined as floats.
LONG = EXACT_INTEGERS / 2
VARIANCE_CHANGE = 1e-6  # the contract's tolerance for float64 results


class _Spread:
    """The sum of squared deviations of values that come in batches."""

    def __init__(self) -> None:
        self.first: np.ndarray | None = None
        self.count = 0
        self.sum = 0.0
        self.sum_of_squares = 0.0

    def add(self, values: np.ndarray) -> None:
        if self.first is None:
            self.first = values[:1].copy()
        shift = self.first.astype(np.float64)
        offsets = difference(values, shift) - difference(self.first, shift)
        self.count += len(offsets)
        self.sum += float(offsets.sum())
        self.sum_of_squares += float(np.square(offsets).sum())

    @property
    def squares(self) -> float:
        return self.sum_of_squares - self.sum**2 / self.count


class LongIntegers:
    """Over one pass, it keeps their digits where it can, and measures the loss where it cannot."""

    def __init__(self, names: list[str], notation: Notation) -> None:
        self._names = names
        self._notation = notation
        self._spreads: dict[int, tuple[_Spread, _Spread]] = {}  # as written, and as floats
        self._has_rounded = False

    def exact(self, values: np.ndarray, columns: list[pa.Array]) -> np.ndarray:
        """The floats read from those columns, or integers if some are long and all are whole."""
        if all(pa.types.is_floating(column.type) for column in columns):
            return values
        largest = np.fmax(np.fmax.reduce(values), -np.fmin.reduce(values))
        long = {}
        for index in np.flatnonzero(largest >= LONG).tolist():
            integers = self._integers(values[:, index], columns[index])
            if integers is not None:
                long[index] = integers
                self._measure(index, integers)
        if not long:
            return values
        whole = self._all_as_integers(values, columns, long)
        if whole is None:
            self._has_rounded = True
            return values
        return whole

    def require_harmless_rounding(self) -> None:
        """At the end of the pass."""
        if not self._has_rounded:
            return
        for index, (written, rounded) in self._spreads.items():
            if abs(rounded.squares - written.squares) > VARIANCE_CHANGE * written.squares:
                name = self._names[index]
                raise ValueError(
                    f"Column {name!r} holds integers beyond 2^53. Beside fractions or missing "
                    "cells they are rounded to float64, which would change its variance. Subtract "
                    f"a constant such as its first value, or set it aside with --exclude {name!r}."
                )

    def _integers(self, values: np.ndarray, cells: pa.Array) -> np.ndarray | None:
        """Of the cells that are not missing."""
        present = cells.filter(pa.array(~np.isnan(values)))
        if self._notation.integers(present[:1]) is None:  # failing on every cell is slow
            return None
        return self._notation.integers(present)

    def _measure(self, index: int, integers: np.ndarray) -> None:
        written, rounded = self._spreads.setdefault(index, (_Spread(), _Spread()))
        written.add(integers)
        rounded.add(integers.astype(np.float64))

    def _all_as_integers(
        self, values: np.ndarray, columns: list[pa.Array], long: dict[int, np.ndarray]
    ) -> np.ndarray | None:
        if (values != np.trunc(values)).any():  # which is so of NaN too
            return None
        is_unsigned = any(integers.dtype == np.uint64 for integers in long.values())
        if is_unsigned and values.min() < 0:
            return None
        whole = np.empty_like(values, np.uint64 if is_unsigned else np.int64)
        for index, cells in enumerate(columns):
            integers = long[index] if index in long else self._integers(values[:, index], cells)
            if integers is None:
                return None
            whole[:, index] = integers
        return whole
