"""Runs a formula on lanes. Its numbers are doubles, but whole ones stay in 32 bits where that is the same."""

import operator
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from ..compiler.vectors import Doubles, Ints, Mask, maximum, minimum, pick
from .formula import Formula, Node


class Whole(NamedTuple):
    value: Ints
    bound: int  # on its size


Number: TypeAlias = Doubles | Whole | Mask

_COMPARISONS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, "!=": operator.ne}
_LOGIC = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_ARITHMETIC: dict[str, Callable[..., Doubles]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "neg": operator.neg,
    "min": minimum,
    "max": maximum,
}
_ROUNDINGS = ("floor", "ceil", "trunc", "roundeven")


def constant(value: float) -> Number:
    if isinstance(value, bool):
        return Mask.of(value)
    is_whole = abs(value) < 2**30 and repr(float(value)) == repr(float(int(value)))  # which -0.0 is not
    return Whole(Ints.of(int(value)), abs(int(value))) if is_whole else Doubles.of(value)


def as_doubles(number: Number) -> Doubles:
    return (number.value if isinstance(number, Whole) else number).to(Doubles)


def _modulo(dividend: Doubles, divisor: Doubles) -> Doubles:
    """With the sign of the divisor, as Python's."""
    remainder = dividend.remainder(divisor)
    return pick((remainder != 0) & ((remainder < 0) ^ (divisor < 0)), remainder + divisor, remainder)


def _on_wholes(operation: str, first: Whole, second: Whole) -> Number | None:
    if operation in _COMPARISONS:
        holds: Mask = _COMPARISONS[operation](first.value, second.value)
        return holds
    if operation in ("min", "max"):
        extreme = minimum if operation == "min" else maximum
        return Whole(extreme(first.value, second.value), max(first.bound, second.bound))
    if operation in ("+", "-") and (bound := first.bound + second.bound) < 2**31:
        return Whole(first.value + second.value if operation == "+" else first.value - second.value, bound)
    return None


def _picked(condition: Mask, if_true: Number, if_false: Number) -> Number:
    if isinstance(if_true, Mask) and isinstance(if_false, Mask):
        return pick(condition, if_true, if_false)
    if isinstance(if_true, Whole) and isinstance(if_false, Whole):
        return Whole(pick(condition, if_true.value, if_false.value), max(if_true.bound, if_false.bound))
    return pick(condition, as_doubles(if_true), as_doubles(if_false))


def apply(operation: str, *operands: Number) -> Number:
    match operands:
        case [Mask() as condition, if_true, if_false]:
            return _picked(condition, if_true, if_false)
        case [Mask(), Mask()] if operation in _LOGIC:
            combined: Mask = _LOGIC[operation](*operands)
            return combined
        case [Whole() as first, Whole() as second] if (
            whole := _on_wholes(operation, first, second)
        ) is not None:
            return whole
        case [Whole() as whole] if operation in _ROUNDINGS:
            return whole
    doubles = [as_doubles(each) for each in operands]
    if operation in _COMPARISONS:
        holds: Mask = _COMPARISONS[operation](*doubles)
        return holds
    if operation in _ARITHMETIC:
        return _ARITHMETIC[operation](*doubles)
    if operation == "%":
        return _modulo(*doubles)
    if operation == "//":
        return ((doubles[0] - _modulo(*doubles)) / doubles[1] + 0.5).function("floor")
    return doubles[0].function("rint" if operation == "roundeven" else operation, *doubles[1:])


def evaluate(formula: Formula, given: Callable[[str], Number]) -> dict[str, Number]:
    values: dict[int, Number] = {}

    def value_of(node: Node) -> Number:
        if node.leaf is None:
            return apply(node.operation, *(values[index] for index in node.operands))
        return given(node.leaf) if isinstance(node.leaf, str) else constant(node.leaf)

    # A processor overlaps chains of dependent steps only if they are mixed, so go level by level.
    levels: list[int] = []
    for node in formula.nodes:
        levels.append(1 + max((levels[index] for index in node.operands), default=0))
    for index in sorted(range(len(levels)), key=levels.__getitem__):
        values[index] = value_of(formula.nodes[index])
    return {name: values[index] for name, index in formula.outputs}
