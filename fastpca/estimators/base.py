"""The estimator, less scikit-learn, whose import takes a second that the command line spares."""

import os
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._utils.caller import outside_level
from .._utils.choices import (
    Auto,
    BackendName,
    CountRule,
    Missing,
    Normalizer,
    ScaleRule,
    SolverName,
)
from ..backends import HOST, Backend
from ..blocks import Array, Block, stack
from ..fitting import fit, fit_covariance
from ..model import FitReport, Model, Rows, likelihood
from ..model.archive import write_archive
from ..model.filling import Filler, filled_cells
from ..model.migration import take_from_old_pickle, upgraded
from ..model.record import Learnt, from_record, to_record
from ..moments import Divisors, Summary
from ..moments.scaling import scalable
from ..planning import Settings, map_blocks
from ..planning.parameters import DIVISORS
from ..planning.settings import PARAMETERS, Seed
from ..sources import InMemory, Source, as_source, weighted
from .attributes import Attributes, Published, attributes_of, is_same
from .edits import edited_model
from .feature_names import check_columns, column_attributes, fitted_names

Matrix: TypeAlias = Any  # an array, sparse matrix, frame, tensor, Dask array, source or iterator


class BasePCA:
    """`PCA` without scikit-learn, for programs that must start quickly.

    It has the same parameters, attributes and methods, less `get_params`, `set_params`,
    `set_output` and `get_feature_names_out`.

    Examples
    --------
    >>> from fastpca import BasePCA
    >>> BasePCA(1).fit([[0, 0], [3, 4]]).components_
    array([[0.6, 0.8]])
    """

    __module__ = "fastpca"  # which is where pickles look for it, however the package is laid out

    components_: np.ndarray
    explained_variance_: np.ndarray
    explained_variance_ratio_: np.ndarray
    singular_values_: np.ndarray
    noise_variance_: float
    mean_: np.ndarray
    scale_: np.ndarray | None
    n_components_: int
    n_samples_: float
    n_features_in_: int
    feature_names_in_: np.ndarray
    n_iter_: int
    fit_report_: FitReport

    _not_fitted: type[Exception] = AttributeError
    _unconverged: type[Warning] = UserWarning

    def __init__(
        self,
        n_components: float | CountRule | None = None,
        *,
        whiten: bool = False,
        center: bool = True,
        scale: bool | ScaleRule | ArrayLike = False,
        ddof: float = 1,
        missing: Missing = "raise",
        svd_solver: SolverName = "auto",
        backend: BackendName = "auto",
        tol: float | None = None,
        max_iter: int | None = None,
        random_state: Seed = None,
        n_threads: int | None = None,
        memory_limit: int | str | None = None,
        progress: bool | Auto = "auto",
        copy: bool = True,
        iterated_power: int | Auto = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: Normalizer = "auto",
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.center = center
        self.scale: Any = scale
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

    # Fitting

    def fit(self, X: Matrix, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the components of X.

        Parameters
        ----------
        X : matrix of shape (n_samples, n_features)
            An array, list, sparse matrix, data frame, tensor or Dask array; a source from
            `open_data`; an iterator of 2-D batches, or a function that returns one.
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            Frequencies: integers give the fit of repeated rows. Their sum must exceed `ddof`.

        Returns
        -------
        self

        Examples
        --------
        >>> from fastpca import PCA
        >>> PCA(1).fit([[0, 0], [3, 4]], sample_weight=[3, 1]).mean_
        array([0.75, 1.  ])
        """
        settings = self._settings()
        source = as_source(X)
        model = fit(weighted(source, sample_weight), settings)
        return self._adopt(model, source.names)

    def fit_transform(
        self, X: Matrix, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Matrix:
        """Find the components of X and return its scores, exactly as `fit(X).transform(X)` does.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`, except that X is read twice and so cannot be an iterator.

        Returns
        -------
        scores : matrix of shape (n_samples, n_components)

        Examples
        --------
        >>> from fastpca import PCA
        >>> PCA(1).fit_transform([[0, 0], [6, 8]])
        array([[-5.],
               [ 5.]])
        """
        if isinstance(X, Iterator):
            raise ValueError(
                "fit_transform reads X twice. Pass a function that returns the iterator."
            )
        source = as_source(X)
        self.fit(source, y, sample_weight)
        return BasePCA.transform(self, source)  # set_output has wrapped this method already

    def fit_covariance(
        self,
        C: Matrix,
        mean: ArrayLike | None = None,
        scale: ArrayLike | None = None,
        n_samples: int | None = None,
    ) -> Self:
        """Find the components from a covariance or correlation matrix.

        Parameters
        ----------
        C : matrix of shape (n_features, n_features)
        mean : array of shape (n_features,), optional
            The data's mean, which `transform` needs.
        scale : array of shape (n_features,), optional
            The data's standard deviations, where C is a correlation matrix.
        n_samples : int, optional
            The number of rows, which `singular_values_` and the rules for `n_components` need.

        Returns
        -------
        self

        Examples
        --------
        >>> from fastpca import PCA
        >>> PCA().fit_covariance([[1, 0.5], [0.5, 1]]).explained_variance_
        array([1.5, 0.5])
        """
        settings = self._settings()
        source = InMemory.of(C, "C")
        return self._adopt(fit_covariance(source, mean, scale, n_samples, settings), source.names)

    # Applying the model

    def transform(self, X: Matrix, out: Matrix | None = None) -> Matrix:
        """The scores of rows: their coordinates along the components.

        Parameters
        ----------
        X : matrix of shape (n_samples, n_features)
            Anything that `fit` takes.
        out : array of shape (n_samples, n_components), optional
            A floating array, memmap, HDF5 dataset or Zarr array to write a block at a time.

        Returns
        -------
        scores : matrix of shape (n_samples, n_components)
            `out`, or else X's kind of array, on its device. Of a Dask array they are lazy.

        Examples
        --------
        >>> from fastpca import PCA
        >>> PCA(1).fit([[0, 0], [6, 8]]).transform([[9, 12]])
        array([[10.]])
        """
        whiten = self.whiten
        model = self._model(needs_variances=whiten or self.missing == "em")
        k = len(model.components)
        return self._map_data(lambda rows: rows.scores(model, whiten), X, model, k, out)

    def inverse_transform(self, X: Matrix) -> Matrix:
        """The rows that scores stand for, in the data's units.

        Parameters
        ----------
        X : matrix of shape (n_samples, n_components)
            Scores, as from `transform`.

        Returns
        -------
        rows : matrix of shape (n_samples, n_features)

        Examples
        --------
        >>> from fastpca import PCA
        >>> PCA(1).fit([[0, 0], [6, 8]]).inverse_transform([[10]])
        array([[ 9., 12.]])
        """
        whiten = self.whiten
        model = self._model(needs_variances=whiten)
        k, d = model.components.shape
        source = as_source(X)
        if source.columns != k:
            raise ValueError(f"X has {source.columns} columns, but the model has {k} components.")
        return self._map(
            lambda block, backend: Rows(block, backend).reconstructed(model, whiten), source, d
        )

    def denoise(self, X: Matrix) -> Matrix:
        """Rows with only the kept components: `inverse_transform(transform(X))`, in one pass.

        Parameters
        ----------
        X : matrix of shape (n_samples, n_features)

        Returns
        -------
        rows : matrix of shape (n_samples, n_features)

        Examples
        --------
        >>> from fastpca import PCA
        >>> PCA(1).fit([[0, 0], [2, 0]]).denoise([[5, 1]])
        array([[5., 0.]])
        """
        model = self._model(needs_variances=self.missing == "em")
        d = model.components.shape[1]
        return self._map_data(partial(Rows.denoised, model=model), X, model, d)

    def map_rows(
        self, function: Callable[[Rows], Array], X: Matrix, width: int, out: Matrix | None = None
    ) -> Matrix:
        """Apply a function to each block of X, on the backend, as `transform` does.

        `analysis` and `plot` are built on this.

        Parameters
        ----------
        function : callable
            From a block's `Rows` to an array with a row for each, and `width` columns.
        X, out
            As for `transform`.
        width : int

        Returns
        -------
        results : matrix of shape (n_samples, width)
            `out`, or else X's kind of array.

        Examples
        --------
        >>> from fastpca import PCA
        >>> pca = PCA(1).fit([[0, 0], [2, 0]])
        >>> def distances(rows):
        ...     scores, errors = rows.scores_and_errors(pca.model_)
        ...     return rows.xp.sqrt(errors)[:, None]
        >>> pca.map_rows(distances, [[5, 3]], width=1)
        array([[3.]])
        """
        model = self.model_
        model.require_mean()  # now, and not when a lazy result is computed
        return self._map_data(function, X, model, width, out)

    # Probabilistic PCA

    def score_samples(self, X: Matrix) -> Matrix:
        """The log-likelihood of each row under probabilistic PCA.

        Parameters
        ----------
        X : matrix of shape (n_samples, n_features)

        Returns
        -------
        log_likelihoods : array of shape (n_samples,)
            They are `-inf` if the model has a direction with no variance. Under `missing="em"`,
            that of a row with gaps is of the cells that it has.

        Examples
        --------
        >>> from fastpca import PCA
        >>> PCA().fit([[-1], [0], [1]]).score_samples([[0], [2]]).round(2)
        array([-0.92, -2.92])
        """
        model = self.model_
        marginal = self.missing == "em" and not model.describes_filled_rows
        log_likelihood = partial(Rows.log_likelihood, model=model, marginal=marginal)
        return self.map_rows(log_likelihood, X, width=1)[:, 0]

    def score(self, X: Matrix, y: object = None) -> float:
        """The mean of `score_samples`, which is what a grid search maximises.

        Parameters
        ----------
        X : matrix of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        log_likelihood : float

        Examples
        --------
        >>> from fastpca import PCA
        >>> round(PCA().fit([[-1], [0], [1]]).score([[0], [2]]), 2)
        -1.92
        """
        return float(self.score_samples(X).mean())

    def get_covariance(self) -> np.ndarray:
        """The covariance under probabilistic PCA, in the data's units.

        Returns
        -------
        covariance : ndarray of shape (n_features, n_features)

        Examples
        --------
        >>> from fastpca import PCA
        >>> PCA(1, ddof=0).fit([[2, 1], [2, -1], [-2, 1], [-2, -1]]).get_covariance().diagonal()
        array([4., 1.])
        """
        return likelihood.covariance(self.model_)

    def get_precision(self) -> np.ndarray:
        """The inverse of `get_covariance()`, or its pseudo-inverse if it is singular.

        Returns
        -------
        precision : ndarray of shape (n_features, n_features)

        Examples
        --------
        >>> from fastpca import PCA
        >>> PCA(1, ddof=0).fit([[2, 1], [2, -1], [-2, 1], [-2, -1]]).get_precision().diagonal()
        array([0.25, 1.  ])
        """
        return likelihood.precision(self.model_)

    # State

    @property
    def model_(self) -> Model:
        """The frozen `Model` that the fitted attributes describe, with any edits to them."""
        return self._model()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the estimator to a file that `fastpca.load` opens. It holds no pickle.

        Parameters
        ----------
        path : str or path
            It is replaced whole or not at all.

        Examples
        --------
        >>> from fastpca import PCA, load
        >>> PCA(1).fit([[0, 0], [3, 4]]).save("model.pca")
        >>> load("model.pca").components_
        array([[0.6, 0.8]])
        """
        record = to_record(self._to_save())
        record["parameters"] = self._parameters()
        if DIVISORS.accepts(self.scale):
            record["parameters"]["scale"] = Divisors.of(self.scale).values.tolist()
        record["names"] = fitted_names(vars(self))
        record["headings"] = vars(self).get("_headings")
        write_archive(path, record)

    def __getstate__(self) -> dict[str, Any]:
        """The record of the fit, and every attribute that does not follow from it."""
        summary = self._reduced_summary()
        state = dict(vars(self))
        published = state.pop("_published", None)
        model = None if published is None else published.model
        if model is not None:
            for name, value in self._attributes_of(model).items():
                if name in state and is_same(state[name], value):
                    del state[name]
        state["_record"] = to_record(Learnt(model, summary))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if "_record" in state:
            self._restore(from_record(upgraded(state.pop("_record"))))
        else:
            self._restore(take_from_old_pickle(state))
        vars(self).update(state)

    def _parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in PARAMETERS}

    def _settings(self) -> Settings:
        return Settings(**BasePCA._parameters(self))

    def _attributes(self) -> Attributes:
        return vars(self)

    def _attributes_of(self, model: Model) -> dict[str, Any]:
        return attributes_of(model)

    def _reduced_summary(self) -> Summary | None:
        return None

    def _to_save(self) -> Learnt:
        return Learnt(self.model_)

    def _restore(self, learnt: Learnt) -> None:
        if learnt.model is not None:
            vars(self).update(self._publish(learnt.model))

    def _publish(self, model: Model) -> dict[str, Any]:
        """All that a model adds to the estimator."""
        attributes = self._attributes_of(model)
        return attributes | {"_published": Published.of(model, attributes)}

    def _adopt(self, model: Model, names: Sequence[Hashable] | None) -> Self:
        self._warn_unless_converged(model.report)
        self._set_columns(model.components.shape[1], names)
        vars(self).update(self._publish(model))
        return self

    def _set_columns(self, count: int, names: Sequence[Hashable] | None) -> None:
        vars(self).pop("feature_names_in_", None)
        vars(self).pop("_headings", None)
        vars(self).update(column_attributes(count, names))

    def _warn_unless_converged(self, report: FitReport) -> None:
        if report.converged:
            return
        if report.unsettled.startswith("missing"):
            problem = f"{report.unsettled} did not settle."
            advice = "Raise max_iter, or ask for fewer components."
        else:
            problem = (
                f"{report.unsettled} did not reach the accuracy asked for: the largest relative "
                f"residual is {report.residuals.max():.1e}."
            )
            advice = "Allow more iterations, or use svd_solver='auto'."
        sentences = [problem, *report.notes, advice]
        warnings.warn(" ".join(sentences), self._unconverged, stacklevel=outside_level())

    def _model(self, needs_variances: bool = True) -> Model:
        attributes = self._attributes()
        published = attributes.get("_published")
        if published is not None and published.matches(attributes):
            return published.model
        if "components_" not in attributes:
            kind = type(self).__name__
            raise self._not_fitted(f"This {kind} is not fitted yet. Call 'fit' first.")
        fitted = None if published is None else published.model
        return edited_model(attributes, fitted, self.ddof, needs_variances)

    def _map_data(
        self,
        function: Callable[[Rows], Array],
        X: Matrix,
        model: Model,
        width: int,
        out: Any = None,
    ) -> Matrix:
        """Over X, once its columns agree with the fit's, with its gaps filled as `missing` says."""
        source = as_source(X)
        check_columns(self, model.components.shape[1], source.columns, source.names)
        if isinstance(self.scale, str) and self.scale == "hwe":
            source = scalable(source, "hwe")
        if self.missing == "raise":
            return self._map(
                lambda block, backend: function(Rows(block, backend)), source, width, out
            )
        filler = Filler.of(model, self._settings().missing)
        return self._map(partial(_on_filled, function, filler), source, width, out)

    def _map(
        self,
        function: Callable[[Block, Backend], Array],
        source: Source,
        width: int,
        out: Any = None,
    ) -> Matrix:
        if source.rows == 1 and source.device is None and self.backend == "auto" and out is None:
            # Choosing a backend would take as long as the row does.
            return source.map(lambda block: function(block, HOST), width)
        settings = Settings(
            backend=self.backend,
            n_threads=self.n_threads,
            memory_limit=self.memory_limit,
            progress=self.progress,
        )
        return map_blocks(function, source, width, settings, out)


def _on_filled(
    function: Callable[[Rows], Array], filler: Filler, block: Block, backend: Backend
) -> Array:
    if not block.has_gaps():
        return function(Rows(block, backend))
    parts = block.split(filled_cells(backend.memory_limit))
    return stack(function(Rows(filler.filled(part), backend, unfilled=part)) for part in parts)
