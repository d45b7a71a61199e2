""".safetensors files: the length of a JSON header, the header, and the tensors' bytes.

Their own library maps the whole file, so they are read here as a .npy file is.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..errors import Unreadable
from .keys import choose
from .npy import require_complete
from .raw import RawArray
from .stored import Stored

LENGTH_BYTES = 8
LONGEST_HEADER = 100_000_000  # the format's own limit
NUMPY_KINDS = {"F": "float", "I": "int", "U": "uint", "BF": "bfloat", "BOOL": "bool"}


def safetensors(path: Path, key: str | None) -> Stored:
    @contextmanager
    def opened() -> Iterator[RawArray]:
        with path.open("rb") as file:
            tensors = _read_header(file)
            shapes = {name: tuple(tensor["shape"]) for name, tensor in tensors.items()}
            name = choose(path, key, shapes)
            begin, _ = tensors[name]["data_offsets"]
            dtype = _dtype(tensors[name]["dtype"], path)
            yield require_complete(RawArray(file, file.tell() + begin, shapes[name], dtype), path)

    return Stored(opened, path)


def _read_header(file: IO[bytes]) -> dict[str, Any]:
    length = int.from_bytes(file.read(LENGTH_BYTES), "little")
    if length > LONGEST_HEADER:
        raise ValueError("it does not begin with the length of a header.")
    header = json.loads(file.read(length))
    header.pop("__metadata__", None)
    return header


def _dtype(name: str, path: Path) -> np.dtype:
    """From a name such as F32."""
    import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)

    kind = name.rstrip("0123456789")
    if kind not in NUMPY_KINDS:
        raise Unreadable(f"{path} holds {name} values. Save them as F16, BF16, F32 or F64.")
    return np.dtype(NUMPY_KINDS[kind] + name.removeprefix(kind))
