"""From a solver's spectrum to a model: null directions, the count to keep, signs and units."""

from typing import Any, NamedTuple

import numpy as np

from .accuracy import Contract
from .backends import Array, Backend, spans, to_host
from .columns import Columns
from .model import FitReport, Model
from .selection import gavish_donoho, minka
from .settings import Settings
from .solvers import Request, Spectrum
from .solvers.basis import extend
from .sources import epsilon, result_dtype

NEAR_TIE = 10  # loadings within this many `tol` of the largest count as tied for the sign rule
NULL_MARGIN = 10  # a value within this many of its own errors of zero is zero


class Origin(NamedTuple):
    """What a spectrum was computed from."""

    dtype: np.dtype
    rows: int | None
    weight: float | None
    given: bool = False  # a covariance matrix, so values are variances and not sums of squares


def assemble(
    spectrum: Spectrum,
    columns: Columns,
    backend: Backend,
    settings: Settings,
    request: Request,
    origin: Origin,
    solver: str,
    passes: int,
    notes: list[str],
) -> Model:
    d, dtype, values = len(columns.mean), result_dtype(origin.dtype), spectrum.values
    contract, rows, weight = Contract.of(dtype, settings.tol), origin.rows, origin.weight
    n = (
        weight if isinstance(weight, int) and weight > 1 else rows
    )  # whole weights are repeated rows
    divisor = 1.0 if origin.given or weight is None else weight - settings.ddof
    name, backend = backend.name, backend.holding(spectrum.vectors)
    rounding = _storage_rounding(columns, origin, divisor)
    null = _null(spectrum, columns, backend, rounding)
    count = settings.most_components(rows, d)
    if settings.fraction:
        count = max(1, len(values))
    elif settings.n_components == "mle":
        count = minka(np.pad(values, (0, d - len(values))), int(np.sum(~null)), n or 0)
    elif settings.n_components == "gavish-donoho":
        count = gavish_donoho(values, int(np.sum(~null)), n or 1, len(columns.varying) or 1)
    found = min(count, len(values))
    total, others = columns.squares.sum(), max(0, min(n or d, d) - count)
    rest = total - values.sum() if spectrum.rest is None else spectrum.rest
    rest = (
        0.0
        if len(values) >= min(len(columns.varying), (rows or d + 1) - columns.center)
        else max(rest, 0.0)
    )
    rest += values[found:][~null[found:]].sum()
    if rest <= rounding.sum() or null[:found].any():
        rest = 0.0

    def padded(kept: np.ndarray, filler: float) -> np.ndarray:
        return (
            kept[:found]
            if found == count
            else np.pad(kept, (0, count - found), constant_values=filler)
        )

    def deviation(squares: Any) -> Any:
        return np.sqrt(squares / divisor) * columns.magnitude

    residuals = np.divide(
        spectrum.residuals + spectrum.noise, values, out=np.zeros(len(values)), where=~null
    )
    judged = spectrum._replace(errors=0 * values) if origin.given else spectrum
    converged = not len(values) or bool(contract.holds(judged).all())
    null = padded(null, True)
    report = FitReport(
        solver,
        name,
        passes,
        padded(residuals, 0),
        int(np.sum(~null)),
        converged,
        spectrum.iterations,
        notes,
    )
    axes = _completed(spectrum.vectors[:found], count, columns, backend, request)
    return Model(
        _signed(axes, backend, dtype, NEAR_TIE * contract.default_tol),
        deviation(padded(values, 0)),
        null,
        float(deviation(total)),
        float(deviation(rest / others)) if others else 0.0,
        columns.mean,
        columns.scale,
        deviation(columns.squares),
        weight,
        settings.ddof,
        report,
    )


def _storage_rounding(columns: Columns, origin: Origin, divisor: float) -> np.ndarray:
    """The sum of squares that storing its values may have added to each varying column."""
    eps = epsilon(origin.dtype)
    squares = columns.squares[columns.varying]
    if origin.given:
        return 4 * eps * squares
    means = (columns.mean * columns.multiplier)[columns.varying]
    return eps**2 * squares + (eps * means) ** 2 * divisor


def _null(
    spectrum: Spectrum, columns: Columns, backend: Backend, rounding: np.ndarray
) -> np.ndarray:
    """Directions whose variance is explained by storage rounding and the solver's error."""
    values = spectrum.values
    # An iteration that was cut short has a large error bound, but its values are still real.
    solver = np.minimum(NULL_MARGIN * spectrum.errors, 1e-13 * values[:1])
    null = values <= solver + rounding.max(initial=0)
    if null.any():
        suspects = spectrum.vectors[backend.xp.asarray(np.flatnonzero(null))]
        null[null] = values[null] <= solver[null] + to_host(
            (suspects * suspects) @ backend.xp.asarray(rounding)
        )
    return null


def _completed(
    vectors: Array, count: int, columns: Columns, backend: Backend, request: Request
) -> Array:
    """Axes on all columns, made up to `count` with constant columns and then any null direction."""
    if len(vectors) == count:
        return columns.expand(vectors, backend)
    xp, d = backend.xp, len(columns.mean)
    constant = np.delete(np.arange(d), columns.varying)[: count - len(vectors)]
    others, _ = extend(
        backend,
        vectors,
        request.random(xp, count - len(vectors) - len(constant), vectors.shape[1]),
        request,
    )
    alone = np.zeros((len(constant), d))
    alone[np.arange(len(constant)), constant] = 1
    return xp.concatenate(
        [columns.expand(vectors, backend), xp.asarray(alone), columns.expand(others, backend)]
    )


def _signed(axes: Array, backend: Backend, dtype: np.dtype, near: float) -> np.ndarray:
    """The axes on the host, each with its largest entry positive; near-ties go to the first."""
    xp, out = backend.xp, np.empty(axes.shape, dtype)
    for span in spans(len(axes), 8 * backend.slab_rows(axes.shape[1])):
        part = xp.ascontiguousarray(axes[span])
        sizes = abs(part)
        leading = (sizes >= (1 - near) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
        out[span] = to_host(part * xp.sign(part[xp.arange(len(part)), leading])[:, None])
    return out
