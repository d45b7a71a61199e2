"""Which cells of some rows are missing, at a bit a cell."""

import math

import numpy as np

from .. import BasePCA, Rows
from .._utils.matrices import Matrix, to_numpy


def packed_gaps(pca: BasePCA, X: Matrix, columns: np.ndarray | slice) -> np.ndarray:
    """Of the columns that a mask or a slice selects."""
    width = math.ceil(pca.model_.column_deviations[columns].size / 8)

    def pack(rows: Rows) -> np.ndarray:
        if not rows.has_gaps:
            return np.zeros((len(rows), width), np.uint8)
        return np.packbits(to_numpy(rows.gaps)[:, columns], axis=1)

    return to_numpy(pca.map_rows(pack, X, width)).astype(np.uint8, copy=False)


def unpacked_seen(packed: np.ndarray, columns: int) -> np.ndarray:
    """True where a cell is present."""
    return np.unpackbits(packed, axis=1, count=columns) == 0


def count_gaps(packed: np.ndarray) -> int:
    return int(np.bitwise_count(packed).sum())
