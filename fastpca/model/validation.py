"""Whether a file's record is whole. Kernels trust these shapes."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from ..planning import Settings
from ..planning.parameters import check
from ..planning.settings import PARAMETERS
from .record import FIELDS, Field, Record

ARRAY_DTYPES = {np.floating: ("float32", "float64"), float: ("float64",), bool: ("bool",)}
SCALAR_TYPES: dict[type, Any] = {float: Real, int: Integral, bool: bool | np.bool_, str: str}


def validate(record: Record) -> None:
    """Raise a ValueError that names the first fault, or a KeyError for what is absent."""
    parameters = record["parameters"]
    Settings(**{name: parameters[name] for name in PARAMETERS})
    if "summary" in record and "batch_size" not in parameters:
        raise ValueError("its parameters are incomplete")
    for name in parameters.keys() - PARAMETERS:
        check(name, parameters[name])
    sizes = {"e": 2}
    for names in record["names"], record["headings"]:
        if names is not None:
            if not _is_text_list(names):
                raise ValueError("the feature names are not text")
            sizes["d"] = len(names)
    is_incremental = "summary" in record or "moments" in record
    titles = ["moments", "summary"] if is_incremental else []
    if "model" in record or not is_incremental:
        titles += ["model", "report"]
    for title in titles:
        for name, field in FIELDS[title].items():
            if not _fits(record[title][name], field, sizes):
                raise ValueError(f"{name} has the wrong shape, type or values")
    if is_incremental:
        _validate_summary(record)


def _validate_summary(record: Record) -> None:
    summary = record["summary"]
    if (summary["factor"] is None) == (record["moments"]["scatter"] is None):
        raise ValueError("it needs either a scatter matrix or a factor")
    if summary["dtype"] != "bfloat16" and np.dtype(summary["dtype"]).kind not in "fiub":
        raise ValueError("its dtype is not one of real numbers")


def _fits(value: Any, field: Field, sizes: dict[str, int]) -> bool:
    """An axis that is met for the first time sets its size."""
    if value is None:
        return field.optional
    if field.kind is list:
        return _is_text_list(value)
    if not field.axes:
        is_of_kind = isinstance(value, SCALAR_TYPES[field.kind])
        return is_of_kind and (field.kind is str or 0 <= value < np.inf)
    if not isinstance(value, np.ndarray) or value.ndim != len(field.axes):
        return False
    for axis, size in zip(field.axes, value.shape, strict=True):
        if sizes.setdefault(axis, size) != size:
            return False
    return value.dtype.name in ARRAY_DTYPES[field.kind] and bool(np.isfinite(value).all())


def _is_text_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(text, str) for text in value)
