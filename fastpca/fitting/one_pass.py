"""Adding rows to a summary. Each function returns a new one, so a bad batch adds nothing."""

from dataclasses import replace
from functools import partial

from ..accuracy import FLOAT64
from ..backends import HOST, Backend
from ..backends.room import require_room
from ..blocks import Block, DenseBlock, joined
from ..model import Model
from ..moments import Reduced, Summary, Survey
from ..moments.scaling import scalable
from ..planning import Settings, dispatch
from ..sources import InMemory, Source

BUFFER_BYTES = 32 << 20  # small batches wait until there is this much, and d rows, to reduce
BUFFER_BATCHES = 1024  # or this many, since each is a few Python objects
SCATTER_COPIES = 4  # d x d matrices held at once, in merging and solving
FACTOR_COPIES = 8


def empty_summary(source: Source, settings: Settings) -> Summary:
    """For rows like the source's, or a MemoryError if it would not fit."""
    summary = Summary(columns=source.columns, dtype=source.dtype, center=settings.center)
    require_memory(summary, settings)
    return summary


def require_memory(summary: Summary, settings: Settings) -> None:
    d = summary.columns
    copies = SCATTER_COPIES if summary.squarable else FACTOR_COPIES
    advice = (
        "PCA(n_components).fit does without a d x d matrix if it can read the data again, so give "
        "it an array, fastpca.open_data(path), or a function that returns the iterator"
    )
    job = f"Reading {d:,} columns in one pass"
    require_room(settings.open("numpy"), copies * 8 * d * d, job, advice)


def with_batch(summary: Summary, source: Source, settings: Settings) -> Summary:
    """A small batch on the host is only checked and kept. Any other source is reduced now."""
    source = scalable(source, settings.scale)
    is_on_host = source.resident and source.device is None
    if not is_on_host or (source.rows or 0) * source.row_bytes >= BUFFER_BYTES:
        return _with_reduced(summary, source, settings)
    block = source.whole()
    block.require_finite()
    return _flushed_if_full(summary.with_waiting(block.copied()), source.row_bytes, settings)


def merged(summary: Summary, other: Summary, settings: Settings) -> Summary:
    """Of the rows of both."""
    with settings.open("numpy").active():
        both = summary.merged(other)
    if not other.waiting:
        return both
    return _flushed_if_full(both, InMemory(other.waiting[-1]).row_bytes, settings)


def _flushed_if_full(summary: Summary, row_bytes: float, settings: Settings) -> Summary:
    limit = min(BUFFER_BYTES, settings.memory_bytes or BUFFER_BYTES)
    is_full = summary.waiting_rows * row_bytes >= limit or len(summary.waiting) >= BUFFER_BATCHES
    if is_full and summary.waiting_rows >= summary.columns:
        return flushed(summary, settings)
    return summary


def summarise(source: Source, settings: Settings) -> Summary:
    """Of a whole source, with nothing waiting."""
    summary = empty_summary(source, settings)
    if not source.one_pass:
        return _with_reduced(summary, source, settings)

    def add(block: Block) -> None:
        nonlocal summary
        summary = with_batch(summary, InMemory(block), settings)

    source.fold(add, lambda *_: None)
    return flushed(summary, settings)


def flushed(summary: Summary, settings: Settings) -> Summary:
    """With its waiting batches reduced."""
    if not summary.waiting:
        return summary
    by_dtype: dict[object, list[Block]] = {}  # joining others would lose how each was rounded
    for block in summary.waiting:
        by_dtype.setdefault((block.dtype, tuple(block.storage or ())), []).append(block)
    summary = summary.without_waiting()
    for blocks in by_dtype.values():
        summary = _with_reduced(summary, InMemory(joined(blocks)), settings)
    return summary


def with_model(summary: Summary, model: Model, rows: int) -> Summary:
    """With rows that have the mean and the covariance of a model that kept all its components."""
    assert model.singular_values is not None and model.n_samples is not None
    factor = model.components * model.singular_values[:, None] / model.multiplier
    moments = Survey(HOST, center=False, precision=FLOAT64, scatter=False).of_block(
        DenseBlock(factor)
    )
    moments = replace(
        moments,
        rows=rows,
        observations=rows,
        effective_rows=model.effective_rows or rows,
        weight=model.n_samples,
        origin=model.require_mean(),
    )
    return summary.with_reduced(Reduced(moments, factor))


def _with_reduced(summary: Summary, source: Source, settings: Settings) -> Summary:
    squarable = summary.squarable

    def reduce(source: Source, backend: Backend) -> Reduced:
        of_block = partial(Reduced.of, backend=backend, center=summary.center, squarable=squarable)
        return source.fold(of_block, partial(Reduced.merged, squarable=squarable))

    reduced, notes = dispatch(reduce, source, settings)
    with settings.open("numpy").active():
        return summary.with_reduced(reduced).with_notes(*notes)
