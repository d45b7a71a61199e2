"""An AnnData as a source: its X, in memory or backed, with its `var_names` as the columns."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from ..blocks import is_sparse
from .base import Source
from .memory import InMemory

FEW_GENES = 1 / 2  # of all: a copy of so few costs less than checking and sorting the others


def annotated(adata: Any, as_source: Callable[[Any], Source]) -> Source:
    source = as_source(_values(adata))
    names = adata.var_names.tolist()  # which may have been changed since the file was read
    if isinstance(source, InMemory):
        return InMemory(replace(source.block, names=names), source.restore, source.given)
    source.names = names
    return source


def without_other_genes(data: Any, wanted: Collection[str] | None) -> Any:
    """A view of an AnnData in memory that is sparse or a view, if few of its genes are wanted."""
    if wanted is None or not is_anndata(data) or data.isbacked:
        return data
    if len(wanted) > FEW_GENES * data.n_vars and not data.is_view:  # so probably too many are
        return data
    kept = data.var_names.isin(wanted)
    is_worthwhile = 0 < kept.mean() <= FEW_GENES and (data.is_view or is_sparse(data.X))
    return data[:, kept] if is_worthwhile else data


def is_anndata(data: Any) -> bool:
    return hasattr(type(data), "var_names")


def _values(adata: Any) -> Any:
    """AnnData reads those of a view into memory."""
    if adata.isbacked and not adata.is_view:
        from .files import open_data

        return open_data(adata.filename, key="X")
    if (x := adata.X) is None:
        raise ValueError("The AnnData has no X. Pass one of its layers, or assign one to X.")
    return x
