"""Apply a function to every block, on the best backend."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._utils.progress import showing
from ..backends import HOST, Backend
from ..backends.room import require_room
from ..blocks import Array, Block
from ..sources import Source, check_out
from .dispatching import dispatch
from .settings import Settings

RESULT_VALUES = 1 << 22  # held at a time on their way to where they are kept
COMPUTED_SHARE = 1 / 8  # of memory_limit, for one copy of what is computed from a block
FEWEST_BYTES = 16 << 20  # so little counts as scratch, and less would only make more calls
FEWER_ROWS = "pass fewer rows at a time, or give transform or project a memmap as out"


def map_blocks(
    function: Callable[[Block, Backend], Array],
    source: Source,
    width: int,
    settings: Settings,
    out: Any = None,
) -> Any:
    """Stack function's `width` columns for every block, in out or in the caller's kind of array."""

    def job(source: Source, backend: Backend) -> Any:
        of_block = partial(function, backend=backend)  # type: ignore[call-arg]
        if backend.memory_limit is not None:
            source = source.cut(_rows_within(backend.memory_limit, source, width))
        elif out is not None or not (source.resident or source.distributed):
            source = source.cut(max(1, RESULT_VALUES // max(1, width)))
        if out is None:
            return source.map(of_block, width)
        source.fill(of_block, out)
        return out

    if out is not None:
        check_out(out, source, width)
    elif source.rows and source.device is None and not source.distributed:
        require_room_for((source.rows, width), source.result_dtype, FEWER_ROWS)
    with showing(False if source.resident else settings.progress):
        result, _ = dispatch(job, source, settings)
    return result


def require_room_for(shape: tuple[int, int], dtype: np.dtype, advice: str) -> None:
    """Refuse a result that the host cannot hold. `memory_limit` is for working memory alone."""
    rows, columns = shape
    result = f"The result, of {rows:,} x {columns:,} values,"
    require_room(HOST, rows * columns * dtype.itemsize, result, advice)


def _rows_within(memory_limit: int, source: Source, width: int) -> int:
    """How many rows to compute on at a time: each has its results, and a copy or its scores."""
    d = source.columns
    if source.density is None:
        held_bytes = 8.0 * d
    else:
        most_components = min(d, memory_limit / (8 * d))  # or the axes alone would not fit
        held_bytes = source.row_bytes + 8 * most_components
    room = max(FEWEST_BYTES, COMPUTED_SHARE * memory_limit)
    return max(1, int(room / (held_bytes + 8 * width)))
