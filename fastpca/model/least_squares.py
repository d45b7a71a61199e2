"""Scores that fit the cells that a row has, where columns are absent or cells are missing."""

from dataclasses import replace

import numpy as np

from ..backends import Backend
from ..blocks import Array, Block, result_dtype, to_host
from .columns import of_columns
from .model import Model
from .projection import project, whitening
from .rows import Rows

# The cells present must hold this share of the squared length of each direction among the axes.
# With less, the data's rounding and noise are magnified over 10,000 times.
LEAST_SHARE = 1e-8
RIDGE = 1e-14  # it moves a score by RIDGE / LEAST_SHARE at most, which is float64's tolerance


class LeastSquares:
    """For rows that have these columns of a model, in this order."""

    def __init__(self, model: Model, columns: np.ndarray, whiten: bool) -> None:
        model.require_mean()  # now, and not when a lazy result is computed
        self.whiten = whiten
        k, d = model.components.shape
        is_as_fitted = len(columns) == d and (columns[1:] > columns[:-1]).all()
        self.model = model if is_as_fitted else of_columns(model, columns)
        self.inverse = self.model  # its components take complete rows to their scores
        if len(columns) == d:
            return
        axes = self.model.components.astype(np.float64)
        gram = axes @ axes.T
        if k and np.linalg.eigvalsh(gram)[0] < LEAST_SHARE:
            raise _too_few(f"X has {len(columns)} of the fit's {d} columns", k)
        self.inverse = replace(self.model, components=np.linalg.solve(gram, axes))

    def scores(self, block: Block, backend: Backend) -> Array:
        if not block.has_gaps():
            return project(self.inverse, block, backend, self.whiten)
        if len(block) == 1 and not block.on_device:
            return self._of_row(block)
        scores = block.xp.empty((len(block), len(self.model.components)), result_dtype(block.dtype))

        def of_slab(span: slice, slab: Rows) -> None:
            scores[span] = self._of_slab(block.rows(span), slab, backend)

        Rows(block, backend, unfilled=block).each_slab(self.model, of_slab)
        return scores

    def _of_row(self, block: Block) -> np.ndarray:
        """Setting up for many patterns of gaps would take several times as long."""
        model = self.model
        cells = (block.dense().values[0] - model.require_mean()) * model.multiplier
        seen = ~np.isnan(cells)
        if not np.isfinite(cells[seen]).all():
            _require_no_infinity(block)
        axes = model.components.compress(seen, axis=1).astype(np.float64, copy=False)
        shares, directions = np.linalg.eigh(axes @ axes.T)
        if len(shares) and shares[0] < LEAST_SHARE:
            raise _too_few_cells(block, 0, len(shares))
        scores = directions @ (axes @ cells[seen] @ directions / shares)
        if self.whiten:
            scores *= whitening(model)
        return scores.astype(result_dtype(block.dtype))[None]

    def _of_slab(self, block: Block, slab: Rows, backend: Backend) -> Array:
        """On the block's own device, as the scores of complete rows are."""
        if not slab.has_gaps:
            return project(self.inverse, block, backend, self.whiten)
        _require_no_infinity(block)
        scores, _, determined, _ = slab.regression(self.model, RIDGE)
        is_open = to_host((abs(1 - determined) > RIDGE / LEAST_SHARE).any(axis=1))
        if is_open.any():
            raise _too_few_cells(block, int(is_open.argmax()), scores.shape[1])
        if self.whiten:
            scores *= slab.xp.asarray(whitening(self.model))
        return scores if block.on_device else to_host(scores)


def _require_no_infinity(block: Block) -> None:
    if np.isinf(block.stored).any():
        dense = block.on_host().dense()
        replace(dense, values=np.where(np.isnan(dense.values), 0, dense.values)).require_finite()


def _too_few_cells(block: Block, row: int, count: int) -> ValueError:
    cells = np.count_nonzero(~np.isnan(block.sample([row])))
    found = f"Row {block.start + row} of {block.label}, counting from 0, has {cells} cells"
    return _too_few(found, count)


def _too_few(found: str, count: int) -> ValueError:
    return ValueError(
        f"{found}, which are too few to determine {count} scores. Keep fewer components with "
        "truncate(k)."
    )
