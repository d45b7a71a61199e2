"""Whether a fit should start on the ladder's lowest rung, where products are in fixed point."""

import numpy as np

from ..accuracy import INT16, Contract
from ..accuracy.forecast import Shares, int16_may_suffice, sample_rows
from ..backends import Backend
from ..blocks import Block, result_dtype
from ..sources import Source
from .planner import Plan, plan, reads_columns
from .settings import Settings

FEWEST_COLUMNS = 48  # with fewer, rounding the values takes longer than their products gain
FEWEST_PRODUCTS = 1 << 30  # a few milliseconds, beside which the forecast costs little
SAMPLE_COLUMNS = 1024  # of wider data, about this many stand for all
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
    if not INT16.suits(source.dtype, settings.tol, offered):
        return False
    return source.device is None and (source.resident or reads_columns(source, settings))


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
    block = next(source.column_blocks())
    if block.roots is not None:
        return False
    rows = _sample(block, sample_rows(count), settings)
    if not (np.isfinite(rows).all() and rows.any()):
        return False
    shares = Shares.of_sample(rows, count)
    if settings.fraction:
        shares = shares._replace(rest=1 - settings.fraction)
    contract = Contract.of(result_dtype(source.dtype), settings.tol)
    return int16_may_suffice(shares, count, size, terms, contract)


def _sample(block: Block, count: int, settings: Settings) -> np.ndarray:
    """Evenly spread rows and columns, centred, and scaled if the fit is."""
    n, d = block.shape
    columns = slice(None, None, max(1, d // SAMPLE_COLUMNS))
    rows = block.values[:: n // count, columns][:count].astype(np.float64)
    if block.fill is not None:
        rows = np.where(np.isnan(rows), block.fill[columns], rows)
    with np.errstate(invalid="ignore"):  # the pass itself reports values that are not finite
        rows -= rows.mean(axis=0)
        if settings.scale:
            norms = np.linalg.norm(rows, axis=0)
            rows /= np.where(norms > 0, norms, 1)
    return rows
