"""The driver: plan, survey, solve, verify, and move to a stronger method until the answer holds."""

import math
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ._utils.progress import showing
from .accuracy import Contract, deepen, with_rest
from .assemble import Origin, assemble
from .backends import Backend
from .columns import Columns
from .dispatch import dispatch
from .missing import fit_filled
from .model import Model
from .moments import Moments
from .operators import Data, Operator, Transposed
from .operators.data import survey
from .planner import Plan, fits, plan, product_dtype
from .settings import Settings
from .solvers import SOLVERS, Request, Spectrum
from .solvers.full import GRADED
from .sources import Source, result_dtype
from .summary import Summary

NARROW_REST = 1e-3  # a smaller share of variance left over is lost in float32 products


def fit(source: Source, settings: Settings) -> Model:
    with showing(settings.progress):
        if settings.missing != "raise":
            return fit_filled(partial(_dispatched, settings=settings), source, settings)[0]
        if not source.one_pass:
            return _dispatched(source, settings)
        settings.most_components(None, source.columns)
        summary = Summary.start(source, settings)
        summary.read(source, settings)
        return fit_summary(summary, settings)


def fit_summary(summary: Summary, settings: Settings) -> Model:
    rows, moments = summary.stand_in(settings)
    require_rows(moments.rows, moments.weight, settings)
    settings.most_components(moments.rows, summary.columns)
    model = _dispatched(
        rows, replace(settings, center=summary.center), _Known(moments, summary.dtype)
    )
    return replace(model, report=replace(model.report, passes=1))


class _Known(NamedTuple):
    """The data that a source's centred rows only stand in for."""

    moments: Moments
    dtype: np.dtype


def _dispatched(source: Source, settings: Settings, known: _Known | None = None) -> Model:
    model, note = dispatch(
        partial(_fit, settings=settings, known=known), source, settings, fitting=True
    )
    model.report.notes[:0] = [note] * bool(note)
    return model


def request_for(settings: Settings, dtype: np.dtype, count: int, total: float) -> Request:
    tol = Contract.of(dtype, settings.tol).tol
    if settings.svd_solver == "arpack" and settings.tol is None:
        tol = float(np.finfo(dtype).eps)
    share = settings.fraction and settings.fraction * total
    fixed = None if settings.iterated_power == "auto" else settings.iterated_power
    return Request(
        count,
        tol,
        cache(settings.rng),
        share,
        0.0,
        settings.max_iter,
        settings.n_oversamples,
        fixed,
    )


def require_rows(rows: int, weight: float, settings: Settings) -> None:
    if rows < 2:
        raise ValueError(f"PCA needs at least 2 rows, but got {rows} sample(s): n_samples={rows}.")
    if weight <= settings.ddof:
        what = (
            f"The weights sum to {weight or 'zero'}" if weight != rows else f"There are {rows} rows"
        )
        raise ValueError(
            f"{what}, which must exceed ddof={settings.ddof}. For normalised weights use ddof=0."
        )


def _survey(
    source: Source,
    backend: Backend,
    settings: Settings,
    dtype: Any,
    route: Plan,
    known: _Known | None,
) -> tuple[Data, Columns]:
    moments = survey(
        source, backend, settings.center and not known, dtype, route.solver == "covariance_eigh"
    )
    real = known.moments if known else moments
    require_rows(real.rows, real.weight, settings)
    seen = columns = Columns.of(real, settings.center, settings.scale, settings.ddof)
    if known:
        seen = columns._replace(center=False, mean=np.zeros(source.columns))
    if not 1e-30 < columns.multiplier.min() <= columns.multiplier.max() < 1e30:
        dtype = np.float64
    return Data(source, backend, seen, moments, dtype), columns


def _fit(source: Source, backend: Backend, settings: Settings, known: _Known | None) -> Model:
    if source.rows is not None:
        require_rows(source.rows, math.inf, settings)
    route = plan(source, backend, settings)
    if route.loads:
        source = source.whole().placed(backend)
    data, columns = _survey(
        source, backend, settings, product_dtype(source, backend, settings), route, known
    )
    moments, stored = known or (data.moments, source.dtype)
    wanted = settings.most_components(moments.rows, source.columns)
    count = min(wanted, data.size, data.moments.rows - (data.columns.center and route.transposed))
    contract, notes = Contract.of(result_dtype(stored), settings.tol), []
    if backend.streams and source.device is None:
        notes.append("The data was streamed through the GPU in blocks, not held on it.")
    request = request_for(settings, result_dtype(stored), count, columns.squares.sum())
    spectrum = Spectrum.empty(backend.xp, data.size)
    while count:
        operator: Operator = Transposed(data) if route.transposed else data
        solve = SOLVERS[route.solver]
        spectrum = solve(operator, replace(request, patience=route.patience))
        if spectrum.exhausted and route.fallback:
            notes.append(f"{route.solver} was converging slowly, so {route.fallback} took over.")
            route = Plan(route.fallback, route.transposed, route.patience)
        elif data.dtype == np.float32 and not _narrow_sufficed(spectrum, contract, data):
            notes.append("float32 products were too coarse, so they were redone in float64.")
            passes = data.passes
            del operator, data  # and with them the first covariance matrix
            data, columns = _survey(source, backend, settings, np.float64, route, known)
            data.passes += passes
        elif settings.svd_solver == "auto" and _needs_jacobi(spectrum, data, route):
            notes.append("The columns' units differ too widely for a covariance matrix.")
            route = Plan("full", False, route.seconds)
        else:
            if route.solver != "full":
                spectrum = deepen(solve, operator, request, contract, spectrum)
            spectrum = with_rest(operator, request, spectrum, columns.squares.sum(), data.rank)
            if isinstance(operator, Transposed):
                spectrum = spectrum._replace(vectors=operator.axes(spectrum.vectors))
            break
    origin = Origin(stored, moments.rows, moments.weight, route.solver, data.passes, notes)
    return assemble(spectrum, columns, backend, settings, request, origin)


def _narrow_sufficed(spectrum: Spectrum, contract: Contract, data: Data) -> bool:
    if spectrum.exhausted:
        return True
    complete = len(spectrum.values) >= data.rank
    rest = 1 - spectrum.values.sum() / data.columns.squares.sum()
    return bool(contract.resolves(spectrum).all()) and (
        complete or rest > NARROW_REST or spectrum.rest is not None
    )


def _needs_jacobi(spectrum: Spectrum, data: Data, route: Plan) -> bool:
    """Whether a kept component may be a column in units so small that only `full` can see it."""
    if (
        route.solver == "full"
        or route.transposed
        or spectrum.values[-1] > 1e-12 * spectrum.values[0]
    ):
        return False
    squares = data.columns.squares[data.columns.varying]
    return squares.max() > GRADED**2 * squares.min() and fits(80 * data.size**2, data.backend)
