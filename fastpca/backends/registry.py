"""Backends by name. A backend's libraries are imported only when it is asked for."""

from textwrap import shorten

from .numpy_backend import Backend

NAMES = ("numpy", "numba", "cupy")
ADVICE = {
    "numba": "It needs Numba (pip install --upgrade numba), with NUMBA_DISABLE_JIT unset.",
    "cupy": (
        "It needs an NVIDIA GPU, its driver, and CuPy with the CUDA libraries. In the fastpca "
        "folder run: pip install '.[cuda13]'. For a CUDA 12 driver, or a Pascal or Volta card, "
        "uninstall cupy-cuda13x and run: pip install '.[cuda12]'"
    ),
}
CAUSE_LENGTH = 400  # characters: a compiler's log can run to pages


class BackendUnavailable(ImportError, RuntimeError):
    """A backend's library or hardware is missing, or does not work."""


def get_backend(name: str, n_threads: int = 1, memory_limit: int | None = None) -> Backend:
    try:
        return _backend_class(name)(n_threads, memory_limit)
    except Exception as error:  # a broken installation can raise anything as it is imported
        raise unavailable(name, error) from error


def unavailable(name: str, error: Exception) -> BackendUnavailable:
    """The error that names the cause, and what to install."""
    return BackendUnavailable(f"backend={name!r} is not available: {cause(error)}. {ADVICE[name]}")


def cause(error: Exception) -> str:
    return shorten(f"{type(error).__name__}: {error}", CAUSE_LENGTH).rstrip(".")


def _backend_class(name: str) -> type[Backend]:
    if name == "numba":
        from .numba_backend import NumbaBackend

        return NumbaBackend
    if name == "cupy":
        from .cupy_backend import CupyBackend

        return CupyBackend
    return Backend
