"""PCA of every matrix in a stack: small ones a slab at a time, and large ones by the driver."""

import math
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastpca_kernels.threads import run

from .._utils.progress import advance, showing
from .._utils.spans import spans
from ..accuracy import Contract
from ..backends import Backend
from ..backends.blas import blas_threads
from ..blocks import Array, to_host
from ..planning import Settings, dispatch
from ..planning.mapping import require_room_for
from ..sources import InMemory, Source
from ..sources.stack import Stack
from .entry import fit
from .signs import signed
from .stacked import StackProblem

# The driver's half a millisecond for each call is repaid past these, by threads and by Lanczos.
LARGE_CELLS = 1 << 20
LARGE_SIDE = 200
CELL_BYTES = 64  # at most, of working memory: the SVD holds eight copies in float64
SLAB_CELLS = 1 << 19  # enough to hide the Python around a slab, and few enough to stay in cache
THREAD_CELLS = 1 << 14  # at least, for each thread: fewer do not repay waking it
SERIAL_BLAS_SIDE = 16  # past this BLAS starts threads of its own, which would compete with ours
ROUND_SLABS = 32  # for each thread, between reports of progress
FEWER_MATRICES = "pass fewer matrices at a time, or ask for fewer components"


class BatchedPCA(NamedTuple):
    """The result of `batched_pca`. Each field has an entry for each matrix."""

    components: Any
    explained_variance: Any
    mean: Any


def fit_stack(stack: Stack, settings: Settings) -> BatchedPCA:
    """The results are on the side of the bus where the stack is."""
    n, d = stack.block.shape
    if n < 2 or n <= settings.ddof:
        raise ValueError(
            f"Each matrix has {n} row(s). PCA needs at least 2, and more than ddof={settings.ddof}."
        )
    count = settings.most_components(n, d)
    if stack.device is None:
        require_room_for((stack.count * count, d), stack.result_dtype, FEWER_MATRICES)
    empty = partial(stack.xp.empty, dtype=stack.result_dtype)
    with stack.device or nullcontext():
        out = BatchedPCA(
            components=empty((stack.count, count, d)),
            explained_variance=empty((stack.count, count)),
            mean=empty((stack.count, d)),
        )
        limit = settings.memory_bytes or math.inf
        is_large = n * d >= LARGE_CELLS or min(n, d) > LARGE_SIDE or n * d * CELL_BYTES > limit
        with showing(settings.progress):
            if is_large:
                _fit_in_turn(stack, settings, out)
            elif stack.count:
                dispatch(partial(_fit_slabs, stack, settings.ddof, out), stack, settings)
    return out


def _fit_in_turn(stack: Stack, settings: Settings, out: BatchedPCA) -> None:
    quiet = replace(settings, progress=False)
    for index in range(stack.count):
        model = fit(InMemory(stack.matrix(index)), quiet)
        with np.errstate(over="ignore"):
            _write(out, index, (model.components, model.deviations**2, model.mean), stack)
        advance(stack.height, stack.rows)


def _fit_slabs(stack: Stack, ddof: float, out: BatchedPCA, _: Source, backend: Backend) -> None:
    xp = backend.xp
    problem = StackProblem(
        components=out.components.shape[1],
        backend=backend,
        contract=Contract.of(stack.result_dtype, tol=None),
        require_finite=stack.require_finite,
    )

    def read(span: slice) -> Array:
        return to_host(stack.slab(span)) if xp is np else xp.asarray(stack.slab(span))

    def fit_slab(span: slice) -> None:
        with np.errstate(all="ignore"):  # each thread has its own
            axes, singular_values, mean = problem.solve(read(span), rungs)
            variances = (singular_values / math.sqrt(stack.height - ddof)) ** 2
            _write(out, span, (signed(axes, xp, problem.contract), variances, mean), stack)

    with np.errstate(all="ignore"):
        rungs = problem.ladder(read(slice(0, 1)))
    slabs, workers = _divide(stack, backend)
    side = min(stack.block.shape)
    for turn in spans(len(slabs), workers * ROUND_SLABS):
        parts = slabs[turn]
        with blas_threads(1) if workers > 1 and side > SERIAL_BLAS_SIDE else nullcontext():
            run(fit_slab, parts, workers)
        advance((parts[-1].stop - parts[0].start) * stack.height, stack.rows)


def _divide(stack: Stack, backend: Backend) -> tuple[list[slice], int]:
    """Slabs of matrices, and how many threads work on them."""
    cells = stack.height * stack.columns
    if backend.streams:
        return list(spans(stack.count, backend.slab_bytes // (8 * cells))), 1
    room = (backend.memory_limit or math.inf) / (CELL_BYTES * cells)  # in matrices
    workers = max(1, int(min(backend.n_threads, room, stack.count * cells / THREAD_CELLS)))
    matrices = min(SLAB_CELLS / cells, room / workers, math.ceil(stack.count / workers))
    return list(spans(stack.count, int(matrices))), workers


def _write(out: BatchedPCA, place: int | slice, results: tuple[Any, ...], stack: Stack) -> None:
    move = to_host if stack.device is None else stack.xp.asarray
    for field, result in zip(out, results, strict=True):
        field[place] = move(result)
