"""A count that threads share, so that each takes its next task without returning to Python."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .codegen import I64, Array, Intrinsic, define


@intrinsic
def take_number(_: Any, counter: types.Array) -> Intrinsic:
    """The value in an int64 array of one, which goes up by 1. No two callers get the same."""

    def build(builder: ir.IRBuilder, counter: Array) -> ir.Value:
        return builder.atomic_rmw("add", counter.data, I64(1), "monotonic")

    return define(types.int64(counter), build)
