"""Exact principal component analysis of large matrices, on NumPy, Numba or CuPy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .estimators import PCA

__all__ = ["PCA"]
_HOMES = {"PCA": "estimators"}


def __getattr__(name: str) -> Any:
    # scikit-learn takes a second to import, and only the estimators need it.
    if name not in _HOMES:
        raise AttributeError(f"module 'fastpca' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
