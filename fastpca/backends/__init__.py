"""The dispatcher over the NumPy, Numba and CuPy backends."""

from importlib import import_module

from .reference import Array, Backend, on_device, spans, to_host

__all__ = [
    "NAMES",
    "Array",
    "Backend",
    "BackendUnavailable",
    "get_backend",
    "on_device",
    "spans",
    "to_host",
]

NAMES = ("numpy", "numba", "cupy")
_CLASSES = {
    "numba": (".cpu", "NumbaBackend", "Install it with: pip install numba"),
    "cupy": (
        ".gpu",
        "CupyBackend",
        "It needs an NVIDIA GPU, its driver, and CuPy. In the fastpca folder run: "
        "pip install '.[cuda13]' (or '.[cuda12]' for a CUDA 12 driver)",
    ),
}


class BackendUnavailable(ImportError, RuntimeError):
    """A backend's library or hardware is missing."""


def get_backend(name: str, n_threads: int = 1, memory_limit: int | None = None) -> Backend:
    """The named backend. Its libraries are imported only now."""
    if name == "numpy":
        return Backend(n_threads, memory_limit)
    module, attribute, advice = _CLASSES[name]
    try:
        return getattr(import_module(module, __name__), attribute)(n_threads, memory_limit)
    except (ImportError, RuntimeError) as error:
        reason = str(error).strip().rstrip(".")
        raise BackendUnavailable(
            f"backend={name!r} is not available: {reason}. {advice}"
        ) from error
