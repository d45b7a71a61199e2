"""Block primitives on NumPy, Numba or CuPy, and what each costs."""

from .costs import Costs, Speeds
from .numpy_backend import HOST, Backend
from .registry import NAMES, BackendUnavailable, get_backend

__all__ = ["HOST", "NAMES", "Backend", "BackendUnavailable", "Costs", "Speeds", "get_backend"]
