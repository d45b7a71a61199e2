"""How sparse products are divided between threads. Work is counted in stored values, or entries.

No two tasks add to the same memory, so results do not depend on how threads are scheduled.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...threads import TASKS_PER_WORKER, Span, split
from ..buffers import SCRATCH_BYTES
from ..simd import VECTOR_BYTES
from .popular import PANEL_COLUMNS, STRIP_ROWS

CsrMatrix = Any  # any of SciPy's CSR classes

TASK_ENTRIES = 1 << 15  # less is not worth waking a thread for
SLAB_ENTRIES = 1 << 20  # these stay in L3 while every band passes them
GROUP_SLABS = 4  # in place of one, where each thread has copies of a slab of its own
BAND_BYTES = 512 << 10  # the part of an output that one task keeps in L2
BAND_ENTRIES = 2  # a band has at least these in an average row, to repay searching the row
SAMPLE_ENTRIES = 1 << 16  # that show how popular each column is
SPLITTING_ENTRIES = 1 << 11  # that show where to split the columns, to about 1%
WIDE_BAND_BYTES = 256 << 10  # of sums, which share L2 with the entries that are read twice
WIDE_BAND_ENTRIES = 32  # a band of columns has at least these in an average row, to repay its loops
# In the time that `bands.add_band` takes to add one product: measured.
PANEL_ENTRY_COST = PANEL_COLUMNS / 12  # to multiply an entry by a row of a panel, which is in L2
PANEL_COLUMN_COST = PANEL_COLUMNS / 4  # to add a column's sums over a strip to the output
SORTING_COST = 9  # for each entry


class ScatterPlan(NamedTuple):
    """x.T @ x is summed a slab of x's rows at a time. Groups take the slabs in turn."""

    groups: int  # each has an output of its own
    slabs: list[Span]
    bands: list[Span]  # of an output's rows: the tasks of one slab


def split_rows(x: CsrMatrix, parts: int) -> list[Span]:
    """x's rows in at most `parts` spans, of about equal numbers of entries."""
    parts = max(1, min(parts, x.nnz // TASK_ENTRIES))
    entries_before = (x.nnz * np.arange(1, parts) // parts).astype(x.indptr.dtype)
    cuts = np.searchsorted(x.indptr, entries_before).tolist()
    return [Span(start, stop) for start, stop in pairwise([0, *cuts, x.shape[0]])]


class Ranking(NamedTuple):
    """The columns, most entries first."""

    columns: np.ndarray
    popular: int  # how many of them are multiplied as dense panels
    other_entries: int  # about how many are in the rest


def _sample_of_columns(x: CsrMatrix, entries: int) -> np.ndarray:
    """Those of about so many entries."""
    return x.indices[: x.nnz : max(1, x.nnz // entries) | 1]


def rank_columns(x: CsrMatrix) -> Ranking:
    """With as many panels as save the most time, and fit the scratch memory."""
    n, d = x.shape
    sample = _sample_of_columns(x, SAMPLE_ENTRIES)
    entries = np.bincount(sample, minlength=d) * (x.nnz / max(1, len(sample)))
    columns = np.argsort(-entries, kind="stable")
    entries = entries[columns]

    def from_each_panel(by_column: np.ndarray) -> np.ndarray:
        return np.append(np.cumsum(by_column[::-1])[::-1][::PANEL_COLUMNS], 0)

    later = from_each_panel(entries)
    strips_reached = from_each_panel(np.minimum(entries, n / STRIP_ROWS))
    dense = PANEL_ENTRY_COST * later + PANEL_COLUMN_COST * strips_reached
    costs = np.cumsum(dense) - dense + later**2 / (2 * n)  # for each count of panels
    costs[1:] += SORTING_COST * x.nnz
    affordable = SCRATCH_BYTES // (8 * d * PANEL_COLUMNS)
    panels = int(np.argmin(costs[: affordable + 1]))
    return Ranking(columns, min(d, panels * PANEL_COLUMNS), other_entries=int(later[panels]))


def plan_scatter(x: CsrMatrix, ranking: Ranking, n_threads: int) -> ScatterPlan:
    """Threads share one output by bands, unless it is small or x's rows are too short for that."""
    n, d = x.shape
    output_bytes = 8 * d * d
    triangle_bytes = output_bytes // 2
    tasks = TASKS_PER_WORKER * n_threads
    wanted_bands = max(tasks, triangle_bytes // BAND_BYTES)
    bands = split(d, min(wanted_bands, ranking.other_entries // (BAND_ENTRIES * n)))
    bands_pay = len(bands) >= tasks and triangle_bytes > BAND_BYTES
    group_bytes = output_bytes + 8 * d * ranking.popular
    if bands_pay or n_threads * group_bytes > SCRATCH_BYTES:
        return ScatterPlan(groups=1, slabs=split_rows(x, x.nnz // SLAB_ENTRIES), bands=bands)
    slabs = split_rows(x, max(n_threads, GROUP_SLABS * x.nnz // SLAB_ENTRIES))
    return ScatterPlan(groups=min(n_threads, len(slabs)), slabs=slabs, bands=[Span(0, d)])


def row_tasks(x: CsrMatrix, width: int, n_threads: int) -> list[Span]:
    """The tasks of x @ v, where v has `width` columns. Each one's float64 result stays in L2."""
    output_bytes = 8 * x.shape[0] * width
    return split_rows(x, max(TASKS_PER_WORKER * n_threads, output_bytes // BAND_BYTES))


def _count_groups(x: CsrMatrix, cells: int, n_threads: int) -> int:
    """How many groups to work in, if each has an output of its own with so many cells.

    Beyond two, and those that fit the scratch memory, an output is worth its memory and its
    clearing only to a group with as many entries as it has cells.
    """
    affordable = max(2, SCRATCH_BYTES // (8 * cells), x.nnz // cells)
    return max(1, min(n_threads, affordable, x.nnz // TASK_ENTRIES))


def row_groups(x: CsrMatrix, width: int, n_threads: int) -> list[Span]:
    """The groups of rows of x.T @ y, where y has `width` columns."""
    return split_rows(x, _count_groups(x, x.shape[1] * width, n_threads))


def column_groups(x: CsrMatrix, width: int, n_threads: int) -> list[Span]:
    """The groups of columns of x @ (x.T @ v), of about equal numbers of entries."""
    groups = _count_groups(x, x.shape[0] * width, n_threads)
    sample = np.sort(_sample_of_columns(x, SPLITTING_ENTRIES))
    cuts = sample[len(sample) * np.arange(1, groups) // groups].tolist()
    return [Span(start, stop) for start, stop in pairwise(sorted({0, *cuts, x.shape[1]}))]


def band_columns(x: CsrMatrix) -> int:
    """How many columns of x @ (x.T @ v) to take at a time. Each has a vector of sums."""
    n, d = x.shape
    return max(WIDE_BAND_BYTES // VECTOR_BYTES, WIDE_BAND_ENTRIES * n * d // max(1, x.nnz))
