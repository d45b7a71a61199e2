"""The shift and unit that a block is measured from, guessed before its mean is known."""

from typing import Any

import numpy as np

from fastpca_kernels.centred import Centred

from .backends import Backend, spans, to_host
from .sources import Block

SAMPLE_ROWS = 32  # their mean is within a fifth of a deviation, which costs no accuracy
SAMPLE_VALUES = 1 << 18
SAFE = 30  # magnitudes within this many powers of two of 1 can be squared and summed in float32


def units(magnitudes: np.ndarray) -> np.ndarray:
    """Powers of two that bring extreme magnitudes near 1, and 1 for the rest."""
    exponents = np.frexp(magnitudes)[1]
    extreme = abs(exponents) > SAFE
    if not np.count_nonzero(extreme):
        return np.ones(len(magnitudes))
    return np.ldexp(1.0, -exponents.clip(-1000, 1000) * extreme)


def representable(shift: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Integers stay integers, so that 8-bit data multiplies exactly."""
    return np.rint(shift) if dtype.kind in "iub" else shift


def anchored(block: Block, backend: Backend, center: bool, dtype: Any) -> Centred:
    """The block about the mean of a few spread-out rows. A constant column becomes exactly 0."""
    x, (n, d) = block.values, block.values.shape
    sparse = hasattr(x, "indptr")
    count = min(SAMPLE_ROWS, max(4, SAMPLE_VALUES // d))
    step = max(1, n // count)
    if block.roots is None or block.roots.all():
        sample = to_host(x[::step][: 2 * count])
    else:
        weighed = np.flatnonzero(block.roots)
        sample = to_host(
            x[weighed[:: max(1, len(weighed) // count)].tolist() if len(weighed) else [0]]
        )
    sample = (sample.toarray() if sparse else sample).astype(np.float64)
    lowest, highest = sample.min(axis=0), sample.max(axis=0)
    shift = np.zeros(d)
    # Where shifting costs a copy, columns within half their range of zero are near enough.
    if center and (
        backend.shifts_for_free or np.count_nonzero(abs(lowest + highest) > 2 * (highest - lowest))
    ):
        shift = representable(lowest + (sample - lowest).sum(axis=0) / len(sample), x.dtype)
    spread = np.maximum(highest - shift, shift - lowest)
    if sparse:
        # Implicit zeros cannot be shifted, but a column far from zero has none. Products
        # are float64, so float32 values can be much further off before they lose digits.
        far = sample.all(axis=0) & (abs(shift) > spread * (16 if x.dtype == np.float32 else 0.5))
        if far.any():
            far &= full_columns(x)
        shift, spread = shift * far, np.where(far, spread, abs(sample).max(axis=0))
    return Centred(x, shift, _usable(units(spread), dtype), block.roots, dtype)


def full_columns(x: Any) -> np.ndarray:
    counts = np.zeros(x.shape[1], int)
    for span in spans(x.nnz, 1 << 22):
        counts += np.bincount(to_host(x.indices[span]), minlength=x.shape[1])
    return counts == x.shape[0]


def rescanned(z: Centred, backend: Backend) -> Centred:
    """z in float64 and in units from every row, for when the sample missed extreme values."""
    z = z._replace(scale=np.ones_like(z.scale), dtype=np.float64)
    largest = np.zeros(z.shape[1])
    for span in spans(z.shape[0], backend.slab_rows(z.shape[1])):
        slab = to_host(backend.explicit(z.rows(span)))
        largest = np.maximum(
            largest, abs(slab.toarray() if hasattr(slab, "toarray") else slab).max(axis=0)
        )
    if not np.isfinite(largest).all():
        raise ValueError(
            f"Column {np.argmax(largest)} spans more than float64 can hold. Rescale it."
        )
    return z._replace(scale=units(largest))


def _usable(unit: np.ndarray, dtype: Any) -> np.ndarray:
    return unit.clip(2.0**-120, 2.0**120) if dtype == np.float32 else unit
