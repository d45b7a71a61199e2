"""The problems of what a summary has kept of its rows: a factor, or a scatter matrix."""

import math

import numpy as np

from ..accuracy import FLOAT64
from ..accuracy.verdicts import stored_as_scatter
from ..backends import Backend
from ..blocks import DenseBlock
from ..moments import Columns, Summary
from ..operators import Data, GivenCovariance
from ..planning import Plan, Settings
from ..solvers import COVARIANCE_EIGH, FULL
from ..sources import InMemory, Source
from .data import DataProblem, describe, on_planned_side, survey
from .problem import Prepared, Problem, Sample

FEW_ROWS = 4  # for each component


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
        moments = survey(source, backend, plan, center=False)
        already_centred = self.columns._replace(center=False, mean=np.zeros(source.columns))
        data = Data(source, backend, already_centred, moments, plan.ladder[0])
        return Prepared(on_planned_side(data, plan), self.columns, self.sample)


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


def _describe_summary(summary: Summary, settings: Settings) -> tuple[Columns, Sample]:
    assert summary.reduced is not None
    moments = summary.reduced.moments
    columns, sample = describe(moments, summary.dtype, summary.center, settings)
    sample.most_components(settings, summary.columns)
    if moments.scatter is None:
        return columns, sample
    rounding = stored_as_scatter(sample.rounding, columns.squares[columns.varying])
    return columns, sample._replace(rounding=rounding)
