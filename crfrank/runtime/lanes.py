"""A value for kernels that is several numbers at once, held in vector registers.

Numba vectorises a loop through memory, so a running sum is stored and reloaded at every step.
`Lanes` keep it in registers. They are LLVM's portable vectors: any processor can run them.
Arithmetic (`+`, `-`, `*`, `/`) works lane by lane, and takes a plain number on either side.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from crfrank.runtime.compiling import inlined

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_CACHE_LINE = 16  # float32 numbers


class Lanes(types.Type):
    def __init__(self, width: int, dtype: Any = types.float32) -> None:
        self.width, self.dtype = width, dtype
        self.llvm = ir.VectorType(_FLOAT if dtype == types.float32 else ir.DoubleType(), width)
        super().__init__(f"Lanes({width}, {dtype})")


@register_model(Lanes)
class _InRegisters(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.llvm)


def aligned_zeros(*shape: int) -> np.ndarray:
    """A float32 array that starts on a cache line, so that no load straddles two."""
    return _aligned(np.zeros, shape)


def aligned_empty(*shape: int) -> np.ndarray:
    return _aligned(np.empty, shape)


def _aligned(allocate: Callable[..., np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    size = math.prod(shape)
    spare = allocate(size + _CACHE_LINE, np.float32)
    start = -spare.ctypes.data // spare.itemsize % _CACHE_LINE
    return spare[start : start + size].reshape(shape)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    number = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(lanes.llvm(ir.Undefined), number, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, lanes.width)(None))


def _lane_by_lane(emit: Callable[..., Any], *kinds: Any) -> Any:
    """The signature and code of `emit(builder, *operands)`, with numbers spread over all lanes."""
    lanes = next(kind for kind in kinds if isinstance(kind, Lanes))

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pairs = zip(values, kinds, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *pair, lanes) for pair in pairs))

    return lanes(*kinds), generate


def _define_operator(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(builder: Any, *operands: Any) -> Any:
            return getattr(builder, instruction)(*operands, flags=("contract",))

        return _lane_by_lane(emit, left, right)

    def choose(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if Lanes in (type(left), type(right)) else None

    for each in operators:
        overload(each, jit_options={"forceinline": True})(choose)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv)


@intrinsic(prefer_literal=True)
def filled(_: Any, width: Any, number: Any) -> Any:
    """`number` in each of `width` float32 lanes. The width must be a constant."""
    lanes = Lanes(width.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[1], number, lanes)

    return lanes(width, number), generate


@intrinsic
def other_precision(_: Any, lanes: Any) -> Any:
    """Float32 lanes as float64, and the other way round."""
    is_single = lanes.dtype == types.float32
    result = Lanes(lanes.width, types.float64 if is_single else types.float32)

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return (builder.fpext if is_single else builder.fptrunc)(values[0], result.llvm)

    return result(lanes), generate


@intrinsic
def count_lanes(_: Any, lanes: Any) -> Any:
    return types.int64(lanes), lambda *_: ir.IntType(64)(lanes.width)


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    array, start, lanes = kinds
    data = context.make_array(array)(context, builder, values[0]).data
    offset = context.cast(builder, values[1], start, types.intp)
    return builder.bitcast(builder.gep(data, [offset]), lanes.llvm.as_pointer())


def _holds(array: Any, lanes: Lanes) -> bool:
    return bool(array.dtype == lanes.dtype and array.layout == "C")


@intrinsic
def load(_: Any, array: Any, start: Any, like: Any) -> Any:
    """As many numbers as `like` has lanes, from `array.flat[start]` on. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature.args, values)
        return builder.load(address, align=4, typ=like.llvm)

    return (like(array, start, like), generate) if _holds(array, like) else None


@intrinsic
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature.args, values), align=4)

    return (types.void(array, start, lanes), generate) if _holds(array, lanes) else None


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for `array[index]` to be brought into the cache. Any index is safe."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.gep(data, [context.cast(builder, values[1], index, types.intp)])
        byte = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [byte, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_close, as_data = _INT(0), _INT(3), _INT(1)
        builder.call(function, [builder.bitcast(address, byte), for_reading, keep_close, as_data])

    return types.void(array, index), generate


@intrinsic
def transposed(_: Any, source: Any, start: Any, target: Any, place: Any) -> Any:
    """Copy the 8 by 8 tile at `source.flat[start]` to `target.flat[place]`, transposed."""
    eight = Lanes(8)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def tile_rows(array: Any, first: Any, pair: Any) -> list[Any]:
            corner = _address(context, builder, (array, first, eight), pair)
            corner = builder.bitcast(corner, _FLOAT.as_pointer())
            shape = context.make_array(array)(context, builder, pair[0]).shape
            width = builder.extract_value(shape, 1)
            steps = (builder.mul(width, width.type(row)) for row in range(8))
            return [builder.gep(corner, [step]) for step in steps]

        def zipped(upper: Any, lower: Any, half: int) -> Any:
            order = [side + half + lane for lane in range(4) for side in (0, 8)]
            return builder.shuffle_vector(upper, lower, ir.VectorType(_INT, 8)(order))

        pointer = eight.llvm.as_pointer()
        rows = [
            builder.load(builder.bitcast(address, pointer), align=4, typ=eight.llvm)
            for address in tile_rows(source, start, values[:2])
        ]
        for _ in range(3):  # three perfect shuffles swap the row and column digits
            rows = [zipped(rows[row], rows[row + 4], half) for row in range(4) for half in (0, 4)]
        for row, address in zip(rows, tile_rows(target, place, values[2:]), strict=True):
            builder.store(row, builder.bitcast(address, pointer), align=4)

    fits = all(_holds(array, eight) and array.ndim == 2 for array in (source, target))
    return (types.void(source, start, target, place), generate) if fits else None


@intrinsic
def if_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `left > right`; `otherwise` in the rest, and where one is NaN."""

    def emit(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", left, right), then, otherwise)

    return _lane_by_lane(emit, left, right, then, otherwise)


@intrinsic
def greater_bits(_: Any, lanes: Any, number: Any) -> Any:
    """An integer with a bit for each lane, which is set where the lane exceeds the number."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        limit = _as_lanes(context, builder, values[1], number, lanes)
        bits = builder.bitcast(builder.fcmp_ordered(">", values[0], limit), ir.IntType(lanes.width))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(lanes, number), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set. There must be one."""
    return bits(bits), lambda _, builder, __, values: builder.cttz(values[0], ir.IntType(1)(1))


@intrinsic
def add_lanes(_: Any, lanes: Any) -> Any:
    """The sum over the lanes."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        kind = ir.FunctionType(_FLOAT, [_FLOAT, lanes.llvm])
        name = f"llvm.vector.reduce.fadd.v{lanes.width}f32"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [_FLOAT(-0.0), values[0]], fastmath=("reassoc",))

    return types.float32(lanes), generate


@intrinsic
def _low_bits_as_exponent(_: Any, lanes: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        whole = ir.VectorType(_INT, lanes.width)
        return builder.bitcast(builder.shl(builder.bitcast(value, whole), whole(23)), lanes.llvm)

    return _lane_by_lane(emit, lanes)


@inlined
def larger(left: Any, right: Any) -> Any:
    return if_greater(left, right, left, right)


@inlined
def magnitude(lanes: Any) -> Any:
    return larger(lanes, lanes * -1.0)


@inlined
def clamped_exp(power: Any) -> Any:
    """exp, within 3e-7 of the truth, of powers clamped to ±83. NaN counts as +83."""
    power = larger(if_greater(83.0, power, power, 83.0), -83.0)
    # Adding 1.5 * 2^23 rounds to a whole number, and leaves that number in the low bits.
    rounder = 12582912.0 + 127.0
    shifted = power * 1.4426950408889634 + rounder
    twos = shifted - rounder
    rest = power - twos * 0.693359375 + twos * 2.1219444005469057e-4  # log 2, in two parts
    series = ((rest * (1 / 720) + 1 / 120) * rest + 1 / 24) * rest + 1 / 6
    series = ((series * rest + 0.5) * rest + 1.0) * rest + 1.0
    return series * _low_bits_as_exponent(shifted)
