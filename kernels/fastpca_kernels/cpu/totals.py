"""An output for each thread. The threads clear and add them up too, so more take no longer."""

import numpy as np

from ..threads import run, split
from .buffers import aligned

TASK_ENTRIES = 1 << 17  # about 50 microseconds: less is not worth waking a thread for


def _bands(outs: np.ndarray) -> list[slice]:
    """Of each output's rows."""
    parts = min(len(outs), outs.size // TASK_ENTRIES)
    return [slice(*span) for span in split(outs.shape[1], parts)]


def own_outputs(workers: int, shape: tuple[int, ...]) -> np.ndarray:
    """Zeros of that shape for each worker, in float64."""
    outs = aligned((workers, *shape), np.float64, zero=False)
    run(lambda band: outs[:, band].fill(0), _bands(outs), workers)
    return outs


def added_up(outs: np.ndarray) -> np.ndarray:
    """outs.sum(axis=0), in a new array."""
    total = np.empty(outs.shape[1:])

    def add(band: slice) -> None:
        with np.errstate(all="ignore"):  # padding holds anything
            outs[:, band].sum(axis=0, out=total[band])

    run(add, _bands(outs), len(outs))
    return total
