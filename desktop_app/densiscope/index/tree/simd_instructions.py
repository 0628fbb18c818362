"""Processor instructions for the kernels: SIMD vectors, bit masks and compare-and-swap.

numba does not offer these, so each is written as a few portable LLVM instructions. Explicit vectors
keep the inner loops vectorised although the dimension and the norm are known only at run time, so
one compiled kernel serves them all. Kernels import them through `simd.py`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, overload, register_model

from densiscope.compile.kernels import inline
from densiscope.index.tree.simd_types import LANES, STRIP, Lanes, Mask, Strip

_INT64 = ir.IntType(64)
_INT32 = ir.IntType(32)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int, entry: Any = types.float64) -> None:
        super().__init__(f"Vector{count}{entry}")
        self.count, self.entry = count, entry


def _llvm_type(vector: _VectorType) -> Any:
    return ir.VectorType(ir.FloatType() if vector == _lanes32 else ir.DoubleType(), vector.count)


_lanes, _strip, _lanes32 = _VectorType(LANES), _VectorType(STRIP), _VectorType(LANES, types.float32)
register_model(_VectorType)(
    lambda manager, type_: models.PrimitiveModel(manager, type_, _llvm_type(type_))
)


def _instruction(result: Any, *operands: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a numba function from `emit(builder, *operands)`, which takes one or two values."""

    def define(emit: Callable[..., Any]) -> Any:
        typed = result(*operands), lambda _, builder, signature, values: emit(builder, *values)
        return intrinsic((lambda _, a: typed) if len(operands) == 1 else (lambda _, a, b: typed))

    return define


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The address of `array[indices]`, where the call's arguments begin (array, *indices)."""
    array_type = signature.args[0]
    array = context.make_array(array_type)(context, builder, values[0])
    indices = values[1 : 1 + array_type.ndim]
    return cgutils.get_item_pointer(context, builder, array_type, array, indices)


@intrinsic  # type: ignore[untyped-decorator]
def load_like(_: Any, matrix: Any, row: Any, start: Any, model: Any) -> Any:
    """Load the floats from `matrix[row, start]` on into a vector of the same type as `model`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.load(builder.bitcast(address, values[3].type.as_pointer()), align=4)

    return model(matrix, types.intp, types.intp, model), emit


@intrinsic  # type: ignore[untyped-decorator]
def spread_like(_: Any, value: Any, model: Any) -> Any:
    """Return a vector of the same type as `model`, filled with `value`."""
    return model(model.entry, model), lambda _, builder, signature, values: _repeated(
        builder, values[0], model.count
    )


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, matrix: Any, row: Any, start: Any, vector: Any) -> Any:
    """Write lanes or a strip to `matrix[row, start:]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        builder.store(values[3], builder.bitcast(address, values[3].type.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(matrix, types.intp, types.intp, vector), emit


@intrinsic  # type: ignore[untyped-decorator]
def differing(_: Any, array: Any, start: Any, value: Any) -> Any:
    """The mask of the int32 entries of `array[start : start + LANES]` that are not `value`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        pointer = builder.bitcast(address, ir.VectorType(_INT32, LANES).as_pointer())
        entries, wanted = builder.load(pointer, align=4), _repeated(builder, values[2], LANES)
        return builder.bitcast(builder.icmp_signed("!=", entries, wanted), _INT64)

    return types.uint64(array, types.intp, types.int32), emit


@intrinsic  # type: ignore[untyped-decorator]
def swap_if(_: Any, array: Any, index: Any, expected: Any, value: Any) -> Any:
    """Atomically set `array[index]` to `value` if it is still `expected`. Says whether it was."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.extract_value(builder.cmpxchg(address, *values[2:], "seq_cst"), 1)

    return types.boolean(array, types.intp, array.dtype, array.dtype), emit


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start to bring `matrix[row, column]` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        hint_type = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        hint = cgutils.get_or_insert_function(builder.module, hint_type, "llvm.prefetch.p0")
        for_reading, keep_near, is_data = _INT32(0), _INT32(3), _INT32(1)
        builder.call(hint, [address, for_reading, keep_near, is_data])
        return context.get_dummy_value()

    return types.none(matrix, types.intp, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def keep_rolled(_: Any) -> Any:
    """Stop LLVM from unrolling the loop around this, at no cost in instructions.

    A loop over a few axes only spills registers when unrolled, and takes longer to compile.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        nothing = ir.FunctionType(ir.VoidType(), [])
        marker = cgutils.get_or_insert_function(builder.module, nothing, "llvm.sideeffect")
        builder.call(marker, [], attrs=("convergent",))
        return context.get_dummy_value()

    return types.none(), emit


def _repeated(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, count)(None))


@_instruction(_lanes, types.float64)
def spread(builder: Any, value: Any) -> Any:
    """Return float64 lanes filled with `value`."""
    return _repeated(builder, value, LANES)


@_instruction(_strip, types.float64)
def strip_of(builder: Any, value: Any) -> Any:
    """Return a strip filled with `value`."""
    return _repeated(builder, value, STRIP)


@_instruction(_lanes32, types.float32)
def spread32(builder: Any, value: Any) -> Any:
    """Return float32 lanes filled with `value`."""
    return _repeated(builder, value, LANES)


@inline
def load(matrix: Any, row: int, start: int) -> Lanes:
    """`matrix[row, start : start + LANES]` as lanes."""
    return load_like(matrix, row, start, spread(0.0))


@inline
def load_strip(matrix: Any, row: int, start: int) -> Strip:
    return load_like(matrix, row, start, strip_of(0.0))


@_instruction(_strip, _strip, types.float64)
def with_entry(builder: Any, shortlist: Any, value: Any) -> Any:
    """Insert `value` into a sorted strip and drop the highest entry, without a branch."""
    values = _repeated(builder, value, STRIP)
    one_on = ir.VectorType(_INT32, STRIP)([STRIP, *range(STRIP - 1)])
    offered = _emit_larger(builder, builder.shuffle_vector(shortlist, values, one_on), values)
    return builder.select(builder.fcmp_ordered("<", offered, shortlist), offered, shortlist)


def _folded(builder: Any, lanes: Any, choose: Callable[..., Any], down_to: int) -> Any:
    """Combine a vector's two halves with `choose`, repeatedly, until `down_to` entries are left."""
    while (count := lanes.type.count // 2) >= down_to:
        halves = (ir.VectorType(_INT32, count)([*range(at, at + count)]) for at in (0, count))
        lanes = choose(builder, *(builder.shuffle_vector(lanes, lanes, half) for half in halves))
    return lanes


@_instruction(types.float64, _lanes)
def highest(builder: Any, lanes: Any) -> Any:
    return builder.extract_element(_folded(builder, lanes, _emit_larger, 1), _INT32(0))


def _bit_patterns(builder: Any, lanes: Any) -> Any:
    """Reinterpret float32 lanes as 32-bit integers."""
    return builder.bitcast(lanes, ir.VectorType(_INT32, LANES))


@_instruction(types.uint64, _lanes32)
def negative(builder: Any, lanes: Any) -> Any:
    """The mask of the lanes whose sign bit is set."""
    patterns = _bit_patterns(builder, lanes)
    return builder.bitcast(builder.icmp_signed("<", patterns, patterns.type(None)), _INT64)


@_instruction(types.boolean, _lanes32, types.uint32)
def any_up_to(builder: Any, lanes: Any, limit: Any) -> Any:
    """Whether the bits of any lane, read as an unsigned number, are at most `limit`.

    Floats from zero up keep their order when so read, and negative ones come after them all.
    """

    def lower(builder: Any, left: Any, right: Any) -> Any:
        return builder.select(builder.icmp_unsigned("<", left, right), left, right)

    lowest = _folded(builder, _bit_patterns(builder, lanes), lower, 8)
    found = builder.icmp_unsigned("<=", lowest, _repeated(builder, limit, 8))
    return builder.icmp_unsigned("!=", builder.bitcast(found, ir.IntType(8)), ir.IntType(8)(0))


@_instruction(_lanes32, _lanes32)
def square_root(builder: Any, lanes: Any) -> Any:
    signature, name = ir.FunctionType(lanes.type, [lanes.type]), f"llvm.sqrt.v{LANES}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [lanes])


@intrinsic  # type: ignore[untyped-decorator]
def below(_: Any, left: Any, right: Any) -> Any:
    """The mask of the places in lanes or a strip where `left < right`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *values), ir.IntType(left.count))
        return builder.zext(bits, _INT64)

    return types.uint64(left, left), emit


@_instruction(_strip, _strip, _strip)
def ones_where_below(builder: Any, left: Any, right: Any) -> Any:
    """1 in the places where `left < right`, and 0 in the others."""
    ones = left.type([1.0] * STRIP)
    return builder.select(builder.fcmp_ordered("<", left, right), ones, left.type(None))


@intrinsic  # type: ignore[untyped-decorator]
def infinite_beyond(_: Any, values: Any, gaps: Any, limit: Any) -> Any:
    """Lanes or a strip of `values`, with infinity in the places where `gaps > limit`."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        beyond = builder.fcmp_ordered(">", given[1], _repeated(builder, given[2], values.count))
        return builder.select(beyond, given[0].type([np.inf] * values.count), given[0])

    return values(values, values, types.float64), emit


@_instruction(types.uint64, _lanes, _lanes)
def at_most(builder: Any, left: Any, right: Any) -> Any:
    """The mask of the lanes where `left <= right`."""
    bits = builder.bitcast(builder.fcmp_ordered("<=", left, right), ir.IntType(LANES))
    return builder.zext(bits, _INT64)


@_instruction(types.int64, types.uint64)
def count_bits(builder: Any, mask: Any) -> Any:
    return builder.ctpop(mask)


@_instruction(types.int64, types.uint64)
def lowest_bit(builder: Any, mask: Any) -> Any:
    """The place of the lowest bit that is set."""
    return builder.cttz(mask, cgutils.true_bit)


@_instruction(types.int64, types.uint64)
def leading_zeros(builder: Any, mask: Any) -> Any:
    return builder.ctlz(mask, cgutils.false_bit)


class _PlacesType(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Places", types.uintp)


_places = _PlacesType()
register_model(_PlacesType)(
    lambda manager, type_: models.PrimitiveModel(manager, type_, _INT64.as_pointer())
)


@_instruction(_places, types.uint64)
def places_in(builder: Any, mask: Any) -> Any:
    """Iterate over the places of a mask's set bits, lowest first."""
    return cgutils.alloca_once_value(builder, mask)


@lower_builtin("iternext", _PlacesType)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _next_place(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    mask = builder.load(values[0])
    result.set_valid(builder.icmp_unsigned("!=", mask, _INT64(0)))
    result.yield_(builder.cttz(mask, cgutils.false_bit))
    builder.store(builder.and_(mask, builder.sub(mask, _INT64(1))), values[0])


@inline
def without_lowest(mask: Mask) -> Mask:
    return mask & (mask - np.uint64(1))


@inline
def bit(place: int, on: bool = True) -> Mask:
    return np.uint64(on) << np.uint64(place)


@inline
def bits_below(mask: Mask, place: int) -> Any:
    """How many bits are set below `place`."""
    return count_bits(mask & (bit(place) - np.uint64(1)))


def _emit_larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _emit_smaller(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


def _emit_absolute(builder: Any, value: Any) -> Any:
    name = f"llvm.fabs.v{value.type.count}{value.type.element.intrinsic_name}"
    signature = ir.FunctionType(value.type, [value.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [value])


def _overload_for_vectors(operation: Any, emit: Callable[..., Any], operand_count: int = 2) -> None:
    """Make a Python operation work on vectors, so that one formula serves them and floats."""

    def overload_for(vector: _VectorType) -> None:
        apply = _instruction(vector, *[vector] * operand_count)(emit)
        register = overload(operation, jit_options={"forceinline": True})
        if operand_count == 1:
            register(lambda a: (lambda a: apply(a)) if a == vector else None)
        else:
            register(lambda a, b: (lambda a, b: apply(a, b)) if a == b == vector else None)

    overload_for(_lanes)
    overload_for(_strip)
    overload_for(_lanes32)


_overload_for_vectors(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_overload_for_vectors(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_overload_for_vectors(operator.sub, lambda builder, a, b: builder.fsub(a, b))
_overload_for_vectors(max, _emit_larger)
_overload_for_vectors(min, _emit_smaller)
_overload_for_vectors(abs, _emit_absolute, 1)
