"""All that PCA needs of rows that cannot be read again, in the space of a d x d matrix."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from fastpca_kernels.centred import Centred

from .backends import Backend, to_host
from .dispatch import dispatch
from .moments import Moments
from .operators.operator import Piece, stack_triangles, triangle
from .planner import fits
from .settings import Settings
from .sources import Block, Matrix, Source, result_dtype
from .sources.source import joined

CONDITION = 1e-7  # a correlation matrix with no smaller eigenvalue loses nothing that matters
BUFFER_BYTES = 32 << 20  # small batches wait until there is this much, or d rows, to reduce at once
BATCH_BYTES = 400  # of Python objects around a waiting batch
_HOST = Backend(1, None)


@dataclass
class Reduced:
    """float32 rows leave a float64 scatter matrix, which holds more than they did.

    Other rows leave a factor R with R'R = scatter, because squaring would lose half their digits.
    """

    moments: Moments
    factor: np.ndarray | None

    @classmethod
    def of(cls, block: Block, backend: Backend, center: bool, squared: bool) -> "Reduced":
        tall = block.values.shape[0] > 2 * block.values.shape[1]
        moments = Moments.of(block, backend, center, np.float64, squared or tall)
        scatter, moments.scatter = to_host(moments.scatter), None
        if squared:
            return cls(replace(moments, scatter=np.ascontiguousarray(scatter)), None)
        if tall and _well_conditioned(scatter, moments.summed):
            return cls(moments, _root(scatter) / moments.unit)
        z = Centred(block.values, moments.origin, moments.unit, block.roots, np.float64)
        return cls(
            moments,
            to_host(triangle(Piece(backend, z, moments.offset * moments.unit))) / moments.unit,
        )

    def rows(self) -> np.ndarray:
        """A few rows with the same scatter as all that were reduced."""
        return (
            _root(self.moments.scatter) / self.moments.unit if self.factor is None else self.factor
        )

    def merge(self, other: "Reduced") -> "Reduced":
        if self.factor is None and other.factor is None:
            return Reduced(self.moments.merge(other.moments, _HOST), None)
        a, b = (replace(part.moments, scatter=None) for part in (self, other))
        factor = np.vstack([self.rows(), other.rows(), a.between(b)])
        if len(factor) > 3 * factor.shape[1]:
            factor = stack_triangles(_HOST, factor)
        return Reduced(a.merge(b, _HOST), factor)


def _scaled(scatter: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    norms = np.sqrt(np.where(squares > 0, squares, 1))
    return scatter / norms / norms[:, None], norms


def _well_conditioned(scatter: np.ndarray, summed: np.ndarray) -> bool:
    from scipy.linalg.lapack import dpotrf

    scaled, _ = _scaled(scatter, summed)
    scaled.flat[:: len(scaled) + 1] += np.where(summed > 0, -CONDITION, 1)
    return dpotrf(scaled.T, overwrite_a=True)[1] == 0


def _root(scatter: Any) -> np.ndarray:
    """R with R'R = scatter, by pivoted Cholesky, which stops at the rank."""
    from scipy.linalg.lapack import dpstrf

    scaled, norms = _scaled(scatter, scatter.diagonal())
    factor, pivots, rank, _ = dpstrf(scaled.T, tol=1e-15, overwrite_a=True)
    return np.triu(factor[:rank]).take(np.argsort(pivots), axis=1) * norms


@dataclass
class Summary:
    """Adding to it either succeeds or changes nothing. It lives on the host."""

    columns: int
    dtype: np.dtype
    center: bool
    names: list[str] | None = None
    reduced: Reduced | None = None
    waiting: list[Block] = field(default_factory=list)
    waiting_rows: int = 0
    waiting_weight: float = 0

    @classmethod
    def start(cls, source: Source, settings: Settings) -> "Summary":
        backend, d = settings.open("numpy"), source.columns
        size = 8 * d * d * (4 if source.result_dtype == np.float32 else 8)
        if not fits(size, backend):
            raise MemoryError(
                f"Reading {d:,} columns in one pass needs about {size / 1e6:,.0f} MB, and "
                f"{backend.memory / 1e6:,.0f} MB may be used. "
                "PCA(n_components).fit does without a d x d matrix if it can read the data again: "
                "give it an array, "
                "fastpca.open_data(path), or a function that returns the iterator."
            )
        return cls(d, source.dtype, settings.center, source.names)

    @property
    def weight(self) -> float:
        return self.waiting_weight + (self.reduced.moments.weight if self.reduced else 0)

    def add(self, source: Source, settings: Settings) -> None:
        """A batch, which if it is small is only checked and kept, or any other source."""
        if (
            isinstance(source, Matrix)
            and source.device is None
            and source.block.values.shape[0] * source.row_bytes < BUFFER_BYTES
        ):
            block = source.block
            block.require_finite()
            self.waiting.append(block.copied())
            self.waiting_rows += block.values.shape[0]
            self.waiting_weight += block.weight
            limit = min(BUFFER_BYTES, settings.open("numpy").memory_limit or np.inf)
            full = self.waiting_rows * source.row_bytes + BATCH_BYTES * len(self.waiting) >= limit
            if full and self.waiting_rows >= self.columns:
                self.flush(settings)
        else:
            self._absorb(self._reduce(source, settings))

    def flush(self, settings: Settings) -> None:
        if self.waiting:
            reduced = self._reduce(Matrix(joined(self.waiting)), settings)
            self.waiting, self.waiting_rows, self.waiting_weight = [], 0, 0
            self._absorb(reduced)

    def merge(self, other: "Summary") -> None:
        if other.reduced is not None:
            self._absorb(deepcopy(other.reduced))
        self.waiting, self.waiting_rows = (
            self.waiting + other.waiting,
            self.waiting_rows + other.waiting_rows,
        )
        self.waiting_weight += other.waiting_weight
        self.dtype = (
            other.dtype
            if result_dtype(other.dtype).itemsize < result_dtype(self.dtype).itemsize
            else self.dtype
        )

    def _reduce(self, source: Source, settings: Settings) -> Reduced:
        squared = result_dtype(self.dtype) == np.float32

        def job(source: Source, backend: Backend) -> Reduced:
            return source.fold(
                partial(Reduced.of, backend=backend, center=self.center, squared=squared),
                Reduced.merge,
            )

        return dispatch(job, source, settings)[0]

    def _absorb(self, reduced: Reduced) -> None:
        self.reduced = reduced if self.reduced is None else self.reduced.merge(reduced)

    def read(self, source: Source, settings: Settings) -> None:
        """A whole source. One that comes in batches is buffered like them."""
        if source.one_pass:
            source.fold(lambda block: self.add(Matrix(block), settings), lambda *_: None)
        else:
            self._absorb(self._reduce(source, settings))

    def stand_in(self, settings: Settings) -> tuple[Matrix, Moments]:
        """Centred rows that have the same PCA as those added, and the true moments."""
        self.flush(settings)
        assert self.reduced is not None
        rows, moments = self.reduced.rows(), self.reduced.moments
        lacking = max(2, min(moments.rows, self.columns)) - len(rows)
        rows = np.pad(rows, ((0, max(0, lacking)), (0, 0)))
        return Matrix(Block(rows)), moments
