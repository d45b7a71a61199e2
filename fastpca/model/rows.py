"""A block of rows, as `map_rows` hands it to a function."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from contextvars import copy_context
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fastpca_kernels.centred import Centred
from fastpca_kernels.threads import Span, run, split

from ..backends import Backend
from ..backends.blas import blas_threads
from ..blocks import Array, Block, DenseBlock, Namespace, result_dtype
from .distances import scores_and_errors
from .factors import Factors
from .likelihood import log_likelihood, marginal_log_likelihood
from .model import Model
from .posterior import Posterior, slabs
from .projection import centred, project, reconstruct

LEAST_SQUARES = 1e-10  # a ridge that only settles the scores that a row's cells leave open
THREAD_CELLS = 1 << 19  # with fewer for each, threads mostly wait for one another
CACHED_BYTES = 640 << 10  # a copy of so many stays in cache, with a product beside it
FEWEST_ROWS = 16  # or BLAS runs far below its rate


class Regression(NamedTuple):
    """The result of `Rows.regression`. Each field has a row for each row, in float64."""

    scores: Array
    residuals: Array  # centred and scaled, and 0 at the gaps
    determined: Array  # for each score, from 0 where the ridge settled it to 1 where the cells did
    absorbed: Array | None  # of the `noise` of the row's cells, if that was given


class Rows:
    """A block of the X that was given to `map_rows`, with its gaps filled as `missing` says.

    Its methods run on the estimator's backend, and only `values` and `standardised` copy the rows.
    A `Model` that they take is the estimator's `model_`, or one made from it.

    Examples
    --------
    >>> from fastpca import PCA
    >>> pca = PCA(1).fit([[0, 0], [1, 0], [2, 0]])
    >>> pca.map_rows(lambda rows: abs(rows.scores(pca.model_)), [[-1, 5]], width=1)
    array([[2.]])
    """

    def __init__(self, block: Block, backend: Backend, unfilled: Block | None = None) -> None:
        self._block = block
        self._backend = backend
        self._unfilled = unfilled  # if it had gaps

    def __len__(self) -> int:
        return len(self._block)

    @property
    def xp(self) -> Namespace:
        """NumPy or CuPy: the module of the arrays that the backend computes on."""
        return self._backend.xp

    @property
    def dtype(self) -> np.dtype:
        """Of results: float32 or float64."""
        return result_dtype(self._block.dtype)

    @property
    def has_gaps(self) -> bool:
        """Whether `gaps` has a mask, without making it."""
        return self._unfilled is not None

    @property
    def gaps(self) -> Array | None:
        """Which cells were missing before they were filled, or None if none was."""
        if self._unfilled is None:
            return None
        return self.xp.isnan(self.xp.asarray(self._unfilled.dense().values))

    def values(self) -> Array:
        """The rows themselves, dense and in float64."""
        return self._backend.densified(Centred.plain(self._block.values, np.float64))

    def standardised(self, model: Model, dtype: DTypeLike = np.float64) -> Array:
        """A dense copy, centred and scaled."""
        values = self._backend.explicit(centred(model, self._block.dense(), dtype), dtype)
        if model.mean_remainder is not None:
            values -= self.xp.asarray(model.mean_remainder * model.multiplier)
        return values

    def scores(self, model: Model, whiten: bool = False) -> Array:
        """As from `transform`. They are on the host if the rows are: `xp.asarray` moves them."""
        return project(model, self._block, self._backend, whiten)

    def reconstructed(self, model: Model, whiten: bool = False) -> Array:
        """Where these rows are scores, the rows that they stand for."""
        return reconstruct(model, self._block, self._backend, whiten)

    def denoised(self, model: Model) -> Array:
        """The rows with only the model's components."""
        return reconstruct(model, DenseBlock(self.scores(model)), self._backend, whiten=False)

    def scores_and_errors(self, model: Model) -> tuple[Array, Array]:
        """The scores, and each row's squared distance from their span, in float64."""
        return scores_and_errors(model, self._block, self._backend)

    def slabs(self, model: Model) -> Iterator[tuple[slice, "Rows"]]:
        """These rows in parts that are small enough for `regression`, each after its place."""
        return self._placed(slabs(self._block, len(model.components), self._backend), start=0)

    def each_slab(self, model: Model, function: Callable[[slice, "Rows"], object]) -> None:
        """Call a function on each of `slabs`, from several threads at once if that pays."""
        n, d = self._block.shape
        on_host = self.xp is np
        workers = max(1, min(self._backend.n_threads, n * d // THREAD_CELLS)) if on_host else 1
        context = copy_context()  # which holds NumPy's `errstate`

        def of_run(rows: Span) -> None:
            parts = slabs(self._block, len(model.components), self._backend, workers, slice(*rows))
            if on_host and not self.has_gaps:  # so there are no solves for rows to share
                cells = max(CACHED_BYTES // self.dtype.itemsize, FEWEST_ROWS * d)
                parts = (piece for part in parts for piece in part.split(cells))
            for span, slab in self._placed(parts, rows.start):
                context.copy().run(function, span, slab)

        with blas_threads(1) if workers > 1 else nullcontext():
            run(of_run, split(n, workers), workers)

    def _placed(self, parts: Iterator[Block], start: int) -> Iterator[tuple[slice, "Rows"]]:
        for part in parts:
            span = slice(start, start + len(part))
            unfilled = None if self._unfilled is None else self._unfilled.rows(span)
            if unfilled is not None and not unfilled.has_gaps():
                unfilled = None
            yield span, Rows(part, self._backend, unfilled)
            start = span.stop

    def regression(
        self,
        model: Model,
        ridge: float | np.ndarray = LEAST_SQUARES,
        noise: np.ndarray | None = None,
    ) -> Regression:
        """Fit the components to just the cells that each row had. Call it on one of `slabs`.

        Parameters
        ----------
        model : Model
        ridge : float or ndarray of shape (n_components,)
            The penalty on each squared score. The default gives least squares, and the noise's
            variance over each component's signal gives the expected scores.
        noise : ndarray of shape (n_features,), optional
            The variance of each column's own error. Least squares leaves their sum over a row's
            cells, less `absorbed`, as the expected sum of its squared residuals.

        Returns
        -------
        regression : named tuple of `scores`, `residuals`, `determined` and `absorbed`

        Examples
        --------
        >>> import numpy as np
        >>> from fastpca import PCA
        >>> pca = PCA(1, missing="mean").fit([[-3, -4], [3, 4]])
        >>> def scores(rows):
        ...     parts = [slab.regression(pca.model_).scores for _, slab in rows.slabs(pca.model_)]
        ...     return rows.xp.concatenate(parts)
        >>> pca.map_rows(scores, [[6, np.nan]], width=1).round(6)
        array([[10.]])
        """
        xp = self.xp
        stretch = np.ones(len(model.components)) / np.sqrt(ridge)
        factors = Factors(
            mean=model.require_mean(),
            scale=1 / model.multiplier,
            loadings=model.components.T * stretch,
            noise=1.0,
        )
        posterior = Posterior(
            factors, self._block if self._unfilled is None else self._unfilled, xp
        )
        undetermined = xp.einsum("pii->pi", posterior.covariances)
        return Regression(
            scores=posterior.scores * xp.asarray(stretch),
            residuals=posterior.residuals,
            determined=1 - undetermined[posterior.patterns.of_row],
            absorbed=None if noise is None else posterior.absorbed(noise),
        )

    def log_likelihood(self, model: Model, marginal: bool = False) -> Array:
        """Under probabilistic PCA, as a column: of the filled rows, or of the cells they had."""
        if marginal and self._unfilled is not None:
            return marginal_log_likelihood(model, self._unfilled, self._backend)
        return log_likelihood(model, self._block, self._backend)

    def row_squares(self, matrix: Array) -> Array:
        """Each row's sum of squares, for any matrix of results."""
        return self._backend.row_squares(self.xp.asarray(matrix))
