"""Matrices of one shape, held as a 3-D array and read a few at a time."""

from typing import Any

import numpy as np

from .._utils.spans import spans
from ..backends import HOST, Backend
from ..blocks import Array, Block, as_array, as_block, is_sparse, namespace, restorer
from .memory import InMemory
from .reachable import is_stored_array


class Stack(InMemory):
    """To the dispatcher, it is one matrix with the rows of them all."""

    def __init__(self, data: Any) -> None:
        self.values = data if is_stored_array(data) else as_array(data, "X")
        shape = self.values.shape
        if len(shape) != 3 or is_sparse(self.values):
            raise ValueError(
                f"X must be a dense array of shape (matrices, rows, columns), but has shape "
                f"{shape}. PCA takes a single matrix."
            )
        self.count, self.height, _ = shape
        self.xp = namespace(self.values)
        first = self.values[0] if self.count else self.xp.zeros(shape[1:], self.values.dtype)
        super().__init__(as_block(first, "X[0]"), restorer(data))
        self.rows = self.count * self.height

    def placed(self, backend: Backend) -> "Stack":
        return self

    def matrix(self, index: int) -> Block:
        return as_block(self.values[index], f"X[{index}]")

    def slab(self, span: slice) -> Array:
        """Those matrices, as numbers that kernels read. Masked cells are NaN."""
        values = self.values[span]
        if type(values) is self.xp.ndarray and values.dtype == self.dtype:
            return values
        rows = as_block(values.reshape(-1, self.columns), f"X[{span.start}:{span.stop}]")
        return rows.values.reshape(values.shape)

    def require_finite(self) -> None:
        """Raise for the first matrix with a NaN or an infinity."""
        for span in spans(self.count, HOST.slab_rows(self.height * self.columns)):
            is_finite = np.isfinite(self.slab(span)).all(axis=(1, 2))
            if not is_finite.all():
                self.matrix(span.start + int(is_finite.argmin())).require_finite()
