"""Fewer rows that give EM the same sums.

Among rows with the same gaps, those sums depend only on the rows' weight, mean and covariance.
With p cells present, p + 1 weighted rows can have all three.
"""

import numpy as np

from ...backends import Backend
from ...blocks import DenseBlock
from ...model.filling import filled_cells
from ...model.posterior import Patterns
from ...sources import InMemory, Source

MOST_CELLS = 1 << 20  # that are kept, and that are added to those at a time
WORTHWHILE = 2  # times the rows that would replace them, that must have the same gaps


def condensed(source: Source, backend: Backend) -> Source:
    """The source itself, unless it is dense, in host memory, and leaves few enough rows."""
    if not source.resident or source.density is not None or backend.xp is not np:
        return source
    most = min(MOST_CELLS, filled_cells(backend.memory_limit))
    kept = DenseBlock(np.empty((0, source.columns)))
    for part in source.whole().split(most):
        rows = np.concatenate([kept.values, part.values], dtype=np.float64)
        kept = _by_pattern(rows, np.concatenate([kept.weights(), part.weights()]))
        if kept.values.size >= most:
            return source
    return InMemory(kept)


def _by_pattern(rows: np.ndarray, weights: np.ndarray) -> DenseBlock:
    of_row = Patterns.of(np.isnan(rows), np).of_row
    counts = np.bincount(of_row)
    is_common = counts > WORTHWHILE * (rows.shape[1] + 1)
    is_rare = ~is_common[of_row]
    parts = [(rows[is_rare], weights[is_rare])]
    order = np.argsort(of_row, kind="stable")
    stops = np.cumsum(counts)
    for count, stop in zip(counts[is_common], stops[is_common], strict=True):
        members = order[stop - count : stop]
        members = members[weights[members] > 0]
        if len(members):
            parts.append(_simplex(rows[members], weights[members]))
    values, new_weights = map(np.concatenate, zip(*parts, strict=True))
    return DenseBlock(values, roots=np.sqrt(new_weights))


def _simplex(rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows of equal weight, and their weights, in place of these, which all have the same gaps."""
    from scipy.linalg import helmert

    present = ~np.isnan(rows[0])
    origin = rows[0, present]  # about which a constant column is exactly 0
    shares = weights / weights.sum()
    centred = rows[:, present] - origin
    offset = shares @ centred
    centred -= offset
    factor = np.linalg.qr(centred * np.sqrt(shares)[:, None], mode="r")
    count = len(factor) + 1
    corners = np.full((count, len(present)), np.nan)
    # Helmert's rows are orthonormal, and each sums to 0.
    corners[:, present] = origin + (offset + np.sqrt(count) * helmert(count).T @ factor)
    return corners, np.full(count, weights.sum() / count)
