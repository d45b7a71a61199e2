"""PCA of each matrix in a slab: by its scatter matrix, or by an SVD where that is too coarse."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..accuracy import FLOAT64, Contract, Precision, ladder
from ..accuracy.stacked import (
    is_in_range,
    is_resolved,
    is_within_floor,
    survives_float32,
    survives_transposing,
)
from ..backends import Backend
from ..blocks import Array
from ..blocks.dtypes import EXACT_INTEGERS, difference, is_long_integer

# In a matrix with fewer, float32 products save too little beside the eigenproblem.
FLOAT32_ROWS = 1000
FLOAT32_COLUMNS = 24  # and fewer columns say too little about the rounding


class Solved(NamedTuple):
    """In float64, with an entry for each matrix."""

    axes: Array
    singular_values: Array
    mean: Array


class StackProblem(NamedTuple):
    """What is asked of every matrix. Its methods take some of them, as the backend's arrays."""

    components: int  # how many
    backend: Backend
    contract: Contract
    require_finite: Callable[[], None]  # raises for the first matrix of all that is not

    def ladder(self, first: Array) -> tuple[Precision, ...]:
        """The precisions worth trying for scatter matrices, judging by a stack of just one."""
        _, n, d = first.shape
        if self.components == n:  # centring has made the last null, and only an SVD can show that
            return ()
        if n < FLOAT32_ROWS or not FLOAT32_COLUMNS <= d <= n:
            return (FLOAT64,)
        rungs = ladder(first.dtype, None, self.backend.product_dtypes(sparse=False))
        if len(rungs) > 1 and self._by_scatter(first, rungs[0])[1].all():
            return rungs
        return (FLOAT64,)

    def solve(self, x: Array, rungs: tuple[Precision, ...]) -> Solved:
        """Each matrix climbs the ladder until it meets the contract. The SVD is above the top."""
        if not rungs:
            if not np.isfinite(x).all():
                self.require_finite()
            return _by_svd(x, self.components, self.backend)
        solved, is_good = self._by_scatter(x, rungs[0])
        if not is_good.all():
            doubtful = self.backend.xp.flatnonzero(~is_good)
            for whole, part in zip(solved, self.solve(x[doubtful], rungs[1:]), strict=True):
                whole[doubtful] = part
        return solved

    def _by_scatter(self, x: Array, precision: Precision) -> tuple[Solved, Array]:
        """On the smaller side. The second result says which matrices then meet the contract."""
        count, backend, contract, _ = self
        xp = backend.xp
        _, n, d = x.shape
        if n < d:
            mean, z = backend.stacked_centred(x)
            scatters = z @ z.swapaxes(1, 2)
        else:
            mean, scatters, squares = backend.stacked_scatter(x, precision.dtype)
        diagonals = scatters.diagonal(axis1=1, axis2=2)
        traces = diagonals @ xp.ones(min(n, d))
        in_range = is_in_range(traces)
        if not in_range.all():
            scatters[~in_range] = 0
        values, axes = backend.stacked_eigh(scatters, count)
        singular_values = xp.sqrt(xp.maximum(values, 0))

        is_good = is_resolved(values, traces, contract)
        if n < d:
            axes = (axes / singular_values[:, :, None]) @ z
            is_good &= survives_transposing(values, traces, contract)
        elif squares.all():
            is_good |= is_within_floor(values, traces, contract)
        else:  # LAPACK leaves rounding on constant columns, and mixes them with other null axes
            varies = squares > 0
            is_good |= is_within_floor(values, traces, contract) & varies.all(axis=1)
            axes = axes * varies[:, None]
        if precision is not FLOAT64:
            is_good &= survives_float32(values, axes, diagonals, squares, contract, xp)
        if is_long_integer(x.dtype):  # which were rounded before they were centred
            is_good &= abs(mean).max(axis=1) + xp.sqrt(traces) < EXACT_INTEGERS / 2
        return Solved(axes, singular_values, mean), is_good & in_range


def _by_svd(x: Array, count: int, backend: Backend) -> Solved:
    """For any finite values. Nothing is squared."""
    xp = backend.xp
    # In halves, whose differences cannot overflow. Integers keep their last digits.
    halves = x.astype(np.float64) / 2
    shift = backend.stacked_centred(halves)[0][:, None]
    z = difference(x, 2 * shift) / 2 if is_long_integer(x.dtype) else halves - shift
    offset = xp.full((1, x.shape[1]), 1 / x.shape[1]) @ z
    z -= offset
    sizes = abs(z).max(axis=1)
    _, exponents = xp.frexp(sizes.max(axis=1, keepdims=True))
    # With the largest columns first, small ones keep their digits and constant ones stay 0.
    order = xp.argsort(-sizes, axis=1)[:, None]
    z = xp.ldexp(xp.take_along_axis(z, order, axis=2), -exponents[:, None])
    _, singular_values, axes = xp.linalg.svd(z, full_matrices=False)
    return Solved(
        axes=xp.take_along_axis(axes[:, :count], xp.argsort(order, axis=2), axis=2),
        singular_values=xp.ldexp(singular_values[:, :count], exponents + 1),
        mean=2 * (shift + offset)[:, 0],
    )
