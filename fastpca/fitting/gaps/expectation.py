"""The E step: one pass that sums what the present cells imply under the current factors."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from fastpca_kernels.threads import run, split

from ..._utils.spans import spans
from ...backends import Backend
from ...backends.blas import blas_threads
from ...blocks import Array, Block, Namespace, to_host
from ...model.factors import Factors
from ...model.posterior import OUTER_VALUES, Posterior, slabs
from ...model.triangles import triangle
from ...sources import Source

THREAD_CELLS = 1 << 16  # fewer are not worth waking a thread for
THREAD_BYTES = 64 << 20  # that threads' own sums may take together
THREAD_SHARE = 1 / 4  # of the memory, at most


class Expected(NamedTuple):
    """Weighted sums over rows. y is a row's factors followed by a 1, and x its scaled values.

    Sums of y y' are packed as `Triangle` does.
    """

    weight: float
    outer: Array  # of y y'
    outer_at_gaps: Array  # for each column, of y y' over the rows that lack it
    products: Array  # for each column, of x y over the rows that have it
    squares: Array  # for each column, of x ** 2
    residual_squares: float  # about the expected factors
    factor_variance: float  # the trace of the factors' covariance

    @classmethod
    def nothing(cls, d: int, q: int, xp: Namespace) -> "Expected":
        size = triangle(q + 1).size
        return cls(
            weight=0.0,
            outer=xp.zeros(size),
            outer_at_gaps=xp.zeros((d, size)),
            products=xp.zeros((d, q + 1)),
            squares=xp.zeros(d),
            residual_squares=0.0,
            factor_variance=0.0,
        )

    def merged(self, other: "Expected") -> "Expected":
        """It overwrites the largest of its own arrays."""
        self.outer_at_gaps[...] += other.outer_at_gaps
        sums = {name: getattr(self, name) + getattr(other, name) for name in _SMALL}
        return self._replace(**sums)


_SMALL = [name for name in Expected._fields if name != "outer_at_gaps"]


def expected_bytes(d: int, q: int) -> int:
    return 8 * d * (q + 2) * (q + 3) // 2


def expectation(source: Source, backend: Backend, factors: Factors) -> Expected:
    """On the host."""
    of_block = partial(_of_block, backend=backend, factors=factors)
    return source.fold(of_block, Expected.merged)


def _of_block(block: Block, backend: Backend, factors: Factors) -> Expected:
    """Each thread takes a run of rows, so the sums do not depend on scheduling."""
    d, q = factors.loadings.shape
    workers = 1
    if backend.xp is np and len(block) * d >= 2 * THREAD_CELLS:
        room = min(THREAD_BYTES, THREAD_SHARE * backend.memory)
        affordable = min(len(block) * d // THREAD_CELLS, int(room // expected_bytes(d, q)))
        workers = max(1, min(backend.n_threads, affordable))
    runs = split(len(block), workers)
    totals = [Expected.nothing(d, q, backend.xp) for _ in runs]

    def add_run(index: int) -> None:
        start, stop = runs[index]
        for slab in slabs(block, q, backend, workers, slice(start, stop)):
            posterior = Posterior(factors, slab, backend.xp)
            totals[index] = _add(totals[index], posterior, backend.xp.asarray(slab.weights()))

    with blas_threads(1 if workers > 1 else backend.n_threads):
        run(add_run, range(len(runs)), workers)
    return Expected(*map(to_host, reduce(Expected.merged, totals)))


def _add(total: Expected, posterior: Posterior, weights: Array) -> Expected:
    xp = posterior.xp
    patterns = posterior.patterns
    n, q = posterior.scores.shape
    lower = triangle(q + 1)
    y = xp.concatenate([posterior.scores, xp.ones((n, 1))], axis=1)
    outer = lower.outer(y, xp)
    outer[:, : triangle(q).size] += posterior.packed_covariances
    outer *= weights[:, None]

    absent = (1 - patterns.seen)[patterns.of_row].T
    for span in spans(len(patterns.columns), OUTER_VALUES // lower.size):
        total.outer_at_gaps[xp.asarray(patterns.columns[span])] += absent[span] @ outer
    traces = posterior.packed_covariances[:, xp.asarray(triangle(q).diagonal)].sum(axis=1)
    residual_squares = xp.einsum("ij,ij->i", posterior.residuals, posterior.residuals)
    return total._replace(
        weight=total.weight + float(weights.sum()),
        outer=total.outer + outer.sum(axis=0),
        products=total.products + posterior.values.T @ (y * weights[:, None]),
        squares=total.squares + weights @ posterior.values**2,
        residual_squares=total.residual_squares + float(weights @ residual_squares),
        factor_variance=total.factor_variance + float(weights @ traces),
    )
