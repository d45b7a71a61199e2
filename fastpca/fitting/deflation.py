"""Take the large eigenvalues out, to find what their rounding had hidden."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..accuracy import Contract, Spectrum, verdicts
from ..accuracy.contract import RESOLUTION, allowance
from ..accuracy.storage import StorageRounding
from ..blocks import Array, to_host
from ..operators import DataOperator, Operator, Transposed
from ..solvers import Request, Solver

TINY_ANGLE = 1e-9  # whose square is lost beside 1
PROBES = 256  # they put a trace within 9%, and far closer where many directions share it


def resolve_small_values(
    solver: Solver, operator: Operator, request: Request, contract: Contract, spectrum: Spectrum
) -> Spectrum:
    """Deflate the pairs that are resolved and solve for the others again, until all are."""
    top = max(request.top, spectrum.values[0])
    count = verdicts.deflatable(spectrum, contract, top)
    if not count:
        return spectrum
    beyond = partial(_solve_beyond, solver, operator, request, contract, spectrum)
    rank = verdicts.apparent_rank(spectrum, contract, top)
    if rank > count:
        at_once = beyond(rank)
        if verdicts.deflation_was_harmless(at_once, rank, contract, top):
            return at_once
    return beyond(count)


def _solve_beyond(
    solver: Solver,
    operator: Operator,
    request: Request,
    contract: Contract,
    spectrum: Spectrum,
    count: int,
) -> Spectrum:
    """With its first `count` pairs deflated, and the others found again."""
    top = max(request.top, spectrum.values[0])
    head = spectrum
    if not verdicts.exact_enough_to_deflate(spectrum, count):
        head = solver.solve(operator, replace(request, count=count, target_sum=None, tol=0.0))

    target_sum = request.target_sum
    if target_sum is not None:
        target_sum -= spectrum.values[:count].sum()
    request = replace(request, count=request.count - count, target_sum=target_sum, top=top)
    xp = operator.backend.xp
    head_vectors = xp.asarray(head.vectors[:count])
    remainder = operator.deflated(head_vectors)
    tail = solver.solve(remainder, request)
    tail = resolve_small_values(solver, remainder, request, contract, tail)

    tail = tail._replace(vectors=remainder.to_parent(xp.asarray(tail.vectors)))
    if verdicts.may_be_coupled(tail, contract, top, operator.costs.rows):
        head_vectors, tail = _uncoupled(operator, head.values[:count], head_vectors, tail)

    values = np.concatenate([head.values[:count], tail.values])
    tail_errors = np.maximum(tail.errors, allowance(tail.values, 0, RESOLUTION, top))
    return Spectrum(
        values=np.minimum.accumulate(values),  # a tie across the cut may round either way
        vectors=xp.concatenate([head_vectors, tail.vectors]),
        residuals=np.concatenate([head.residuals[:count], tail.residuals]),
        hidden=np.concatenate([head.hidden[:count], tail.hidden]),
        errors=np.concatenate([head.errors[:count], tail_errors]),
        iterations=spectrum.iterations + tail.iterations,
        exhausted=head.exhausted or tail.exhausted,
    )


def _uncoupled(
    operator: Operator, head_values: np.ndarray, head: Array, tail: Spectrum
) -> tuple[Array, Spectrum]:
    """Both sets of pairs, turned by the tiny angles that make their scores uncorrelated."""
    xp = operator.backend.xp
    couplings = to_host(operator.cross_products(head, tail.vectors))
    gaps = head_values[:, None] - tail.values
    is_tiny = abs(couplings) < TINY_ANGLE * gaps  # or the two values are tied, or both rounding
    angles = np.divide(couplings, gaps, out=np.zeros_like(gaps), where=is_tiny)
    values = (tail.values - (angles * couplings).sum(axis=0)).clip(0)
    order = np.argsort(-values, kind="stable")
    turn = xp.asarray(angles)
    vectors = (tail.vectors - turn.T @ head)[xp.asarray(order)]
    return head + turn @ tail.vectors, tail._replace(values=values[order], vectors=vectors)


def with_rest(
    operator: DataOperator,
    request: Request,
    spectrum: Spectrum,
    total: float,
    rounding: StorageRounding,
) -> Spectrum:
    """With what is left of the total, measured where subtracting would round it away."""
    if verdicts.nothing_is_left(spectrum, total, operator.rank):
        return spectrum._replace(rest=0.0)
    if spectrum.rest is not None or not verdicts.rest_would_cancel(spectrum, total):
        return spectrum
    has_axes = not isinstance(operator, Transposed)
    holder = operator.backend.holding(spectrum.vectors)
    if has_axes and verdicts.null_directions(spectrum, rounding, holder)[-1]:
        return spectrum._replace(rest=0.0)
    xp = operator.backend.xp
    remainder = operator.deflated(xp.asarray(spectrum.vectors))
    if remainder.size <= PROBES:
        probes = xp.eye(remainder.size)
    else:  # Hutchinson's estimate
        probes = request.probes(xp, PROBES, remainder.size)
    return spectrum._replace(rest=remainder.sum_of_squares(probes))
