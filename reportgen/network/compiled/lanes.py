"""A Numba type for one float32 from each of LANES windows, held in vector registers.

Numba's own vectoriser cannot keep a block of sums in registers across a loop, which is most of the scorer's speed.
Lanes never mix, so a window's score does not depend on its neighbours in a batch.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

# Two registers a value on x86-64: enough independent sums to hide the latency of a multiply-add.
LANES = 32 if binding.get_host_cpu_features().get("avx512f") else 16

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = LanesType()
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    single = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), single, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(_INDICES, None))


def _type_load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=_VECTOR)

    return _lanes(array, types.intp), generate


def _type_store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _as_vector(context, builder, arguments[2], value)
        builder.store(vector, _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, value), generate


def _binary(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    """An operation on two operands, each of them lanes or one number for all lanes."""

    def type_operation(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = (_as_vector(context, builder, *pair) for pair in zip(arguments, signature.args, strict=True))
            return instruction(builder, *operands)

        return _lanes(left, right), generate

    return intrinsic(type_operation)


def _define_operator(symbol: Callable[[Any, Any], Any], name: str) -> None:
    operation = _binary(lambda builder, left, right: getattr(builder, name)(left, right, flags=["contract"]))
    overload(symbol)(
        lambda left, right: (lambda left, right: operation(left, right)) if _lanes in (left, right) else None
    )


load = intrinsic(_type_load)
store = intrinsic(_type_store)
at_least = _binary(lambda builder, x, bound: builder.select(builder.fcmp_ordered(">", bound, x), bound, x))
at_most = _binary(lambda builder, x, bound: builder.select(builder.fcmp_ordered("<", bound, x), bound, x))
above = _binary(lambda builder, x, bound: builder.uitofp(builder.fcmp_ordered(">", x, bound), _VECTOR))  # 1 or 0
_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
