"""The M step of parameter-expanded EM (Liu, Rubin and Wu, 1998), for probabilistic PCA."""

from typing import NamedTuple

import numpy as np

from ..._utils.spans import spans
from ...model.factors import Factors
from ...model.posterior import OUTER_VALUES
from ...model.triangles import triangle
from ...moments.scaling import Scaling, divisors_for, follows_deviations
from .expectation import Expected

ENOUGH_CELLS = 3  # for each of its coefficients: a column with fewer has its loadings shrunk


class Known(NamedTuple):
    """What stays the same from round to round."""

    center: bool
    scale: Scaling
    varies: np.ndarray  # for each column
    weight: np.ndarray  # of each column's present cells
    cells: np.ndarray  # and how many observations those are
    observations: float  # in all the rows
    least_noise: float


def maximisation(
    factors: Factors, expected: Expected, squares: np.ndarray, known: Known
) -> Factors:
    """Regress each column on the factors, and then give those mean 0 and covariance I again.

    That second step is the expansion. Plain EM leaves it out, and is very slow with little noise.
    `squares` are the `complete_squares`.
    """
    q = factors.loadings.shape[1]
    coefficients = _regressions(factors, expected, known)
    loadings = coefficients[:, :q]
    moments = triangle(q + 1).unpack(expected.outer, np) / expected.weight
    factor_mean = moments[:q, q] if known.center else np.zeros(q)
    shift = coefficients[:, q] + loadings @ factor_mean
    # Cholesky's root mixes no large factor into a smaller one, whose digits it would drown.
    loadings = loadings @ np.linalg.cholesky(moments[:q, :q] - np.outer(factor_mean, factor_mean))

    # The factors take up a degree of freedom each, less what is still unknown of them.
    degrees = known.weight[known.varies].sum() - (q * expected.weight - expected.factor_variance)
    noise = max(expected.residual_squares / degrees, known.least_noise)
    stretch = np.ones(len(shift))
    if follows_deviations(known.scale):
        stretch = _stretch(factors, squares / expected.weight, known)
    return Factors(
        mean=factors.mean + shift * factors.scale,
        scale=factors.scale * stretch,
        loadings=loadings / stretch[:, None],
        noise=noise,
    )


def _stretch(factors: Factors, variances: np.ndarray, known: Known) -> np.ndarray:
    """What makes the scales follow the complete columns' deviations, with a total variance of 1."""
    deviations = np.sqrt(variances) * factors.scale
    divisors = divisors_for(known.scale, factors.mean, deviations)
    scale = divisors * np.linalg.norm(deviations / divisors)
    return np.where(known.varies, scale / factors.scale, 1.0)


def complete_squares(factors: Factors, expected: Expected, known: Known) -> np.ndarray:
    """The sum of squares that each scaled column is expected to have with no gaps."""
    d, q = factors.loadings.shape
    lower = triangle(q + 1)
    at_gaps = factors.noise * (expected.weight - known.weight).clip(0)
    for span in spans(d, OUTER_VALUES // lower.size):
        outer = lower.outer(np.pad(factors.loadings[span], ((0, 0), (0, 1))), np)
        at_gaps[span] += (outer * expected.outer_at_gaps[span]) @ lower.copies
    return np.where(known.varies, expected.squares + at_gaps, 0.0)


def _regressions(factors: Factors, expected: Expected, known: Known) -> np.ndarray:
    """Each column's loadings and its intercept, from the rows that have it."""
    d, q = factors.loadings.shape
    lower = triangle(q + 1)
    used = q + 1 if known.center else q
    coefficients = np.zeros((d, q + 1))
    has_gaps = expected.outer_at_gaps[:, -1] > 0
    whole = known.varies & ~has_gaps
    normal = lower.unpack(expected.outer, np)[:used, :used]
    coefficients[whole, :used] = np.linalg.solve(normal, expected.products[whole, :used].T).T

    gappy = np.flatnonzero(known.varies & has_gaps)
    for span in spans(len(gappy), OUTER_VALUES // (q + 1) ** 2):
        columns = gappy[span]
        normals = lower.unpack(expected.outer - expected.outer_at_gaps[columns], np)
        normals[:, np.arange(q), np.arange(q)] += _ridge(columns, factors, expected, known)[:, None]
        products = expected.products[columns, :used, None]
        coefficients[columns, :used] = np.linalg.solve(normals[:, :used, :used], products)[:, :, 0]
    return coefficients


def _ridge(columns: np.ndarray, factors: Factors, expected: Expected, known: Known) -> np.ndarray:
    """0 for a column with enough cells. Others' loadings would interpolate, and be far too large.

    It comes from a prior under which the loadings account for the variance of the present cells.
    """
    q = factors.loadings.shape[1]
    weight = known.weight[columns]
    count = known.cells[columns]
    scarcity = (1 - count / (ENOUGH_CELLS * (q + 1))).clip(0) * (1 - weight / expected.weight)
    variances = expected.squares[columns] / weight
    return scarcity * q * factors.noise / variances * (weight / count)
