"""Ranges of rows."""

from collections.abc import Iterator


def spans(size: int, step: int) -> Iterator[slice]:
    """Consecutive slices that cover range(size), each `step` long and at least 1."""
    step = max(1, step)
    for start in range(0, size, step):
        yield slice(start, min(start + step, size))
