"""NaN and masked cells, filled as blocks are read: with means, or by what the other cells imply."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .backends import get_backend, on_device, spans, to_host
from .model import Model
from .selection import gavish_donoho
from .settings import Settings
from .sources import Block, Edited, Source

COPY_VALUES = 1 << 23  # filled at a time, so the data is never copied whole
SOLVE_VALUES = 1 << 16  # solved for at a time, in cache
EM_TOL = 1e-5  # relative change in the model from one round to the next
EM_ROUNDS = 300
LEAST_NOISE = 1e-10  # of the last variance: it settles rows that have too few cells to be placed


def _xp(values: Any) -> Any:
    return get_backend("cupy").xp if on_device(values) else np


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
        sparse, xp = hasattr(block.values, "indptr"), _xp(block.values)
        if block.values.dtype.kind in "iub" or (sparse and not xp.isnan(block.values.data).any()):
            yield block
        elif sparse and not len(self.axes):
            x = block.values.copy()
            gaps = xp.isnan(x.data)
            x.data[gaps] = xp.asarray(self.mean)[x.indices[gaps]]
            yield block._replace(values=x)
        else:
            yield from map(self._filled, block.split(COPY_VALUES))

    def _filled(self, part: Block) -> Block:
        x, xp = part.values, _xp(part.values)
        x = x.toarray() if hasattr(x, "indptr") else x
        if not (gaps := xp.isnan(x)).any():
            return part
        filled = xp.where(gaps, xp.asarray(self.mean).astype(x.dtype), x)
        part = part._replace(values=filled)
        if len(self.axes):
            part.require_finite()
            rows = xp.flatnonzero(gaps.any(axis=1))
            for span in spans(
                len(rows), len(rows) if on_device(x) else max(16, SOLVE_VALUES // x.shape[1])
            ):
                known, seen = filled[rows[span]], ~gaps[rows[span]]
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


def _tally(block: Block) -> np.ndarray:
    """Rows: the known cells' weight, sum, least and most, and the weight of all cells."""
    sparse, d = hasattr(block.values, "indptr"), block.values.shape[1]
    cells = block.values.shape[0] * d if sparse else 1 << (26 if on_device(block.values) else 18)
    total = np.array([0, 0, np.nan, np.nan, 0])[:, None] * np.ones(d)
    for part in block.split(cells):
        x, weights = to_host(part.values) if sparse else part.values, np.ones(part.values.shape[0])
        xp = _xp(x)
        if part.roots is not None:
            x, weights = x[xp.asarray(part.roots > 0)], part.roots[part.roots > 0] ** 2
        if len(weights):
            rows = _sparse_tally(x, weights) if sparse else _dense_tally(xp, x, xp.asarray(weights))
            total = _merge_tallies(
                total, np.array([*map(to_host, rows), np.full(d, weights.sum())], float)
            )
    return total


def _dense_tally(xp: Any, x: Any, weights: Any) -> tuple[Any, ...]:
    seen = x == x
    sums = (weights @ cells.astype(float) for cells in (seen, xp.where(seen, x, 0)))
    return *sums, xp.nanmin(x, axis=0), xp.nanmax(x, axis=0)


def _sparse_tally(x: Any, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    gaps = np.isnan(x.data)
    lost, sums = (
        weights @ type(x)((data, x.indices, x.indptr), x.shape)
        for data in (gaps, np.where(gaps, 0, x.data))
    )
    least, most = (end(axis=0).toarray().ravel() for end in (x.nanmin, x.nanmax))
    return np.where(np.isnan(least), 0, weights.sum() - lost), sums, least, most


def _merge_tallies(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.array(
        [a[0] + b[0], a[1] + b[1], np.fmin(a[2], b[2]), np.fmax(a[3], b[3]), a[4] + b[4]]
    )


def fit_filled(
    fit: Callable[[Source], Model], source: Source, settings: Settings
) -> tuple[Model, Source]:
    """The model of the source with its gaps filled, and that filled source."""
    if source.one_pass:
        raise ValueError(
            f"missing={settings.missing!r} reads the data more than once. Pass a function that "
            "returns the iterator."
        )
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of empty columns
        known, sums, least, most, weight = source.fold(_tally, _merge_tallies)
        # Clipping keeps a constant column exactly constant. Infinity is left for the fit to locate.
        means = np.nan_to_num(np.clip(sums / known, least, most), posinf=0, neginf=0)
    observed = float(known[known > 0].mean() / weight[0]) if known.any() else 1.0
    filled = (
        source
        if np.allclose(known, weight, rtol=1e-13, atol=0)
        else Edited(source, Filler.of_mean(means))
    )
    model = replace(fit(filled), observed=observed, column_means=means)
    if settings.missing == "mean" or filled is source:
        return model, filled
    passes, change, rounds = model.report.passes + 1, np.inf, 0
    while change > (settings.tol or EM_TOL) and rounds < (settings.max_iter or EM_ROUNDS):
        filled, previous = Edited(source, Filler.of(model, "em")), model
        model = replace(fit(filled), observed=observed, column_means=means)
        passes, change, rounds = passes + model.report.passes, _change(previous, model), rounds + 1
    settled = change <= (settings.tol or EM_TOL)
    notes = model.report.notes + [
        f"missing='em' was still changing by {change:.1e} after {rounds} rounds."
    ] * (not settled)
    report = replace(
        model.report,
        passes=passes,
        iterations=rounds,
        converged=model.report.converged and settled,
        notes=notes,
    )
    return replace(model, report=report), filled


def _change(old: Model, new: Model) -> float:
    """How far the mean and the kept part of the covariance moved, relative to their size."""
    if not new.total_deviation:
        return 0.0
    a, b = (
        model.components * (model.deviations / new.total_deviation)[:, None] for model in (old, new)
    )
    aa, ab, bb = (float(np.sum((left @ right.T) ** 2)) for left, right in ((a, a), (a, b), (b, b)))
    shift = (
        (new.require_mean() - old.require_mean())
        / (1 if new.scale is None else new.scale)
        / new.total_deviation
    )
    return max(np.sqrt(abs(aa + bb - 2 * ab) / (bb or 1)), float(np.linalg.norm(shift)))
