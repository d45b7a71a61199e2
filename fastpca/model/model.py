"""The frozen result of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

SQUARABLE = 1e100  # a total deviation within this factor of 1 needs no other unit


@dataclass(frozen=True, kw_only=True, eq=False)
class FitReport:
    """How a fit went: an estimator's `fit_report_`. `report["solver"]` reads a field too.

    Attributes
    ----------
    solver, backend : str
        What gave the answer.
    passes : int
        Over the data.
    residuals : ndarray of shape (n_components,)
        `|C w - v w| / v` for each component, with estimated rounding. 0 for a null one.
    rank : int
        Kept components that are not null.
    converged : bool
        Whether the accuracy contract holds.
    unsettled : str
        If not, the loop that did not settle: `svd_solver='...'` or `missing='em'`.
    iterations : int
        Steps of an iterative solver, and 1 for a direct one; or rounds of `missing="em"`.
    notes : list of str
        Each change of plan, and why.

    Examples
    --------
    >>> from fastpca import PCA
    >>> report = PCA().fit([[0, 0], [1, 1], [3, 3]]).fit_report_
    >>> report.solver, report.rank, report.converged
    ('covariance_eigh', 1, True)
    """

    solver: str
    backend: str
    passes: int
    residuals: np.ndarray
    rank: int
    converged: bool
    unsettled: str = ""
    iterations: int = 1
    notes: list[str] = field(default_factory=list)

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """An estimator's `model_`: its fitted attributes in float64, and what analyses need besides.

    The arrays are NumPy and read-only, except `components`, which is the estimator's own
    `components_`. Deviations are kept because variances could overflow.

    Attributes
    ----------
    components : ndarray of shape (k, d)
        Unit axes, in the result's dtype.
    deviations : ndarray of shape (k,)
        The standard deviation along each.
    null : ndarray of shape (k,)
        Whether the data varies along each by no more than rounding.
    total_deviation, noise_deviation : float
        The roots of the total variance and of `noise_variance_`.
    mean, scale : ndarray of shape (d,) or None
        Rows are analysed as `(x - mean) / scale`. `fit_covariance` may have had no mean.
    mean_remainder : ndarray of shape (d,) or None
        What float64 cannot hold of the mean, where that is not negligible beside the deviations.
    column_deviations : ndarray of shape (d,)
        Each column's standard deviation, after scaling.
    n_samples : float or None
        The sum of the weights.
    effective_rows : float or None
        Kish's effective number of rows, `sum(w) ** 2 / sum(w ** 2)`, if it is known.
    ddof : float
        Variances divide by `n_samples - ddof`.
    report : FitReport
    observed : float
        The share of cells that were not missing.
    column_observed, column_means : ndarray of shape (d,) or None
        That share for each column, and the mean of those cells, if `missing` was set.
    factor_loadings : ndarray of shape (d, q) or None
    factor_noise : float
        If `missing="em"` met gaps, the probabilistic PCA that it fitted and now fills them from,
        in units of `total_deviation`.
    na : sequence of str
        What the reader of the fitted file was told to take as missing.
    alleles : sequence of str
        If that was a PLINK .bed, each variant's, such as "A/G", with the counted one first.

    Examples
    --------
    >>> from fastpca import PCA
    >>> PCA(1, ddof=0).fit([[0, 0], [6, 8]]).model_.deviations
    array([5.])
    """

    components: np.ndarray
    deviations: np.ndarray
    null: np.ndarray
    total_deviation: float
    noise_deviation: float
    mean: np.ndarray | None
    scale: np.ndarray | None
    column_deviations: np.ndarray
    n_samples: float | None
    ddof: float
    report: FitReport
    effective_rows: float | None = None
    mean_remainder: np.ndarray | None = None
    observed: float = 1.0
    column_observed: np.ndarray | None = None
    column_means: np.ndarray | None = None
    factor_loadings: np.ndarray | None = None
    factor_noise: float = 0.0
    na: Sequence[str] = ()
    alleles: Sequence[str] = ()

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray) and value is not self.components:
                value.setflags(write=False)

    @property
    def total_unit(self) -> float:
        """The unit in which variances are shares: `total_deviation`, or 1 if nothing varies."""
        return self.total_deviation or 1.0

    @property
    def variance_ratios(self) -> np.ndarray:
        """Each component's share of the total variance."""
        return (self.deviations / self.total_unit) ** 2

    @property
    def singular_values(self) -> np.ndarray | None:
        """None if the number of rows is not known."""
        if self.n_samples is None:
            return None
        return self.deviations * np.sqrt(self.n_samples - self.ddof)

    @property
    def describes_filled_rows(self) -> bool:
        """Whether the variances are those of rows whose gaps were filled, and so are shrunk."""
        return self.observed < 1 and self.factor_loadings is None

    @cached_property
    def multiplier(self) -> np.ndarray:
        """What each centred column is multiplied by: 1 / scale, or 1."""
        return np.ones(self.components.shape[1]) if self.scale is None else 1 / self.scale

    @cached_property
    def mean_distances(self) -> np.ndarray:
        """How many of its deviations each column's mean is from 0."""
        distances = abs(self.require_mean()) * self.multiplier
        with np.errstate(divide="ignore", over="ignore"):
            return distances / np.where(distances > 0, self.column_deviations, 1)

    @property
    def squarable_unit(self) -> float:
        """One in which squares neither overflow nor vanish. It is 1 for all but extreme data."""
        total = self.total_unit
        return 1.0 if 1 / SQUARABLE < total < SQUARABLE else total

    def require_mean(self) -> np.ndarray:
        """The mean, or a ValueError that says how to give it."""
        if self.mean is None:
            raise ValueError("This needs the data's mean. Give it as fit_covariance(C, mean=...).")
        return self.mean

    def select(self, kept: ArrayLike) -> "Model":
        """The model with only the components that a mask or a list of indices selects."""
        kept = np.asarray(kept)
        null = self.null[kept]
        rank = int(np.count_nonzero(~null))
        return replace(
            self,
            components=self.components[kept],
            deviations=self.deviations[kept],
            null=null,
            report=replace(self.report, residuals=self.report.residuals[kept], rank=rank),
        )

    def without_null(self) -> "Model":
        """The model with only the components that are not null."""
        return self.select(~self.null) if self.null.any() else self

    def in_units(self, unit: float) -> "Model":
        """The model that analyses every column divided by this as well."""
        if unit == 1:
            return self
        return replace(
            self,
            scale=unit / self.multiplier,
            deviations=self.deviations / unit,
            total_deviation=self.total_deviation / unit,
            noise_deviation=self.noise_deviation / unit,
            column_deviations=self.column_deviations / unit,
        )

    def with_report(self, **changes: Any) -> "Model":
        """The model with these fields of its report changed."""
        return replace(self, report=replace(self.report, **changes))
