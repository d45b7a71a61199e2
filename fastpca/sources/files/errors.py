"""What is said of a file that cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class Unreadable(ValueError):
    """A file is not what it should be. The message names it."""


@contextmanager
def reading(label: Any, row: int | None = None) -> Iterator[None]:
    """Every library has its own errors for a damaged file, and few of them name it."""
    try:
        yield
    except (Unreadable, ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:
        where = "" if row is None else f" from row {row} on"
        raise Unreadable(
            f"{label} cannot be read{where}; it may be truncated or damaged: {error}"
        ) from error


def choose(path: Path, key: str | None, shapes: dict[str, Any]) -> str:
    matrices = {name: shape for name, shape in shapes.items() if len(shape) == 2}
    if key is None and len(matrices) == 1:
        return next(iter(matrices))
    if key is not None and key.strip("/") in shapes:
        return key.strip("/")
    listing = (
        ", ".join(f"{name!r} {shape}" for name, shape in (matrices or shapes).items()) or "nothing"
    )
    problem = f"has no array {key!r}" if key else "needs a key" if matrices else "has no 2-D array"
    raise Unreadable(f"{path} {problem}. It holds {listing}.")
