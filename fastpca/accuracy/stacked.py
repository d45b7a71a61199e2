"""Which matrices of a stack meet the contract by the eigenpairs of their scatter matrices."""

import numpy as np

from ..blocks import Array, Namespace
from .contract import Contract
from .rounding import FLOAT64_SUMS, LEAST_MARGIN

SQUARABLE_TRACE = 1e100  # a scatter matrix within this factor of 1 can be squared again in float64
FLOAT32_EPSILON = float(np.finfo(np.float32).eps)


def is_in_range(traces: Array) -> Array:
    """False for NaN too."""
    return (traces > 1 / SQUARABLE_TRACE) & (traces < SQUARABLE_TRACE)


def is_resolved(values: Array, traces: Array, contract: Contract) -> Array:
    """Whether float64 gives each matrix's least eigenvalue its own digits, to `tol`."""
    return FLOAT64_SUMS * traces < contract.tol * values[:, -1]


def survives_transposing(values: Array, traces: Array, contract: Contract) -> Array:
    """Whether the axes that a Gram matrix's eigenvectors lead to have small enough residuals.

    Each is divided by its singular value, which magnifies its error along the first.
    """
    first = values[:, 0]
    last = values[:, -1]
    residuals = FLOAT64_SUMS * traces * (first / last) ** 0.5
    return residuals < contract.tol * last + contract.floor * first


def is_within_floor(values: Array, traces: Array, contract: Contract) -> Array:
    """Whether float64's rounding moves even a singular value of 0 by less than the floor."""
    return FLOAT64_SUMS * traces < contract.floor**2 * values[:, 0]


def survives_float32(
    values: Array, axes: Array, diagonals: Array, squares: Array, contract: Contract, xp: Namespace
) -> Array:
    """Whether the rounding that each diagonal shows leaves all the eigenpairs within `tol`.

    It is `ScatterRounding`'s estimate, with every column taken to round as much as the worst.
    """
    errors = abs(diagonals - squares) / xp.where(squares > 0, squares, 1)
    worst = LEAST_MARGIN * xp.maximum(errors.max(axis=1), FLOAT32_EPSILON)
    loaded = (axes * axes * squares[:, None]).sum(axis=2)
    residuals = worst[:, None] * xp.sqrt(squares.sum(axis=1, keepdims=True) * loaded)
    return (residuals < contract.tol * values).all(axis=1)
