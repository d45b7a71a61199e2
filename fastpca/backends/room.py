"""The refusal of a job that would not fit in memory."""

from .numpy_backend import Backend


def require_room(backend: Backend, size: float, job: str, advice: str) -> None:
    """Raise unless the backend may use this many bytes. `job` begins the error's sentence."""
    if not backend.has_room(size):
        raise MemoryError(
            f"{job} needs about {size / 1e6:,.0f} MB, and {backend.memory / 1e6:,.0f} MB may be "
            f"used: {advice}."
        )
