"""The leading eigenpairs of a written-out matrix by the backend's `eigh`, with their residuals.

They may be found on a float32 copy. Residuals are always those under the float64 matrix.
"""

from dataclasses import replace

import numpy as np

from ..accuracy import Spectrum
from ..accuracy.ladder import FLOAT32
from ..accuracy.rounding import from_residuals
from ..blocks import Array
from ..operators import Covariance, RoundedCovariance
from . import float32_trial
from .basis import orthonormal, rayleigh_ritz, residual_norms
from .request import Request

SHARPER = 0.1  # products with the matrix are cheap, so most of the error budget goes to rounding
FEW = 64  # pairs. Multiplying more by the matrix would cost much of what finding them does.
POLISH_PRODUCTS = 4  # a Rayleigh-Ritz step takes about as long as so many products
PROBES = 32
PROBE_MARGIN = 1.5  # with it, one estimate in 300 is too low, and one in 1e10 by half
OVERESTIMATE = 2  # with that margin, the highest of many estimates is about so many times too high


def sharper(request: Request) -> Request:
    return replace(request, tol=SHARPER * request.tol)


def in_float64(covariance: Covariance, request: Request) -> Spectrum:
    backend = covariance.backend
    values, vectors = backend.eigh(covariance.matrix, request.count, request.needed)
    count = request.needed(values)
    return _measured(covariance, request, values[:count].copy(), vectors[:count])


def float32_share(request: Request) -> float:
    """Of the request's goal, within which `confirmed` is likely to want residuals."""
    return SHARPER if request.likely_count <= FEW else 1


def suits_float32(covariance: Covariance, request: Request) -> bool:
    count = request.likely_count
    polish_seconds = POLISH_PRODUCTS * covariance.costs.product(count) if count <= FEW else 0
    return float32_trial.suits_eigh(covariance, request, float32_share(request), polish_seconds)


def in_float32(covariance: Covariance, request: Request) -> Spectrum | None:
    """None if that falls short of the request."""
    return confirmed(covariance, request, *_float32_pairs(covariance, request))


def confirmed(
    covariance: Covariance, request: Request, values: np.ndarray, vectors: np.ndarray
) -> Spectrum | None:
    """Pairs of a float32 copy, or None if they fall short under the float64 matrix."""
    count = request.needed(values)
    if count > len(values) or _loses_the_rest(covariance, values[:count]):
        return None
    if count <= FEW:
        basis = orthonormal(covariance.backend, vectors[: count + 1].astype(np.float64), request)
        return _polished(covariance, sharper(request), basis)
    spectrum = _measured(covariance, request, values[:count], vectors[:count])
    is_close = spectrum.residuals <= OVERESTIMATE * request.goal(spectrum.values)
    return spectrum if is_close.all() else None


def _loses_the_rest(covariance: Covariance, values: np.ndarray) -> bool:
    """What is left is found by subtracting the values, and many are not polished."""
    total = covariance.matrix.trace()
    is_small = total - values.sum() < FLOAT32.smallest_rest * total
    return FEW < len(values) < covariance.size and is_small


def _float32_pairs(covariance: Covariance, request: Request) -> tuple[np.ndarray, np.ndarray]:
    """Perhaps none, if the values already show that rounding will be too large."""
    copy = RoundedCovariance(covariance)
    rounding = float32_trial.expected_residual(covariance, float32_trial.EIGH_ROUNDING)

    def needed(scaled: np.ndarray) -> int:
        values = copy.unit * scaled.astype(np.float64)
        count = request.needed(values)
        if count > len(values):
            return count
        if request.goal(values)[count - 1] < rounding or _loses_the_rest(
            covariance, values[:count]
        ):
            return 0
        return min(count + 1, request.count)  # polished values may fall short of a target sum

    scaled, vectors = covariance.backend.eigh(copy.matrix, request.count, needed)
    return copy.unit * scaled[: needed(scaled)].astype(np.float64), vectors


def _polished(covariance: Covariance, request: Request, basis: Array) -> Spectrum | None:
    """The float64 matrix's best pairs within a basis, or None if they fall short of the request."""
    backend = covariance.backend
    with backend.interleaved():
        pairs = rayleigh_ritz(backend, basis, covariance.times(basis))
    count = request.needed(pairs.values)
    values = pairs.values[:count]
    residuals = pairs.residuals[:count]
    if count > len(basis) or not (residuals <= request.goal(values)).all():
        return None
    return from_residuals(values, pairs.vectors[:count], residuals, covariance.precision)


def _measured(
    covariance: Covariance, request: Request, values: np.ndarray, vectors: Array
) -> Spectrum:
    backend = covariance.backend
    vectors = backend.xp.ascontiguousarray(vectors, np.float64)
    with backend.interleaved():
        if len(values) <= FEW:
            residuals = residual_norms(backend, values, vectors, covariance.times(vectors))
        else:
            residuals = _probed_residuals(covariance, request, values, vectors)
    return from_residuals(values, vectors, residuals, covariance.precision)


def _probed_residuals(
    covariance: Covariance, request: Request, values: np.ndarray, vectors: Array
) -> np.ndarray:
    """The length of each, from its products with a few random vectors."""
    backend = covariance.backend
    probes = request.probes(backend.xp, PROBES, covariance.size)
    images = backend.matmul(vectors, covariance.times(probes).T)
    along = backend.matmul(vectors, probes.T)
    return PROBE_MARGIN * residual_norms(backend, values, along, images)
