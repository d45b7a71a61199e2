"""The last step of a symmetric product, of which kernels compute only the upper triangle."""

import numpy as np

from .jit import kernel

BAND_ROWS = 8  # a column of this many float64 rows fills one cache line of the lower triangle


@kernel
def mirror(out: np.ndarray) -> None:
    """Copy the upper triangle over the lower. Columns past the last row's are left alone."""
    for top in range(0, len(out), BAND_ROWS):
        for j in range(top, len(out)):
            for i in range(top, min(top + BAND_ROWS, j)):
                out[j, i] = out[i, j]
