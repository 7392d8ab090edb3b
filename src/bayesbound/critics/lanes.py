"""Eight float32 numbers as one value in compiled code, which a processor handles in one step.

Numba vectorises only long, plain loops. The critics' loops are short, so they spell it out. Lanes
take `+`, `-`, `*` and `/`, with a single number standing for eight of itself.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.cgutils import do_boundscheck, get_or_insert_function
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 8
Lanes = Any  # they exist only in compiled code

# Callers leave out the first argument, which Numba supplies.
intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic

_INDEX = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def padded(count: int) -> int:
    """Round up to a whole number of lanes."""
    return -(-count // LANES) * LANES


def widened(table: np.ndarray, fill: float = 0.0) -> np.ndarray:
    """Return a float32 copy whose rows are filled out to a whole number of lanes."""
    wide = np.full((*table.shape[:-1], padded(table.shape[-1])), fill, np.float32)
    wide[..., : table.shape[-1]] = table
    return wide


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _constant(number: float) -> Any:
    return _VECTOR([float(number)] * LANES)


def _shuffled(builder: Any, vector: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, LANES), places))


def _repeated(builder: Any, number: Any) -> Any:
    return _shuffled(builder, builder.insert_element(_VECTOR(None), number, _INDEX(0)), [0] * LANES)


def _on_lanes(build: Callable[..., Any]) -> Callable[..., Any]:
    """Make a code generator that hands `build` all of a call's arguments as lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def as_lanes(value: Any, kind: Any) -> Any:
            if kind == _LANES:
                return value
            return _repeated(builder, context.cast(builder, value, kind, types.float32))

        return build(builder, *map(as_lanes, values, signature.args))

    return generate


def _define_operator(operators: tuple[Any, ...], build: Callable[..., Any]) -> None:
    def result(left: Any, right: Any) -> Any:
        return _LANES if _LANES in (left, right) else None

    for each in operators:
        type_callable(each)(lambda context: result)
        for pair in ((_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)):
            lower_builtin(each, *pair)(_on_lanes(build))


_define_operator((operator.add, operator.iadd), ir.IRBuilder.fadd)
_define_operator((operator.sub, operator.isub), ir.IRBuilder.fsub)
_define_operator((operator.mul, operator.imul), ir.IRBuilder.fmul)
_define_operator((operator.truediv,), ir.IRBuilder.fdiv)


def _address(context: Any, builder: Any, signature: Any, values: Any, count: int = LANES) -> Any:
    """Point at `count` elements of a contiguous array, counted as if it were flat.

    As with Numba's own indexing, bounds are checked only under NUMBA_BOUNDSCHECK=1.
    """
    array = context.make_array(signature.args[0])(context, builder, values[0])
    at = context.cast(builder, values[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        for end in (at, builder.add(at, at.type(count - 1))):
            do_boundscheck(context, builder, end, array.nitems)
    return builder.gep(array.data, [at])


def _holds(array: Any, *dtypes: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C" and array.dtype in dtypes


@intrinsic
def load(typing: Any, array: Any, at: Any) -> Any:
    """Return the eight numbers from flat place `at` of a float32 or uint8 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), LANES)
        address = builder.bitcast(
            _address(context, builder, signature, values), stored.as_pointer()
        )
        vector = builder.load(address, align=1)
        return vector if stored == _VECTOR else builder.uitofp(vector, _VECTOR)

    return (_LANES(array, at), generate) if _holds(array, types.float32, types.uint8) else None


@intrinsic
def element(typing: Any, array: Any, at: Any) -> Any:
    """Return the one number at flat place `at` of an int32 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, 1))

    return (array.dtype(array, at), generate) if _holds(array, types.int32) else None


@intrinsic
def load_one(typing: Any, array: Any, at: Any) -> Any:
    """Return the number at flat place `at` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _repeated(builder, builder.load(_address(context, builder, signature, values, 1)))

    return (_LANES(array, at), generate) if _holds(array, types.float32) else None


@intrinsic
def store(typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    """Write eight numbers from flat place `at` of a float32 array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, _VECTOR.as_pointer()), align=1)

    return (types.none(array, at, _LANES), generate) if _holds(array, types.float32) else None


def _call(name: str, builder: Any, *vectors: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(vectors))
    function = get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, vectors)


def _greater(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _across(combine: Callable[..., Any], builder: Any, vector: Any) -> Any:
    for step in (4, 2, 1):
        partners = _shuffled(builder, vector, [lane ^ step for lane in range(LANES)])
        vector = combine(builder, vector, partners)
    return builder.extract_element(vector, _INDEX(0))


@intrinsic
def lanes_of(typing: Any, number: Any) -> Any:
    return _LANES(number), _on_lanes(lambda builder, vector: vector)


@intrinsic
def fused(typing: Any, left: Any, right: Any, plus: Any) -> Any:
    """Return left * right + plus, in one step."""
    return _LANES(left, right, plus), _on_lanes(lambda *given: _call("fmuladd", *given))


@intrinsic
def root(typing: Any, lanes: Any) -> Any:
    return _LANES(lanes), _on_lanes(lambda *given: _call("sqrt", *given))


@intrinsic
def greater(typing: Any, left: Any, right: Any) -> Any:
    return _LANES(left, right), _on_lanes(_greater)


@intrinsic
def if_below(typing: Any, value: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    def build(builder: Any, value: Any, limit: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", value, limit), then, otherwise)

    return _LANES(value, limit, then, otherwise), _on_lanes(build)


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    return types.float32(lanes), _on_lanes(lambda *given: _across(ir.IRBuilder.fadd, *given))


@intrinsic
def greatest(typing: Any, lanes: Any) -> Any:
    return types.float32(lanes), _on_lanes(lambda *given: _across(_greater, *given))


@intrinsic
def decayed(typing: Any, exponent: Any) -> Any:
    """Return exp of an exponent of at most 0, to within 1e-5, and never less than about e^-20."""

    def build(builder: Any, exponent: Any) -> Any:
        small = builder.fmul(_greater(builder, exponent, _constant(-20)), _constant(1 / 32))
        power = _constant(1 / 24)
        for coefficient in (1 / 6, 1 / 2, 1.0, 1.0):  # Taylor's series, then its 32nd power
            power = _call("fmuladd", builder, power, small, _constant(coefficient))
        for _ in range(5):
            power = builder.fmul(power, power)
        return power

    return _LANES(exponent), _on_lanes(build)
