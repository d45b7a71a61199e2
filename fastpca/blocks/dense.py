"""A block whose values are a 2-D NumPy or CuPy array, in any memory order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from .arrays import Array, to_host
from .block import Block
from .dtypes import difference


class DenseBlock(Block):
    sparse = False

    @property
    def stored(self) -> Array:
        return self.values

    @property
    def density(self) -> None:
        return None

    def dense(self) -> Self:
        return self

    def copied(self) -> Self:
        return replace(self, values=self.values.copy("K")).written_out()

    def with_columns(self, indices: Sequence[int]) -> Self:
        values = self.values[:, self.xp.asarray(indices)]
        return self._of_columns(values, indices)

    def _transposed_values(self) -> Array:
        return self.written_out().values.T

    def minus(self, shift: np.ndarray) -> Self:
        values = difference(self.written_out().values, self.xp.asarray(shift))
        for column, cells in self.remainders.items():
            values[:, column] += self.xp.asarray(cells)
        return replace(self, values=values, remainders={}, fill=None)

    def rows_with_gaps(self) -> np.ndarray:
        return to_host(self.xp.isnan(self.values).any(axis=1))
