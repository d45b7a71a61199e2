"""What a fitted estimator does to rows."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from .._utils.matrices import Matrix
from .._utils.progress import showing
from ..backends import HOST, Backend
from ..blocks import Array, Block, as_block, gathered
from ..blocks.arrays import is_host_csc
from ..blocks.gradients import requires_gradient, with_gradient
from ..blocks.tables import without_others
from ..model import Model, Rows, likelihood
from ..model.by_columns import project_columns
from ..model.columns import among_others
from ..model.filling import Filler, filled_cells
from ..model.least_squares import LeastSquares
from ..model.projection import affine, project, project_transposed, reconstruction_matrix
from ..moments.scaling import scalable
from ..planning import Settings, dispatch, map_blocks
from ..planning.mapping import FEWER_ROWS, require_room_for
from ..sources import Edited, InMemory, Source, as_source, check_out
from ..sources.alleles import require_same_alleles
from ..sources.annotated import without_other_genes
from ..sources.output import write
from .feature_names import check_columns, match_columns, wanted_labels
from .state import State

MANY_WANTED = 1 / 8  # of the columns: copying one costs about as much as multiplying eight
TINY_VALUES = 1 << 18  # of rows and results: NumPy is done with them in a few tenths of a ms
SPARSE_COST = 4  # dense values for each that is stored
SCORE_VALUES = 1 << 22  # in a block that `map_rows` cuts from an array
ROWS_PER_COMPONENT = 16  # in it at least, so that work on the axes alone counts for little


class Transformer(State):
    """The methods that apply the model."""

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
            `out`, or else X's kind of array, on its device. Of a Dask array they are lazy. Of a
            PyTorch tensor that requires a gradient they keep it, unless they are written to `out`.

        Examples
        --------
        >>> from fastpca import PCA
        >>> PCA(1).fit([[0, 0], [6, 8]]).transform([[9, 12]])
        array([[10.]])
        """
        whiten = self.whiten
        model = self._model(needs_variances=whiten or self.missing == "em")
        k = len(model.components)
        if out is None and (scores := self._transform_csc(X, model)) is not None:
            return scores
        source = as_source(X)
        if source.is_wide_by_columns and self.missing != "em":
            return self._transform_by_columns(source, model, out)
        of_rows = partial(Rows.scores, model=model, whiten=whiten)
        scores = self._map_data(of_rows, source, model, k, out, only_multiplies=True)
        if out is None and requires_gradient(X):
            return self._with_gradient(scores, X, affine(model, whiten)[0])
        return scores

    def project(self, X: Matrix, out: Matrix | None = None) -> Matrix:
        """The scores of rows from elsewhere, which may have other columns, and gaps.

        Columns are matched by name, in another letter case too where that leaves no doubt. Those
        that the fit did not have are ignored. Each row's scores are a least-squares fit to the
        cells that it has, so gaps do not shrink them towards 0. A complete row gets the scores of
        `transform`.

        Parameters
        ----------
        X : matrix of shape (n_samples, n_columns)
            Anything that `fit` takes, with gaps whatever `missing` is. If it or the fit has no
            names, it must have the fit's columns in their order.
        out : array of shape (n_samples, n_components), optional
            As for `transform`.

        Returns
        -------
        scores : matrix of shape (n_samples, n_components)

        Examples
        --------
        >>> import pandas as pd
        >>> from fastpca import PCA
        >>> pca = PCA(1).fit(pd.DataFrame({"a": [-3, 3], "b": [-4, 4]}))
        >>> pca.project(pd.DataFrame({"name": ["Ada"], "b": [8]})).round(6)
        array([[10.]])
        """
        model = self._model(needs_variances=self.whiten)
        k, d = model.components.shape
        wanted = wanted_labels(vars(self), X)
        if self.memory_limit is None:
            X = without_other_genes(X, wanted)
        source = as_source(without_others(X, wanted))
        given, fitted = match_columns(self, d, source.columns, source.names)
        if source.alleles and model.alleles:
            found = [source.alleles[place] for place in given]
            expected = [model.alleles[place] for place in fitted]
            names = [source.names[place] for place in given] if source.names else given.tolist()
            require_same_alleles(found, expected, names, "the fit")
        solver = LeastSquares(model, fitted, self.whiten)
        if not self._is_hwe() and _is_read_whole(source, len(given)):
            wide = among_others(solver.inverse, given, source.columns)
            with suppress(ValueError):  # at a NaN or an infinity, which may be in another column
                return self._map(partial(project, wide, whiten=self.whiten), source, k, out)
        if len(given) < source.columns:
            source = Edited(source, partial(_only_columns, given, self._settings().memory_bytes))
        return self._map(solver.scores, self._checked(source), k, out)

    def affine(self) -> tuple[np.ndarray, np.ndarray]:
        """`transform` as one matrix and one offset, with the mean, scale and whitening folded in.

        Returns
        -------
        W : ndarray of shape (n_features, n_components)
        b : ndarray of shape (n_components,)
            The scores of complete rows are `X @ W + b`. Both are float64: in float32 that sum
            loses digits if the mean is large beside the spread, and `(X - mean_) @ W` does not.

        Examples
        --------
        >>> from fastpca import PCA
        >>> W, b = PCA(1).fit([[0, 0], [6, 8]]).affine()
        >>> [[9, 12]] @ W + b
        array([[10.]])
        """
        return affine(self._model(needs_variances=self.whiten), self.whiten)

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
        rows = self._map(
            lambda block, backend: Rows(block, backend).reconstructed(model, whiten), source, d
        )
        if requires_gradient(X):
            return with_gradient(rows, X, [reconstruction_matrix(model, whiten)])
        return rows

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
        rows = self._map_data(
            partial(Rows.denoised, model=model), X, model, d, only_multiplies=True
        )
        if requires_gradient(X):
            to_scores, _ = affine(model, whiten=False)
            to_rows = reconstruction_matrix(model, whiten=False)
            return self._with_gradient(rows, X, to_scores, to_rows)
        return rows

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
        source = as_source(X)
        k = len(model.components)
        if source.resident and source.density is None and source.device is None and width <= k:
            # The function is likely to make scores, and all at once they could outgrow the data.
            source = source.cut(max(SCORE_VALUES // max(1, k), ROWS_PER_COMPONENT * k))
        return self._map_data(function, source, model, width, out)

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

    def _map_data(
        self,
        function: Callable[[Rows], Array],
        X: Matrix,
        model: Model,
        width: int,
        out: Any = None,
        only_multiplies: bool = False,
    ) -> Matrix:
        """Over X, once its columns agree with the fit's, with its gaps filled as `missing` says."""
        source = self._with_fitted_columns(as_source(X), model)
        if self.missing == "raise":
            return self._map(
                lambda block, backend: function(Rows(block, backend)), source, width, out
            )
        filler = Filler.of(model, self._settings().missing)
        return self._map(partial(_on_filled, function, filler, only_multiplies), source, width, out)

    def _transform_csc(self, X: Matrix, model: Model) -> np.ndarray | None:
        """From a CSC matrix as it lies: sorting it into rows takes several times as long.

        None if it is anything else, or needs what only rows get, such as an error that names one.
        """
        k, d = model.components.shape
        if not is_host_csc(X) or X.shape[1] != d:
            return None
        if self.backend == "cupy" or self.memory_limit is not None or self._is_hwe():
            return None
        try:
            source = InMemory.of(X.T)
        except ValueError:
            return None
        require_room_for((X.shape[0], k), source.result_dtype, FEWER_ROWS)

        def job(source: Source, backend: Backend) -> np.ndarray | None:
            return project_transposed(model, source.whole(), backend, self.whiten)

        scores, _ = dispatch(job, source, self._mapping_settings())
        if scores is not None:
            check_columns(self, d, d, names=None)
        return scores

    def _transform_by_columns(self, source: Source, model: Model, out: Any) -> Matrix:
        """Wide data has fewer scores than axes, so they are summed in memory."""
        source = self._with_fitted_columns(source, model)
        if out is not None:
            check_out(out, source, len(model.components))
        job = partial(project_columns, model, whiten=self.whiten, fills=self.missing == "mean")
        with showing(self.progress):
            scores, _ = dispatch(job, source, self._mapping_settings())
        if out is None:
            return scores
        write(out, [scores])
        return out

    def _with_fitted_columns(self, source: Source, model: Model) -> Source:
        """The source, or an error if its columns are not those of the fit."""
        check_columns(self, model.components.shape[1], source.columns, source.names)
        require_same_alleles(source.alleles, model.alleles, source.names or (), "the fit")
        return self._checked(source)

    def _checked(self, source: Source) -> Source:
        """A code for a missing call would otherwise pass for a count of alleles."""
        return scalable(source, "hwe") if self._is_hwe() else source

    def _is_hwe(self) -> bool:
        return isinstance(self.scale, str) and self.scale == "hwe"

    def _with_gradient(self, result: Matrix, X: Matrix, *matrices: np.ndarray) -> Matrix:
        """For a result that is X, with its gaps filled, times these matrices."""
        if self.missing == "raise" or not as_block(X).has_gaps():
            return with_gradient(result, X, matrices)
        if self.missing == "em":
            raise ValueError(
                "missing='em' gives no gradient for rows with gaps. Pass X.detach(), or use "
                "missing='mean'."
            )
        dense = X.to_dense()
        return with_gradient(result, dense.masked_fill(dense.isnan(), 0), matrices)

    def _map(
        self,
        function: Callable[[Block, Backend], Array],
        source: Source,
        width: int,
        out: Any = None,
    ) -> Matrix:
        has_no_limits = self.n_threads is None and self.memory_limit is None
        is_tiny = source.rows == 1 or (has_no_limits and _is_tiny(source, width))
        if is_tiny and source.device is None and self.backend == "auto" and out is None:
            return source.map(lambda block: function(block, HOST), width)
        return map_blocks(function, source, width, self._mapping_settings(), out)

    def _mapping_settings(self) -> Settings:
        return Settings(
            backend=self.backend,
            n_threads=self.n_threads,
            memory_limit=self.memory_limit,
            progress=self.progress,
        )


def _on_filled(
    function: Callable[[Rows], Array],
    filler: Filler,
    only_multiplies: bool,
    block: Block,
    backend: Backend,
) -> Array:
    if only_multiplies and backend.shifts_for_free and filler.can_mark(block, backend):
        return function(Rows(filler.marked(block), backend))
    if not block.has_gaps():
        return function(Rows(block, backend))
    parts = block.split(filled_cells(backend.memory_limit))
    results = (function(Rows(filler.filled(part), backend, unfilled=part)) for part in parts)
    return gathered(results, len(block))


def _is_tiny(source: Source, width: int) -> bool:
    """Whether choosing a backend would take a good part of the time."""
    if not source.resident or source.rows is None:
        return False
    share = 1 if source.density is None else SPARSE_COST * source.density
    return source.rows * (share * source.columns + width) <= TINY_VALUES


def _is_read_whole(source: Source, wanted: int) -> bool:
    """Whether multiplying the other columns by 0 is quicker than copying those that are wanted."""
    is_in_memory = source.resident or source.converted
    return is_in_memory and MANY_WANTED * source.columns <= wanted < source.columns


def _only_columns(columns: np.ndarray, memory_limit: int | None, block: Block) -> Iterator[Block]:
    return (part.with_columns(columns.tolist()) for part in block.parts_to_copy(memory_limit))
