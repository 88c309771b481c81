"""Single machine operations that Python cannot spell.

Numba's `fastmath` applies to a whole function and would cancel the error terms of double-double
arithmetic. These grant the freedom to reorder to one operation at a time, which is all that the
compiler needs to vectorise a sum or an extreme. The order it picks depends only on the count.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_DOUBLE, _WORD = ir.DoubleType(), ir.IntType(64)


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Callable[[float, float], float]:
    def operation(_typing: Any, _a: Any, _b: Any) -> Any:
        signature = types.float64(types.float64, types.float64)
        return signature, lambda _context, builder, _signature, values: emit(builder, *values)

    return cast(Any, intrinsic(operation))


def _extreme(name: str) -> Callable[[float, float], float]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        kind = ir.FunctionType(a.type, [a.type, a.type])
        function = builder.module.declare_intrinsic(name, [a.type], kind)
        return builder.call(function, [a, b], fastmath=("nnan", "nsz"))

    return _binary(emit)


def _fma(_typing: Any, _a: Any, _b: Any, _c: Any) -> Any:
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda _context, builder, _signature, values: builder.fma(*values)


def _accumulate_product(_typing: Any, _total: Any, _a: Any, _b: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        product = builder.fmul(*values[1:], flags=("contract",))
        return builder.fadd(values[0], product, flags=("reassoc", "contract"))

    return types.float64(types.float64, types.float64, types.float64), emit


def _choose(_typing: Any, _condition: Any, _a: Any, _b: Any) -> Any:
    signature = types.float64(types.boolean, types.float64, types.float64)
    return signature, lambda _context, builder, _signature, values: builder.select(*values)


def _likely(_typing: Any, _condition: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        bit = values[0].type
        expect = builder.module.declare_intrinsic(
            "llvm.expect", [bit], ir.FunctionType(bit, [bit] * 2)
        )
        return builder.call(expect, [values[0], bit(1)])

    return types.boolean(types.boolean), emit


def _biased_exponent(_typing: Any, _value: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.lshr(builder.bitcast(values[0], _WORD), _WORD(52))

    return types.int64(types.float64), emit


def _power_of_two(_typing: Any, _exponent: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.bitcast(builder.shl(builder.add(values[0], _WORD(1023)), _WORD(52)), _DOUBLE)

    return types.float64(types.int64), emit


def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        address = builder.gep(
            context.make_array(array)(context, builder, values[0]).data, values[1:]
        )
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, word(0), word(2), word(1)])  # data, to be read, into L2
        return context.get_dummy_value()

    return types.void(array, index), emit


# Start fetching an array's element from memory. It is only a hint, so any index is safe.
prefetch: Callable[[Any, int], None] = cast(Any, intrinsic(_prefetch))
# As `a if condition else b`, but both are read, and so there is no branch.
choose: Callable[[bool, float, float], float] = cast(Any, intrinsic(_choose))
# The condition itself. The compiler lays out the code, and its registers, for when it holds.
likely: Callable[[bool], bool] = cast(Any, intrinsic(_likely))
# The exponent's bits of a number that is not negative.
biased_exponent: Callable[[float], int] = cast(Any, intrinsic(_biased_exponent))
# For an exponent from -1022 to 1023.
power_of_two: Callable[[int], float] = cast(Any, intrinsic(_power_of_two))
# a * b + c, rounded once.
fma: Callable[[float, float, float], float] = cast(Any, intrinsic(_fma))
accumulate = _binary(lambda builder, a, b: builder.fadd(a, b, flags=("reassoc",)))
# total + a * b, in any order, and rounded once where the processor can.
accumulate_product: Callable[..., float] = cast(Any, intrinsic(_accumulate_product))
larger = _extreme("llvm.maxnum")
smaller = _extreme("llvm.minnum")
