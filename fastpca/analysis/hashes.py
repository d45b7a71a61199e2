"""Rows dealt to folds by their values, so that their order and their blocks do not matter."""

from functools import lru_cache

import numpy as np

from .. import Model, Rows
from .._utils.matrices import Array

HASH_BITS = 52  # which float64 holds exactly


def row_hashes(rows: Rows, model: Model) -> Array:
    """As a column."""
    hashes = rows.xp.empty((len(rows), 1))

    def of_slab(span: slice, slab: Rows) -> None:
        hashes[span, 0] = slab_hashes(slab)

    rows.each_slab(model, of_slab)
    return hashes


def slab_hashes(slab: Rows) -> Array:
    """Whole numbers that depend only on each row's cells, whatever block it is in."""
    xp = slab.xp
    values = slab.values()
    values += 0.0  # which turns -0 into 0
    if (gaps := slab.gaps) is not None:
        values[gaps] = 0
    bits = xp.ascontiguousarray(values).view(np.uint64)
    bits ^= bits >> np.uint64(32)  # or round numbers, whose low bits are 0, would collide
    bits *= xp.asarray(_odd_numbers(bits.shape[1]))
    return (bits.sum(axis=1) >> np.uint64(64 - HASH_BITS)).astype(np.float64)


@lru_cache(maxsize=1)
def _odd_numbers(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64) | 1


def first_hashes(hashes: np.ndarray, n_folds: int) -> np.ndarray:
    """The least hash in each fold but the first. Folds have equally many distinct rows."""
    distinct = np.unique(hashes)
    count = min(n_folds, len(distinct))
    return distinct[np.arange(1, count) * len(distinct) // count]
