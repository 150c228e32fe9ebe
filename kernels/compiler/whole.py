"""A 32-bit integer for Numba that stays 32 bits wide.

Numba widens int32 arithmetic to 64 bits, which halves the lanes in a vector. `Whole` wraps instead, and
mixes with ordinary integers, so the model's rules need no casts. `>>` shifts zeros in.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core.imputils import lower_builtin, lower_cast
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, models, register_model

Value = TypeVar("Value")
INT32 = ir.IntType(32)


class WholeType(types.Type):  # type: ignore[misc]
    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Integer | types.Boolean) else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if isinstance(other, types.Integer) else None


Whole = WholeType("Whole")
register_model(WholeType)(lambda manager, type_: models.PrimitiveModel(manager, type_, INT32))


def _narrow(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return context.cast(builder, value, source, types.int32)


for _source in (types.Integer, types.IntegerLiteral, types.Boolean):
    lower_cast(_source, WholeType)(_narrow)


def _define(function: Callable[..., Any], result: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    def generic(self: Any, args: Any, kws: Any) -> Any:
        return signature(result, Whole, Whole) if len(args) == 2 and Whole in args else None

    infer_global(function)(type("WholeOperator", (AbstractTemplate,), {"generic": generic}))
    lower_builtin(function, WholeType, WholeType)(lambda context, builder, sig, args: emit(builder, *args))


def _compare(symbol: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, a, b: builder.icmp_signed(symbol, a, b)


_ARITHMETIC = {"add": "add", "sub": "sub", "mul": "mul", "and": "and_", "or": "or_", "xor": "xor"}
for _name, _instruction in {**_ARITHMETIC, "lshift": "shl", "rshift": "lshr"}.items():
    for _form in (f"__{_name}__", f"__i{_name}__"):
        _define(getattr(operator, _form), Whole, getattr(ir.IRBuilder, _instruction))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(getattr(operator, _name), types.boolean, _compare(_symbol))
_define(max, Whole, lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b))
_define(min, Whole, lambda builder, a, b: builder.select(builder.icmp_signed("<", a, b), a, b))


def _conversion(source: Any, target: Any, instruction: str) -> Any:
    """An intrinsic that is one LLVM cast; `source` None takes the argument's own type."""

    def convert(typing_context: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
            return getattr(builder, instruction)(args[0], context.get_value_type(target))

        return target(source or value), emit

    return intrinsic(convert)


whole = _conversion(Whole, Whole, "bitcast")
truncate = _conversion(None, Whole, "fptosi")
as_index = _conversion(Whole, types.int64, "sext")
as_single = _conversion(Whole, types.float32, "sitofp")
as_double = _conversion(Whole, types.float64, "sitofp")
bits_of = _conversion(types.float32, Whole, "bitcast")
single_from_bits = _conversion(Whole, types.float32, "bitcast")


def _pick(typing_context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    result = typing_context.unify_types(types.unliteral(if_true), types.unliteral(if_false))
    return result(types.boolean, result, result), lambda context, builder, sig, args: builder.select(*args)


# `a if condition else b` with both sides read first, which keeps masked loads out of the loops.
pick: Callable[[Any, Value, Value], Value] = intrinsic(_pick)
