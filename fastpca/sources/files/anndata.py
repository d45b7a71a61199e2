"""Where AnnData keeps the names of cells and genes, in every layout that it has written.

anndata itself is not imported: that imports Dask, Numba and CuPy, and takes seconds.
"""

from typing import Any

import numpy as np

OLD_INDEX = "index"  # the field of a record array, as obs and var were before anndata 0.7


def is_anndata(root: Any) -> bool:
    return not hasattr(root, "dtype") and "obs" in root and "var" in root


def column_names(root: Any, name: str) -> list[str] | None:
    """The genes, if they are the columns of the array with this name."""
    if name == "X" or name.startswith("layers/"):
        return _index(root["var"])
    if name in ("raw/X", "raw.X") and (var := name.replace("X", "var")) in root:
        return _index(root[var])
    return None


def row_names(root: Any, name: str) -> list[str] | None:
    """The cells or the genes, if they are the rows of the array with this name."""
    if name.startswith(("varm/", "varp/")):
        return _index(root["var"])
    if name in ("X", "raw/X", "raw.X") or name.startswith(("layers/", "obsm/", "obsp/")):
        return _index(root["obs"])
    return None


def text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _index(table: Any) -> list[str] | None:
    if hasattr(table, "dtype"):
        has_index = OLD_INDEX in (table.dtype.names or ())
        return list(map(text, table[:][OLD_INDEX])) if has_index else None
    if "_index" not in table.attrs:
        return None
    return list(map(text, _column(table[text(table.attrs["_index"])])))


def _column(node: Any) -> np.ndarray:
    """A plain, categorical or nullable one."""
    if hasattr(node, "dtype"):
        return node[:]
    if "codes" in node:
        return _column(node["categories"])[node["codes"][:]]
    return node["values"][:]
