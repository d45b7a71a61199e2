"""Which of the arrays in a file is meant."""

from pathlib import Path
from typing import Any

from ..errors import Unreadable


def choose(path: Path, key: str | None, shapes: dict[str, Any]) -> str:
    """The name of the array that `key` means, or with no key of the file's only matrix."""
    matrices = {name: shape for name, shape in shapes.items() if len(shape) == 2}
    if key is None and len(matrices) == 1:
        return next(iter(matrices))
    if key is None and len(shapes) == 1:  # its source will say what is wrong with its shape
        return next(iter(shapes))
    if key is not None and key.strip("/") in shapes:
        return key.strip("/")
    if key:
        problem = f"has no array {key!r}"
    elif matrices:
        problem = "needs a key"
    else:
        problem = "has no 2-D array"
    listing = ", ".join(f"{name!r} {shape}" for name, shape in (matrices or shapes).items())
    raise Unreadable(f"{path} {problem}. It holds {listing or 'nothing'}.")
