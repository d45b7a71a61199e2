"""Optional dependencies."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import a module, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        advice = f"This needs {module}. In the fastpca folder run: pip install '.[{extra}]'"
        raise ImportError(advice) from error
