"""The estimator, less scikit-learn, whose import takes a second that the command line spares."""

import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from . import likelihood, storage
from .backends import Array, Backend
from .dispatch import apply
from .fit import fit
from .given import fit_covariance
from .missing import Filler
from .model import Model
from .settings import Settings
from .sources import Block, Edited, Source, as_matrix, as_source, weighted


class BasePCA:
    """See `fastpca.PCA`."""

    _not_fitted: type[Exception] = AttributeError
    _unconverged: type[Warning] = UserWarning

    def __init__(
        self,
        n_components: float | str | None = None,
        *,
        whiten: bool = False,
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
        self.missing = missing
        self.svd_solver = svd_solver
        self.backend = backend
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_threads = n_threads
        self.memory_limit = memory_limit
        self.progress = progress
        self.copy = copy
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the components of X, which has a row for each sample. Weights are frequencies."""
        settings, source = self._settings(), as_source(X)
        return self._adopt(fit(weighted(source, sample_weight), settings), source.names)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """`fit(X).transform(X)`."""
        if isinstance(X, Iterator):
            raise ValueError(
                "fit_transform reads X twice. Pass a function that returns the iterator."
            )
        source = as_source(X)
        return BasePCA.transform(self.fit(source, y, sample_weight), source)

    def fit_covariance(
        self, C: Any, mean: Any = None, scale: Any = None, n_samples: int | None = None
    ) -> Self:
        """Find the components from a covariance or correlation matrix.

        `transform` needs the data's `mean`, and for a correlation matrix its standard deviations
        as `scale`. `singular_values_` and "mle" need `n_samples`.
        """
        settings, source = self._settings(), as_matrix(C, "C")
        return self._adopt(fit_covariance(source, mean, scale, n_samples, settings), source.names)

    def transform(self, X: Any, out: Any = None) -> Any:
        """The scores of X, in X's kind of array, or written to `out` a block at a time."""
        project = partial(self.model_.project, whiten=self.whiten)
        return self._map(project, self._source(X), len(self.components_), out)

    def inverse_transform(self, X: Any) -> Any:
        """The rows that scores stand for."""
        model, source = self.model_, as_source(X)
        if source.columns != len(model.components):
            raise ValueError(
                f"X has {source.columns} columns, but the model has {len(model.components)} "
                "components."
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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `fastpca.load` opens. It holds no pickle."""
        storage.save(path, storage.Saved(self._parameters(), self._names(), self.model_, None))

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
            raise self._not_fitted(
                f"This {type(self).__name__} is not fitted yet. Call 'fit' first."
            )
        model = self._model
        if self.components_ is not model.components:
            model = replace(model, components=np.asarray(self.components_))
        return (
            model
            if self.mean_ is self._mean
            else replace(model, mean=np.asarray(self.mean_, float))
        )

    def _parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Settings.__dataclass_fields__}

    def _settings(self) -> Settings:
        return Settings(**BasePCA._parameters(self))

    def _names(self) -> list[str] | None:
        return self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None

    def _map(
        self,
        function: Callable[[Block, Backend], Array],
        source: Source,
        width: int,
        out: Any = None,
    ) -> Any:
        return apply(function, source, width, self, out)

    def _source(self, X: Any) -> Source:
        """X, once its columns agree with the fit's, with its gaps filled if `missing` says so."""
        source = as_source(X)
        self._check_columns(source.columns, source.names)
        return (
            source
            if self.missing == "raise"
            else Edited(source, Filler.of(self.model_, self._settings().missing))
        )

    def _set_columns(self, columns: int, names: list[Any] | None) -> None:
        vars(self).pop("feature_names_in_", None)
        if _text(names):
            self.feature_names_in_ = np.array(names, dtype=object)
        self.n_features_in_ = columns

    def _check_columns(self, columns: int, names: list[Any] | None) -> None:
        names, fitted, kind = _text(names), self._names(), type(self).__name__
        if names and fitted and names != fitted:
            raise ValueError(_name_mismatch(names, fitted))
        if columns != self.n_features_in_:
            raise ValueError(
                f"X has {columns} features, but {kind} is expecting {self.n_features_in_} features "
                "as input."
            )
        if (names is None) != (fitted is None):
            has, fit_had = ("has", "without") if names else ("does not have valid", "with")
            warnings.warn(
                f"X {has} feature names, but {kind} was fitted {fit_had} feature names",
                stacklevel=5,
            )

    def _adopt(self, model: Model, names: list[Any] | None, warn: bool = True) -> Self:
        dtype, report = model.components.dtype, model.report
        if warn and not report.converged:
            warnings.warn(
                f"svd_solver={report.solver!r} did not reach the accuracy asked for: the largest "
                "relative "
                f"residual is {report.residuals.max():.1e}. {' '.join([*report.notes, ''])}"
                "Allow more iterations, or use svd_solver='auto'.",
                self._unconverged,
                stacklevel=3,
            )

        def cast(values: np.ndarray | None) -> Any:
            return None if values is None else values.astype(dtype, copy=False)

        self._set_columns(model.components.shape[1], names)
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


def restore(path: str | os.PathLike[str]) -> BasePCA:
    """A saved model, ready to transform."""
    parameters, names, model, _ = storage.load(path)
    if model is None:
        raise ValueError(
            f"{path} holds an IncrementalPCA that has seen too few rows to be applied."
        )
    parameters.pop("batch_size", None)
    return BasePCA(**parameters)._adopt(model, names, warn=False)


def _text(names: list[Any] | None) -> list[str] | None:
    """As in scikit-learn, only names that are all text are feature names."""
    return names if names and all(isinstance(name, str) for name in names) else None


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
