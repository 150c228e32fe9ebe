"""Turns a plain function into a formula with no branches, so that all lanes can run it at once.

The function is called with terms in place of numbers, once for each path through its `if`s. The paths'
results are then joined with `pick`. What two paths compute at the same place in the source is joined by its
operands, so code after an `if` stands in the formula once.
"""

import builtins
import math
import sys
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from functools import cache, partial, reduce
from numbers import Real
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import NamedTuple

import numpy as np

from .bytecode import facts_of, outside_values, rebound
from .policy import PolicyFunction, outline

_MAX_PATHS, _MAX_BRANCHES_ON_A_PATH = 4096, 64
_TRUTHS = ("<", "<=", "==", "!=", "&", "|", "^")
RESULT = "result"


class Node(NamedTuple):
    """`operands` are earlier nodes. The operations `input` and `constant` have a name or a number instead."""

    operation: str
    operands: tuple[int, ...]
    leaf: str | float | None


class Formula(NamedTuple):
    """Inputs and outputs are named `frame.x` and `state.x`, a parameter's name, or RESULT."""

    nodes: tuple[Node, ...]
    outputs: tuple[tuple[str, int], ...]


class NoFormulaError(Exception):
    """The function does something that a formula cannot."""


class Term:
    __array_ufunc__ = None  # so that NumPy's scalars leave the arithmetic to us

    def __init__(
        self, operation: str, operands: "tuple[Term, ...]", leaf: str | float | None, place: Hashable
    ):
        self.operation, self.operands, self.leaf, self.place = operation, operands, leaf, place
        self.is_truth: bool = operation in _TRUTHS or isinstance(leaf, bool)
        if operation == "pick":
            self.is_truth = operands[1].is_truth and operands[2].is_truth
        if operation in "&|^" and not all(each.is_truth for each in operands):
            raise NoFormulaError

    def __bool__(self) -> bool:
        return _tracer.get().decide(self if self.is_truth else _apply("!=", self, 0))

    def __pow__(self, exponent: "Term | float") -> "Term":
        if not isinstance(exponent, int) or not 0 < exponent <= 64:
            return _apply("pow", self, exponent)
        powers = [self]  # by squaring, as Numba does
        while 2 ** len(powers) <= exponent:
            powers.append(_apply("*", powers[-1], powers[-1]))
        return reduce(partial(_apply, "*"), (each for bit, each in enumerate(powers) if exponent >> bit & 1))


def _apply(operation: str, *operands: object) -> Term:
    tracer = _tracer.get()
    return tracer.term(operation, tuple(map(tracer.as_term, operands)), None, tracer.place())


def _define_operators() -> None:
    symbols = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"}
    symbols |= {"and": "&", "or": "|", "xor": "^"}
    forward = {**symbols, "lt": "<", "le": "<=", "eq": "==", "ne": "!=", "neg": "neg", "abs": "fabs"}
    backward = {f"r{name}": symbol for name, symbol in symbols.items()} | {
        "gt": "<",
        "ge": "<=",
        "rpow": "pow",
    }
    for name, symbol in forward.items():
        setattr(Term, f"__{name}__", lambda *operands, symbol=symbol: _apply(symbol, *operands))
    for name, symbol in backward.items():
        setattr(Term, f"__{name}__", lambda right, left, symbol=symbol: _apply(symbol, left, right))


_define_operators()


def _extreme(operation: str, *values: Term) -> Term:
    return reduce(partial(_apply, operation), values)


_UNARY = ("sqrt", "floor", "ceil", "trunc", "fabs", "exp", "log", "log2", "log10", "sin", "cos")
_ON_TERMS: dict[object, Callable[..., Term]] = {
    **{getattr(module, name): partial(_apply, name) for module in (math, np) for name in _UNARY},
    math.pow: partial(_apply, "pow"),
    math.isnan: lambda value: _apply("!=", value, value),
    min: partial(_extreme, "min"),
    max: partial(_extreme, "max"),
    int: partial(_apply, "trunc"),
    round: partial(_apply, "roundeven"),
    float: lambda value: _apply("*", value, 1) if value.is_truth else value,
    np.abs: abs,
}
_AS_THEY_ARE = (abs, bool, pow, range, len, sum, enumerate, zip)


def _on_terms_too(function: Callable[..., object], *arguments: object) -> object:
    if function in (min, max) and len(arguments) == 1 and isinstance(arguments[0], tuple):
        arguments = arguments[0]
    if not any(isinstance(each, Term) for each in arguments):
        return function(*arguments)
    if len(arguments) > 1 and function not in (min, max, math.pow):  # such as round(x, 2)
        raise NoFormulaError
    return _ON_TERMS[function](*arguments)


class _ModuleForTerms:
    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> object:
        return _for_terms(getattr(self._module, name))


def _for_terms(value: object) -> object:
    """A stand-in for something that the function names. Only what is known to be pure has one."""
    if isinstance(value, Real | str | np.generic | np.ndarray | None) or any(
        value is each for each in _AS_THEY_ARE
    ):
        return value
    if isinstance(value, tuple):
        for each in value:
            if _for_terms(each) is not each:
                raise NoFormulaError
        return value
    if isinstance(value, ModuleType):
        return _ModuleForTerms(value)
    if callable(value) and value in _ON_TERMS:
        return partial(_on_terms_too, value)
    if isinstance(value, FunctionType) and not (facts := facts_of(value.__code__)).has_side_effects:
        named = {name: getattr(builtins, name) for name in facts.global_names if hasattr(builtins, name)}
        named |= outside_values(value)
        return rebound(value, {name: _for_terms(each) for name, each in named.items()})
    raise NoFormulaError


@cache
def _positions(code: CodeType) -> list[Hashable]:
    return list(code.co_positions())


class _Tracer:
    def __init__(self, function: PolicyFunction) -> None:
        self._function, self._outline = _for_terms(function), outline(function)
        self._terms: dict[Hashable, Term] = {}
        self._joined: dict[tuple[int, int, int], Term] = {}
        self._paths = 0

    def term(
        self, operation: str, operands: tuple[Term, ...], leaf: str | float | None, place: Hashable
    ) -> Term:
        """Equal terms are one object, whichever path made them."""
        key = (operation, tuple(map(id, operands)), repr(leaf), place)
        if key not in self._terms:
            self._terms[key] = Term(operation, operands, leaf, place)
        return self._terms[key]

    def as_term(self, value: object) -> Term:
        if isinstance(value, Term):
            return value
        if not isinstance(value, Real):
            raise NoFormulaError
        return self.term("constant", (), value if isinstance(value, bool) else float(value), None)

    def place(self) -> Hashable:
        """Where in the function's source, and in which call of a helper, the operation in hand is."""
        calls = []
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_code is not _Tracer._follow.__code__:
            if frame.f_globals is not globals():
                calls.append(_positions(frame.f_code)[frame.f_lasti // 2])
            frame = frame.f_back
        return tuple(calls)

    def decide(self, condition: Term) -> bool:
        if id(condition) not in self._decided:
            depth = len(self._branches)
            if depth == _MAX_BRANCHES_ON_A_PATH:
                raise NoFormulaError
            self._decided[id(condition)] = self._forced[depth] if depth < len(self._forced) else True
            self._branches.append((condition, self.place()))
        return self._decided[id(condition)]

    def _follow(self, forced: list[bool]) -> dict[str, Term]:
        """The outputs on the path that takes these turns, and then every `if`."""
        self._forced, self._paths = forced, self._paths + 1
        self._decided: dict[int, bool] = {}
        self._branches: list[tuple[Term, Hashable]] = []
        if self._paths > _MAX_PATHS:
            raise NoFormulaError
        shape, as_term = self._outline, self.as_term

        class Fields:
            def __setattr__(self, name: str, value: object) -> None:
                vars(self)[name] = as_term(value)

        def given(name: str) -> Term:
            return self.term("input", (), name, None)

        frame, state = Fields(), Fields()
        vars(frame).update(
            {name: given(f"frame.{name}") for name in (*shape.frame_reads, *shape.frame_writes)}
        )
        vars(state).update({name: given(f"state.{name}") for name in shape.state})
        assert callable(self._function)
        result = self._function(frame, state, *map(given, shape.defaults))
        return {
            RESULT: as_term(result),
            **{f"frame.{name}": getattr(frame, name) for name in shape.frame_writes},
            **{f"state.{name}": getattr(state, name) for name in shape.state},
        }

    def _join(self, condition: Term, place: Hashable, taken: Term, other: Term) -> Term:
        if taken is other:
            return taken
        if (key := (id(condition), id(taken), id(other))) not in self._joined:
            if taken.operands and (taken.operation, taken.place) == (other.operation, other.place):
                operands = map(partial(self._join, condition, place), taken.operands, other.operands)
                self._joined[key] = self.term(taken.operation, tuple(operands), None, taken.place)
            else:
                self._joined[key] = self.term("pick", (condition, taken, other), None, place)
        return self._joined[key]

    def explore(self, forced: list[bool]) -> dict[str, Term]:
        """The outputs over all the paths that begin with these turns."""
        outputs, branches = self._follow(forced), self._branches
        for depth in reversed(range(len(forced), len(branches))):
            others = self.explore([*forced, *[True] * (depth - len(forced)), False])
            outputs = {
                name: self._join(*branches[depth], term, others[name]) for name, term in outputs.items()
            }
        return outputs


_tracer: ContextVar[_Tracer] = ContextVar("tracer")


def _flattened(outputs: dict[str, Term]) -> Formula:
    nodes: dict[str, tuple[int, Node]] = {}  # by repr, which tells 0.0 from -0.0 and True from 1.0
    numbers: dict[int, int] = {}

    def number(term: Term) -> int:
        if id(term) not in numbers:
            node = Node(term.operation, tuple(map(number, term.operands)), term.leaf)
            numbers[id(term)] = nodes.setdefault(repr(node), (len(nodes), node))[0]
        return numbers[id(term)]

    named = tuple((name, number(term)) for name, term in outputs.items())
    return Formula(tuple(node for _, node in nodes.values()), named)


def formula_of(function: PolicyFunction) -> Formula | None:
    """None where it has a loop or index that depends on the frame, or calls something unknown."""
    try:
        _tracer.set(tracer := _Tracer(function))
        return _flattened(tracer.explore([]))
    except Exception:  # Numba's own compiler takes over, and explains any mistake
        return None
