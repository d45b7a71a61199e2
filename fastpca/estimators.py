"""The scikit-learn adapter."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from . import likelihood
from .backends import Array, Backend
from .dispatch import apply
from .fit import fit
from .given import fit_covariance
from .model import Model
from .settings import Settings
from .sources import Block, Source, as_matrix, as_source


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Exact principal component analysis, a drop-in for `sklearn.decomposition.PCA`.

    Parameters
    ----------
    n_components : int, float, "mle" or None
        A count, a fraction of the variance to exceed, Minka's estimate, or min(n, d).
    whiten : bool
        Give the scores unit variance. Null directions become 0.
    center : bool
        Subtract each column's mean.
    scale : bool
        Divide each column by its standard deviation: PCA of the correlation matrix.
    ddof : float
        Variances divide by n - ddof.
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

    def __init__(
        self,
        n_components: float | str | None = None,
        *,
        whiten: bool = False,
        center: bool = True,
        scale: bool = False,
        ddof: float = 1,
        svd_solver: str = "auto",
        backend: str = "auto",
        tol: float | None = None,
        max_iter: int | None = None,
        random_state: Any = None,
        n_threads: int | None = None,
        memory_limit: int | str | None = None,
        copy: bool = True,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.center = center
        self.scale = scale
        self.ddof = ddof
        self.svd_solver = svd_solver
        self.backend = backend
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_threads = n_threads
        self.memory_limit = memory_limit
        self.copy = copy
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of X, which has a row for each sample."""
        settings, source = self._settings(), as_source(X)
        return self._adopt(fit(source, settings), source)

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """`fit(X).transform(X)`."""
        source = as_source(X)
        return self.fit(source)._map(
            partial(self.model_.project, whiten=self.whiten), source, self.n_components_
        )

    def fit_covariance(
        self, C: Any, mean: Any = None, scale: Any = None, n_samples: int | None = None
    ) -> Self:
        """Find the components from a covariance or correlation matrix.

        `transform` needs the data's `mean`, and for a correlation matrix its standard deviations
        as `scale`. `singular_values_` and "mle" need `n_samples`.
        """
        settings, source = self._settings(), as_matrix(C, "C")
        return self._adopt(fit_covariance(source, mean, scale, n_samples, settings), source)

    def transform(self, X: Any) -> Any:
        """The scores of X, in X's kind of array."""
        project = partial(self.model_.project, whiten=self.whiten)
        return self._map(project, self._source(X), len(self.components_))

    def inverse_transform(self, X: Any) -> Any:
        """The rows that scores stand for."""
        model, source = self.model_, as_source(X)
        if source.columns != len(model.components):
            raise ValueError(
                f"X has {source.columns} columns, but the model has {len(model.components)} components."
            )
        return self._map(
            partial(model.reconstruct, whiten=self.whiten), source, self.n_features_in_
        )

    def denoise(self, X: Any) -> Any:
        """X with only its kept components: `inverse_transform(transform(X))`."""
        return self._map(self.model_.denoise, self._source(X), self.n_features_in_)

    def score_samples(self, X: Any) -> Any:
        """The log-likelihood of each row under probabilistic PCA."""
        return self._map(partial(likelihood.log_likelihood, self.model_), self._source(X), 1)[:, 0]

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(self.score_samples(X).mean())

    def get_covariance(self) -> np.ndarray:
        """The covariance of the data under probabilistic PCA."""
        return likelihood.covariance(self.model_)

    def get_precision(self) -> np.ndarray:
        """The inverse of `get_covariance()`."""
        return likelihood.covariance(self.model_, inverse=True)

    @property
    def model_(self) -> Model:
        """The fitted result, with any `components_` or `mean_` that has been assigned since."""
        if not hasattr(self, "_model"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call 'fit' first.")
        model = self._model
        if self.components_ is not model.components:
            model = replace(model, components=np.asarray(self.components_))
        return (
            model
            if self.mean_ is self._mean
            else replace(model, mean=np.asarray(self.mean_, float))
        )

    def _settings(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in Settings.__dataclass_fields__})

    def _map(self, function: Callable[[Block, Backend], Array], source: Source, width: int) -> Any:
        return apply(function, source, width, self.backend, self.n_threads, self.memory_limit)

    def _source(self, X: Any) -> Source:
        """X, once its width and column names agree with the fit's."""
        source = as_source(X)
        if (
            source.names
            or hasattr(self, "feature_names_in_")
            or source.columns != self.n_features_in_
        ):
            self._check_columns(source, reset=False)
        return source

    def _check_columns(self, source: Source, reset: bool) -> None:
        names = (
            source.names
            if source.names and all(isinstance(name, str) for name in source.names)
            else None
        )
        fitted = getattr(self, "feature_names_in_", None)
        if reset:
            vars(self).pop("feature_names_in_", None)
            if names:
                self.feature_names_in_ = np.array(names, dtype=object)
            self.n_features_in_ = source.columns
        elif names and fitted is not None and names != fitted.tolist():
            raise ValueError(_name_mismatch(names, fitted.tolist()))
        elif source.columns != self.n_features_in_:
            raise ValueError(
                f"X has {source.columns} features, but {type(self).__name__} is expecting {self.n_features_in_} features as input."
            )
        elif (names is None) != (fitted is None):
            has, fit_had = ("has", "without") if names else ("does not have valid", "with")
            warnings.warn(
                f"X {has} feature names, but {type(self).__name__} was fitted {fit_had} feature names",
                stacklevel=5,
            )

    def _adopt(self, model: Model, source: Source) -> Self:
        dtype, report = model.components.dtype, model.report
        if not report.converged:
            warnings.warn(
                f"svd_solver={report.solver!r} did not reach the accuracy asked for: the largest relative "
                f"residual is {report.residuals.max():.1e}. Allow more iterations, or use svd_solver='auto'.",
                ConvergenceWarning,
                stacklevel=3,
            )

        def cast(values: np.ndarray | None) -> Any:
            return None if values is None else values.astype(dtype, copy=False)

        self._check_columns(source, reset=True)
        self._model, self.components_, self.fit_report_ = model, model.components, report
        with np.errstate(over="ignore"):
            self.explained_variance_ = cast(model.deviations**2)
            self.noise_variance_ = dtype.type(np.square(model.noise_deviation))
            self.singular_values_ = cast(model.singular_values)
        self.explained_variance_ratio_ = cast(model.variance_ratios)
        self.mean_ = self._mean = cast(model.mean)
        self.scale_ = cast(model.scale)
        self.n_components_, self.n_samples_, self.n_iter_ = (
            len(model.components),
            model.n_samples,
            report.iterations,
        )
        return self

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _name_mismatch(names: list[str], fitted: list[str]) -> str:
    """In the words that scikit-learn's estimator checks look for."""
    message = "The feature names should match those that were passed during fit.\n"
    groups = {
        "unseen at fit time": set(names) - set(fitted),
        "seen at fit time, yet now missing": set(fitted) - set(names),
    }
    for title, group in groups.items():
        if group:
            message += f"Feature names {title}:\n" + "".join(
                f"- {name}\n" for name in sorted(group)[:5]
            )
    return (
        message
        if any(groups.values())
        else message + "Feature names must be in the same order as they were in fit.\n"
    )
