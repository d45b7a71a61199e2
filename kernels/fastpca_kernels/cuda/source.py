"""The kernels' text for given types. It needs no CuPy."""

from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

C_TYPES = {
    "bool": "bool",
    "float16": "float16",
    "bfloat16": "bfloat16",
    "float32": "float",
    "float64": "double",
    "int8": "signed char",
    "int16": "signed short",
    "int32": "signed int",
    "int64": "signed long long",
    "uint8": "unsigned char",
    "uint16": "unsigned short",
    "uint32": "unsigned int",
    "uint64": "unsigned long long",
}
_16_BIT_FLOATS = """\
struct float16 { unsigned short bits; };
struct bfloat16 { unsigned short bits; };
"""


def working_dtype(out: DTypeLike) -> np.dtype:
    """What values are centred in, on their way to being stored as `out`."""
    return np.promote_types(out, np.float32)


def source(stored: DTypeLike, out: DTypeLike, index: DTypeLike) -> str:
    """kernels.cu, for values that are read as `stored` and written as `out`, with CSR `index`."""
    dtypes = {"In": stored, "Out": out, "Real": working_dtype(out), "Index": index}
    typedefs = "".join(
        f"typedef {C_TYPES[np.dtype(dtype).name]} {name};\n" for name, dtype in dtypes.items()
    )
    return _16_BIT_FLOATS + typedefs + Path(__file__).with_name("kernels.cu").read_text()
