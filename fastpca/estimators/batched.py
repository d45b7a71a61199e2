"""PCA of many matrices in one call."""

from .._utils.choices import Auto, BackendName
from .._utils.matrices import Matrix
from ..fitting.batched import BatchedPCA, fit_stack
from ..planning import Settings
from ..planning.parameters import NONE, POSITIVE, check
from ..sources.dask_stack import DaskStack
from ..sources.stack import Stack


def batched_pca(
    X: Matrix,
    k: int | None = None,
    *,
    ddof: float = 1,
    backend: BackendName = "auto",
    n_threads: int | None = None,
    memory_limit: int | str | None = None,
    progress: bool | Auto = "auto",
) -> BatchedPCA:
    """The PCA of each of B matrices, as from `PCA(k).fit(X[i])`, without a loop in Python.

    Each meets the accuracy contract, and has PCA's signs.

    Parameters
    ----------
    X : array of shape (B, n, d)
        A dense array, list or tensor, on the host or a GPU; or a memmap, or an HDF5, Zarr or Dask
        array, which is read a part at a time. NaN, infinity and masked cells are an error.
    k : int or None
        How many components to keep. None is min(n, d).
    ddof, backend, n_threads, memory_limit, progress
        As for `PCA`.

    Returns
    -------
    components : array of shape (B, k, d)
    explained_variance : array of shape (B, k)
    mean : array of shape (B, d)
        A named tuple of X's kind of array, on its device.

    Examples
    --------
    >>> from fastpca import batched_pca
    >>> result = batched_pca([[[0, 0], [6, 8]], [[1, 5], [3, 5]]], 1)
    >>> result.components
    array([[[0.6, 0.8]],
    <BLANKLINE>
           [[1. , 0. ]]])
    >>> result.explained_variance
    array([[50.],
           [ 2.]])
    """
    check("k", k, POSITIVE, NONE)
    settings = Settings(
        n_components=k,
        ddof=ddof,
        backend=backend,
        n_threads=n_threads,
        memory_limit=memory_limit,
        progress=progress,
    )
    if hasattr(X, "__dask_graph__") and X.__dask_graph__() is not None:
        stack: Stack = DaskStack(X, settings.open("numpy"))
    else:
        stack = Stack(X)
    return BatchedPCA(*map(stack.restore, fit_stack(stack, settings)))
