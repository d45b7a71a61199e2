"""How dense products are divided between threads. Work is counted in products of two numbers.

No two tasks add to the same memory, so results do not depend on how threads are scheduled.
"""

from collections.abc import Iterator
from itertools import combinations, product
from math import isqrt

import numpy as np

from ...rounds import rounds
from ...sizes import ceil_div, round_up
from ...threads import TASKS_PER_WORKER, Span, split
from ..buffers import SCRATCH_BYTES
from ..simd import MAX_LANES
from .packing import DEPTH

TASK_PRODUCTS = 1 << 22  # about 50 microseconds: less is not worth waking a thread for
ROUND_PRODUCTS = 1 << 35  # a fraction of a second for a thread, after which Ctrl-C is seen
PACKING_PRODUCTS = 64  # what reading and packing one value costs
OWN_OUTPUTS_BYTES = 24 << 20  # at most, for every thread to have its own z.T @ z: they stay in L3
ROUND_BYTES = 4 << 20  # of packed rows for each thread, where they share the output
BLOCK_COLUMNS = 192  # of a block of that output, which stays in L2 while a round's rows pass
BLOCK_MULTIPLE = 48  # blocks start where a whole tile does, at every vector width
ROW_MULTIPLE = 32  # groups of rows start on a whole term of any format: only the last is padded
BLOCKS_PER_WORKER = 8  # at least, where the output is large enough
PACKED_COLUMNS = 256  # of one slab, in a task that packs them
SUMMED_COLUMNS = 1024  # at least, in a task that sums them over all the rows


def count_workers(products: int, n_threads: int) -> int:
    """How many threads a job is worth."""
    return max(1, min(n_threads, products // TASK_PRODUCTS))


def has_own_outputs(n: int, side: int, workers: int) -> bool:
    """Whether each thread should sum a side x side output over rows of its own."""
    has_rows = n >= workers * DEPTH or workers == 1
    return has_rows and workers * 8 * side**2 <= OWN_OUTPUTS_BYTES


def slabs_per_round(slab_bytes: int, slab_products: int, workers: int) -> int:
    """Where threads share the output. Two rounds' panels are held at a time."""
    by_memory = min(workers * ROUND_BYTES, SCRATCH_BYTES // 2) // slab_bytes
    return max(1, min(by_memory, workers * ROUND_PRODUCTS // slab_products))


def packing_tasks(slabs: int, d: int, width: int) -> np.ndarray:
    """Rows of a slab's number, and the start and stop of some strips, of that width."""
    spans = split(d, d // PACKED_COLUMNS, width)
    return np.array([(slab, *span) for slab, span in product(range(slabs), spans)])


def output_blocks(d: int, width: int, workers: int) -> np.ndarray:
    """The upper triangle of z.T @ z, as rows of the starts and stops of rows and columns."""
    # p parts make a triangle of about p ** 2 / 2 blocks.
    parts = max(ceil_div(d, BLOCK_COLUMNS), isqrt(2 * BLOCKS_PER_WORKER * workers))
    spans = split(d, parts, round_up(BLOCK_MULTIPLE, width))
    blocks = [(*left, *right) for left, right in combinations(spans, 2)]
    # Those on the diagonal are half the work, so they come last, to even out the threads.
    return np.array(blocks + [(*span, *span) for span in spans])


def column_tasks(n: int, d: int, workers: int) -> tuple[int, list[Span]]:
    """For sums down each column: how many groups the rows make, and the spans of columns."""
    spans = split(d, min(d // SUMMED_COLUMNS, TASKS_PER_WORKER * workers), MAX_LANES)
    groups = 1 if len(spans) == TASKS_PER_WORKER * workers else workers
    return min(groups, ceil_div(n, MAX_LANES)), spans


def row_groups(n: int, row_products: int, workers: int, groups: int) -> Iterator[list[Span]]:
    """For each round of a sum over n rows, its rows divided between groups."""
    round_count = n * row_products // (workers * ROUND_PRODUCTS)
    for first, stop in rounds(split(n, round_count, DEPTH), n):
        spans = split(stop - first, groups, ROW_MULTIPLE)
        yield [Span(first + span.start, first + span.stop) for span in spans]


def row_tasks(n: int, row_products: int, workers: int) -> list[Span]:
    """The tasks of a product whose n rows are independent. None is longer than about a round."""
    parts = 1 if workers == 1 else TASKS_PER_WORKER * workers
    parts = max(parts, n * row_products // ROUND_PRODUCTS)
    return split(n, parts, MAX_LANES)
