"""z.T @ z: it chooses a format, and runs the covariance kernels on the threads."""

from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...centred import Centred
from ...rounds import rounds
from ...sizes import ceil_div, round_up
from ...threads import Span, run, split
from ..buffers import aligned
from ..mirror import mirror
from ..simd import HAS_AVX2, HAS_POPCOUNT, HAS_VNNI, LINE_BYTES, MAX_LANES, VECTOR_BYTES
from ..simd.bits import BITS
from ..simd.codes import LARGEST_CODED
from ..simd.formats import PAIRS, rows_per_term
from ..totals import added_up, own_outputs
from . import coded, covariance, division, fixed_point, integers
from .byte_centring import as_sums_of_quads, centre_product
from .covariance import Runs
from .packing import DEPTH, in_memory_order, is_column_major
from .strips import Floats, Panel, allocate_panels

SPARE_COLUMNS = LINE_BYTES // 8  # after each row of z.T @ z, so that rows do not share cache sets
L1_PANEL_BYTES = 24 << 10  # a narrow matrix's panel is halved if it then stays in L1


class _Packing(NamedTuple):
    """How a matrix goes into panels."""

    matrix: Callable[[], covariance.Matrix]  # for one thread
    dtype: np.dtype  # the panels' format
    terms: int

    @property
    def width(self) -> int:
        """Columns that are packed together."""
        return max(MAX_LANES, VECTOR_BYTES // self.dtype.itemsize)

    @property
    def height(self) -> int:
        """Rows of a slab."""
        return self.terms * rows_per_term(self.dtype)


def scatter(z: Centred, n_threads: int) -> tuple[np.ndarray, np.ndarray]:
    """z.T @ z, and z's `moments`. In fixed point those are of the values before rounding."""
    if integers.suits(z):
        u = integers.as_bytes(z, _small_bytes(z.shape[1]), n_threads)
        packing = _byte_packing(u, z.shape[1])
        product, moments = _product(z, packing, n_threads)
        if packing.dtype == BITS:
            as_sums_of_quads(product, moments, z.shape[0], n_threads)
        moments = centre_product(z, u, product, moments, n_threads)
    else:
        product, moments = _product(z, _float_packing(z), n_threads)
    mirror(product, n_threads)
    return product, moments


def _small_bytes(columns: int) -> int | None:
    """The largest value for which this CPU has a quicker format, if it has one."""
    if HAS_AVX2 and not HAS_VNNI:
        return integers.LARGEST_SMALL
    return LARGEST_CODED if HAS_POPCOUNT and columns >= coded.FEWEST_COLUMNS else None


def _byte_packing(u: integers.Bytes, columns: int) -> _Packing:
    if coded.suits(u, columns):
        return _Packing(partial(coded.coded, u), coded.FORMAT, coded.TERMS)
    return _Packing(lambda: u, u.ones.dtype, integers.TERMS)


def _float_packing(z: Centred) -> _Packing:
    d = z.shape[1]
    half = DEPTH // 2
    if z.dtype == np.int16:
        is_single = z.x.dtype.kind in "fV" and z.x.itemsize <= 4
        floats = Floats(*in_memory_order(z._replace(dtype=np.float32 if is_single else np.float64)))
        # Half as many pairs: more rows would need coarser steps.
        return _Packing(partial(fixed_point.rounded, floats, d), PAIRS, half)
    y = Floats(*in_memory_order(z))
    dtype = np.dtype(z.dtype)
    terms = half if half * d * dtype.itemsize <= L1_PANEL_BYTES else DEPTH
    return _Packing(lambda: y, dtype, terms)


def _product(z: Centred, packing: _Packing, n_threads: int) -> tuple[np.ndarray, np.ndarray]:
    """The upper triangle, and the moments that packing found."""
    n, d = z.shape
    side = round_up(d, packing.width)
    row_products = d * (side + division.PACKING_PRODUCTS)
    workers = division.count_workers(n * row_products, n_threads)
    add = _add_by_rows if division.has_own_outputs(n, side, workers) else _add_by_blocks
    out, panels = add(z, packing, row_products, workers, shape=(side, side + SPARE_COLUMNS))
    return out[:d, :d], panels.moments[:, :, :d].sum(axis=0)


def _runs_of(x: np.ndarray) -> Runs:
    """x's memory, or none if no two of its values are adjacent."""
    if x.flags.c_contiguous:
        return Runs(x.ctypes.data, size=x.nbytes, number=1, stride=0)
    if is_column_major(x):
        x = x.T
    size = x[0].nbytes if x.strides[1] == x.itemsize else 0
    return Runs(x.ctypes.data, size=size, number=len(x), stride=x.strides[0])


def _add_by_rows(
    z: Centred, packing: _Packing, row_products: int, workers: int, shape: tuple[int, int]
) -> tuple[np.ndarray, Panel]:
    """Each thread packs and multiplies rows of its own, into an output of its own."""
    n, d = z.shape
    stored = z.x.T if z.transposed else z.x
    first_slab = _runs_of(stored[: packing.height])
    panels = allocate_panels(workers, d, packing.terms, packing.dtype)
    outs = own_outputs(workers, shape)

    def work(task: tuple[int, Span]) -> None:
        group, rows = task
        panel = Panel(*(array[group] for array in panels))
        y = packing.matrix()
        covariance.add_rows(y, first_slab, stored.strides[0], rows, Span(0, d), panel, outs[group])

    for spans in division.row_groups(n, row_products, workers, groups=workers):
        run(work, enumerate(spans), workers)
    return added_up(outs), panels


def _add_by_blocks(
    z: Centred, packing: _Packing, row_products: int, workers: int, shape: tuple[int, int]
) -> tuple[np.ndarray, Panel]:
    """The threads share packed rows, and take blocks of the one output in turn.

    When a thread finds no block left, it goes on to pack the next round's rows in other panels.
    """
    n, d = z.shape
    height = packing.height
    slab_bytes = packing.terms * d * packing.dtype.itemsize
    slabs = division.slabs_per_round(slab_bytes, height * row_products, workers)
    spans = split(n, ceil_div(n, slabs * height), height)
    slabs = ceil_div(max(stop - start for start, stop in spans), height)
    panels = allocate_panels(min(2, len(spans)) * slabs, d, packing.terms, packing.dtype)
    out = aligned(shape, np.float64)
    matrices = [packing.matrix() for _ in range(workers)]
    tasks = division.packing_tasks(slabs, d, packing.width)
    blocks = division.output_blocks(d, packing.width, workers)

    def run_round(packed: Panel, count: int, free: Panel, rows: Span) -> None:
        taken_blocks, taken_tasks = np.zeros((2, 1), np.int64)

        def work(y: covariance.Matrix) -> None:
            covariance.add_slabs(packed, count, blocks, taken_blocks, out)
            covariance.pack_slabs(y, rows, free, tasks, taken_tasks)

        run(work, matrices, workers)

    free = Panel(*(array[:slabs] for array in panels))
    packed = Panel(*(array[slabs:] for array in panels))
    count = 0
    for rows in chain(rounds(spans, n), [Span(n, n)]):
        run_round(packed, count, free, rows)
        packed, free = free, packed
        count = rows.stop - rows.start
    return out, panels
