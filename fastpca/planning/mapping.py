"""Apply a function to every block, on the best backend."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .._utils.progress import showing
from ..backends import Backend
from ..blocks import Array, Block
from ..sources import Source, check_out
from .dispatching import dispatch
from .settings import Settings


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
        if out is None:
            return source.map(of_block, width)
        source.fill(of_block, out)
        return out

    if out is not None:
        check_out(out, source, width)
    with showing(False if source.resident else settings.progress):
        result, _ = dispatch(job, source, settings)
    return result
