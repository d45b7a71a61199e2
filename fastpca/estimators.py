"""The scikit-learn estimators. Nothing else imports scikit-learn."""

import os
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from . import storage
from ._utils.progress import showing
from .estimator import BasePCA
from .fit import fit, fit_summary
from .missing import fit_filled
from .model import Model
from .settings import Settings, check
from .sources import as_source, weighted
from .summary import Summary

_RESULTS = {
    *("_model", "_mean", "components_", "singular_values_", "mean_", "scale_", "var_", "n_iter_"),
    *("explained_variance_", "explained_variance_ratio_", "noise_variance_", "fit_report_"),
    *("n_components_", "n_samples_"),
}


class PCA(BasePCA, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Exact principal component analysis, a drop-in for `sklearn.decomposition.PCA`.

    Parameters
    ----------
    n_components : int, float, "mle", "gavish-donoho" or None
        A count, a fraction of the variance to exceed, a rule that estimates the rank, or min(n, d).
    whiten : bool
        Give the scores unit variance. Null directions become 0.
    center : bool
        Subtract each column's mean.
    scale : bool
        Divide each column by its standard deviation: PCA of the correlation matrix.
    ddof : float
        Variances divide by n - ddof.
    missing : "raise", "mean" or "em"
        What to do with NaN and masked cells: refuse them, use column means, or fill them from the
        components, iterating until those settle.
    svd_solver : str
        "auto", "covariance_eigh", "gram_eigh", "full", "randomized", "lanczos", "arpack",
        "power" or "gradient".
    backend : str
        "auto", "numpy", "numba" or "cupy". A named backend runs or raises.
    tol : float or None
        Relative accuracy of each component. None is 1e-4 for float32 and 1e-6 for float64.
    max_iter : int or None
        Steps after which an iterative solver gives up.
    random_state : int, RandomState, Generator or None
        None is a fixed seed.
    n_threads : int or None
        None uses the cores that the process may use.
    memory_limit : int, str or None
        Working memory on the device that computes, in bytes or as text such as "2GB".
    progress : bool or "auto"
        "auto" shows a bar on a terminal or in a notebook, after two seconds.
    iterated_power : int or "auto"
        An integer makes "randomized" run exactly that many power iterations.
    n_oversamples : int
        Extra vectors in the block of "randomized".
    copy, power_iteration_normalizer
        Accepted as in scikit-learn. Input is never modified, and blocks are always orthonormal.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, singular_values_, mean_,
    noise_variance_, n_components_, n_samples_, n_features_in_, feature_names_in_
        As in scikit-learn, and always NumPy.
    scale_ : ndarray or None
        What the columns were divided by.
    n_iter_ : int
        Steps of an iterative solver, and 1 for a direct one.
    fit_report_ : FitReport
        solver, backend, passes, residuals, rank, converged and notes.
    """

    _not_fitted, _unconverged = NotFittedError, ConvergenceWarning
    # set_output wraps only the methods that a class has of its own.
    transform, fit_transform = BasePCA.transform, BasePCA.fit_transform

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self.missing != "raise"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class IncrementalPCA(PCA):
    """PCA of data that arrives in batches, with the answer of one fit to all of it.

    It takes the parameters of `PCA`, and solves when a result is asked for. `batch_size` is
    accepted as in scikit-learn and has no effect. It adds the attributes `n_samples_seen_`,
    `var_` and `batch_size_`.
    """

    def __init__(
        self,
        n_components: float | str | None = None,
        *,
        whiten: bool = False,
        copy: bool = True,
        batch_size: int | None = None,
        center: bool = True,
        scale: bool = False,
        ddof: float = 1,
        missing: str = "raise",
        svd_solver: str = "auto",
        backend: str = "auto",
        tol: float | None = None,
        max_iter: int | None = None,
        random_state: Any = None,
        n_threads: int | None = None,
        memory_limit: int | str | None = None,
        progress: bool | str = "auto",
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
    ) -> None:
        arguments = locals()
        super().__init__(**{name: arguments[name] for name in Settings.__dataclass_fields__})
        self.batch_size = batch_size

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Start again from X. `partial_fit` can add to it afterwards."""
        settings, source = self._settings(), weighted(as_source(X), sample_weight)
        summary = Summary.start(source, settings)
        with showing(settings.progress):
            if settings.missing != "raise":
                complete = replace(settings, missing="raise")
                source = fit_filled(lambda filled: fit(filled, complete), source, settings)[1]
            summary.read(source, settings)
        model = fit_summary(summary, settings)
        return self._follow(summary)._adopt(model, summary.names)

    def partial_fit(
        self, X: Any, y: Any = None, check_input: bool = True, sample_weight: Any = None
    ) -> Self:
        """Add one or more rows. A batch that raises adds nothing."""
        settings, source = self._settings(), weighted(as_source(X), sample_weight)
        if settings.missing != "raise":
            raise ValueError(
                f"missing={settings.missing!r} needs all the rows at once. Use fit, or fill each "
                "batch first."
            )
        settings.most_components(None, source.columns)
        summary = self._continuing(source.columns, source.names, settings.center) or Summary.start(
            source, settings
        )
        summary.add(source, settings)
        return self._follow(summary)

    def merge(self, other: "IncrementalPCA") -> Self:
        """Add the rows that another IncrementalPCA has seen, which stays as it is."""
        if not isinstance(other, IncrementalPCA):
            raise TypeError(f"merge takes an IncrementalPCA, not {type(other).__name__}.")
        if (theirs := vars(other).get("_summary")) is None:
            return self
        if theirs.center != self.center:
            raise ValueError("Rows seen with different values of `center` cannot be merged.")
        summary = self._continuing(theirs.columns, theirs.names, theirs.center)
        summary = summary or Summary(theirs.columns, theirs.dtype, theirs.center, theirs.names)
        summary.merge(theirs)
        return self._follow(summary)

    def fit_covariance(self, *arguments: Any, **options: Any) -> Self:
        """Not available: a covariance matrix alone cannot be added to."""
        raise ValueError("fit_covariance is a method of PCA. IncrementalPCA needs rows.")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model and what `partial_fit` needs to carry on."""
        if "_summary" not in vars(self):
            raise NotFittedError("This IncrementalPCA is not fitted yet. Call 'partial_fit' first.")
        self._summary.flush(self._settings())
        model = self.model_ if hasattr(self, "_model") else None
        storage.save(path, storage.Saved(self.get_params(), self._names(), model, self._summary))

    def _continuing(self, columns: int, names: list[Any] | None, center: bool) -> Summary | None:
        if "_summary" not in vars(self):
            return None
        self._check_columns(columns, names)
        if center != self._summary.center:
            raise ValueError("`center` cannot change between batches.")
        return self._summary

    def _follow(self, summary: Summary) -> Self:
        """Forget the results, now that the summary has changed."""
        for name in _RESULTS & vars(self).keys():
            delattr(self, name)
        if vars(self).get("_summary") is not summary:
            self._set_columns(summary.columns, summary.names)
        self._summary, self.n_samples_seen_ = summary, summary.weight
        self.batch_size_ = self.batch_size or 5 * summary.columns
        return self

    def _adopt(self, model: Model, names: list[Any] | None, warn: bool = True) -> Self:
        deviations = model.column_deviations * (1 if model.scale is None else model.scale)
        with np.errstate(over="ignore"):
            self.var_ = deviations**2 * (1 - model.ddof / self.n_samples_seen_)
        return super()._adopt(model, names, warn)

    def _settings(self) -> Settings:
        check("batch_size", self.batch_size)
        return super()._settings()

    def __getattr__(self, name: str) -> Any:
        if name in _RESULTS | {"model_"} and "_summary" in vars(self):
            try:
                self._adopt(fit_summary(self._summary, self._settings()), self._summary.names)
            except ValueError as error:  # too few rows so far
                raise NotFittedError(str(error)) from None
            return getattr(self, name)
        if name == "model_":
            raise NotFittedError("This IncrementalPCA is not fitted yet. Call 'partial_fit' first.")
        return object.__getattribute__(self, name)


def load(path: str | os.PathLike[str]) -> PCA:
    """The `PCA` or `IncrementalPCA` that `save` wrote."""
    parameters, names, model, summary = storage.load(path)
    pca = PCA(**parameters) if summary is None else IncrementalPCA(**parameters)._follow(summary)
    return pca if model is None else pca._adopt(model, names, warn=False)
