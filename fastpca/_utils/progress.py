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
        self.due, self.passes, self.rows = time.monotonic() + delay, 1, 0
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


@contextmanager
def showing(progress: bool | str) -> Iterator[None]:
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    bar = (
        _Bar(DELAY if progress == "auto" else 0)
        if (watched if progress == "auto" else progress)
        else None
    )
    token = _bar.set(bar)
    try:
        yield
    finally:
        _bar.reset(token)
        if bar and bar.shown is not None:
            bar.shown.close()


def advance(rows: int, total: int | None) -> None:
    if bar := _bar.get():
        bar.advance(rows, total)


def finish_pass(rows: int | None) -> None:
    if bar := _bar.get():
        bar.advance(max(0, (rows or 0) - bar.rows), rows)
        bar.passes, bar.rows = bar.passes + 1, 0


def within_pass() -> AbstractContextManager[None]:
    """Let kernels report how far they are, for a pass that is a single block."""
    return observed(advance) if _bar.get() else nullcontext()
