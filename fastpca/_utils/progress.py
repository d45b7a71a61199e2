"""A progress bar on standard error, for jobs that turn out to be long."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from fastpca_kernels.rounds import observed

DELAY = 2.0  # seconds before "auto" shows anything


class _Bar:
    """Counts rows within a pass. tqdm is imported only once there is something to show."""

    def __init__(self, delay: float) -> None:
        self.due = time.monotonic() + delay
        self.passes = 1
        self.rows = 0
        self.shown: Any = None

    def advance(self, rows: int, total: int | None) -> None:
        self.rows += rows
        if self.shown is None and time.monotonic() >= self.due:
            from tqdm.auto import tqdm

            self.shown = tqdm(
                total=total, unit=" rows", unit_scale=True, leave=False, file=sys.stderr
            )
        if self.shown is not None:
            if self.rows < self.shown.n or total != self.shown.total:
                self.shown.reset(total)
            self.shown.set_description(f"fastpca, pass {self.passes}", refresh=False)
            self.shown.update(self.rows - self.shown.n)


_bar: ContextVar[_Bar | None] = ContextVar("bar", default=None)


def _new_bar(progress: bool | str) -> _Bar | None:
    if progress != "auto":
        return _Bar(delay=0) if progress else None
    in_notebook = "ipykernel" in sys.modules
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    return _Bar(DELAY) if in_notebook or on_terminal else None


@contextmanager
def showing(progress: bool | str) -> Iterator[None]:
    """The context in which passes are shown, as an estimator's `progress` asks."""
    bar = _new_bar(progress)
    token = _bar.set(bar)
    try:
        yield
    finally:
        _bar.reset(token)
        if bar and bar.shown is not None:
            bar.shown.close()


def advance(rows: int, total: int | None) -> None:
    """Count more rows of this pass, out of its total if that is known."""
    if bar := _bar.get():
        bar.advance(rows, total)


def finish_pass(rows: int | None) -> None:
    """Fill the bar, and count the next rows from 0."""
    if bar := _bar.get():
        bar.advance(max(0, (rows or 0) - bar.rows), rows)
        bar.passes += 1
        bar.rows = 0


def within_pass() -> AbstractContextManager[None]:
    """Let kernels report how far they are, for a pass that is a single block."""
    return observed(advance) if _bar.get() else nullcontext()
