"""The driver: plan, survey, solve, verify, escalate until the answer holds, and assemble."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from ..accuracy import Contract, Spectrum
from ..accuracy.verdicts import may_hide_a_column, rest_would_cancel
from ..backends import Backend
from ..model import Model
from ..planning import Plan, Settings, dispatch
from ..solvers import COVARIANCE_EIGH, Request
from ..sources import InMemory, Source
from .assemble import assemble
from .attempt import Attempt
from .deflation import resolve_small_values, with_rest
from .graded import dominant_columns, solve_graded
from .low_rank import complete_low_rank
from .problem import Prepared, Problem

REMEDIES = (solve_graded, complete_low_rank)  # each gives the finished spectrum, or None


def solve(problem: Problem) -> Model:
    job = partial(_solve_on, problem)
    model, notes = dispatch(job, problem.source, problem.settings, fitting=problem.is_data)
    return model.with_report(notes=notes + model.report.notes) if notes else model


def _solve_on(problem: Problem, source: Source, backend: Backend) -> Model:
    settings = problem.settings
    plan = problem.plan(source, backend)
    if plan.loads:
        source = InMemory(source.whole()).placed(backend)
    notes = []
    if problem.is_data and backend.streams and source.device is None:
        notes.append("The data was streamed through the GPU in blocks, not held on it.")
    prepared = problem.prepare(source, backend, plan)
    contract = Contract.of(prepared.sample.dtype, settings.tol)
    request = _request(prepared, plan, contract, settings)
    earlier_passes = 0

    spectrum = Spectrum.empty(backend.xp, len(prepared.columns.varying))
    while request.count:
        budgeted = replace(request, time_budget=plan.time_budget) if plan.fallback else request
        spectrum = plan.solver.solve(prepared.operator, budgeted)
        is_resolved = bool(contract.resolves(spectrum).all())
        attempt = Attempt(plan, prepared, request, contract, spectrum, is_resolved)
        remedied = _remedy(attempt)
        if remedied is not None:
            spectrum = remedied
            break
        escalation = _escalate(attempt)
        if escalation is None:
            spectrum = _finish(attempt)
            break
        stronger, note = escalation
        notes.append(note)
        if stronger.ladder != plan.ladder or stronger.transposed != plan.transposed:
            earlier_passes += prepared.operator.passes
            del prepared, attempt  # and with them the first covariance matrix
            prepared = problem.prepare(source, backend, stronger)
        plan = stronger

    return assemble(
        spectrum,
        prepared.columns,
        prepared.sample,
        request,
        settings,
        solver=plan.solver.name,
        backend=backend,
        passes=earlier_passes + prepared.operator.passes,
        notes=notes,
    )


def _request(prepared: Prepared, plan: Plan, contract: Contract, settings: Settings) -> Request:
    columns = prepared.columns
    wanted = prepared.sample.most_components(settings, len(columns.mean))
    tol = contract.tol
    if plan.solver.to_machine_precision and settings.tol is None:
        tol = float(np.finfo(contract.dtype).eps)
    fraction = settings.fraction
    return Request(
        count=min(wanted, prepared.operator.rank),
        tol=tol,
        rng=cache(settings.rng),
        target_sum=None if fraction is None else fraction * columns.total,
        max_iter=settings.max_iter,
        oversamples=settings.n_oversamples,
        power_iterations=None if settings.iterated_power == "auto" else settings.iterated_power,
    )


def _remedy(attempt: Attempt) -> Spectrum | None:
    """The answer, if the attempt fell short in a way that can be mended without a stronger plan."""
    found = attempt.spectrum
    total = attempt.prepared.columns.total
    if attempt.is_resolved and not rest_would_cancel(found, total):
        return None
    for remedy in REMEDIES:
        spectrum = remedy(attempt)
        if spectrum is not None:
            return spectrum
    return None


def _escalate(attempt: Attempt) -> tuple[Plan, str] | None:
    """A stronger plan and the reason for it, or None if this one has done what can be done."""
    plan = attempt.plan
    operator, columns, _ = attempt.prepared
    spectrum = attempt.spectrum
    if spectrum.exhausted and plan.fallback:
        note = f"{plan.solver.name} was converging slowly, so {plan.fallback.name} took over."
        return plan.handed_to(plan.fallback), note

    precision = operator.precision
    higher = plan.ladder[plan.ladder.index(precision) + 1 :]
    can_climb = higher and not spectrum.exhausted
    if can_climb and not _has_sufficed(attempt):
        note = (
            f"{precision.name} products were too coarse, so they were redone in {higher[0].name}."
        )
        return plan._replace(ladder=higher), note

    last = plan.last_resort
    squares = columns.squares[columns.varying]
    if last is None or not may_hide_a_column(spectrum, squares):
        return None
    costs = operator.costs.T if plan.transposed else operator.costs  # on the columns' side
    if not operator.backend.has_room(last.memory(costs, len(spectrum.values))):
        return None
    if plan.solver.needs == "products" and len(dominant_columns(squares, len(spectrum.values))):
        note = f"The columns' units differ too widely for {plan.solver.name}."
        return plan.handed_to(COVARIANCE_EIGH), note
    note = "The columns' units differ too widely for a covariance matrix."
    return plan.handed_to(last)._replace(last_resort=None), note


def _has_sufficed(attempt: Attempt) -> bool:
    """Whether the eigenpairs, and what they leave of the total, need no higher rung."""
    operator, columns, _ = attempt.prepared
    shows_the_rest = operator.precision.shows_the_rest
    return attempt.is_resolved and shows_the_rest(attempt.spectrum, columns.total, operator.rank)


def _finish(attempt: Attempt) -> Spectrum:
    """With its small values resolved, its rest measured, and axes for its vectors."""
    plan, prepared, request, contract, spectrum, is_resolved = attempt
    operator, columns, sample = prepared
    if not is_resolved and plan.solver.needs != "factor":
        spectrum = resolve_small_values(plan.solver, operator, request, contract, spectrum)
    spectrum = with_rest(operator, request, spectrum, columns.total, sample.rounding)
    return spectrum._replace(vectors=operator.axes(spectrum.vectors, request.tol))
