"""An AnnData as a source: its X, in memory or backed, with its `var_names` as the columns."""

from dataclasses import replace
from typing import Any

from .. import sources
from ..sources import InMemory, Source


def as_source(data: Any) -> Source:
    """As `sources.as_source`, which takes every other kind of X."""
    if not hasattr(type(data), "var_names"):
        return sources.as_source(data)
    source = _values(data)
    names = data.var_names.tolist()  # which may have been changed since the file was read
    if isinstance(source, InMemory):
        return InMemory(replace(source.block, names=names), source.restore, source.given)
    source.names = names
    return source


def _values(adata: Any) -> Source:
    """AnnData reads those of a view into memory."""
    if adata.isbacked and not adata.is_view:
        from ..sources.files import open_data

        return open_data(adata.filename, key="X")
    if (x := adata.X) is None:
        raise ValueError("The AnnData has no X. Pass one of its layers, or assign one to X.")
    return sources.as_source(x)
