"""The way from a Numba call to LLVM instructions, and the instructions that intrinsics share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils

Intrinsic = tuple[Any, Callable[..., ir.Value]]  # a signature, and what generates its code
Index: TypeAlias = ir.Value | tuple[ir.Value, ir.Value]  # an offset, or a row and a column

I8 = ir.IntType(8)
I16 = ir.IntType(16)
I32 = ir.IntType(32)
I64 = ir.IntType(64)
F32 = ir.FloatType()
F64 = ir.DoubleType()


class Array(NamedTuple):
    """An array argument, as LLVM values."""

    data: ir.Value
    shape: list[ir.Value]
    strides: list[ir.Value]

    @property
    def element(self) -> ir.Type:
        return self.data.type.pointee


def _unwrap(context: Any, builder: ir.IRBuilder, kind: types.Type, value: ir.Value) -> Any:
    """An array as an `Array`, an integer in 64 bits, and a tuple as a Python tuple of those."""
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        return Array(
            data=array.data,
            shape=cgutils.unpack_tuple(builder, array.shape),
            strides=cgutils.unpack_tuple(builder, array.strides),
        )
    if isinstance(kind, types.Integer):
        return context.cast(builder, value, kind, types.int64)
    if isinstance(kind, types.BaseTuple):
        members = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
        fields = [_unwrap(context, builder, *member) for member in members]
        is_named = isinstance(kind, types.BaseNamedTuple)
        return kind.instance_class(*fields) if is_named else tuple(fields)
    return value


def define(signature: Any, build: Callable[..., ir.Value]) -> Intrinsic:
    """An intrinsic whose code is made by build(builder, *unwrapped arguments)."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        arguments = zip(signature.args, values, strict=True)
        result = build(builder, *(_unwrap(context, builder, *each) for each in arguments))
        return context.get_dummy_value() if signature.return_type == types.void else result

    return signature, generate


@contextmanager
def unrolled_loop(builder: ir.IRBuilder, count: ir.Value, copies: int) -> Iterator[ir.Value]:
    """A loop over range(count), whose body LLVM writes out several times. It yields the index."""
    with cgutils.for_range(builder, count) as loop:
        yield loop.index
        last_block = builder.block
    module = builder.module
    hint = module.add_metadata(["llvm.loop.unroll.count", I32(copies)])
    identity = ir.MDValue(module, [], name=str(len(module.metadata)))
    identity.operands = (identity, hint)  # LLVM wants a loop's metadata to begin with itself
    last_block.terminator.set_metadata("llvm.loop", identity)


def advance(builder: ir.IRBuilder, offset: ir.Value, count: ir.Value, step: ir.Value) -> ir.Value:
    """offset + count * step."""
    return builder.add(offset, builder.mul(count, step))


def pointer_to(builder: ir.IRBuilder, array: Array, index: Index) -> ir.Value:
    """The address of an element of a C-ordered array."""
    if isinstance(index, tuple):
        row, column = index
        index = advance(builder, column, row, array.shape[1])
    return builder.gep(array.data, [index])


def same_lanes(vector: ir.Value, element: ir.Type) -> ir.VectorType:
    """The type with as many lanes as a vector, of another element."""
    return ir.VectorType(element, vector.type.count)


def load(builder: ir.IRBuilder, pointer: ir.Value, kind: ir.Type) -> ir.Value:
    """Load a value of any type from an address that need not be aligned."""
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1, typ=kind)


def store(builder: ir.IRBuilder, pointer: ir.Value, vector: ir.Value) -> None:
    """Store a vector at an address that need not be aligned."""
    builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=1)


def add_to(builder: ir.IRBuilder, pointer: ir.Value, vector: ir.Value) -> None:
    """Add a vector to as many float64 totals in memory."""
    totals = load(builder, pointer, same_lanes(vector, F64))
    store(builder, pointer, builder.fadd(totals, convert(builder, vector, F64)))


def pick(builder: ir.IRBuilder, vector: ir.Value, lanes: Sequence[int]) -> ir.Value:
    """vector[lanes]."""
    mask = ir.Constant(ir.VectorType(I32, len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, mask)


def transposed(builder: ir.IRBuilder, rows: Sequence[ir.Value]) -> list[ir.Value]:
    """Of a square. Each round swaps the corners of smaller squares, down to those of 2 x 2."""
    width = len(rows)
    mask = ir.VectorType(I32, width)
    rows = list(rows)
    half = width // 2
    while half:
        upper_lanes = mask([i + width - half if i & half else i for i in range(width)])
        lower_lanes = mask([i + width if i & half else i + half for i in range(width)])
        for i in (i for i in range(width) if not i & half):
            upper = rows[i]
            lower = rows[i + half]
            rows[i] = builder.shuffle_vector(upper, lower, upper_lanes)
            rows[i + half] = builder.shuffle_vector(upper, lower, lower_lanes)
        half //= 2
    return rows


def splat(builder: ir.IRBuilder, scalar: ir.Value, count: int) -> ir.Value:
    """A vector of `count` copies of a scalar."""
    empty = ir.VectorType(scalar.type, 1)(None)
    single = builder.insert_element(empty, scalar, I32(0))
    return pick(builder, single, [0] * count)


def convert(
    builder: ir.IRBuilder, vector: ir.Value, element: ir.Type, signed: bool = True
) -> ir.Value:
    """A vector's values as float32 or float64."""
    if isinstance(vector.type.element, ir.IntType):
        instruction = builder.sitofp if signed else builder.uitofp
    else:
        instruction = builder.fpext if element == F64 else builder.fptrunc
    return instruction(vector, same_lanes(vector, element))


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    """One of LLVM's own functions."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def multiply_add(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, total: ir.Value) -> ir.Value:
    """a * b + total for vectors of floats, fused where the CPU can."""
    name = f"llvm.fmuladd.v{a.type.count}{a.type.element.intrinsic_name}"
    return call(builder, name, a.type, a, b, total)


def unary(builder: ir.IRBuilder, name: str, vector: ir.Value) -> ir.Value:
    """One of LLVM's functions of a vector of floats."""
    kind = vector.type
    return call(builder, f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}", kind, vector)


def prefetch(builder: ir.IRBuilder, address: ir.Value) -> None:
    """Ask for the cache line at an integer address, which need not be valid."""
    for_reading = I32(0)
    into_l1 = I32(3)
    as_data = I32(1)
    pointer = builder.inttoptr(address, cgutils.voidptr_t)
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, for_reading, into_l1, as_data)
