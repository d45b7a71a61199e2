"""The rows that the report shows, chosen in one pass and in bounded memory."""

from argparse import Namespace
from typing import NamedTuple

import numpy as np

from .. import BasePCA, Batch, Dataset, analysis
from .passes import batches

# The plots show a sample of at most so many rows and cells, but of no fewer rows than the least.
SAMPLE_ROWS = 20_000
SAMPLE_CELLS = 8_000_000
LEAST_SAMPLE_ROWS = 100
LIMIT_BYTES_PER_CELL = 32  # under --memory-limit: the sample is joined, and then extended
EXTREMES = 10  # rows that are kept for each statistic
JUDGING_SHARE = 0.5  # components for each row, beyond which T² says little of a fitted row
PLOTTED_COMPONENTS = 2


class Outlier(NamedTuple):
    """A row with one of the largest values of a statistic."""

    value: float
    position: int  # among all the rows
    row: Batch


class Selection(NamedTuple):
    judge: BasePCA  # the model that gave T² and SPE
    sample: Batch  # rows drawn at random, or all of them
    plotted: Batch  # those, and any outliers that they lack
    by_t2: list[Outlier]  # the largest first
    by_spe: list[Outlier]


def select_rows(pca: BasePCA, data: Dataset, arguments: Namespace) -> Selection:
    judge = _judge(pca)
    sampled = _sample_positions(data, arguments.memory_limit)
    sample = []
    by_t2: list[Outlier] = []
    by_spe: list[Outlier] = []
    start = 0
    for batch in batches(data, arguments, width=judge.n_components_):
        stop = start + len(batch)
        picks = sampled[(start <= sampled) & (sampled < stop)] - start
        if len(picks):
            sample.append(batch.take(picks))
        t2, spe = analysis.t2_and_spe(judge, batch)
        by_t2 = _largest(by_t2, t2, batch, start)
        by_spe = _largest(by_spe, spe, batch, start)
        start = stop

    unsampled = {x.position: x.row for x in by_t2 + by_spe if x.position not in sampled}
    joined = Batch.join(sample)
    plotted = Batch.join([joined, *unsampled.values()])
    return Selection(judge=judge, sample=joined, plotted=plotted, by_t2=by_t2, by_spe=by_spe)


def _judge(pca: BasePCA) -> BasePCA:
    """With nearly as many components as rows, all rows have the same T² and no SPE."""
    if pca.fit_report_.rank > max(PLOTTED_COMPONENTS, JUDGING_SHARE * pca.n_samples_):
        return pca.truncate(PLOTTED_COMPONENTS)
    return pca


def _sample_positions(data: Dataset, memory_limit: int | None) -> np.ndarray:
    rows = data.kept_rows
    assert rows is not None  # since the fit has read them
    cells = SAMPLE_CELLS
    if memory_limit is not None:
        cells = min(cells, memory_limit // LIMIT_BYTES_PER_CELL)
    count = min(rows, SAMPLE_ROWS, max(LEAST_SAMPLE_ROWS, cells // data.shape[1]))
    return np.sort(np.random.default_rng(0).choice(rows, count, replace=False))


def _largest(so_far: list[Outlier], values: np.ndarray, batch: Batch, start: int) -> list[Outlier]:
    """Of the outliers so far and the rows of a batch, which starts at position `start`."""
    least = so_far[-1].value if len(so_far) == EXTREMES else -np.inf
    found = [
        Outlier(value=values[at], position=start + at, row=batch.take(np.array([at])))
        for at in np.argsort(values)[-EXTREMES:]
        if values[at] > least
    ]
    return sorted(so_far + found, key=lambda outlier: -outlier.value)[:EXTREMES]
