"""Whether a fit should start on the ladder's lowest rung, where products are in fixed point."""

import numpy as np

from ..accuracy import CORRECTED_INT16, Contract, fixed_point_rung
from ..accuracy.forecast import Shares, int16_may_suffice, sample_rows
from ..backends import Backend
from ..blocks import Block, DenseBlock, result_dtype
from ..moments.moments import kish_size
from ..moments.shift import rows_by_weight
from ..sources import Source
from .planner import SLOW_READ, Plan, plan, reads_columns
from .settings import Settings

FEWEST_COLUMNS = 48  # with fewer, rounding the values takes longer than their products gain
FEWEST_PRODUCTS = 1 << 30  # a few milliseconds, beside which the forecast costs little
COLUMNS_PER_CORRECTED = 14  # with fewer for each axis, the exact pass costs what int16 has gained
TERMS_PER_CORRECTED = 300  # likewise for the steps that solve for the correction
FEWEST_CORRECTED = 12  # a pass with fewer axes takes as long as with so many
SAMPLE_COLUMNS = 1024  # of wider data, about this many stand for all
SAMPLE_BYTES = 4 << 20  # of a file, from its start
SAMPLE_SHARE = 1 / 4  # of the smaller side: a larger sample would cost what fixed point gains


def plan_with_forecast(source: Source, backend: Backend, settings: Settings) -> Plan:
    """The plan that counts on int16, if it may write out a matrix for which that should suffice.

    Otherwise the solver is chosen anew, at the price of floating-point products.
    """
    if _is_possible(source, backend, settings):
        hopeful = plan(source, backend, settings, fixed_point=True)
        if _should_succeed(hopeful, source, backend, settings):
            return hopeful
    return plan(source, backend, settings)


def _is_possible(source: Source, backend: Backend, settings: Settings) -> bool:
    offered = backend.product_dtypes(source.density is not None)
    rung = fixed_point_rung(source.dtype)
    if not rung.suits(source.dtype, settings.tol, offered):
        return False
    if rung is CORRECTED_INT16 and not _repays_correcting(source, settings):
        return False
    can_be_sampled = _is_read_by_rows(source) or reads_columns(source, settings)
    return source.device is None and can_be_sampled


def _is_read_by_rows(source: Source) -> bool:
    """Whether its length is known, and its first rows are quick to read."""
    if not source.has_first_rows or not source.rows:
        return False
    return source.fetch_seconds < source.rows * source.row_bytes / SLOW_READ


def _repays_correcting(source: Source, settings: Settings) -> bool:
    """Whether an exact pass over the axes costs little beside a float64 covariance."""
    if not source.resident or source.rows is None or settings.count is None:
        return False
    is_scaled_gram = bool(settings.scale) and source.rows < source.columns
    if source.dtype.itemsize == 1 and not is_scaled_gram:  # it is multiplied exactly
        return False
    size, terms = sorted([source.rows, source.columns])
    vectors = max(settings.count, FEWEST_CORRECTED)
    return size >= COLUMNS_PER_CORRECTED * vectors and terms >= TERMS_PER_CORRECTED * vectors


def _should_succeed(hopeful: Plan, source: Source, backend: Backend, settings: Settings) -> bool:
    direct = hopeful.fallback or hopeful.solver
    if direct.needs != "covariance":
        return False
    terms = source.rows or 0
    size = source.columns
    if direct.side == "rows":
        size, terms = terms, size
    if size < FEWEST_COLUMNS or terms * size**2 < FEWEST_PRODUCTS:
        return False
    with backend.interleaved():
        return _is_promising(source, size, terms, settings)


def _is_promising(source: Source, size: int, terms: int, settings: Settings) -> bool:
    count = 0 if settings.fraction else settings.most_components(source.rows, source.columns)
    if count > SAMPLE_SHARE * min(size, terms):
        return False
    block = _first_block(source)
    if block.sparse or len(block) < sample_rows(count):
        return False
    if block.roots is not None and terms == len(block):
        terms = max(1, round(kish_size(block)))
    rows = _sample(block, sample_rows(count), settings)
    if not np.isfinite(rows).all():  # or they are all alike
        return False
    shares = Shares.of_sample(rows, count)
    if settings.fraction:
        shares = shares._replace(rest=1 - settings.fraction)
    contract = Contract.of(result_dtype(source.dtype), settings.tol)
    return int16_may_suffice(shares, count, size, terms, contract)


def _first_block(source: Source) -> Block:
    if source.has_first_rows:
        return source.first_rows(SAMPLE_BYTES)
    return next(source.column_blocks())


def _sample(block: Block, count: int, settings: Settings) -> np.ndarray:
    """Rows at equal steps through their weight, in evenly spread columns, centred and scaled."""
    n, d = block.shape
    places = np.arange(count) * (n // count)
    if block.roots is not None:
        places = rows_by_weight(block.roots, count)
    columns = slice(None, None, max(1, d // SAMPLE_COLUMNS))
    fill = None if block.fill is None else block.fill[columns]
    rows = DenseBlock(block.values[:, columns], fill=fill).sample(places.tolist())
    with np.errstate(all="ignore"):  # the pass itself reports values that are not finite
        rows -= rows.mean(axis=0)
        if settings.scale:
            norms = np.linalg.norm(rows, axis=0)
            rows /= np.where(norms > 0, norms, 1)
        return rows / abs(rows).max()  # or their squares may overflow
