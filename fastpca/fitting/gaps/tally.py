"""A first pass that counts the gaps, and finds the means of the other cells."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from fastpca_kernels.centred import Centred

from ...backends import Backend
from ...blocks import Array, Block, SparseBlock, result_dtype, to_host
from ...model.filling import filled_cells
from ...planning import Settings, dispatch
from ...sources import Source

HOST_CELLS = 1 << 18  # at a time, in cache
DEVICE_CELLS = 1 << 26
SAME_WEIGHT = 1e-13  # relative: sums of the same weights in another order differ by less


class Tally(NamedTuple):
    """Each array has a value for each column, from its present cells in rows that have a weight."""

    has_gaps: bool  # in any row
    total_weight: float
    observations: float
    weight: np.ndarray
    cells: np.ndarray  # how many observations they are
    sums: np.ndarray
    least: np.ndarray
    most: np.ndarray

    def merged(self, other: "Tally") -> "Tally":
        return Tally(
            has_gaps=self.has_gaps or other.has_gaps,
            total_weight=self.total_weight + other.total_weight,
            observations=self.observations + other.observations,
            weight=self.weight + other.weight,
            cells=self.cells + other.cells,
            sums=self.sums + other.sums,
            least=np.minimum(self.least, other.least),
            most=np.maximum(self.most, other.most),
        )

    @property
    def means(self) -> np.ndarray:
        """0 for a column with no values. Infinity is left for the fit to locate."""
        with np.errstate(all="ignore"):
            means = np.clip(self.sums / self.weight, self.least, self.most)  # a constant stays one
        return np.where(np.isfinite(means), means, 0.0)

    @property
    def is_complete(self) -> np.ndarray:
        """For each column, whether no row that has a weight lacks it."""
        return abs(self.weight - self.total_weight) <= SAME_WEIGHT * self.total_weight

    @property
    def observed(self) -> float:
        """The share of cells that are present, in the columns that have any."""
        has_cells = self.cells > 0
        if self.is_complete[has_cells].all():
            return 1.0
        return float(self.weight[has_cells].mean() / self.total_weight)


def tally(source: Source, settings: Settings) -> Tally:
    if source.one_pass:
        raise ValueError(
            f"missing={settings.missing!r} reads the data more than once. Pass a function that "
            "returns the iterator."
        )
    count = partial(_count, cells=filled_cells(settings.memory_bytes))
    if source.device or settings.backend == "cupy":  # host rows are not worth moving to be counted
        numpy = settings.open("numpy")
        counted, source.rows = count(source if source.device else source.placed(numpy), numpy)
    else:
        (counted, source.rows), _ = dispatch(count, source, settings)
    return counted


def _count(source: Source, backend: Backend, cells: int) -> tuple[Tally, int | None]:
    """The tally, and the number of rows, which a stream knows only once it has been read."""
    return source.fold(partial(_of_block, backend=backend, cells=cells), Tally.merged), source.rows


def _of_block(block: Block, backend: Backend, cells: int) -> Tally:
    with np.errstate(all="ignore"):
        if isinstance(block, SparseBlock):
            parts = map(_of_sparse, block.on_host().split(int(cells / (block.density or 1))))
        elif block.on_device or block.roots is not None:
            parts = map(_of_dense, block.split(DEVICE_CELLS if block.on_device else HOST_CELLS))
        else:
            return _of_unweighted(block, backend)
        return reduce(Tally.merged, parts)


def _of_unweighted(block: Block, backend: Backend) -> Tally:
    z = Centred.plain(block.values, result_dtype(block.dtype).type)
    present, sums, least, most = backend.tally(z)
    return Tally(
        has_gaps=bool((present < len(block)).any()),
        total_weight=float(len(block)),
        observations=float(len(block)),
        weight=present,
        cells=present,
        sums=sums,
        least=least,
        most=most,
    )


def _of_dense(block: Block) -> Tally:
    xp = block.xp
    x = block.values.astype(np.float64)
    weights = xp.asarray(block.weights())
    seen = ~xp.isnan(x)
    has_gaps = not seen.all()
    if block.roots is not None:
        seen &= (weights > 0)[:, None]
        x = xp.where(seen, x, np.nan)
    present = seen.astype(np.float64)
    least, most = _extremes(x, seen, block)
    return Tally(
        has_gaps=has_gaps,
        total_weight=float(weights.sum()),
        observations=float(block.observations().sum()),
        weight=to_host(weights @ present),
        cells=to_host(xp.asarray(block.observations()) @ present),
        sums=to_host(weights @ xp.where(seen, x, 0)),
        least=least,
        most=most,
    )


def _extremes(x: Array, seen: Array, block: Block) -> tuple[np.ndarray, np.ndarray]:
    """Of each column's cells that are not NaN. CuPy cannot reduce with fmin, as is quickest."""
    if not block.on_device:
        return np.fmin.reduce(x, initial=np.inf), np.fmax.reduce(x, initial=-np.inf)
    least = block.xp.where(seen, x, np.inf).min(axis=0)
    most = block.xp.where(seen, x, -np.inf).max(axis=0)
    return to_host(least), to_host(most)


def _of_sparse(block: SparseBlock) -> Tally:
    x = block.values
    d = x.shape[1]
    row_weights = block.weights()
    rows = np.count_nonzero(row_weights)
    weights = np.repeat(row_weights, np.diff(x.indptr))
    gaps = np.isnan(x.data)
    lost = gaps & (weights > 0)
    kept = ~gaps & (weights > 0)
    columns = x.indices[kept]
    values = x.data[kept].astype(np.float64)
    count = rows - np.bincount(x.indices[lost], minlength=d)
    has_zeros = np.bincount(columns, minlength=d) < count
    least = np.where(has_zeros, 0.0, np.inf)
    most = np.where(has_zeros, 0.0, -np.inf)
    np.minimum.at(least, columns, values)
    np.maximum.at(most, columns, values)
    weight = row_weights.sum() - np.bincount(x.indices[lost], weights[lost], minlength=d)
    observations = block.observations()
    lost_observations = np.bincount(x.indices[lost], np.maximum(weights[lost], 1), minlength=d)
    return Tally(
        has_gaps=bool(gaps.any()),
        total_weight=float(row_weights.sum()),
        observations=float(observations.sum()),
        weight=np.where(count > 0, weight, 0.0),
        cells=np.where(count > 0, observations.sum() - lost_observations, 0.0),
        sums=np.bincount(columns, weights[kept] * values, minlength=d),
        least=least,
        most=most,
    )
