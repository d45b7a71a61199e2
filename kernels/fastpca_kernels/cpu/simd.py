"""Explicit SIMD for Numba, on LLVM's portable vector types. All LLVM-level code is here.

A vector has as many lanes as fit one register in the type it was first loaded as, and supports
`+`, `-` and `*`. Offsets count elements from the start of a C-ordered array, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_WIDE = "+avx512bw" in cpu_target.target_context.codegen().magic_tuple()[2]
VECTOR_BYTES = 64 if _WIDE else 32
# A tile's sums fill three quarters of the registers: 24 of AVX-512's 32, 12 of AVX2's 16.
TILE_ROWS = 8 if _WIDE else 4
TILE_VECTORS = 3

_I32, _I64, _F32, _F64 = ir.IntType(32), ir.IntType(64), ir.FloatType(), ir.DoubleType()


def readable(x: np.ndarray) -> np.ndarray:
    """View x in a type Numba accepts: 16-bit floats become a record named after their format."""
    if x.dtype.itemsize == 2 and x.dtype.kind not in "iu":
        x = x.view([(x.dtype.name, np.uint16)])
    x = x.view(np.uint8 if x.dtype == bool else x.dtype)
    x.flags.writeable = False  # one compiled version serves writable and read-only input
    return x


class _Vector(types.Type):
    def __init__(self, dtype: Any, count: int | None = None) -> None:
        self.dtype, self.count = dtype, count or 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"Vector({dtype} x {self.count})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _define(python_operator: Any, instruction: str) -> None:
    type_callable(python_operator)(
        lambda _: lambda a, b: a if isinstance(a, _Vector) and a == b else None
    )
    lower_builtin(python_operator, _Vector, _Vector)(
        lambda context, builder, signature, args: getattr(builder, instruction)(*args)
    )


for _python_operator, _instruction in (
    (operator.add, "fadd"),
    (operator.iadd, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
):
    _define(_python_operator, _instruction)


def _emit(result: Any, argument_types: tuple[Any, ...], build: Callable[..., Any]) -> Any:
    """An intrinsic whose body is build(builder, *arguments), with arrays as data pointers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def unwrap(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            is_index = isinstance(kind, types.Integer)
            return context.cast(builder, value, kind, types.int64) if is_index else value

        value = build(builder, *map(unwrap, signature.args, arguments))
        return context.get_dummy_value() if result == types.void else value

    return result(*argument_types), generate


def _like(vector: Any, element: Any) -> Any:
    return ir.VectorType(element, vector.type.count)


def _load(builder: Any, pointer: Any, element: Any, count: int) -> Any:
    kind = ir.VectorType(element, count)
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1, typ=kind)


def _store(builder: Any, pointer: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=1)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    mask = ir.Constant(ir.VectorType(_I32, len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, mask)


def _splat(builder: Any, scalar: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, _I32(0))
    return _pick(builder, single, [0] * count)


def _convert(builder: Any, vector: Any, element: Any, signed: bool = True) -> Any:
    if isinstance(vector.type.element, ir.IntType):
        return (builder.sitofp if signed else builder.uitofp)(vector, _like(vector, element))
    return (builder.fpext if element == _F64 else builder.fptrunc)(vector, _like(vector, element))


def _decode(builder: Any, bits: Any, name: str) -> Any:
    """float32 from 16-bit floats, by integer arithmetic: not every CPU has an instruction."""
    words, floats = _like(bits, _I32), _like(bits, _F32)
    bits = builder.shl(builder.zext(bits, words), words(16))
    if name == "bfloat16":
        return builder.bitcast(bits, floats)
    moved = builder.and_(builder.ashr(bits, words(3)), words(~0x70000000))
    value = builder.fmul(builder.bitcast(moved, floats), floats(2.0**112))
    special = builder.icmp_signed("==", builder.and_(bits, words(0x7C000000)), words(0x7C000000))
    return builder.select(special, floats(float("nan")), value)


def _multiply_add(builder: Any, a: Any, b: Any, total: Any) -> Any:
    count = a.type.count
    if a.type.element != _I32:
        name = f"llvm.fmuladd.v{count}{a.type.element.intrinsic_name}"
        kind = ir.FunctionType(a.type, [a.type] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [a, b, total])
    # Each lane holds two int16. LLVM turns this pattern into pmaddwd or vpdpwssd.
    halves, wide = ir.VectorType(ir.IntType(16), 2 * count), ir.VectorType(_I32, 2 * count)
    products = builder.mul(*(builder.sext(builder.bitcast(v, halves), wide) for v in (a, b)))
    even, odd = (_pick(builder, products, range(first, 2 * count, 2)) for first in (0, 1))
    return builder.add(total, builder.add(even, odd))


def _prefetch(builder: Any, address: Any) -> None:
    pointer = builder.inttoptr(address, cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, _I32, _I32, _I32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [pointer, _I32(0), _I32(2), _I32(1)])  # read, into L2, data


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Ask for the cache line at an address, which need not be valid."""
    return _emit(types.void, (address,), _prefetch)


@intrinsic
def lanes(_: Any, array: Any) -> Any:
    """How many of the array's elements fit one vector."""
    return _emit(types.int64, (array,), lambda *_: _I64(_Vector(array.dtype).count))


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A vector with the value in every lane."""
    vector = _Vector(value)
    return _emit(vector, (value,), lambda builder, scalar: _splat(builder, scalar, vector.count))


@intrinsic
def widen(_: Any, vector: Any) -> Any:
    """The same lanes in float64."""
    wide = _Vector(types.float64, vector.count)
    return _emit(wide, (vector,), lambda builder, value: _convert(builder, value, _F64))


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, total: Any) -> Any:
    """a * b + total."""
    return _emit(total, (a, b, total), _multiply_add)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The vector at an offset."""
    vector = _Vector(array.dtype)

    def build(builder: Any, data: Any, at: Any) -> Any:
        return _load(builder, builder.gep(data, [at]), data.type.pointee, vector.count)

    return _emit(vector, (array, offset), build)


def _add_to(builder: Any, data: Any, at: Any, vector: Any) -> None:
    pointer = builder.gep(data, [at])
    total = _load(builder, pointer, _F64, vector.type.count)
    _store(builder, pointer, builder.fadd(total, _convert(builder, vector, _F64)))


@intrinsic
def add_to(_: Any, totals: Any, offset: Any, vector: Any) -> Any:
    """Add a vector to float64 totals."""
    return _emit(types.void, (totals, offset, vector), _add_to)


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector at an offset."""

    def build(builder: Any, data: Any, at: Any, value: Any) -> None:
        _store(builder, builder.gep(data, [at]), value)

    return _emit(types.void, (array, offset, vector), build)


@intrinsic
def read(_: Any, x: Any, start: Any, step: Any, count: Any, like: Any) -> Any:
    """A vector of `like`'s type from elements of x, `step` bytes apart from byte `start` on.

    With a count of 0 it is one contiguous load. Otherwise lanes past count repeat the last.
    """
    vector, half = _Vector(like.dtype), isinstance(x.dtype, types.Record)

    def build(builder: Any, data: Any, start: Any, step: Any, count: Any, target: Any) -> Any:
        element = ir.IntType(16) if half else data.type.pointee
        first = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [start])
        slot = cgutils.alloca_once(builder, ir.VectorType(element, vector.count))
        with builder.if_else(cgutils.is_null(builder, count)) as (contiguous, strided):
            with contiguous:
                builder.store(_load(builder, first, element, vector.count), slot)
            with strided:
                value, last = slot.type.pointee(None), builder.sub(count, _I64(1))
                for lane in map(_I64, range(vector.count)):
                    index = builder.select(builder.icmp_signed("<", lane, last), lane, last)
                    pointer = builder.gep(first, [builder.mul(index, step)])
                    scalar = builder.extract_element(_load(builder, pointer, element, 1), _I32(0))
                    value = builder.insert_element(value, scalar, lane)
                builder.store(value, slot)
        value = builder.load(slot)
        if half:
            value = _decode(builder, value, *x.dtype.fields)
        return _convert(builder, value, target.type.pointee, getattr(x.dtype, "signed", True))

    return _emit(vector, (x, start, step, count, like), build)


@intrinsic
def store_rows(
    _: Any, panel: Any, offset: Any, step: Any, pair: Any, upper: Any, lower: Any
) -> Any:
    """Write rows 2 * pair and 2 * pair + 1; in an int32 panel they share row `pair` as int16."""

    def build(builder: Any, data: Any, at: Any, step: Any, pair: Any, *rows: Any) -> None:
        if panel.dtype == types.int32:
            words = _like(rows[0], _I32)
            low, high = (builder.fptosi(row, words) for row in rows)
            rows = (builder.or_(builder.and_(low, words(0xFFFF)), builder.shl(high, words(16))),)
        for index, row in enumerate(rows):
            position = builder.add(builder.mul(pair, _I64(len(rows))), _I64(index))
            _store(builder, builder.gep(data, [builder.add(at, builder.mul(position, step))]), row)

    return _emit(types.void, (panel, offset, step, pair, upper, lower), build)


@intrinsic
def tile(_: Any, a: Any, a_at: Any, b: Any, b_at: Any, c: Any, c_at: Any, size: Any) -> Any:
    """c += a @ b for TILE_ROWS rows and up to TILE_VECTORS vectors, summed in registers.

    a_at is (offset, step between rows, step in depth), b_at is (offset, step between vectors,
    step in depth), c_at is (offset, step between rows) in float64, and size is (depth, vectors,
    address, bytes): each step in depth prefetches that many bytes further on from the address.
    """
    count = _Vector(b.dtype).count

    def build(
        builder: Any, a: Any, a_at: Any, b: Any, b_at: Any, c: Any, c_at: Any, size: Any
    ) -> None:
        def offset(place: Any, *indices: Any) -> Any:
            total, *steps = cgutils.unpack_tuple(builder, place)
            for index, step in zip(indices, steps, strict=True):
                total = builder.add(total, builder.mul(index, step))
            return total

        def sum_products(vectors: int) -> None:
            zero = ir.VectorType(b.type.pointee, count)(None)
            cells = [(i, j) for i in range(TILE_ROWS) for j in range(vectors)]
            sums = {cell: cgutils.alloca_once_value(builder, zero) for cell in cells}
            targets = {
                (i, j): builder.add(offset(c_at, _I64(i)), _I64(j * count)) for i, j in cells
            }
            for at in targets.values():
                for byte in range(0, 8 * count, 64):
                    _prefetch(
                        builder,
                        builder.add(builder.ptrtoint(builder.gep(c, [at]), _I64), _I64(byte)),
                    )
            with cgutils.for_range(builder, depth) as loop:
                _prefetch(builder, builder.add(ahead, builder.mul(loop.index, pace)))
                pointers = [
                    builder.gep(b, [offset(b_at, _I64(j), loop.index)]) for j in range(vectors)
                ]
                right = [_load(builder, pointer, b.type.pointee, count) for pointer in pointers]
                for (i, j), slot in sums.items():
                    left = builder.load(builder.gep(a, [offset(a_at, _I64(i), loop.index)]))
                    left = _splat(builder, left, count)
                    builder.store(_multiply_add(builder, left, right[j], builder.load(slot)), slot)
            for cell, slot in sums.items():
                _add_to(builder, c, targets[cell], builder.load(slot))

        depth, wanted, ahead, pace = cgutils.unpack_tuple(builder, size)
        for vectors in range(1, TILE_VECTORS + 1):
            with builder.if_then(builder.icmp_signed("==", wanted, _I64(vectors))):
                sum_products(vectors)

    return _emit(types.void, (a, a_at, b, b_at, c, c_at, size), build)
