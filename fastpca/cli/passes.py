"""Passes over the data, in batches that keep within `--memory-limit`."""

from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from copy import copy

import numpy as np

from .. import BasePCA, Batch, Dataset
from .._utils.progress import advance, showing
from .._utils.spans import spans
from .writers import Results

BATCH_BYTES = 128 << 20  # as many as a fit reads at a time
READING_SHARE = 1 / 8  # of --memory-limit for a batch, since reading holds several
RESULT_BYTES = 64 << 20
RESULT_SHARE = 1 / 16  # for its results, which are copied and may be turned into text
RESULT_VALUE_BYTES = 8


def batches(data: Dataset, arguments: Namespace, width: int) -> Iterator[Batch]:
    """One pass with a progress bar, in batches that leave room for `width` results a row."""
    batch_bytes = _within_limit(BATCH_BYTES, READING_SHARE, arguments.memory_limit)
    most_rows = rows_at_once(arguments, width)
    with showing(arguments.progress):
        for batch in data.batches(batch_bytes):
            if len(batch) <= most_rows:
                yield batch
            else:
                yield from map(batch.take, spans(len(batch), most_rows))
            advance(len(batch), data.kept_rows)


def results(
    data: Dataset, arguments: Namespace, function: Callable[[Batch], np.ndarray], width: int
) -> Iterator[Results]:
    """The function's values for all rows, beside what identifies each."""
    needs_numbers = arguments.missing == "drop" and data.name_column is None
    for batch in batches(data, arguments, width):
        origin = {}
        if needs_numbers:  # or nothing would show which rows are left
            origin["row"] = batch.numbers
        if len(data.paths) > 1:
            origin["file"] = np.full(len(batch), str(batch.path), object)
        yield Results(origin=origin, identifiers=batch.identifiers, values=function(batch))


def scores(pca: BasePCA, data: Dataset, arguments: Namespace) -> Iterable[Results]:
    """A file that is stored by columns is read once. Wide data has fewer scores than axes."""
    if not data.is_wide_by_columns:
        return results(data, arguments, pca.transform, width=pca.n_components_)
    showing_progress = copy(pca)
    showing_progress.progress = arguments.progress
    values = showing_progress.transform(data)
    return [Results(origin={}, identifiers=data.identifiers(), values=values)]


def rows_at_once(arguments: Namespace, width: int) -> int:
    """Of results that are this wide."""
    result_bytes = _within_limit(RESULT_BYTES, RESULT_SHARE, arguments.memory_limit)
    return result_bytes // (RESULT_VALUE_BYTES * max(1, width))


def _within_limit(size: int, share: float, memory_limit: int | None) -> int:
    if memory_limit is None:
        return size
    return min(size, int(share * memory_limit))
