"""The kernels' text for given types. It needs no CuPy."""

from pathlib import Path
from typing import Any

import numpy as np

C_TYPES = {
    "bool": "bool",
    "float16": "float16",
    "bfloat16": "bfloat16",
    "float32": "float",
    "float64": "double",
    **{
        f"{prefix}int{bits}": f"{sign} {name}"
        for prefix, sign in (("", "signed"), ("u", "unsigned"))
        for bits, name in ((8, "char"), (16, "short"), (32, "int"), (64, "long long"))
    },
}


def working_dtype(out: Any) -> np.dtype:
    """What values are centred in, on their way to being stored as `out`."""
    return np.promote_types(out, np.float32)


def source(stored: Any, out: Any, index: Any) -> str:
    halves = "".join(
        f"struct {name} {{ unsigned short bits; }};\n" for name in ("float16", "bfloat16")
    )
    types = {"In": stored, "Out": out, "Real": working_dtype(out), "Index": index}
    names = "".join(
        f"typedef {C_TYPES[np.dtype(dtype).name]} {name};\n" for name, dtype in types.items()
    )
    return halves + names + Path(__file__).with_name("kernels.cu").read_text()
