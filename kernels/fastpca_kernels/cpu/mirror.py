"""The last step of a symmetric product, of which kernels compute only the upper triangle."""

import numpy as np

from ..threads import TASKS_PER_WORKER, Span, run, split
from .jit import kernel
from .totals import TASK_ENTRIES

BAND_ROWS = 8  # a column of this many float64 rows fills one cache line of the lower triangle


def mirror(out: np.ndarray, n_threads: int = 1) -> None:
    """Copy the upper triangle over the lower. Columns past the last row's are left alone."""
    parts = min(TASKS_PER_WORKER * n_threads, out.size // TASK_ENTRIES)
    bands = reversed(split(len(out), parts, BAND_ROWS))  # the longest first
    run(lambda rows: _fill_rows(out, rows), bands, n_threads)


@kernel
def _fill_rows(out: np.ndarray, rows: Span) -> None:
    for top in range(rows.start, rows.stop, BAND_ROWS):
        bottom = min(top + BAND_ROWS, rows.stop)
        for j in range(bottom):
            for i in range(max(top, j + 1), bottom):
                out[i, j] = out[j, i]
