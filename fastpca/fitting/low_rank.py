"""Show that float32 data has only its storage rounding beyond the pairs that are resolved.

A few thin products in float64 then stand in for solving again and deflating, which would only
find the eigenpairs of that rounding.
"""

import math

import numpy as np

from ..accuracy import FLOAT64, Contract, Spectrum
from ..accuracy.rounding import GRADED
from ..accuracy.storage import StorageRounding
from ..accuracy.verdicts import NULL_MARGIN
from ..blocks import Array, to_host
from ..operators import Data
from ..solvers import Request
from ..solvers.basis import extend
from .attempt import Attempt

PROBES = 16  # they miss a direction with twice the variance that is allowed once in 1,000 times
MAX_STEPS = 4  # of the power method. One is usual, and more if the values have been computed on.
LOW_RANK = 1 / 4  # of the columns: a product with so many vectors costs as much as the covariance
HEAD_SHARE = 0.5  # of the squares that a null direction may have, for the error in the others
FLOOR_SHARE = 0.5  # of the contract's floor, that a singular value reported as 0 may have


def complete_low_rank(attempt: Attempt) -> Spectrum | None:
    """The answer if all that is unresolved is null. Its passes count as the operator's."""
    _, prepared, request, contract, spectrum, _ = attempt
    operator, _, sample = prepared
    if contract.dtype != np.float32 or request.target_sum is not None:
        return None
    rank = _apparent_rank(spectrum, contract)
    if not rank or not isinstance(operator, Data):
        return None
    exact = Data(operator.source, operator.backend, operator.columns, operator.moments, FLOAT64)
    exact.passes = operator.passes
    completed = _with_null_tail(exact, spectrum, rank, sample.rounding, request, contract)
    operator.passes = exact.passes
    return completed


def _apparent_rank(spectrum: Spectrum, contract: Contract) -> int:
    """How many pairs are resolved, if they are few and all the others may be zero. Else 0."""
    rank = int(np.argmin(contract.resolves(spectrum)))
    if spectrum.exhausted or not 0 < rank <= LOW_RANK * spectrum.vectors.shape[1]:
        return 0
    may_be_zero = spectrum.values <= NULL_MARGIN * (spectrum.errors + spectrum.hidden)
    return rank if may_be_zero[rank:].all() else 0


def _with_null_tail(
    data: Data,
    spectrum: Spectrum,
    rank: int,
    rounding: StorageRounding,
    request: Request,
    contract: Contract,
) -> Spectrum | None:
    """The first `rank` pairs and then zeros, or None if that is wrong. `data` is in float64."""
    top = spectrum.values[0]
    allowed = np.minimum(rounding.by_column, (FLOOR_SHARE * contract.floor) ** 2 * top)
    if allowed.min() <= allowed.max() / GRADED:
        return None
    xp = data.backend.xp
    head = xp.asarray(spectrum.vectors[:rank])
    # A residual r in a pair of value v leaves squares of r**2 / v outside the head.
    left_outside = (spectrum.residuals + spectrum.hidden)[:rank] ** 2 / spectrum.values[:rank]
    if left_outside.max() * np.mean(1 / allowed) > HEAD_SHARE:
        head = _orthonormal_in_order(data, data.times(head))  # which is exact if the rest is null
    if not _rest_is_within(allowed, data, head, request):
        return None

    count = len(spectrum.values) - rank
    tail, _ = extend(data.backend, head, request.random(xp, count, data.size), request)

    def padded(found: np.ndarray, filler: float) -> np.ndarray:
        return np.pad(found[:rank], (0, count), constant_values=filler)

    return spectrum._replace(
        values=padded(spectrum.values, 0),
        vectors=xp.concatenate([head, tail]),
        residuals=padded(spectrum.residuals, math.sqrt(allowed.max() * top)),
        hidden=padded(spectrum.hidden, 0),
        errors=padded(spectrum.errors, allowed.max()),
        rest=0.0,
    )


def _rest_is_within(allowed: np.ndarray, data: Data, head: Array, request: Request) -> bool:
    """Whether each w orthogonal to the head has squared scores that sum to at most w**2 @ allowed.

    That is so if no eigenvalue exceeds 1 in units of `allowed`. Random probes hold a known share of
    any eigenvector, so their images bound its value.
    """
    xp = data.backend.xp
    units = xp.asarray(np.sqrt(allowed))
    taken = _orthonormal_in_order(data, head / units)
    block, _ = extend(data.backend, taken, request.random(xp, PROBES, data.size), request)
    share = len(block) / (data.size - len(head))
    for _ in range(MAX_STEPS):
        block = data.times(block / units) / units
        block = block - block @ taken.T @ taken
        growth = np.linalg.eigvalsh(to_host(block @ block.T))[-1]
        if growth <= share or growth > 1:
            return bool(growth <= share)
    return False


def _orthonormal_in_order(data: Data, vectors: Array) -> Array:
    orthonormal, _ = data.backend.xp.linalg.qr(vectors.T)
    return orthonormal.T
