"""The first pass over the data."""

from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from fastpca_kernels.centred import Centred

from ..accuracy import Precision
from ..accuracy.rounding import diagonal_errors, is_poor_shift
from ..accuracy.storage import rounding_deviations
from ..backends import Backend
from ..blocks import Array, Block
from ..sources import Source
from .moments import Moments, kish_size
from .shift import guess_shift, in_scanned_units, representable

UNDERFLOW = 1e-250  # squares this small have lost digits, or soon will
MOST_SHIFTS = 6  # each finds 7 more digits of the mean, at least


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


class Survey(NamedTuple):
    """What to measure, and how."""

    backend: Backend
    center: bool
    precision: Precision
    scatter: bool  # whether to write out the scatter matrix too

    def of_source(self, source: Source) -> Moments:
        return source.fold(self.of_block, partial(Moments.merged, backend=self.backend))

    def of_block(self, block: Block) -> Moments:
        """NaN and infinity raise."""
        with np.errstate(all="ignore"):
            return _with_storage_rounding(self._about_a_good_shift(block), block)

    def _about_a_good_shift(self, block: Block) -> Moments:
        """The shift is a guess. If the mean shows that it was a poor one, that takes its place."""
        z = guess_shift(block, self.backend, self.center, self.precision.dtype_of(block))
        on_copies = block.rounds_before(z.shift)
        for _ in range(MOST_SHIFTS):
            moments = self._on_copies(block, z.shift) if on_copies else self._in_place(block, z)
            poor = is_poor_shift(
                moments.offset_squares(), moments.squares, block.dtype, block.sparse
            )
            if not poor.any():
                break
            mean = representable(moments.mean_beyond(0), block.dtype)
            shift = np.where(poor, mean, moments.origin)
            if np.array_equal(shift, moments.origin):
                break
            z = z._replace(shift=shift)
            on_copies = block.rounds_before(shift) or block.lacks_values(shift != 0)
            moments = replace(moments, scatter=None)  # the next pass makes another
        return moments

    def _in_place(self, block: Block, z: Centred) -> Moments:
        z, sums = self._sums_in_range(block, z)
        weight = block.weight
        d = block.shape[1]
        offset = sums.values / weight if self.center and weight else np.zeros(d)
        if sums.scatter is not None:
            self.backend.subtract_outer(sums.scatter, weight * offset, offset)
        return Moments(
            rows=len(block),
            weight=weight,
            observations=len(block) if block.roots is None else block.observations().sum(),
            effective_rows=kish_size(block),
            origin=z.shift,
            origin_low=np.zeros(d),
            offset=offset / z.scale,
            unit=z.scale,
            squares=np.maximum(sums.squares - weight * offset**2, 0),
            summed=sums.squares,
            error=sums.error,
            rounding=np.zeros(d),
            steps=np.zeros(d),
            shifted=z.shift != 0 if block.sparse else np.ones(d, bool),
            scatter=sums.scatter,
        )

    def _sums_in_range(self, block: Block, z: Centred) -> tuple[Centred, Sums]:
        """The sums, taken again in float64 or in other units if they overflow or vanish."""
        operand = self.precision.for_scatter(z) if self.scatter else z
        sums = Sums.of(operand, self.backend, self.scatter)
        if not sums.squares_are_in_range():
            block.require_finite()
            z = in_scanned_units(z, self.backend)
        elif not np.isfinite(sums.error).all():  # only the products overflowed
            z = z._replace(dtype=np.float64)
        else:
            return z, sums
        del sums  # and with them the first scatter matrix
        return z, Sums.of(z, self.backend, self.scatter)

    def _on_copies(self, block: Block, shift: np.ndarray) -> Moments:
        """For a shift that kernels cannot apply: to implicit zeros, or to very large integers."""
        parts = block.shifted_parts(shift, self.backend.memory_limit)
        merge = partial(Moments.merged, backend=self.backend)
        moments = reduce(merge, map(self._about_a_good_shift, parts))
        moved = shift != 0
        return replace(
            moments,
            origin=np.where(moved, shift, moments.origin),
            origin_low=moments.origin_low + np.where(moved, moments.origin, 0.0),
            shifted=moments.shifted & ~moved if block.sparse else moments.shifted,
        )


def _with_storage_rounding(moments: Moments, block: Block) -> Moments:
    if not moments.weight:
        return moments
    deviations = np.sqrt(moments.squares / moments.weight) / moments.unit
    stored = block.dtype if block.storage is None else block.storage
    rounding = rounding_deviations(stored, moments.mean_beyond(0), deviations)
    steps = moments.steps
    doubtful = (deviations > 0) & (deviations <= rounding)
    if doubtful.any():
        steps = np.zeros(len(steps))
        steps[doubtful] = block.ranges(np.flatnonzero(doubtful).tolist())
    return replace(moments, rounding=rounding, steps=steps)
