"""The model of a truncated SVD, whose axes pass through the origin and not through the mean."""

from dataclasses import fields, replace
from functools import partial
from operator import iadd
from typing import Self

import numpy as np

from .._utils.progress import showing
from ..accuracy import FLOAT64
from ..backends import Backend
from ..blocks import Array, to_host
from ..model import Model
from ..moments import CentredRows, Columns, Survey
from ..operators import Data
from ..operators.rows import SCORE_SLABS
from ..planning import Settings, dispatch
from ..sources import Source
from .entry import fit


class UncentredModel(Model):
    """Rows are projected with a `mean` of 0, but deviations are about `column_means`.

    That is how scikit-learn's TruncatedSVD defines its variances. Singular values follow from them
    by a sum, where the other way round a difference would cancel.
    """

    @classmethod
    def of(cls, model: Model) -> Self:
        """From one that was saved."""
        return cls(**{field.name: getattr(model, field.name) for field in fields(model)})

    @property
    def singular_values(self) -> np.ndarray:
        assert self.column_means is not None and self.n_samples is not None
        mean_scores = np.einsum("ij,j->i", self.components, self.column_means)
        return np.hypot(self.deviations, mean_scores) * np.sqrt(self.n_samples)


def fit_uncentred(source: Source, settings: Settings) -> Model:
    """The settings are those of a PCA with no centring and a `ddof` of 0."""
    if source.one_pass:
        raise ValueError(
            "TruncatedSVD reads X several times. Pass a function that returns the iterator."
        )
    model = fit(source, settings)
    with showing(settings.progress):
        measured, _ = dispatch(partial(_with_variances, model), source, settings)
    return measured


def _with_variances(model: Model, source: Source, backend: Backend) -> Model:
    moments = Survey(backend, center=True, precision=FLOAT64, scatter=False).of_source(source)
    columns = Columns.of(moments, center=True, scale=False, ddof=0)
    data = Data(source, backend, columns, moments, FLOAT64)
    axes = backend.xp.asarray(model.components, np.float64)
    squares = to_host(data.fold(partial(_squared_scores, axes), iadd))

    def deviation(squares: np.ndarray | float) -> np.ndarray:
        return np.sqrt(squares / moments.weight) * columns.magnitude

    measured = replace(
        UncentredModel.of(model),
        deviations=deviation(squares),
        total_deviation=float(deviation(columns.total)),
        column_deviations=deviation(columns.squares),
        column_means=columns.mean,
    )
    # Rounding may have swapped singular values that are tied.
    order = np.argsort(-measured.singular_values, kind="stable")
    return measured.select(order).with_report(passes=model.report.passes + data.passes)


def _squared_scores(axes: Array, rows: CentredRows) -> Array:
    """Summed over the rows, for each axis."""
    backend = rows.backend
    slabs = rows.split(SCORE_SLABS * backend.slab_rows(len(axes)))
    return sum(backend.row_squares(slab.project(axes)) for slab in slabs)  # type: ignore[return-value]
