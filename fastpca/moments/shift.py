"""The shift and unit that a block is measured from, guessed before its mean is known."""

import numpy as np

from fastpca_kernels.centred import Centred

from .._utils.spans import spans
from ..backends import Backend
from ..blocks import Block, SparseBlock, to_host

SAMPLE_ROWS = 32  # their mean is within a fifth of a deviation, which costs no accuracy
FEWEST_ROWS = 4
SAMPLE_CELLS = 1 << 18  # so very wide data gives fewer rows
SAFE_EXPONENT = 30  # magnitudes within 2 ** 30 of 1 can be squared and summed in float32
LARGEST_EXPONENT: dict[type, int] = {np.float32: 120, np.float64: 1000}  # of a unit in that type
# A sparse column is shifted when its mean is this many times its spread. Its products are
# float64, so float32 values can be much further off before they lose digits.
FAR_FLOAT32 = 16
FAR = 0.5


def units(magnitudes: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """Powers of two that bring extreme magnitudes near 1, and 1 for the rest."""
    exponents = np.frexp(magnitudes)[1]
    extreme = abs(exponents) > SAFE_EXPONENT
    if not np.count_nonzero(extreme):
        return np.ones(len(magnitudes))
    largest = LARGEST_EXPONENT[dtype]
    return np.where(extreme, np.ldexp(1.0, -exponents.clip(-largest, largest)), 1.0)


def representable(shift: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Integers stay integers, so that 8-bit data multiplies exactly."""
    return np.rint(shift) if dtype.kind in "iub" else shift


def as_centred(block: Block, shift: np.ndarray, scale: np.ndarray, dtype: type) -> Centred:
    return Centred(block.values, shift, scale, roots=block.roots, dtype=dtype, fill=block.fill)


def guess_shift(block: Block, backend: Backend, center: bool, dtype: type) -> Centred:
    """The block about the mean of a few spread-out rows. A constant column becomes exactly 0."""
    sample = _spread_out_rows(block)
    lowest = sample.min(axis=0)
    highest = sample.max(axis=0)
    shift = np.zeros(block.shape[1])
    if center and (backend.shifts_for_free or not _all_near_zero(lowest, highest)):
        mean = lowest + (sample - lowest).sum(axis=0) / len(sample)
        shift = representable(mean, block.dtype)
    spread = np.maximum(highest - shift, shift - lowest)
    if isinstance(block, SparseBlock):
        # Implicit zeros cannot be shifted, but a column that is far from zero has none.
        ratio = FAR_FLOAT32 if block.dtype == np.float32 else FAR
        far = sample.all(axis=0) & (abs(shift) > ratio * spread)
        if far.any():
            far &= block.full_columns()
        shift = np.where(far, shift, 0.0)
        spread = np.where(far, spread, abs(sample).max(axis=0))
    return as_centred(block, shift, scale=units(spread, dtype), dtype=dtype)


def _spread_out_rows(block: Block) -> np.ndarray:
    """At equal steps through the rows, or through their weight."""
    n, d = block.shape
    count = min(SAMPLE_ROWS, max(FEWEST_ROWS, SAMPLE_CELLS // d))
    if block.roots is None:
        step = max(1, n // count)
        return block.sample(slice(0, min(n, 2 * count * step), step))
    return block.sample(np.unique(rows_by_weight(block.roots, count)).tolist())


def rows_by_weight(roots: np.ndarray, count: int) -> np.ndarray:
    """The places of rows at equal steps through their weight. A heavy one may be repeated."""
    weight = np.cumsum(roots**2)
    return np.searchsorted(weight, (np.arange(count) + 0.5) / count * weight[-1])


def _all_near_zero(lowest: np.ndarray, highest: np.ndarray) -> bool:
    """Whether every column is within its range of zero, and so is not worth a shifted copy."""
    return not np.count_nonzero(np.maximum(lowest, -highest) > highest - lowest)


def in_scanned_units(z: Centred, backend: Backend) -> Centred:
    """z in float64 and in units from every row, for when the sample missed extreme values."""
    n, d = z.shape
    z = z._replace(scale=np.ones(d), dtype=np.float64)
    largest = np.zeros(d)
    for span in spans(n, backend.slab_rows(d)):
        slab = to_host(backend.densified(z.rows(span)))
        largest = np.maximum(largest, abs(slab).max(axis=0))
    if not np.isfinite(largest).all():
        column = np.argmax(largest)
        raise ValueError(f"Column {column} spans more than float64 can hold. Rescale it.")
    return z._replace(scale=units(largest))
