"""Numbers in an int64 array, by which threads hand work to each other without returning to Python.

What a thread wrote before it changed one is seen by any thread that then reads the new number.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from . import codegen
from .codegen import I64, Array, Intrinsic, define


@intrinsic
def read_flag(_: Any, flags: types.Array, index: types.Integer) -> Intrinsic:
    """Its value now."""

    def build(builder: ir.IRBuilder, flags: Array, index: ir.Value) -> ir.Value:
        pointer = codegen.pointer_to(builder, flags, index)
        return builder.load_atomic(pointer, "acquire", align=8, typ=I64)

    return define(types.int64(flags, index), build)


def _updating(operation: str) -> Any:
    def update(_: Any, flags: types.Array, index: types.Integer, value: types.Integer) -> Intrinsic:
        def build(builder: ir.IRBuilder, flags: Array, index: ir.Value, value: ir.Value) -> Any:
            pointer = codegen.pointer_to(builder, flags, index)
            return builder.atomic_rmw(operation, pointer, value, "acq_rel")

        return define(types.int64(flags, index, value), build)

    return intrinsic(update)


# Each takes the flags, an index and a value, and returns what the flag was before.
add_to_flag = _updating("add")
raise_flag_to = _updating("max")
