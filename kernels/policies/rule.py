"""A policy or scaler function, ready for the kernels to run on a block of lanes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from hashlib import sha256
from types import FunctionType

from ..compiler.control import call, loop
from ..compiler.emitter import lane_count
from ..compiler.jit import Kernel
from ..compiler.memory import Array, Pointer, by_lane
from ..compiler.scalar import compile_scalar, jitted
from ..compiler.vectors import Doubles, Longs
from .arithmetic import Number, as_doubles, evaluate
from .bytecode import fingerprint, outside_values, rebound
from .formula import RESULT, Formula, formula_of
from .policy import PolicyFunction, PolicyOutline, outline


@dataclass(frozen=True)
class Rule:
    identity: str  # the same in every process, so that kernels can be cached on disk
    function: PolicyFunction = field(compare=False, repr=False)
    outline: PolicyOutline = field(compare=False, repr=False)
    scalar: Kernel | None = field(default=None, compare=False, repr=False)  # where there is no formula

    @cached_property
    def formula(self) -> Formula:
        formula = formula_of(self.function)
        assert formula is not None, f"{self.function.__name__} has no formula"
        return formula

    def run(self, given: Callable[[str], Number], scalar_address: Longs) -> dict[str, Number]:
        """The outputs, from inputs by name, as in a Formula."""
        if self.scalar is None:
            return evaluate(self.formula, given)
        shape = self.outline
        frame, state = (
            [f"frame.{name}" for name in _frame_fields(shape)],
            [f"state.{name}" for name in shape.state],
        )
        names = [*frame, *state, *shape.defaults]
        columns = {name: by_lane(as_doubles(given(name))) for name in names}
        results, record = by_lane(Doubles.of(0)), Array(Pointer.to_new(8 * len(names)), Doubles)
        for lane in loop(0, lane_count()):
            for index, name in enumerate(names):
                record[index] = columns[name][lane]
            parts = (record.onward(index).start.address for index in (0, len(frame), len(frame + state)))
            results[lane] = call(scalar_address, Doubles, *parts)
            for index, name in enumerate(frame + state):
                columns[name][lane] = record[index]
        return {
            name: column.start.load(Doubles, True) for name, column in {**columns, RESULT: results}.items()
        }


def _frame_fields(shape: PolicyOutline) -> list[str]:
    return list({**shape.frame_reads, **shape.frame_writes})


def _jitted(function: PolicyFunction, callers: tuple[PolicyFunction, ...] = ()) -> PolicyFunction:
    """Compiles a function along with the plain Python functions that it calls."""
    chain = (*callers, function)
    helpers: dict[str, object] = {
        name: _jitted(value, chain)
        for name, value in outside_values(function).items()
        if isinstance(value, FunctionType) and value not in chain
    }
    return jitted(rebound(function, helpers))


@cache
def _users_rule(function: PolicyFunction, frozen: str) -> Rule:
    shape = outline(function)
    layout = f"{list(shape.defaults)} {list(shape.state)} {shape.statistic}"
    if (formula := formula_of(function)) is not None:
        rule = Rule(sha256(f"{layout} {formula}".encode()).hexdigest(), function, shape)
        vars(rule)["formula"] = formula  # as it is now, whatever a notebook changes later
        return rule
    identity = sha256(f"{layout} {frozen}".encode()).hexdigest()
    records = (_frame_fields(shape), list(shape.state))
    return Rule(
        identity, function, shape, compile_scalar(_jitted(function), *records, len(shape.defaults), identity)
    )


@cache
def _built_in_rule(function: PolicyFunction) -> Rule:
    """It is known to have a formula, which is then found only if a kernel has to be compiled."""
    return Rule(sha256(fingerprint(function).encode()).hexdigest(), function, outline(function))


def rule_of(function: PolicyFunction) -> Rule:
    """Raises Numba's error for a function that cannot be compiled."""
    if (function.__module__ or "").startswith(f"{__package__}."):
        return _built_in_rule(function)
    return _users_rule(function, fingerprint(function))
