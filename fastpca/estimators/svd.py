"""The truncated SVD without scikit-learn: as a function, and as an estimator."""

from typing import Any, NamedTuple, NoReturn, Self

from numpy.typing import ArrayLike

from .._utils.choices import Auto, BackendName, Normalizer, SolverName
from .._utils.matrices import Matrix
from .._utils.seeds import Seed
from ..blocks import restorer
from ..fitting.left_vectors import left_vectors
from ..fitting.uncentred import UncentredModel, fit_uncentred
from ..model.record import Learnt
from ..planning import Settings
from ..planning.parameters import POSITIVE, check
from ..sources import as_source, weighted
from .base import BasePCA


class SVD(NamedTuple):
    """The result of `svd`: X is about `U * S @ Vt`."""

    U: Matrix
    S: Matrix
    Vt: Matrix


def svd(
    X: Matrix,
    k: int,
    *,
    svd_solver: SolverName = "auto",
    backend: BackendName = "auto",
    tol: float | None = None,
    max_iter: int | None = None,
    random_state: Seed = None,
    n_threads: int | None = None,
    memory_limit: int | str | None = None,
    progress: bool | Auto = "auto",
) -> SVD:
    """The k largest singular values of X and their vectors, with no centring.

    `U * S @ Vt` is the best approximation of rank k. S and Vt meet the accuracy contract.

    Parameters
    ----------
    X : matrix of shape (n, d)
        Anything that `PCA.fit_transform` takes.
    k : int
        From 1 to min(n, d).
    svd_solver, backend, tol, max_iter, random_state, n_threads, memory_limit, progress
        As for `PCA`.

    Returns
    -------
    U : array of shape (n, k)
        Orthonormal columns, also beyond the rank of X.
    S : array of shape (k,)
        Largest first.
    Vt : array of shape (k, d)
        Orthonormal rows, each with its largest entry positive. All three are dense, and of X's
        kind, on its device. Those of a file or a Dask array are NumPy.

    Examples
    --------
    >>> from fastpca import svd
    >>> U, S, Vt = svd([[3, 4], [6, 8], [6, 8]], 1)
    >>> S, Vt
    (array([15.]), array([[0.6, 0.8]]))
    >>> U * S @ Vt
    array([[3., 4.],
           [6., 8.],
           [6., 8.]])
    """
    check("k", k, POSITIVE)
    source = as_source(X)
    if source.one_pass:
        raise ValueError("svd reads X twice. Pass a function that returns the iterator.")
    pca = BasePCA(
        k,
        center=False,
        ddof=0,
        svd_solver=svd_solver,
        backend=backend,
        tol=tol,
        max_iter=max_iter,
        random_state=random_state,
        n_threads=n_threads,
        memory_limit=memory_limit,
        progress=progress,
    ).fit(source)
    restore = restorer(X)
    return SVD(
        U=restore(left_vectors(source, pca.model_, pca._settings())),
        S=restore(pca.singular_values_),
        Vt=restore(pca.components_),
    )


def _absent(estimator: object) -> NoReturn:
    raise AttributeError("That is a method of PCA. A truncated SVD has no covariance model.")


class BaseTruncatedSVD(BasePCA):
    """`TruncatedSVD` without scikit-learn."""

    # Those of PCA's parameters that have no choice here.
    center = False
    ddof = 0
    scale = False
    whiten = False
    missing = "raise"
    copy = True

    # So that `hasattr`, which pipelines and searches go by, is false.
    fit_covariance: Any = property(_absent)
    score: Any = property(_absent)
    score_samples: Any = property(_absent)
    get_covariance: Any = property(_absent)
    get_precision: Any = property(_absent)

    def __init__(
        self,
        n_components: int = 2,
        *,
        algorithm: SolverName = "auto",
        n_iter: int | Auto = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: Normalizer = "auto",
        random_state: Seed = None,
        tol: float | None = None,
        backend: BackendName = "auto",
        max_iter: int | None = None,
        n_threads: int | None = None,
        memory_limit: int | str | None = None,
        progress: bool | Auto = "auto",
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.tol = tol
        self.backend = backend
        self.max_iter = max_iter
        self.n_threads = n_threads
        self.memory_limit = memory_limit
        self.progress = progress

    @property
    def svd_solver(self) -> SolverName:  # type: ignore[override]
        """`algorithm`, under PCA's name for it."""
        return self.algorithm

    @property
    def iterated_power(self) -> int | Auto:  # type: ignore[override]
        """`n_iter`, under PCA's name for it."""
        return self.n_iter

    def fit(self, X: Matrix, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the leading right singular vectors of X.

        Parameters
        ----------
        X, y, sample_weight
            As for `PCA.fit`, except that X is read several times and so cannot be an iterator.

        Returns
        -------
        self

        Examples
        --------
        >>> from fastpca import TruncatedSVD
        >>> TruncatedSVD(1).fit([[3, 4], [6, 8]]).components_
        array([[0.6, 0.8]])
        """
        settings = self._settings()
        source = as_source(X)
        return self._adopt(fit_uncentred(weighted(source, sample_weight), settings), source.names)

    def _parameters(self) -> dict[str, Any]:
        return super()._parameters() | {"algorithm": self.algorithm, "n_iter": self.n_iter}

    def _settings(self) -> Settings:
        check("n_components", self.n_components, POSITIVE)
        check("algorithm", self.algorithm)
        check("n_iter", self.n_iter)
        return super()._settings()

    def _restore(self, learnt: Learnt) -> None:
        if learnt.model is not None:
            super()._restore(Learnt(UncentredModel.of(learnt.model)))
