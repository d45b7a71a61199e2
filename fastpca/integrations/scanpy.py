"""PCA of single cells, with the results where scanpy looks for them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .. import BasePCA, Dataset, Model, open_data
from .._utils.matrices import Matrix, to_numpy
from .._utils.sizes import parse_bytes
from .._utils.spans import spans

__all__ = ["pca"]
USUAL_COMPONENTS = 50  # scanpy's
USUAL_MASK = "highly_variable"
BATCH_BYTES = 32 << 20  # of the values that are selected or clipped at a time
BATCH_COPIES = 16  # of a batch that memory_limit must hold: it is read, selected, clipped and used
COPIED_SHARE = 1 / 4  # of memory_limit, as for the sparse copy that `fit` may make
CLIPPED_VALUES = 1 << 15  # at a time, in cache
STORED_BYTES = 12  # of a value and its index, at most


def pca(
    adata: Any,
    n_comps: int | None = None,
    *,
    layer: str | None = None,
    mask_var: Any = "auto",
    zero_center: bool = True,
    key_added: str | None = None,
    copy: bool = False,
    scale: bool = False,
    max_value: float | None = None,
    **options: Any,
) -> Any:
    """Replace `scanpy.pp.pca`, and `scanpy.pp.scale` before it.

    It sets `obsm["X_pca"]`, the scores in float32; `varm["PCs"]`, genes by components and 0 outside
    the mask; and `uns["pca"]`, with `variance`, `variance_ratio` and `params`.

    Parameters
    ----------
    adata : AnnData
        In memory or backed. Its values are not changed.
    n_comps : int, optional
        50, or one less than the smaller side of small data.
    layer : str, optional
        To analyse in place of `X`.
    mask_var : str, array of bool, or None
        The genes to use, or the column of `var` that marks them. "auto" is "highly_variable" if
        there is such a column, and None is all.
    zero_center : bool
        False gives a truncated SVD. It applies to `scale` too.
    key_added : str, optional
        The key of all three results.
    copy : bool
        Whether to return a copy with the results, and leave `adata` alone.
    scale : bool
        Give each gene unit variance first. Sparse data stays sparse.
    max_value : float, optional
        Under `scale`, clip the scaled values to this size.
    **options
        For `PCA`, such as `backend`, `memory_limit` or `random_state`.

    Returns
    -------
    adata : AnnData or None
        The copy, if one was asked for.

    Examples
    --------
    >>> import numpy as np
    >>> from anndata import AnnData
    >>> from fastpca import integrations
    >>> adata = AnnData(np.array([[0.0, 0.0], [6.0, 8.0]]))
    >>> integrations.scanpy.pca(adata)
    >>> adata.obsm["X_pca"].round(4).tolist()
    [[-5.0], [5.0]]
    """
    if not hasattr(adata, "var_names"):
        raise TypeError(f"pca takes an AnnData, not a {type(adata).__name__}. Use fastpca.PCA.")
    if max_value is not None and not (scale and max_value > 0):
        raise ValueError(f"max_value={max_value} must be positive, and needs scale=True.")
    adata = adata.copy() if copy else adata
    if isinstance(mask_var, str) and mask_var == "auto":
        mask_var = USUAL_MASK if USUAL_MASK in adata.var else None
    mask = _mask(adata, mask_var)
    if n_comps is None:
        n_comps = min(USUAL_COMPONENTS, adata.n_obs - 1, int(mask.sum()) - 1)

    genes = _Genes(adata, layer, mask, options.get("memory_limit"))
    matrix = genes.matrix()
    divisors: Any = scale
    if scale and (max_value is not None or not zero_center):
        columns = _describe(matrix, options)
        divisors = np.where(columns.column_deviations > 0, columns.column_deviations, 1.0)
        if max_value is not None:
            reach = max_value * divisors
            middle = columns.require_mean() if zero_center else 0
            low = middle - reach if zero_center else np.full(len(reach), -np.inf)
            matrix = genes.clipped(low, middle + reach)
    fitted = BasePCA(n_comps, center=zero_center, scale=divisors, **options)
    scores = to_numpy(fitted.fit_transform(matrix))
    variance = fitted.explained_variance_
    variance_ratio = fitted.explained_variance_ratio_
    if not zero_center:  # as in TruncatedSVD, the variances are still about the mean
        deviations = _describe(matrix, options).column_deviations * fitted.model_.multiplier
        variance = scores.var(axis=0, dtype=np.float64)
        variance_ratio = scores.var(axis=0, dtype=np.float64, ddof=1) / np.sum(deviations**2)

    loadings = np.zeros((adata.n_vars, fitted.n_components_), fitted.components_.dtype)
    loadings[mask] = fitted.components_.T
    params = {
        "zero_center": zero_center,
        "use_highly_variable": isinstance(mask_var, str) and mask_var == USUAL_MASK,
        "mask_var": mask_var,
    }
    if layer is not None:
        params["layer"] = layer
    adata.obsm[key_added or "X_pca"] = scores.astype(np.float32, copy=False)
    adata.varm[key_added or "PCs"] = loadings
    adata.uns[key_added or "pca"] = {
        "params": params,
        "variance": variance,
        "variance_ratio": variance_ratio,
    }
    return adata if copy else None


def _mask(adata: Any, mask_var: Any) -> np.ndarray:
    if mask_var is None:
        return np.ones(adata.n_vars, bool)
    if isinstance(mask_var, str) and mask_var not in adata.var:
        raise ValueError(f"mask_var={mask_var!r} is not a column of adata.var.")
    mask = np.asarray(adata.var[mask_var] if isinstance(mask_var, str) else mask_var)
    if mask.dtype != bool or mask.shape != (adata.n_vars,) or not mask.any():
        raise ValueError(
            f"mask_var must be True or False for each of {adata.n_vars} genes, and select some."
        )
    return mask


class _Genes:
    """The chosen genes of an AnnData's matrix.

    In memory they are copied once, and sparse ones clipped once, if `memory_limit` allows.
    Otherwise that is done a batch at a time, in each pass.
    """

    def __init__(self, adata: Any, layer: str | None, mask: np.ndarray, limit: Any) -> None:
        limit = (parse_bytes(limit) if isinstance(limit, str) else limit) or np.inf
        self.batch_bytes = int(min(BATCH_BYTES, limit / BATCH_COPIES))
        self.mask = None if mask.all() else mask
        if layer is None and adata.isbacked and not adata.is_view:
            self.values: Any = open_data(adata.filename, key="X", columns=self.mask)
            self.mask = None
            self.may_copy = False
            return
        self.values = adata.X if layer is None else adata.layers[layer]
        self.may_copy = STORED_BYTES * self.values.size <= COPIED_SHARE * limit
        if self.mask is not None and (self.may_copy or hasattr(self.values, "map_blocks")):
            self.values = self.values[:, self.mask]
            self.mask = None

    def matrix(self) -> Matrix:
        return self.values if self.mask is None else self._batches

    def clipped(self, low: np.ndarray, high: np.ndarray) -> Matrix:
        clip = partial(_clipped, low, high)
        if hasattr(self.values, "map_blocks"):
            return self.values.rechunk({1: -1}).map_blocks(clip, meta=self.values)
        if self.may_copy and hasattr(self.values, "tocsr"):
            return clip(self.values)
        return lambda: map(clip, self._batches())

    def _batches(self) -> Iterator[Any]:
        x = self.values
        if isinstance(x, Dataset):
            yield from (batch.values for batch in x.batches(self.batch_bytes))
            return
        row_bytes = STORED_BYTES * max(1, x.size / x.shape[0])
        for span in spans(x.shape[0], int(self.batch_bytes / row_bytes)):
            yield x[span] if self.mask is None else x[span][:, self.mask]


def _describe(matrix: Matrix, options: dict[str, Any]) -> Model:
    """A model with the columns' means and deviations. This solver makes no d x d matrix."""
    options = options | {"svd_solver": "lanczos"}
    return BasePCA(0, **options).fit(matrix).model_


def _clipped(low: np.ndarray, high: np.ndarray, x: Any) -> Any:
    """A sparse matrix is shifted too, so that its zeros stay zeros. Centring takes that out."""
    dtype = np.float32 if x.dtype in (np.float16, np.float32) else np.float64
    is_sparse = hasattr(x, "tocsr")
    if is_sparse:
        x = x.tocsr()
        if not x.has_canonical_format:  # a cell that is stored in parts is clipped as their sum
            x = x.copy()
            x.sum_duplicates()
    bounds = [low, high, np.clip(0, low, high)]
    low, high, shift = np.asarray(bounds, dtype, like=x.data if is_sparse else x)
    if not is_sparse:
        return np.clip(x, low, high)
    values = x.data.astype(dtype)
    for span in spans(len(values), CLIPPED_VALUES):
        genes = x.indices[span].astype(np.intp)
        values[span] = np.clip(values[span], low[genes], high[genes]) - shift[genes]
    return type(x)((values, x.indices, x.indptr), x.shape)
