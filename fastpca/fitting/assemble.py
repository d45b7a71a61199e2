"""From a solver's spectrum to a model: null directions, the count to keep, signs and units."""

import numpy as np

from ..accuracy import Contract, Spectrum, verdicts
from ..backends import Backend
from ..blocks import Array
from ..model import FitReport, Model
from ..moments import Columns
from ..planning import Settings
from ..solvers import Request
from ..solvers.basis import extend
from .components import as_components
from .problem import Sample
from .selection import count_to_keep


def assemble(
    spectrum: Spectrum,
    columns: Columns,
    sample: Sample,
    request: Request,
    settings: Settings,
    *,
    solver: str,
    backend: Backend,
    passes: int,
    notes: list[str],
) -> Model:
    values = spectrum.values
    contract = Contract.of(sample.dtype, settings.tol)
    holder = backend.holding(spectrum.vectors)
    null = verdicts.null_directions(spectrum, sample.rounding, holder)
    count = count_to_keep(values, int(np.count_nonzero(~null)), columns, sample, settings)

    d = len(columns.mean)
    left_out = min(sample.observations or d, d) - count
    noise = 0.0
    if left_out > 0:
        noise = (
            verdicts.left_over(spectrum, count, null, columns.total, sample.rounding.by_column)
            / left_out
        )

    def deviation(squares: np.ndarray | float) -> np.ndarray:
        return np.sqrt(squares / sample.divisor) * columns.magnitude

    residuals = spectrum.residuals + spectrum.hidden
    relative_residuals = np.divide(residuals, values, out=np.zeros(len(values)), where=~null)
    converged = verdicts.converged(spectrum, contract)
    report = FitReport(
        solver=solver,
        backend=backend.name,
        passes=passes,
        residuals=_with_length(relative_residuals, count, filler=0),
        rank=int(np.count_nonzero(~null[:count])),
        converged=converged,
        unsettled="" if converged else f"svd_solver={solver!r}",
        iterations=spectrum.iterations,
        notes=notes,
    )
    vectors = spectrum.vectors[:count]
    axes = [columns.expand(vectors, holder), *_filling(vectors, count, columns, holder, request)]
    return Model(
        components=as_components(axes, holder, contract),
        deviations=deviation(_with_length(values, count, filler=0)),
        null=_with_length(null, count, filler=True),
        total_deviation=float(deviation(columns.total)),
        noise_deviation=float(deviation(noise)),
        mean=columns.mean,
        mean_remainder=columns.mean_remainder,
        scale=columns.scale,
        column_deviations=deviation(columns.squares),
        n_samples=sample.weight,
        effective_rows=sample.effective_rows,
        ddof=settings.ddof,
        report=report,
    )


def _with_length(found: np.ndarray, length: int, filler: float) -> np.ndarray:
    if len(found) >= length:
        return found[:length]
    return np.pad(found, (0, length - len(found)), constant_values=filler)


def _filling(
    vectors: Array, count: int, columns: Columns, backend: Backend, request: Request
) -> list[Array]:
    """Axes that make the vectors up to `count`: constant columns, and then any null direction."""
    lacking = count - len(vectors)
    if not lacking:
        return []
    xp = backend.xp
    d = len(columns.mean)
    constant = np.delete(np.arange(d), columns.varying)[:lacking]
    along_constant = np.zeros((len(constant), d))
    along_constant[np.arange(len(constant)), constant] = 1
    start = request.random(xp, lacking - len(constant), vectors.shape[1])
    others, _ = extend(backend, vectors, start, request)
    return [xp.asarray(along_constant), columns.expand(others, backend)]
