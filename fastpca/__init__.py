"""Exact principal component analysis of large matrices, on NumPy, Numba or CuPy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .estimators import PCA, IncrementalPCA, load
    from .sources.files import open_data

__all__ = ["PCA", "IncrementalPCA", "load", "open_data"]
_HOMES = dict.fromkeys(__all__, "estimators") | {"open_data": "sources.files"}


def __getattr__(name: str) -> Any:
    # scikit-learn takes a second to import, and only the estimators need it.
    if name in ("analysis", "plot"):
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'fastpca' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
