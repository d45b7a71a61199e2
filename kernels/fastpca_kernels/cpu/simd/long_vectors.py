"""Vectors of several registers, for recurrences in which each step has to wait for the last."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from . import VECTOR_BYTES, codegen
from .codegen import Intrinsic, define
from .vectors import Vector

LONG_LANES = 4 * VECTOR_BYTES // 8  # four registers keep the arithmetic units busy
PAIR_BYTES = 2 * VECTOR_BYTES


@intrinsic
def long_splat(_: Any, value: types.Float) -> Intrinsic:
    """A float64 in each of LONG_LANES lanes. `load_like` gives other vectors of that length."""
    vector = Vector(types.float64, LONG_LANES)
    signature = vector(types.float64)
    return define(signature, lambda builder, value: codegen.splat(builder, value, LONG_LANES))


@intrinsic
def pair_splat(_: Any, value: types.Float) -> Intrinsic:
    """A float of either dtype in each lane of two registers."""
    vector = Vector(value, 8 * PAIR_BYTES // value.bitwidth)
    return define(vector(value), lambda builder, value: codegen.splat(builder, value, vector.count))
