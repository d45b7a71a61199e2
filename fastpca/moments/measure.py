"""The first pass over the data."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fastpca_kernels.centred import Centred

from ..accuracy import Precision
from ..accuracy.rounding import diagonal_errors
from ..backends import Backend
from ..blocks import Array, Block
from ..sources import Source
from .moments import Moments
from .shift import guess_shift, in_scanned_units

UNDERFLOW = 1e-250  # squares this small have lost digits, or soon will


class Sums(NamedTuple):
    """Over the rows of a shifted block Z."""

    values: np.ndarray  # of each column, weighted
    squares: np.ndarray
    scatter: Array | None  # Z'Z, with the squares as its diagonal
    error: np.ndarray  # what that diagonal showed of its rounding

    @classmethod
    def of(cls, z: Centred, backend: Backend, scatter: bool) -> "Sums":
        if not scatter:
            values, squares = backend.moments(z)
            return cls(values, squares, scatter=None, error=np.zeros((2, len(values))))
        matrix, (values, squares, drift) = backend.scatter(z)
        error = diagonal_errors(backend.diagonal(matrix), squares, drift)
        if np.count_nonzero(error):
            backend.set_diagonal(matrix, squares)
        return cls(values, squares, scatter=matrix, error=error)

    def squares_are_in_range(self) -> bool:
        vanished = (self.squares < UNDERFLOW) & ((self.values != 0) | (self.squares > 0))
        return bool(np.isfinite(self.squares).all() and not vanished.any())


def survey(
    source: Source, backend: Backend, center: bool, precision: Precision, scatter: bool
) -> Moments:
    """The moments of all the rows, with their scatter matrix if it is asked for."""
    of_block = partial(
        measure, backend=backend, center=center, precision=precision, scatter=scatter
    )
    return source.fold(of_block, partial(Moments.merged, backend=backend))


def measure(
    block: Block, backend: Backend, center: bool, precision: Precision, scatter: bool
) -> Moments:
    """The moments of one block. NaN and infinity raise."""
    with np.errstate(all="ignore"):
        z = guess_shift(block, backend, center, precision.dtype_for(block.dtype))
        z, sums = _sums_in_range(block, z, backend, scatter)
    weight = block.weight
    offset = sums.values / weight if center and weight else np.zeros(block.shape[1])
    if sums.scatter is not None:
        backend.subtract_outer(sums.scatter, weight * offset, offset)
    return Moments(
        rows=len(block),
        weight=weight,
        origin=z.shift,
        offset=offset / z.scale,
        unit=z.scale,
        squares=np.maximum(sums.squares - weight * offset**2, 0),
        summed=sums.squares,
        error=sums.error,
        shifted=z.shift != 0 if block.sparse else np.ones(block.shape[1], bool),
        scatter=sums.scatter,
    )


def _sums_in_range(
    block: Block, z: Centred, backend: Backend, scatter: bool
) -> tuple[Centred, Sums]:
    """The sums, taken again in float64 or in other units if they overflow or vanish."""
    sums = Sums.of(z, backend, scatter)
    if not sums.squares_are_in_range():
        block.require_finite()
        z = in_scanned_units(z, backend)
    elif not np.isfinite(sums.error).all():  # only the products overflowed
        z = z._replace(dtype=np.float64)
    else:
        return z, sums
    del sums  # and with them the first scatter matrix
    return z, Sums.of(z, backend, scatter)
