"""How dense products are divided between threads. Work is counted in products of two numbers.

No two tasks add to the same memory, so results do not depend on how threads are scheduled.
"""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from ...rounds import rounds
from ...sizes import ceil_div, round_up
from ...threads import TASKS_PER_WORKER, Span, split
from ..buffers import SCRATCH_BYTES
from ..simd import MAX_LANES
from .packing import DEPTH

TASK_PRODUCTS = 1 << 22  # about 50 microseconds: less is not worth waking a thread for
ROUND_PRODUCTS = 1 << 35  # a fraction of a second for a thread, after which Ctrl-C is seen
PACKING_PRODUCTS = 64  # what reading and packing one value costs
BLOCK_COLUMNS = 768  # of an output block: wide enough that packing them is under 5% of its work
MOMENT_COLUMNS = 4096  # of a task with no product: their shifts and moments stay in L2
BLOCK_MULTIPLE = 48  # blocks start where a whole tile does, at every vector width


class Block(NamedTuple):
    """The part of z.T @ z that is z[:, left].T @ z[:, right]."""

    left: Span
    right: Span


class ScatterPlan(NamedTuple):
    """A task of z.T @ z is one block, summed over one group's rows into that group's output."""

    workers: int
    groups: int
    blocks: list[Block]
    side: int  # of each output, padded to whole tiles; 0 where only the moments are wanted
    row_products: int


def count_workers(products: int, n_threads: int) -> int:
    """How many threads a job is worth."""
    return max(1, min(n_threads, products // TASK_PRODUCTS))


def _count_groups(n: int, d: int, side: int, workers: int) -> int:
    """A group of rows for each thread, if there are rows and memory enough. Otherwise one."""
    output_bytes = 8 * (side * side + 2 * d)  # float64 products, and two rows of moments
    if workers * output_bytes <= SCRATCH_BYTES and n >= workers * DEPTH:
        return workers
    return 1


def _split_columns(d: int, product: bool, workers: int, groups: int) -> list[Span]:
    parts = ceil_div(d, BLOCK_COLUMNS if product else MOMENT_COLUMNS)
    if groups < workers:
        # The threads share one output, and p parts make a triangle of about p ** 2 / 2 blocks.
        parts = max(parts, math.ceil(math.sqrt(2 * TASKS_PER_WORKER * workers)))
    elif product and d < 2 * BLOCK_COLUMNS:
        parts = 1
    return split(d, parts, BLOCK_MULTIPLE)


def plan_scatter(n: int, d: int, n_threads: int, product: bool) -> ScatterPlan:
    """Divide z.T @ z, or without `product` only its columns' moments, for z of n x d."""
    side = round_up(d, MAX_LANES) if product else 0
    row_products = d * (side + PACKING_PRODUCTS)
    workers = count_workers(n * row_products, n_threads)
    groups = _count_groups(n, d, side, workers)
    columns = _split_columns(d, product, workers, groups)
    blocks = []
    if product:
        blocks += [Block(left, right) for left, right in combinations(columns, 2)]
    # Those on the diagonal are half the work, so they come last, to even out the threads.
    blocks += [Block(span, span) for span in columns]
    return ScatterPlan(
        workers=workers, groups=groups, blocks=blocks, side=side, row_products=row_products
    )


def row_groups(n: int, row_products: int, workers: int, groups: int) -> Iterator[list[Span]]:
    """For each round of a sum over n rows, its rows divided between groups."""
    round_count = n * row_products // (workers * ROUND_PRODUCTS)
    for first, stop in rounds(split(n, round_count, DEPTH), n):
        spans = split(stop - first, groups, MAX_LANES)
        yield [Span(first + span.start, first + span.stop) for span in spans]


def row_tasks(n: int, row_products: int, workers: int) -> list[Span]:
    """The tasks of a product whose n rows are independent. None is longer than about a round."""
    parts = 1 if workers == 1 else TASKS_PER_WORKER * workers
    parts = max(parts, n * row_products // ROUND_PRODUCTS)
    return split(n, parts, MAX_LANES)
