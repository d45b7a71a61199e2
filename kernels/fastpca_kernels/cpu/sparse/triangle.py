"""The upper triangle of z.T @ z, summed a slab of rows at a time."""

from collections.abc import Callable
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from ...centred import Centred
from ...threads import Span, run, split
from ..buffers import aligned
from . import popular
from .bands import add_band, allocate_picked, pick
from .division import Ranking
from .entries import csr
from .popular import PANEL_COLUMNS, STRIP_ROWS


class _Tasks(NamedTuple):
    """For one slab."""

    copying: list[Callable[[], None]]
    multiplying: list[Callable[[], None]]  # once all is copied


class Triangle:
    """Products with a popular column are kept by panel until `finish`. The others go to `out`."""

    def __init__(
        self, z: Centred, ranking: Ranking, bands: list[Span], out: np.ndarray, n_threads: int
    ) -> None:
        self.matrix = csr(z)
        self.scale = z.scale
        # Products are in float64, but values that fit float32 are read twice as fast from it.
        fits_float32 = z.is_unchanged and np.can_cast(z.x.dtype, np.float32)
        self.dtype = np.dtype(np.float32 if fits_float32 else np.float64)
        self.ranking = ranking
        self.ranks = np.argsort(ranking.columns).astype(np.uint32)
        self.bands = bands
        self.out = out
        self.n_threads = n_threads
        self.products = {
            first: aligned((len(out) - first, PANEL_COLUMNS), np.float64)
            for first in range(0, ranking.popular, PANEL_COLUMNS)
        }

    def add(self, slab: Span) -> None:
        entries = self.matrix.indptr[slab.stop] - self.matrix.indptr[slab.start]
        spans = split(slab.stop - slab.start, self.n_threads, STRIP_ROWS)
        parts = [Span(slab.start + start, slab.start + stop) for start, stop in spans]
        panels = self._panel_tasks(slab, parts, entries)
        bands = self._band_tasks(slab, parts, entries)
        run(call, panels.copying + bands.copying, self.n_threads)
        run(call, panels.multiplying + bands.multiplying, self.n_threads)

    def finish(self) -> None:
        def place(first: int) -> None:
            popular.place_panel(self.products[first], self.ranking.columns[first:], self.out)

        run(place, self.products, self.n_threads)

    def _panel_tasks(self, slab: Span, parts: list[Span], entries: int) -> _Tasks:
        if not self.products:
            return _Tasks([], [])
        strips = popular.allocate_strips(slab.stop - slab.start, len(self.out), entries, self.dtype)

        def sort(rows: Span) -> None:
            popular.sort_strips(self.matrix, slab, rows, self.scale, self.ranks, strips)

        def multiply(first: int) -> None:
            panel = aligned((STRIP_ROWS, PANEL_COLUMNS), self.dtype)
            popular.add_panel(strips, first, panel, self.products[first])

        return _Tasks(
            copying=[partial(sort, rows) for rows in parts],
            multiplying=[partial(multiply, first) for first in self.products],
        )

    def _band_tasks(self, slab: Span, parts: list[Span], entries: int) -> _Tasks:
        wanted = (self.ranks >= self.ranking.popular).astype(np.uint8)
        if not wanted.any():
            return _Tasks([], [])
        picked = allocate_picked(slab.stop - slab.start, entries)

        def copy(rows: Span) -> None:
            pick(self.matrix, slab, rows, self.scale, wanted, picked)

        return _Tasks(
            copying=[partial(copy, rows) for rows in parts],
            multiplying=[partial(add_band, picked, self.out, band) for band in self.bands],
        )
