"""The accuracy contract: whether a spectrum meets it, and digging deeper where it does not."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .operators import Deflated, Operator
from .solvers import Request, Solver, Spectrum
from .solvers.problem import RESOLUTION, allowance

SUBTRACTABLE = 1e-9  # a smaller share of the total has too few digits left after subtracting
PROBES = 256  # they put a trace within 9%, and far closer where many directions share it
EXACT_HEAD = 4e-15  # residuals, relative to the largest value, of directions fit to be deflated


class Contract(NamedTuple):
    tol: float
    floor: float
    default_tol: float

    @classmethod
    def of(cls, dtype: np.dtype, tol: float | None) -> "Contract":
        default, floor = (1e-4, 1e-6) if dtype == np.float32 else (1e-6, 1e-13)
        return cls(default if tol is None else tol, floor, default)

    def holds(self, spectrum: Spectrum, top: float = 0.0, floor: float | None = None) -> np.ndarray:
        """For each eigenpair, whether its value and its residual are within the contract."""
        values, top = spectrum.values, max(top, spectrum.values[0])
        small_residual = spectrum.residuals + spectrum.noise <= self.tol * values + self.floor * top
        allowed = allowance(values, self.tol, self.floor if floor is None else floor, top)
        return small_residual & (spectrum.errors <= 2 * allowed)

    def resolves(self, spectrum: Spectrum, top: float = 0.0) -> np.ndarray:
        """Whether it holds without the floor, as whitening and the rank need, where float64 can."""
        if self.tol >= self.default_tol:
            return self.holds(spectrum, top, RESOLUTION)
        return self.holds(spectrum, top) & self._replace(tol=self.default_tol).resolves(
            spectrum, top
        )


def deepen(
    solve: Solver, operator: Operator, request: Request, contract: Contract, spectrum: Spectrum
) -> Spectrum:
    """Where rounding from large eigenvalues hides small ones, deflate the large and solve again."""
    values, top = spectrum.values, max(request.top, spectrum.values[0])
    resolved = contract.resolves(spectrum, top)
    if spectrum.exhausted or resolved.all():
        return spectrum
    # An error e in a deflated direction of value v leaves e / sqrt(v) behind, and e is about
    # 1e-15 of values[0]. To keep that under the floor, each round goes only so far down.
    count = int(np.argmin(resolved & (values / top >= (values[0] / top) ** 2 / 100)))
    if not count:
        return spectrum
    head = spectrum
    if spectrum.residuals[:count].max() > EXACT_HEAD * values[0]:
        head = solve(operator, replace(request, count=count, share=None, tol=0.0))
    share = None if request.share is None else request.share - values[:count].sum()
    request = replace(request, count=request.count - count, share=share, top=top)
    leading = operator.backend.xp.asarray(head.vectors[:count])
    remainder = Deflated(operator, leading)
    tail = deepen(solve, remainder, request, contract, solve(remainder, request))
    values, residuals, errors, noise = (
        np.concatenate([getattr(head, name)[:count], getattr(tail, name)])
        for name in ("values", "residuals", "errors", "noise")
    )
    vectors = operator.backend.xp.concatenate([leading, remainder.to_parent(tail.vectors)])
    errors[count:] = np.maximum(errors[count:], allowance(tail.values, 0, RESOLUTION, top))
    values = np.minimum.accumulate(values)  # a tie across the cut may round either way
    iterations, exhausted = spectrum.iterations + tail.iterations, head.exhausted or tail.exhausted
    return Spectrum(values, vectors, residuals, errors, noise, iterations, exhausted)


def with_rest(
    operator: Operator, request: Request, spectrum: Spectrum, total: float, rank: int
) -> Spectrum:
    """With what is left of the total, measured where subtracting would round it away."""
    values, xp = spectrum.values, operator.backend.xp
    if len(values) >= rank or values[-1] <= (10 * RESOLUTION) ** 2 * total:
        return spectrum._replace(rest=0.0)
    if spectrum.rest is not None or total - values.sum() > SUBTRACTABLE * total:
        return spectrum
    remainder = Deflated(operator, xp.asarray(spectrum.vectors))
    # The whole basis if it is small. Else Hutchinson's estimate, from entries of variance 1 / 12.
    probes = (
        xp.eye(remainder.size)
        if remainder.size <= PROBES
        else request.random(xp, PROBES, remainder.size) * (12 / PROBES) ** 0.5
    )
    return spectrum._replace(
        rest=float(remainder.sum_slabs(probes, lambda _, scores: (scores * scores).sum()))
    )
