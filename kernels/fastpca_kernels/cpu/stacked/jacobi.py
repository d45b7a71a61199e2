"""Cyclic Jacobi on as many symmetric matrices at a time as a vector has lanes.

LAPACK spends most of its time on a small matrix in calls and in waiting for divisions.
"""

from typing import Any

import numpy as np

from ..buffers import aligned
from ..jit import inlined, kernel
from ..simd import HAS_AVX512, VECTOR_BYTES
from ..simd.vectors import copysign, lanes, load, multiply_add, splat, sqrt, store, total

LANES = VECTOR_BYTES // 8
JACOBI_SIZE = 48 if HAS_AVX512 else 28  # LAPACK was quicker for larger matrices
MAX_SWEEPS = 50  # convergence is quadratic, and ten are many
CONVERGED = 1e-32  # the squares off the diagonal, over those on it: float64's epsilon squared
TINY = 1e-300  # keeps zeros from being divided by zero


def suits_jacobi(matrices: np.ndarray) -> bool:
    """Whether they are small enough, and fill the lanes."""
    stack, size, _ = matrices.shape
    return size <= JACOBI_SIZE and stack >= LANES


def eigh(matrices: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each matrix's `count` leading eigenvalues, and their vectors as rows.

    A matrix must be zero, or have a trace from 1e-100 to 1e100, so that it can be squared.
    """
    stack, size, _ = matrices.shape
    values = np.empty((stack, count))
    vectors = np.empty((stack, count, size))
    upper, basis = aligned((2, size, size * LANES), np.float64, zero=False)
    _eigh(np.ascontiguousarray(matrices), upper, basis, values, vectors)
    return values, vectors


@inlined
def _rotate(array: np.ndarray, first: Any, second: Any, cosine: Any, sine: Any) -> None:
    """The vectors at two indices."""
    x = load(array, first)
    y = load(array, second)
    store(array, first, cosine * x - sine * y)
    store(array, second, multiply_add(sine, x, cosine * y))


@inlined
def _annihilate(upper: np.ndarray, basis: np.ndarray, p: int, q: int) -> None:
    """Make entry (p, q) zero, by the smaller of the two rotations that do."""
    width = lanes(upper)
    one = splat(1.0)
    entry = load(upper, (p, q * width))
    first = load(upper, (p, p * width))
    second = load(upper, (q, q * width))
    half_gap = splat(0.5) * (second - first)
    radius = sqrt(half_gap * half_gap + entry * entry + splat(TINY))
    tangent = entry / (half_gap + copysign(radius, half_gap))
    cosine = one / sqrt(multiply_add(tangent, tangent, one))
    sine = tangent * cosine
    store(upper, (p, q * width), splat(0.0))
    store(upper, (p, p * width), first - tangent * entry)
    store(upper, (q, q * width), second + tangent * entry)
    for r in range(len(upper)):
        if r != p and r != q:
            with_p = (min(r, p), max(r, p) * width)
            with_q = (min(r, q), max(r, q) * width)
            _rotate(upper, with_p, with_q, cosine, sine)
        _rotate(basis, (p, r * width), (q, r * width), cosine, sine)


@inlined
def _is_diagonal(upper: np.ndarray) -> bool:
    """In every lane."""
    width = lanes(upper)
    on = splat(TINY)
    off = splat(0.0)
    for p in range(len(upper)):
        entry = load(upper, (p, p * width))
        on = multiply_add(entry, entry, on)
        for q in range(p + 1, len(upper)):
            entry = load(upper, (p, q * width))
            off = multiply_add(entry, entry, off)
    return total(off / on) <= CONVERGED


@inlined
def _interleave(matrices: np.ndarray, first: int, upper: np.ndarray, basis: np.ndarray) -> None:
    """Put a matrix in each lane, and start each basis as the identity."""
    width = lanes(upper)
    size = len(upper)
    for p in range(size):
        for q in range(size):
            store(basis, (p, q * width), splat(1.0 if p == q else 0.0))
    for lane in range(width):
        index = min(first + lane, len(matrices) - 1)  # spare lanes repeat the last
        for p in range(size):
            for q in range(p, size):
                upper[p, q * width + lane] = matrices[index, p, q]


@inlined
def _take_leading(
    upper: np.ndarray, basis: np.ndarray, lane: int, values: np.ndarray, vectors: np.ndarray
) -> None:
    """Copy one lane's eigenpairs, largest first."""
    width = lanes(upper)
    size = len(upper)
    for place in range(len(values)):
        best = 0
        for p in range(1, size):
            if upper[p, p * width + lane] > upper[best, best * width + lane]:
                best = p
        values[place] = upper[best, best * width + lane]
        upper[best, best * width + lane] = -np.inf
        for q in range(size):
            vectors[place, q] = basis[best, q * width + lane]


@kernel
def _eigh(
    matrices: np.ndarray,
    upper: np.ndarray,
    basis: np.ndarray,
    values: np.ndarray,
    vectors: np.ndarray,
) -> None:
    """`upper` and `basis` are scratch: square matrices with a vector for each entry."""
    width = lanes(upper)
    size = len(upper)
    for first in range(0, len(matrices), width):
        _interleave(matrices, first, upper, basis)
        for _ in range(MAX_SWEEPS):
            if _is_diagonal(upper):
                break
            for p in range(size - 1):
                for q in range(p + 1, size):
                    _annihilate(upper, basis, p, q)
        for lane in range(min(width, len(matrices) - first)):
            _take_leading(upper, basis, lane, values[first + lane], vectors[first + lane])
