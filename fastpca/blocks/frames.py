"""The names and values of a pandas, Polars, Arrow or cuDF table."""

from collections.abc import Hashable
from typing import Any

import numpy as np


def is_frame(data: object) -> bool:
    return hasattr(data, "columns")


def column_names(frame: Any) -> list[Hashable]:
    return list(getattr(frame, "column_names", frame.columns))


def frame_values(frame: Any, label: str) -> Any:
    """An array, or a sparse matrix if all the columns are sparse."""
    if hasattr(frame, "to_cupy"):
        return frame.to_cupy()
    if hasattr(frame, "iloc"):
        return _pandas_values(frame, label)
    kinds = getattr(frame.schema, "types", None) or frame.dtypes
    for name, kind in zip(column_names(frame), kinds, strict=True):
        if str(kind).lower().startswith(("date", "time", "duration")):
            raise _not_numbers(label, name, kind)
    return np.asarray(frame)


def _pandas_values(frame: Any, label: str) -> Any:
    kinds = list(frame.dtypes)
    for name, kind in zip(frame.columns, kinds, strict=True):
        if kind.kind in "mM":
            raise _not_numbers(label, name, kind)
    if kinds and all(getattr(kind, "fill_value", None) == 0 for kind in kinds):
        return frame.sparse.to_coo()
    if len(set(kinds)) == 1 and isinstance(kinds[0], np.dtype) and kinds[0].kind != "O":
        return frame.to_numpy()
    if kinds and all(kind.kind in "fiub" for kind in kinds):
        common = np.result_type(*(kind.type for kind in kinds))
        return frame.to_numpy(common if common.kind == "f" else np.float64, na_value=np.nan)
    return frame.astype(object).to_numpy(na_value=np.nan)


def _not_numbers(label: str, name: Hashable, kind: object) -> ValueError:
    return ValueError(f"{label} must hold real numbers, but column {name!r} is {kind}.")
