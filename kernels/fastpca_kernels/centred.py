"""The argument of every product: a matrix that is centred as it is read, never in memory."""

from typing import Any, NamedTuple

import numpy as np


class Centred(NamedTuple):
    """(x - shift) * scale * roots[:, None], or its transpose, to be multiplied in `dtype`.

    x is dense or canonical CSR, on the host or a GPU; in a sparse x only stored values shift.
    The vectors are float64, on the host. roots are square roots of row weights, or None.
    The dtype may be int16 for z.T @ z alone: z is then rounded to fixed point.
    `fill` is what NaN stands for in each column of a dense x. Only the CPU's products take it.
    """

    x: Any
    shift: np.ndarray
    scale: np.ndarray
    roots: np.ndarray | None
    dtype: Any
    transposed: bool = False
    fill: np.ndarray | None = None

    @classmethod
    def plain(cls, x: Any, dtype: Any) -> "Centred":
        """x itself."""
        d = x.shape[1]
        return cls(x, shift=np.zeros(d), scale=np.ones(d), roots=None, dtype=dtype)

    @property
    def shape(self) -> tuple[int, int]:
        return self.x.shape[::-1] if self.transposed else self.x.shape

    @property
    def sparse(self) -> bool:
        return hasattr(self.x, "indptr")

    @property
    def T(self) -> "Centred":
        return self._replace(transposed=not self.transposed)

    def rows(self, span: slice) -> "Centred":
        if span.stop - span.start == self.shape[0]:
            return self
        if self.transposed:
            return self._replace(
                x=self.x[:, span],
                shift=self.shift[span],
                scale=self.scale[span],
                fill=None if self.fill is None else self.fill[span],
            )
        return self._replace(x=self.x[span], roots=None if self.roots is None else self.roots[span])

    def affine(self, dtype: Any) -> np.ndarray:
        """Rows for (x - high) * scale + low, which shifts more exactly than dtype can hold."""
        high = self.shift.astype(dtype)
        return np.array([high, self.scale, (high - self.shift) * self.scale], dtype)

    @property
    def is_unchanged(self) -> bool:
        """Whether x already is this matrix."""
        if self.transposed or self.roots is not None or self.fill is not None:
            return False
        return not np.count_nonzero(self.shift) and not np.count_nonzero(self.scale != 1)

    def is_plain(self, dtype: Any) -> bool:
        """Whether it also is one contiguous array of that dtype."""
        return not self.sparse and self.x.dtype == dtype and self.x.flags.forc and self.is_unchanged
