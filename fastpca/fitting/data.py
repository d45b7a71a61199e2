"""The problems of data: its own rows, or what a summary has kept of them."""

import math

import numpy as np

from ..accuracy import FLOAT64
from ..accuracy.storage import StorageRounding
from ..accuracy.verdicts import stored_as_scatter
from ..backends import Backend
from ..blocks import DenseBlock, result_dtype
from ..moments import Columns, Moments, Summary, Survey
from ..operators import ByColumns, Data, GivenCovariance, Transposed
from ..planning import Plan, Settings
from ..planning.fixed_point import plan_with_forecast
from ..solvers import COVARIANCE_EIGH, FULL
from ..sources import InMemory, Source
from .by_columns import survey_columns
from .problem import Prepared, Problem, Sample

FEW_ROWS = 4  # for each component


class DataProblem(Problem):
    """Rows that can be read again."""

    def plan(self, source: Source, backend: Backend) -> Plan:
        if source.rows is not None:
            _require_rows(source.rows)
        return plan_with_forecast(source, backend, self.settings)

    def prepare(self, source: Source, backend: Backend, plan: Plan) -> Prepared:
        if plan.transposed and source.by_columns:
            return self._prepare_by_columns(source, backend, plan)
        moments = _survey(source, backend, plan, self.settings.center)
        columns, sample = _describe(moments, source.dtype, self.settings.center, self.settings)
        data = Data(source, backend, columns, moments, plan.ladder[0])
        return Prepared(_on_planned_side(data, plan), columns, sample)

    def _prepare_by_columns(self, source: Source, backend: Backend, plan: Plan) -> Prepared:
        moments, roots, sums = survey_columns(source, backend, plan, self.settings)
        columns, sample = _describe(moments, source.dtype, self.settings.center, self.settings)
        data = Data(source, backend, columns, moments, plan.ladder[0])
        return Prepared(ByColumns(data, roots, sums), columns, sample)


class FactorProblem(DataProblem):
    """Rows that were reduced in one pass. Their factor has the same scatter, and is centred."""

    def __init__(self, summary: Summary, settings: Settings) -> None:
        assert summary.reduced is not None and not summary.waiting
        moments = summary.reduced.moments
        self.columns, self.sample = _describe_summary(summary, settings)
        rows = summary.reduced.rows()
        lacking = max(2, min(moments.rows, summary.columns)) - len(rows)
        rows = np.pad(rows, ((0, max(0, lacking)), (0, 0)))
        super().__init__(InMemory(DenseBlock(rows)), settings)

    def prepare(self, source: Source, backend: Backend, plan: Plan) -> Prepared:
        moments = _survey(source, backend, plan, center=False)
        already_centred = self.columns._replace(center=False, mean=np.zeros(source.columns))
        data = Data(source, backend, already_centred, moments, plan.ladder[0])
        return Prepared(_on_planned_side(data, plan), self.columns, self.sample)


class ScatterProblem(Problem):
    """Rows that were reduced to a scatter matrix, which is solved as it is."""

    def __init__(self, summary: Summary, settings: Settings) -> None:
        assert summary.reduced is not None and not summary.waiting
        self.columns, self.sample = _describe_summary(summary, settings)
        self.scatter = summary.reduced.scatter_in(self.columns.multiplier)
        super().__init__(InMemory(DenseBlock(self.scatter)), settings)

    def plan(self, source: Source, backend: Backend) -> Plan:
        return Plan(COVARIANCE_EIGH, (FLOAT64,), last_resort=FULL)

    def prepare(self, source: Source, backend: Backend, plan: Plan) -> Prepared:
        matrix = self.columns.select_square(backend.xp.asarray(self.scatter), backend)
        operator = GivenCovariance(backend, matrix, is_semidefinite=True)
        return Prepared(operator, self.columns, self.sample)


def summary_problem(summary: Summary, settings: Settings) -> Problem:
    """Factoring a scatter matrix takes longer than finding a few of its eigenpairs.

    A factor is still better for few rows, since it is small, and a named solver may need one.
    """
    assert summary.reduced is not None
    moments = summary.reduced.moments
    has_few_rows = moments.rows <= min(summary.columns, FEW_ROWS * (settings.count or math.inf))
    if moments.scatter is not None and not has_few_rows and settings.svd_solver == "auto":
        return ScatterProblem(summary, settings)
    return FactorProblem(summary, settings)


def _on_planned_side(data: Data, plan: Plan) -> Data | Transposed:
    return Transposed(data, data.source.whole().roots) if plan.transposed else data


def _survey(source: Source, backend: Backend, plan: Plan, center: bool) -> Moments:
    scatter = plan.solver.needs == "covariance" and not plan.transposed
    return Survey(backend, center, plan.ladder[0], scatter).of_source(source)


def _describe(
    moments: Moments, stored: np.dtype, center: bool, settings: Settings
) -> tuple[Columns, Sample]:
    _require_rows(moments.rows)
    _require_weight(moments, settings.ddof)
    columns = Columns.of(moments, center, settings.scale, settings.ddof)
    rounding = (moments.rounding * columns.multiplier)[columns.varying]
    sample = Sample(
        dtype=result_dtype(stored),
        rows=moments.rows,
        weight=moments.weight,
        observations=moments.observations,
        effective_rows=moments.effective_rows,
        divisor=moments.weight - settings.ddof,
        rounding=StorageRounding(moments.weight * rounding**2, moments.observations),
    )
    return columns, sample


def _describe_summary(summary: Summary, settings: Settings) -> tuple[Columns, Sample]:
    assert summary.reduced is not None
    moments = summary.reduced.moments
    columns, sample = _describe(moments, summary.dtype, summary.center, settings)
    sample.most_components(settings, summary.columns)
    if moments.scatter is None:
        return columns, sample
    rounding = stored_as_scatter(sample.rounding, columns.squares[columns.varying])
    return columns, sample._replace(rounding=rounding)


def _require_rows(rows: int) -> None:
    if rows < 2:
        raise ValueError(f"PCA needs at least 2 rows, but got {rows} sample(s): n_samples={rows}.")


def _require_weight(moments: Moments, ddof: float) -> None:
    if moments.weight > ddof:
        return
    found = f"There are {moments.rows} rows"
    if moments.weight != moments.rows:
        found = f"The weights sum to {moments.weight or 'zero'}"
    raise ValueError(f"{found}, which must exceed ddof={ddof}. For normalised weights use ddof=0.")
