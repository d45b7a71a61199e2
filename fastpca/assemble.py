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
SOLVER_FLOOR = 1e-13  # of the largest singular value: what float64 cannot tell from nothing
NULL_MARGIN = 10  # a value within this many of its own errors of zero is zero


class Origin(NamedTuple):
    """What a spectrum was computed from, and how."""

    dtype: np.dtype
    rows: int | None
    weight: float | None
    solver: str
    passes: int  # 0 for a given covariance matrix, whose values are not sums of squares
    notes: list[str]

    @property
    def n(self) -> int | None:
        """Whole weights are repeated rows."""
        return self.weight if isinstance(self.weight, int) and self.weight > 1 else self.rows


def assemble(
    spectrum: Spectrum,
    columns: Columns,
    backend: Backend,
    settings: Settings,
    request: Request,
    origin: Origin,
) -> Model:
    d, dtype, values = len(columns.mean), result_dtype(origin.dtype), spectrum.values
    contract, holder = Contract.of(dtype, settings.tol), backend.holding(spectrum.vectors)
    divisor = (origin.weight or 0) - settings.ddof if origin.passes else 1.0
    rounding = _storage_rounding(columns, origin, divisor)
    null = _null(spectrum, holder, rounding)
    count = _count(values, int(np.count_nonzero(~null)), columns, settings, origin)
    others = min(origin.n or d, d) - count
    noise = _rest(spectrum, count, null, columns, rounding) / others if others > 0 else 0.0

    def kept(found: np.ndarray, filler: float) -> np.ndarray:
        lacking = count - len(found)
        return (
            found[:count] if lacking <= 0 else np.pad(found, (0, lacking), constant_values=filler)
        )

    def deviation(squares: Any) -> Any:
        return np.sqrt(squares / divisor) * columns.magnitude

    residuals = np.divide(spectrum.residuals + spectrum.noise, values, out=0 * values, where=~null)
    # A given matrix is the truth, so its small values are not in doubt.
    judged = spectrum if origin.passes else spectrum._replace(errors=0 * values)
    report = FitReport(
        solver=origin.solver,
        backend=backend.name,
        passes=origin.passes,
        residuals=kept(residuals, 0),
        rank=int(np.count_nonzero(~null[:count])),
        converged=not len(values) or bool(contract.holds(judged).all()),
        iterations=spectrum.iterations,
        notes=origin.notes,
    )
    axes = _completed(spectrum.vectors[:count], count, columns, holder, request)
    return Model(
        components=_signed(axes, holder, dtype, NEAR_TIE * contract.default_tol),
        deviations=deviation(kept(values, 0)),
        null=kept(null, True),
        total_deviation=float(deviation(columns.squares.sum())),
        noise_deviation=float(deviation(noise)),
        mean=columns.mean,
        scale=columns.scale,
        column_deviations=deviation(columns.squares),
        n_samples=origin.weight,
        ddof=settings.ddof,
        report=report,
    )


def _count(
    values: np.ndarray, rank: int, columns: Columns, settings: Settings, origin: Origin
) -> int:
    d = len(columns.mean)
    if settings.n_components == "mle":
        return minka(np.pad(values, (0, d - len(values))), rank, origin.n or 0)
    if settings.n_components == "gavish-donoho":
        return gavish_donoho(values, rank, origin.n or 1, len(columns.varying) or 1)
    return max(1, len(values)) if settings.fraction else settings.most_components(origin.rows, d)


def _rest(
    spectrum: Spectrum, count: int, null: np.ndarray, columns: Columns, rounding: np.ndarray
) -> float:
    """The sum of squares outside the first `count` axes, or 0 if rounding explains it."""
    values, total = spectrum.values, columns.squares.sum()
    unfound = total - values.sum() if spectrum.rest is None else spectrum.rest
    if len(values) == len(columns.varying) or (len(values) and null[-1]):
        unfound = 0.0
    rest = max(unfound, 0.0) + values[count:][~null[count:]].sum()
    floor = SOLVER_FLOOR**2 * total
    if rest <= floor + rounding.sum():
        outside = 1 - to_host((spectrum.vectors[:count] ** 2).sum(axis=0))
        return rest if rest > floor + outside.clip(0) @ rounding else 0.0
    return rest


def _storage_rounding(columns: Columns, origin: Origin, divisor: float) -> np.ndarray:
    """The sum of squares that storing its values may have added to each varying column."""
    eps = epsilon(origin.dtype)
    squares = columns.squares[columns.varying]
    if not origin.passes:
        return 4 * eps * squares
    means = (columns.mean * columns.multiplier)[columns.varying]
    return eps**2 * squares + (eps * means) ** 2 * divisor


def _null(spectrum: Spectrum, backend: Backend, rounding: np.ndarray) -> np.ndarray:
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
