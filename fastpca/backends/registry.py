"""Backends by name. A backend's libraries are imported only when it is asked for."""

from .numpy_backend import Backend

NAMES = ("numpy", "numba", "cupy")
ADVICE = {
    "numba": "Install it with: pip install numba",
    "cupy": (
        "It needs an NVIDIA GPU, its driver, and CuPy. In the fastpca folder run: "
        "pip install '.[cuda13]' (or '.[cuda12]' for a CUDA 12 driver)"
    ),
}


class BackendUnavailable(ImportError, RuntimeError):
    """A backend's library or hardware is missing."""


def get_backend(name: str, n_threads: int = 1, memory_limit: int | None = None) -> Backend:
    try:
        return _backend_class(name)(n_threads, memory_limit)
    except (ImportError, RuntimeError) as error:
        reason = str(error).strip().rstrip(".")
        raise BackendUnavailable(
            f"backend={name!r} is not available: {reason}. {ADVICE[name]}"
        ) from error


def _backend_class(name: str) -> type[Backend]:
    if name == "numba":
        from .numba_backend import NumbaBackend

        return NumbaBackend
    if name == "cupy":
        from .cupy_backend import CupyBackend

        return CupyBackend
    return Backend
