"""Vectors of 32 numbers for compiled loops, and the decorator that compiles those loops.

LLVM keeps such a vector in registers across a loop, on any processor; it does not do so for a short
array. numba's cache does not notice edits to this file: delete `__pycache__` after one.
The tests hold each operation against NumPy's.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import ParamSpec, TypeAlias, TypeVar

import numba
import numpy as np
from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

from boundcalc.numeric.compiled import LANES

P = ParamSpec("P")
T = TypeVar("T")
Entry = TypeVar("Entry", bound=np.generic)
Values: TypeAlias = tuple[Value, ...]
# What an intrinsic returns for the types of its arguments: its signature, and what emits its code.
Code: TypeAlias = tuple[Signature, Callable[[BaseContext, IRBuilder, Signature, Values], Value]]
Binary: TypeAlias = Callable[[IRBuilder, Value, Value], Value]


def compiled(function: Callable[P, T]) -> Callable[P, T]:
    """Compile on first use, release the GIL, and cache beside the source or in the user's cache."""
    try:
        return numba.njit(function, cache=True, nogil=True)
    except RuntimeError:  # neither place can be written
        return numba.njit(function, nogil=True)


@compiled
def aligned(size: int, dtype: type[Entry]) -> NDArray[Entry]:
    """An empty array that starts on a cache line."""
    buffer = np.empty(size + 64, dtype)
    skip = (-np.int64(buffer.ctypes.data) % 64) // buffer.itemsize
    return buffer[skip : skip + size]


class Lanes(types.Type):
    def __init__(self, dtype: types.Number) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _address(context: BaseContext, builder: IRBuilder, call: Signature, values: Values) -> Value:
    """A pointer to the lanes of the first argument, an array, at the index in the second."""
    array = call.args[0]
    data = context.make_array(array)(context, builder, values[0]).data
    vector = context.get_value_type(Lanes(array.dtype))
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer())


@intrinsic
def load(_: Context, array: types.Array, index: types.Integer) -> Code:
    """The 32 entries of a contiguous array from a flat index on. Bytes widen to 32 bits."""
    result = Lanes(types.int32 if array.dtype == types.int8 else array.dtype)

    def build(context: BaseContext, builder: IRBuilder, call: Signature, values: Values) -> Value:
        vector = builder.load(_address(context, builder, call, values), align=1)
        widen = result.dtype != array.dtype
        return builder.sext(vector, context.get_value_type(result)) if widen else vector

    return result(array, types.intp), build


@intrinsic
def store(_: Context, array: types.Array, index: types.Integer, vector: Lanes) -> Code:
    def build(context: BaseContext, builder: IRBuilder, call: Signature, values: Values) -> None:
        builder.store(values[2], _address(context, builder, call, values), align=1)

    return types.void(array, types.intp, Lanes(array.dtype)), build


@intrinsic
def repeat(_: Context, value: types.Number) -> Code:
    """One number in every lane."""

    def build(context: BaseContext, builder: IRBuilder, call: Signature, values: Values) -> Value:
        empty = ir.Constant(context.get_value_type(call.return_type), None)
        first = builder.insert_element(empty, values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), LANES)(None))

    return Lanes(value)(value), build


def _by_type(on_integers: Binary, on_floats: Binary) -> Binary:
    def emit(builder: IRBuilder, a: Value, b: Value) -> Value:
        return (on_integers if isinstance(a.type.element, ir.IntType) else on_floats)(builder, a, b)

    return emit


def _chooser(comparison: str) -> Binary:
    return _by_type(
        lambda builder, a, b: builder.select(builder.icmp_signed(comparison, a, b), a, b),
        lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b),
    )


def _lanewise(emit: Binary) -> Callable[[Lanes, Lanes], Lanes]:
    @intrinsic
    def operation(_: Context, a: Lanes, b: Lanes) -> Code:
        return a(a, a), lambda context, builder, _, values: emit(builder, *values)

    return operation


def _reduction(emit: Binary) -> Callable[[Lanes], float]:
    """Combines the two halves until one lane is left, in the same order on any processor."""

    def build(context: BaseContext, builder: IRBuilder, _: Signature, values: Values) -> Value:
        (vector,), index = values, ir.IntType(32)
        while half := vector.type.count // 2:
            places = (ir.VectorType(index, half)([*range(at, at + half)]) for at in (0, half))
            vector = emit(builder, *(builder.shuffle_vector(vector, vector, x) for x in places))
        return builder.extract_element(vector, index(0))

    @intrinsic
    def operation(_: Context, vector: Lanes) -> Code:
        return vector.dtype(vector), build

    return operation


def _mask(comparison: str) -> Callable[[Lanes, Lanes], int]:
    """Bit i is set where lane i of two vectors of integers compares so."""

    def build(context: BaseContext, builder: IRBuilder, _: Signature, values: Values) -> Value:
        bits = builder.bitcast(builder.icmp_signed(comparison, *values), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    @intrinsic
    def operation(_: Context, a: Lanes, b: Lanes) -> Code:
        return types.int64(a, a), build

    return operation


def _define(symbol: Callable[..., object], operation: Callable[[Lanes, Lanes], Lanes]) -> None:
    @overload(symbol)
    def _(a: Lanes, b: Lanes) -> Callable[[Lanes, Lanes], Lanes] | None:
        def apply(a: Lanes, b: Lanes) -> Lanes:
            return operation(a, b)

        return apply if isinstance(a, Lanes) else None


_ADD, _LARGER, _SMALLER = _by_type(IRBuilder.add, IRBuilder.fadd), _chooser(">"), _chooser("<")
larger, smaller = _lanewise(_LARGER), _lanewise(_SMALLER)
greatest, least, summed = _reduction(_LARGER), _reduction(_SMALLER), _reduction(_ADD)
below, equal = _mask("<"), _mask("==")
_define(operator.add, _lanewise(_ADD))
_define(operator.sub, _lanewise(_by_type(IRBuilder.sub, IRBuilder.fsub)))
_define(operator.mul, _lanewise(_by_type(IRBuilder.mul, IRBuilder.fmul)))
_define(operator.and_, _lanewise(IRBuilder.and_))
_define(operator.xor, _lanewise(IRBuilder.xor))


@intrinsic
def doubles(_: Context, vector: Lanes) -> Code:
    """Lanes of any type as float64."""
    widen = IRBuilder.fpext if isinstance(vector.dtype, types.Float) else IRBuilder.sitofp

    def build(context: BaseContext, builder: IRBuilder, call: Signature, values: Values) -> Value:
        return widen(builder, values[0], context.get_value_type(call.return_type))

    return Lanes(types.float64)(vector), build


@intrinsic
def singles(_: Context, vector: Lanes) -> Code:
    """Lanes of float64, each rounded to the nearest float32."""

    def build(context: BaseContext, builder: IRBuilder, call: Signature, values: Values) -> Value:
        return builder.fptrunc(values[0], context.get_value_type(call.return_type))

    return Lanes(types.float32)(Lanes(types.float64)), build


@intrinsic
def ones_at(_: Context, mask: types.Integer) -> Code:
    """Lanes of int32 that hold the bits of a mask."""

    def build(context: BaseContext, builder: IRBuilder, call: Signature, values: Values) -> Value:
        bits = builder.trunc(values[0], ir.IntType(LANES))
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), LANES))
        return builder.zext(flags, context.get_value_type(call.return_type))

    return Lanes(types.int32)(types.int64), build


@intrinsic
def lowest_bit(_: Context, mask: types.Integer) -> Code:
    """The place of the lowest set bit."""
    signature = types.int64(types.int64)
    return signature, lambda context, builder, _, values: builder.cttz(*values, cgutils.false_bit)


@intrinsic
def bit_count(_: Context, word: types.Integer) -> Code:
    return types.int64(types.uint64), lambda context, builder, _, values: builder.ctpop(*values)


@intrinsic
def bit_counts(_: Context, words: Lanes) -> Code:
    """The number of set bits in each lane of 64."""

    def build(context: BaseContext, builder: IRBuilder, _: Signature, values: Values) -> Value:
        shape, name = ir.FunctionType(values[0].type, [values[0].type]), f"llvm.ctpop.v{LANES}i64"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)

    return words(words), build
