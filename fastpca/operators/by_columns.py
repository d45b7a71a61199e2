"""The operator on the rows of wide data that is read in blocks of columns."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import TypeVar

import numpy as np

from ..blocks import Array, Block
from ..moments import CentredRows
from ..moments.measure import Sums
from .data import Data
from .transposed import Transposed, images_of

T = TypeVar("T")


class ByColumns(Transposed):
    """AA' is the sum of that of each block. `sums` are its own, if the first pass took them."""

    def __init__(self, data: Data, roots: np.ndarray | None, sums: Sums | None) -> None:
        super().__init__(data, roots)
        self._first_sums = sums

    def fold(self, function: Callable[[CentredRows], T], merge: Callable[[T, T], T]) -> T:
        return reduce(merge, (function(rows) for _, rows in self._pass()))

    def sums(self) -> Sums:
        sums = self._first_sums
        self._first_sums = None  # since its matrix is then centred in place
        return super().sums() if sums is None else sums

    def _images(self, vectors: Array, dtype: type) -> Array:
        xp = self.backend.xp
        images = xp.empty((self.data.source.columns, len(vectors)), dtype)
        for block, rows in self._pass():
            images[xp.asarray(block.places)] = images_of(vectors, dtype, rows).T
        return images.T

    def _pass(self) -> Iterator[tuple[Block, CentredRows]]:
        """Each block, and its rows of A'."""
        self.data.passes += 1
        centring = self.data.centring
        for block in self.data.source.column_blocks():
            own = centring._replace(
                shift=centring.shift[block.places],
                shift_low=centring.shift_low[block.places],
                multiplier=centring.multiplier[block.places],
                offset=centring.offset[block.places],
            )
            yield block, own.whole(block).T
