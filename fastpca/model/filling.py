"""NaN and masked cells, filled as blocks are read: with means, or by what the other cells imply."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._utils.spans import spans
from ..blocks import Block, SparseBlock
from .model import Model
from .rules import gavish_donoho

COPY_VALUES = 1 << 23  # filled at a time, so the data is never copied whole
SOLVE_VALUES = 1 << 16  # solved for at a time, in cache
LEAST_NOISE = 1e-10  # of the last variance: it settles rows that have too few cells to be placed


@dataclass(frozen=True)
class Filler:
    """Fills gaps with their expected values under probabilistic PCA: with no axes, the mean."""

    mean: np.ndarray
    scale: np.ndarray
    axes: np.ndarray
    ridge: np.ndarray  # noise over signal along each axis

    @classmethod
    def of_mean(cls, mean: np.ndarray) -> "Filler":
        return cls(mean, np.ones(len(mean)), np.empty((0, len(mean))), np.empty(0))

    @classmethod
    def of(cls, model: Model, method: str) -> "Filler":
        mean = model.require_mean()
        rank, varying = model.report.rank, int(np.count_nonzero(model.column_deviations))
        if method == "mean" or not rank or varying < 2:
            return cls.of_mean(model.column_means if model.column_means is not None else mean)
        n, ratios = model.n_samples or np.inf, model.variance_ratios
        if rank >= min(n - 1, varying):  # all the components would reproduce any fill
            rank = min(gavish_donoho(ratios[:rank], rank, n, varying), varying - 1)
        # Filled cells lie on the axes, so only the others show noise.
        noise = max(
            (1 - ratios[:rank].sum()) / (varying - rank) / model.observed,
            LEAST_NOISE * ratios[rank - 1],
        )
        rank = int(np.sum(ratios[:rank] > 1.001 * noise))
        scale = np.ones(len(mean)) if model.scale is None else model.scale
        return cls(
            mean, scale, model.components[:rank].astype(np.float64), noise / (ratios[:rank] - noise)
        )

    def __call__(self, block: Block) -> Iterator[Block]:
        xp = block.xp
        if block.dtype.kind in "iub" or (block.sparse and not xp.isnan(block.stored).any()):
            yield block
        elif isinstance(block, SparseBlock) and not len(self.axes):
            stored = block.stored.copy()
            gaps = xp.isnan(stored)
            stored[gaps] = xp.asarray(self.mean)[block.values.indices[gaps]]
            yield block.with_stored(stored)
        else:
            yield from map(self._filled, block.split(COPY_VALUES))

    def _filled(self, part: Block) -> Block:
        xp = part.xp
        dense = part.dense()
        gaps = xp.isnan(dense.values)
        if not gaps.any():
            return part
        filled = xp.where(gaps, xp.asarray(self.mean).astype(part.dtype), dense.values)
        part = replace(dense, values=filled)
        if len(self.axes):
            part.require_finite()
            rows = xp.flatnonzero(gaps.any(axis=1))
            step = len(rows) if part.on_device else max(16, SOLVE_VALUES // part.shape[1])
            for span in spans(len(rows), step):
                known = filled[rows[span]]
                seen = ~gaps[rows[span]]
                filled[rows[span]] = xp.where(seen, known, self._expected(xp, known, seen))
        return part

    def _expected(self, xp: Any, rows: Any, seen: Any) -> Any:
        """Ridge regression of each row's known cells on the axes, by conjugate gradients."""
        mean, scale, axes, ridge = map(xp.asarray, vars(self).values())
        seen = seen.astype(np.float64)
        z = (rows - mean) * seen / scale
        size = abs(z).max(axis=1, keepdims=True) + 1e-300
        residual, diagonal = z @ axes.T / size, seen @ (axes * axes).T + ridge
        scores, direction = xp.zeros_like(residual), residual / diagonal
        energy = first = (residual * direction).sum(axis=1, keepdims=True)
        for _ in range(2 * len(axes) + 5):
            if (energy <= 1e-16 * first).all():
                break
            image = (direction @ axes * seen) @ axes.T + direction * ridge
            step = energy / ((direction * image).sum(axis=1, keepdims=True) + 1e-300)
            scores, residual = scores + step * direction, residual - step * image
            previous, energy = energy, (residual * residual / diagonal).sum(axis=1, keepdims=True)
            direction = residual / diagonal + energy / (previous + 1e-300) * direction
        return scores * size @ axes * scale + mean
