"""NaN and masked cells, filled as blocks are read: with means, or by what the other cells imply."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._utils.spans import spans
from ..backends import Backend
from ..blocks import Array, Block, Namespace, SparseBlock
from .factors import Factors
from .model import Model

FILLED_CELLS = 1 << 23  # at a time, so that the data is never copied whole
CELL_BYTES = 64  # of the memory limit for each of them: the mask, the copy and what is made of it
SOLVED_CELLS = 1 << 16  # at a time on the host, in cache
FEWEST_ROWS = 16
SOLVED_TO = 1e-16  # of the first squared residual
TINY = 1e-300


def filled_cells(memory_limit: int | None) -> int:
    """How many to fill at a time."""
    return min(FILLED_CELLS, memory_limit // CELL_BYTES) if memory_limit else FILLED_CELLS


class Filler(NamedTuple):
    """Fills gaps with their expected values under probabilistic PCA: with no factors, the mean."""

    mean: np.ndarray
    factors: Factors | None = None

    @classmethod
    def of(cls, model: Model, method: str) -> "Filler":
        factors = Factors.for_filling(model) if method == "em" else None
        if factors is not None and factors.loadings.size:
            return cls(factors.mean, factors)
        return cls(model.require_mean() if model.column_means is None else model.column_means)

    def parts(self, block: Block, cells: int) -> Iterator[Block]:
        """The filled block, in parts that store about this many cells."""
        if not block.has_gaps():
            yield block
            return
        if block.density and self.factors is None:  # it stays sparse
            cells = int(cells / block.density)
        yield from map(self.filled, block.split(cells))

    def marked(self, block: Block) -> Block:
        """A dense block on the host, whose gaps the CPU's products fill with means as they read."""
        if block.dtype.kind in "iub":
            return block
        return replace(block, fill=self.mean.astype(block.dtype).astype(np.float64))

    def can_mark(self, block: Block, backend: Backend) -> bool:
        return self.factors is None and backend.xp is np and not (block.sparse or block.on_device)

    def for_products(self, block: Block, backend: Backend) -> Block:
        """With its gaps marked if the backend's products can fill them, and else filled."""
        return self.marked(block) if self.can_mark(block, backend) else self.filled(block)

    def filled(self, block: Block) -> Block:
        if not block.has_gaps():
            return block
        xp = block.xp
        mean = xp.asarray(self.mean).astype(block.dtype)
        if isinstance(block, SparseBlock) and self.factors is None:
            gaps = xp.isnan(block.stored)
            return block.with_stored(xp.where(gaps, mean[block.values.indices], block.stored))
        block = block.dense()
        gaps = xp.isnan(block.values)
        block = replace(block, values=xp.where(gaps, mean, block.values))
        if self.factors is not None:
            block.require_finite()
            _fill_expected(self.factors, block, gaps)
        return block


def _fill_expected(factors: Factors, block: Block, gaps: Array) -> None:
    xp = block.xp
    mean = xp.asarray(factors.mean)
    scale = xp.asarray(factors.scale)
    loadings = xp.asarray(factors.loadings)
    gappy = xp.flatnonzero(gaps.any(axis=1))
    step = len(gappy) if block.on_device else max(FEWEST_ROWS, SOLVED_CELLS // block.shape[1])
    for span in spans(len(gappy), step):
        rows = gappy[span]
        known = block.values[rows]
        seen = (~gaps[rows]).astype(np.float64)
        scores = _expected_scores((known - mean) * seen / scale, seen, loadings, factors.noise, xp)
        block.values[rows] = xp.where(gaps[rows], scores @ loadings.T * scale + mean, known)


def _expected_scores(
    values: Array, seen: Array, loadings: Array, noise: float, xp: Namespace
) -> Array:
    """Ridge regression of each row's present cells on the loadings, by conjugate gradients.

    These are `Posterior`'s scores, at a cost that grows with the factors and not their square.
    """

    def row_dots(a: Array, b: Array) -> Array:
        return (a * b).sum(axis=1, keepdims=True)

    size = abs(values).max(axis=1, keepdims=True) + TINY  # so that squares stay in range
    diagonal = seen @ (loadings * loadings) + noise
    residual = values @ loadings / size
    scores = xp.zeros_like(residual)
    direction = residual / diagonal
    energy = row_dots(residual, direction)
    goal = SOLVED_TO * energy
    for _ in range(2 * loadings.shape[1] + 5):  # q steps would do, but for rounding
        if (energy <= goal).all():
            break
        image = (direction @ loadings.T * seen) @ loadings + noise * direction
        step = energy / (row_dots(direction, image) + TINY)
        scores += step * direction
        residual -= step * image
        previous = energy
        energy = row_dots(residual, residual / diagonal)
        direction = residual / diagonal + energy / (previous + TINY) * direction
    return scores * size
