"""Eigenvectors of a tridiagonal matrix T, from its values, by twisted factorisations of T - value.

Each takes a few operations for each row. Its error along another vector is the rounding of its
value over their gap, so those of close values are then made orthogonal.
"""

from typing import Any

import numpy as np

from ...threads import Span, run, split
from ..buffers import padded, padded_copy
from ..jit import helper, kernel
from ..simd import VECTOR_BYTES
from ..simd.vectors import (
    absolute,
    copysign,
    lanes,
    load,
    maximum,
    multiply_add,
    splat,
    store,
)
from .dot import dot

LANES = VECTOR_BYTES // 8
LEAST_PIVOT = 1e-60  # stands in for 0, far below the resolution of the values
NEGLIGIBLE = 1e-25  # entries of a vector are set to 0, since subnormal products are slow
ROUNDING = 1e-16  # of a value, relative to the entries that its vector meets
NEIGHBOURS = 32  # for each vector, on average. With more, LAPACK is quicker.
TIED_LENGTH = 0.99  # a vector that `separate` makes so short is left short, for the caller to see


def eigenvectors(
    diagonal: np.ndarray, couplings: np.ndarray, values: np.ndarray, cosine: float, n_threads: int
) -> np.ndarray:
    """As rows, within about that cosine of orthogonal, unless their values are tied."""
    size = len(diagonal)
    vectors = padded((len(values), size), np.float64)
    shifts = padded_copy(values, np.float64)
    sizes = np.empty(len(values))

    def solve_span(span: Span) -> None:
        ratios = padded((3, size, LANES), np.float64)
        solve(diagonal, couplings, shifts, span, ratios[0], ratios[1], ratios[2], vectors, sizes)

    run(solve_span, split(len(values), n_threads, LANES), n_threads)
    separate(shifts, ROUNDING / cosine * sizes, vectors)
    return vectors[:, :size]


@kernel
def solve(
    diagonal: np.ndarray,
    couplings: np.ndarray,
    values: np.ndarray,
    span: Span,
    upwards: np.ndarray,
    downwards: np.ndarray,
    defects: np.ndarray,
    vectors: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """The unit vectors of a span of values, and the size of the entries that each one meets."""
    size = len(diagonal)
    for first in range(span.start, span.stop, LANES):
        _factor(diagonal, couplings, load(values, first), upwards, downwards, defects)
        for lane in range(min(LANES, span.stop - first)):
            vector = vectors[first + lane]
            twist = 0
            least = np.inf
            for i in range(size):
                if defects[i, lane] < least:
                    least = defects[i, lane]
                    twist = i
            vector[twist] = 1
            entry = 1.0
            for i in range(twist - 1, -1, -1):
                entry *= upwards[i, lane]
                vector[i] = entry
            entry = 1.0
            for i in range(twist + 1, size):
                entry *= downwards[i, lane]
                vector[i] = entry
            scale = 1 / np.sqrt(dot(vector, vector, size))
            met = 0.0
            for i in range(size):
                vector[i] = scale * vector[i] if abs(vector[i]) > NEGLIGIBLE else 0.0
                met += abs(diagonal[i]) * vector[i] ** 2
            sizes[first + lane] = max(met, abs(values[first + lane]))


@helper
def _factor(
    diagonal: np.ndarray,
    couplings: np.ndarray,
    value: Any,
    upwards: np.ndarray,
    downwards: np.ndarray,
    defects: np.ndarray,
) -> None:
    """Eliminate from both ends, for the ratios of each entry to the one below it and above it.

    A row's defect is the residual of the vector that is 1 there, and follows those ratios outwards.
    """
    size = len(diagonal)
    up = splat(0.0)
    down = splat(0.0)
    for i in range(size):
        j = size - 1 - i
        up = _ratio(value - splat(diagonal[i]), up, couplings[i], couplings[i + 1])
        down = _ratio(value - splat(diagonal[j]), down, couplings[j + 1], couplings[j])
        store(upwards, (i, 0), up)
        store(downwards, (j, 0), down)
    for i in range(size):  # the couplings beyond the ends are 0
        above = splat(couplings[i]) * load(upwards, (max(i - 1, 0), 0))
        below = splat(couplings[i + 1]) * load(downwards, (min(i + 1, size - 1), 0))
        store(defects, (i, 0), absolute(splat(diagonal[i]) - value + above + below))


@helper
def _ratio(shifted: Any, last_ratio: Any, behind: float, ahead: float) -> Any:
    pivot = multiply_add(splat(-behind), last_ratio, shifted)
    return splat(ahead) / copysign(maximum(absolute(pivot), splat(LEAST_PIVOT)), pivot)


@kernel
def separate(values: np.ndarray, reaches: np.ndarray, vectors: np.ndarray) -> None:
    """Take out of each vector those of the close values before it, unless they are too many.

    Two values are close if their gap is within the reach of either.
    """
    allowed = NEIGHBOURS * len(vectors)
    farthest = 0.0
    for i in range(len(vectors)):
        farthest = max(farthest, reaches[i])
        for other in range(i - 1, -1, -1):
            gap = values[other] - values[i]
            if gap > farthest or allowed == 0:
                break
            if gap > max(reaches[i], reaches[other]):
                continue
            allowed -= 1
            overlap = splat(-dot(vectors[i], vectors[other], vectors.shape[1]))
            for j in range(0, vectors.shape[1], lanes(vectors)):
                part = multiply_add(overlap, load(vectors, (other, j)), load(vectors, (i, j)))
                store(vectors, (i, j), part)
        length = np.sqrt(dot(vectors[i], vectors[i], vectors.shape[1]))
        if length > TIED_LENGTH:
            for j in range(0, vectors.shape[1], lanes(vectors)):
                store(vectors, (i, j), load(vectors, (i, j)) / splat(length))
