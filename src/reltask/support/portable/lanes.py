"""Eight floats that compiled code treats as one value.

A compiler that vectorises a sum splits it to suit the processor, so the rounding differs between machines. A
sum over `Lanes` is always split in eight, whether the processor takes two, four or all of them at a time.

Lanes take + - * /, with each other and with floats. The intrinsics work only in compiled functions.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from reltask.support.arrays import Floats
from reltask.support.jit import portable

WIDTH = 8

Lanes = Any  # in annotations; it has no Python class
Numbers = Any  # a float or Lanes

_DOUBLE, _INTEGER = ir.DoubleType(), ir.IntType(64)
_VECTOR = ir.VectorType(_DOUBLE, WIDTH)


@portable(allocates=True)
def aligned_zeros(n_lanes: int) -> Floats:
    """Room for so many Lanes. They load and store quicker if none straddles two lines of the cache."""
    spare = np.zeros((n_lanes + 1) * WIDTH)
    start = -np.int64(spare.ctypes.data // spare.itemsize) % WIDTH
    return spare[start : start + n_lanes * WIDTH]


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _LanesType("Lanes")


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), order))


def _broadcast(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    in_first_lane = builder.insert_element(_VECTOR(None), value, _INTEGER(0))
    return _shuffled(builder, in_first_lane, [0] * WIDTH)


def _elementwise(emit: Callable[..., Any], *operands: Any) -> tuple[Any, Callable[..., Any]]:
    """The signature and code of `emit(builder, *values)`, which gives Lanes if any operand is."""
    taken = [_LANES if operand == _LANES else types.float64 for operand in operands]
    result = _LANES if _LANES in taken else types.float64

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if result == _LANES:
            values = [_broadcast(builder, value) for value in values]
        return emit(builder, *values)

    return result(*taken), generate


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    operands = [(_LANES, _LANES), (_LANES, types.float64), (types.float64, _LANES)]

    @type_callable(function)
    def result_type(context: Any) -> Callable[..., Any]:
        return lambda left, right: _LANES if (left, right) in operands else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*(_broadcast(builder, value) for value in values))

    for pair in operands:
        lower_builtin(function, *pair)(generate)


for _functions, _instruction in [
    ((operator.add, operator.iadd), "fadd"),
    ((operator.sub, operator.isub), "fsub"),
    ((operator.mul, operator.imul), "fmul"),
    ((operator.truediv, operator.itruediv), "fdiv"),
]:
    for _function in _functions:
        _define_operator(_function, _instruction)


@intrinsic
def filled(typing: Any, value: Any) -> Any:
    """Lanes that all hold `value`."""
    return _LANES(types.float64), lambda context, builder, signature, values: _broadcast(builder, *values)


@intrinsic
def fma(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend, rounded once. A processor without the instruction emulates it, slowly."""

    def emit(builder: Any, *values: Any) -> Any:
        kind = values[0].type
        name = f"llvm.fma.v{WIDTH}f64" if kind == _VECTOR else "llvm.fma.f64"
        function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind] * 3), name)
        return builder.call(function, values)

    return _elementwise(emit, left, right, addend)


def _first_if(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


@intrinsic
def minimum(typing: Any, left: Any, right: Any) -> Any:
    """`right` if either is NaN."""
    return _elementwise(_first_if("<"), left, right)


@intrinsic
def maximum(typing: Any, left: Any, right: Any) -> Any:
    """`right` if either is NaN."""
    return _elementwise(_first_if(">"), left, right)


def _on_bits(instruction: str) -> Any:
    """An integer instruction between the 64 bits of each float and an integer constant."""

    @intrinsic(prefer_literal=True)
    def apply(typing: Any, numbers: Any, constant: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            kind = values[0].type
            integers = ir.VectorType(_INTEGER, WIDTH) if kind == _VECTOR else _INTEGER
            bits = builder.bitcast(values[0], integers)
            changed = getattr(builder, instruction)(bits, integers(constant.literal_value))
            return builder.bitcast(changed, kind)

        return numbers(numbers, constant), generate

    return apply


bits_and, bits_or, shift_left, shift_right = map(_on_bits, ["and_", "or_", "shl", "lshr"])


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """To `array[index]`. That the last axis has a known length lets the compiler simplify the loops."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    given = zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    offset, *positions = (context.cast(builder, value, kind, types.intp) for value, kind in given)
    for position, length in zip(positions, cgutils.unpack_tuple(builder, array.shape)[1:], strict=False):
        offset = builder.add(builder.mul(offset, length, flags=["nsw"]), position, flags=["nsw"])
    if array_type.ndim > 1:
        offset = builder.mul(offset, _INTEGER(WIDTH), flags=["nsw"])
    return builder.bitcast(builder.gep(array.data, [offset], inbounds=True), _VECTOR.as_pointer())


def _holds_lanes(array: Any, index: Any) -> bool:
    return array.dtype == types.float64 and array.layout == "C" and len(index) == max(1, array.ndim - 1)


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]` of a contiguous array whose last axis is eight long, or a vector's eight from there on.

    `index` is a tuple. No bounds are checked.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values), align=8, typ=_VECTOR)

    return (_LANES(array, index), generate) if _holds_lanes(array, index) else None


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, signature, values), align=8)

    return (types.none(array, index, _LANES), generate) if _holds_lanes(array, index) else None


def _folding(instruction: str) -> Any:
    """Combines the two halves of the lanes, then the halves of those, until one number is left."""

    @intrinsic
    def fold(typing: Any, lanes: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            (vector,) = values
            for half in (4, 2, 1):
                upper = _shuffled(builder, vector, [(lane + half) % WIDTH for lane in range(WIDTH)])
                vector = getattr(builder, instruction)(vector, upper)
            return builder.extract_element(vector, _INTEGER(0))

        return types.float64(_LANES), generate

    return fold


sum_of_lanes, product_of_lanes = _folding("fadd"), _folding("fmul")
