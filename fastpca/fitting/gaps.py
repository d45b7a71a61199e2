"""Fitting data that has gaps."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ..blocks import Block, to_host
from ..model import Model
from ..model.filling import Filler
from ..planning import Settings
from ..sources import Edited, Source
from .data import DataProblem
from .driver import solve

EM_TOL = 1e-5  # relative change in the model from one round to the next
EM_ROUNDS = 300


def _tally(block: Block) -> np.ndarray:
    """Rows: the known cells' weight, sum, least and most, and the weight of all cells."""
    sparse, d = block.sparse, block.values.shape[1]
    cells = block.values.shape[0] * d if sparse else 1 << (26 if block.on_device else 18)
    total = np.array([0, 0, np.nan, np.nan, 0])[:, None] * np.ones(d)
    for part in block.split(cells):
        x, weights = to_host(part.values) if sparse else part.values, np.ones(part.values.shape[0])
        xp = np if sparse else part.xp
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


def fit_filled(source: Source, settings: Settings) -> tuple[Model, Source]:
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
    model = replace(solve(DataProblem(filled, settings)), observed=observed, column_means=means)
    if settings.missing == "mean" or filled is source:
        return model, filled
    passes, change, rounds = model.report.passes + 1, np.inf, 0
    while change > (settings.tol or EM_TOL) and rounds < (settings.max_iter or EM_ROUNDS):
        filled, previous = Edited(source, Filler.of(model, "em")), model
        model = replace(solve(DataProblem(filled, settings)), observed=observed, column_means=means)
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
