"""An AnnData as a source: its X, in memory or backed, with its `var_names` as the columns."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from .. import sources
from ..blocks import is_sparse
from ..sources import InMemory, Source

FEW_GENES = 1 / 2  # of all: a copy of so few costs less than checking and sorting the others


def as_source(data: Any) -> Source:
    """As `sources.as_source`, which takes every other kind of X."""
    if not _is_anndata(data):
        return sources.as_source(data)
    source = _values(data)
    names = data.var_names.tolist()  # which may have been changed since the file was read
    if isinstance(source, InMemory):
        return InMemory(replace(source.block, names=names), source.restore, source.given)
    source.names = names
    return source


def without_other_genes(data: Any, wanted: Collection[str] | None) -> Any:
    """A view of an AnnData in memory that is sparse or a view, if few of its genes are wanted."""
    if wanted is None or not _is_anndata(data) or data.isbacked:
        return data
    kept = data.var_names.isin(wanted)
    is_worthwhile = 0 < kept.mean() <= FEW_GENES and (data.is_view or is_sparse(data.X))
    return data[:, kept] if is_worthwhile else data


def _is_anndata(data: Any) -> bool:
    return hasattr(type(data), "var_names")


def _values(adata: Any) -> Source:
    """AnnData reads those of a view into memory."""
    if adata.isbacked and not adata.is_view:
        from ..sources.files import open_data

        return open_data(adata.filename, key="X")
    if (x := adata.X) is None:
        raise ValueError("The AnnData has no X. Pass one of its layers, or assign one to X.")
    return sources.as_source(x)
