"""The problem of data whose rows can be read again."""

import numpy as np

from ..accuracy.storage import StorageRounding
from ..backends import Backend
from ..blocks import result_dtype
from ..moments import Columns, Moments, Survey
from ..operators import ByColumns, Data, Transposed
from ..planning import Plan, Settings
from ..planning.fixed_point import plan_with_forecast
from ..sources import Source
from .by_columns import survey_columns
from .problem import Prepared, Problem, Sample


class DataProblem(Problem):
    """Rows that can be read again."""

    def plan(self, source: Source, backend: Backend) -> Plan:
        if source.rows is not None:
            _require_rows(source.rows)
        return plan_with_forecast(source, backend, self.settings)

    def prepare(self, source: Source, backend: Backend, plan: Plan) -> Prepared:
        if plan.transposed and source.by_columns:
            return self._prepare_by_columns(source, backend, plan)
        moments = survey(source, backend, plan, self.settings.center)
        columns, sample = describe(moments, source.dtype, self.settings.center, self.settings)
        data = Data(source, backend, columns, moments, plan.ladder[0])
        return Prepared(on_planned_side(data, plan), columns, sample)

    def _prepare_by_columns(self, source: Source, backend: Backend, plan: Plan) -> Prepared:
        moments, roots, sums = survey_columns(source, backend, plan, self.settings)
        columns, sample = describe(moments, source.dtype, self.settings.center, self.settings)
        data = Data(source, backend, columns, moments, plan.ladder[0])
        return Prepared(ByColumns(data, roots, sums), columns, sample)


def on_planned_side(data: Data, plan: Plan) -> Data | Transposed:
    return Transposed(data, data.source.whole().roots) if plan.transposed else data


def survey(source: Source, backend: Backend, plan: Plan, center: bool) -> Moments:
    scatter = plan.solver.needs == "covariance" and not plan.transposed
    return Survey(backend, center, plan.ladder[0], scatter).of_source(source)


def describe(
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
