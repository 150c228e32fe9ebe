"""Translates a policy or scaler into C, so that an exported header holds the very rule that was simulated.

Every number is a double, as in the kernels, and the order of operations is kept.
"""

import ast
import math
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

from framepace.kernels.policies.policy import PolicyFunction, outline
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.policies.source import PolicySource

# An operator's symbol, and how tightly it binds.
_ARITHMETIC = {ast.Add: ("+", 1), ast.Sub: ("-", 1), ast.Mult: ("*", 2), ast.Div: ("/", 2)}
_TIGHTEST = 3
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_MATH = ("sqrt", "floor", "ceil", "trunc", "fabs", "exp", "log", "log2", "log10", "pow", "tanh", "sin", "cos")
_LIBRARY = {"abs": "fabs", "int": "trunc", "round": "rint", "float": "", "math.isnan": "!!isnan"}
_LIBRARY |= {f"math.{name}": name for name in _MATH}
_CONSTANTS = {f"math.{name}": getattr(math, name) for name in ("pi", "e", "inf", "nan")}
# Names that are free in Python, but are keywords or common macros in C or C++.
_RESERVED = """auto bool case catch char const default delete do double enum explicit export extern false far
    float friend goto inline int long near new operator private public register restrict short signed small
    static struct switch template this throw true typedef union unsigned using virtual void volatile"""


def c_number(value: float) -> str:
    if not math.isfinite(value):
        return "NAN" if math.isnan(value) else "HUGE_VAL" if value > 0 else "(-HUGE_VAL)"
    return repr(float(value)) if math.copysign(1, value) > 0 else f"({float(value)!r})"


def c_name(name: str) -> str:
    spelled = name.encode("punycode").decode().rstrip("-").replace("-", "_")
    return spelled + "_" * (name in _RESERVED.split() or name in _LIBRARY.values() or name.isupper())


class Role(NamedTuple):
    """How a kind of function's C names go on from their prefix."""

    noun: str  # in the names of its helpers and macros
    entry: str  # the function itself
    types: str  # before "frame" and "state"


POLICY, SCALER = Role("policy", "lead_us", ""), Role("scaler", "wanted_share", "scaler_")


class Translation:
    """A policy or scaler in C.

    Parameters
    ----------
    function, parameters
        The Python function, and the value of each of its parameters.
    role
        POLICY or SCALER.
    name, prefix
        What the header's shared names start with, and what this setting's do.

    Attributes
    ----------
    functions
        The text of each C function, callees first.
    constants
        The value of each parameter's macro.
    state
        The fields of the state's struct.
    """

    def __init__(
        self, function: PolicyFunction, parameters: Iterable[float], role: Role, name: str, prefix: str
    ) -> None:
        source = PolicySource(function)
        if not source.runnable:
            raise InputError(f"the source of {function.__name__} is lost or has changed; keep it in a file")
        self.shape = outline(function)
        macros = {
            key: f"{prefix}_{role.noun}_".upper()
            + (c_name(key).upper() if key.islower() else c_name(key) + "_")
            for key in self.shape.defaults
        }
        self.constants = dict(zip(macros.values(), map(c_number, parameters), strict=True))
        self.state = [c_name(field) for field in self.shape.state] or ["unused"]
        unit = _Unit(source, role, name, prefix)
        entry = _Function(unit, unit.definitions[source.name], ["frame", "state"], macros)
        text = entry.text(f"{prefix}_{role.entry}")
        self.functions = [*unit.helpers.values(), text]


class _Unit:
    """What the functions of one source file share, and the helpers that have been translated so far."""

    def __init__(self, source: PolicySource, role: Role, name: str, prefix: str) -> None:
        self.role, self.name, self.prefix = role, name, prefix
        self.helpers: dict[str, str] = {}
        self.definitions: dict[str, ast.FunctionDef] = {}
        self.imported: dict[str, str] = {}
        self.constants = dict(_CONSTANTS)
        for node in ast.parse(source.text).body:
            match node:
                case ast.FunctionDef(name):
                    self.definitions[name] = node
                case ast.Import([alias]):
                    self.imported[alias.asname or alias.name] = alias.name
                case ast.ImportFrom(module, [alias]):
                    self.imported[alias.asname or alias.name] = f"{module}.{alias.name}"
                case ast.Assign([ast.Name(name)], ast.Constant() | ast.UnaryOp() as value):
                    if isinstance(number := ast.literal_eval(value), int | float):
                        self.constants[name] = number


class _Function:
    """`kinds` says whether each argument is the frame, the state or a number ("")."""

    def __init__(self, unit: _Unit, node: ast.FunctionDef, kinds: list[str], macros: dict[str, str]):
        self._unit, self._node, self._macros = unit, node, macros
        self._arguments = dict(zip((each.arg for each in node.args.args), kinds, strict=False))
        names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
        assigned = dict.fromkeys(each.id for each in names if isinstance(each.ctx, ast.Store))
        self._locals = [name for name in assigned if name not in self._arguments]
        self._read = {each.id for each in names if isinstance(each.ctx, ast.Load)}

    def text(self, name: str) -> str:
        types = f"{self._unit.prefix}_{self._unit.role.types}"
        arguments = ", ".join(
            f"{types}{kind} *{c_name(each)}" if kind else f"double {c_name(each)}"
            for each, kind in self._arguments.items()
        )
        lines = [
            *(f"double {c_name(each)} = {self._macros.get(each, '0.0')};" for each in self._locals),
            *(
                f"(void){c_name(each)};"
                for each in (*self._arguments, *self._locals)
                if each not in self._read
            ),
            *self._block(self._node.body),
        ]
        return "\n".join([f"static inline double {name}({arguments or 'void'}) {{", *_indented(lines), "}"])

    def _refuse(self, node: ast.AST) -> InputError:
        return InputError(
            f"{self._node.name} cannot be exported: `{ast.unparse(node).splitlines()[0]:.80}` has no "
            "translation into C. Use assignments, if, + - * / **, min, max, abs, math and plain functions."
        )

    def _block(self, statements: list[ast.stmt]) -> Iterator[str]:
        for node in statements:
            match node:
                case ast.If(test, body, orelse):
                    yield f"if ({self._test(self._ordered(test))}) {{"
                    yield from _indented(self._block(body))
                    if orelse:
                        yield "} else {"
                        yield from _indented(self._block(orelse))
                    yield "}"
                case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                    held = [f"{self._unit.prefix}_{index}" for index in range(len(values))]
                    yield "{"
                    for name, value in zip(held, values, strict=True):
                        yield f"    double {name} = {self._number(self._ordered(value))};"
                    for name, target in zip(held, targets, strict=True):
                        yield f"    {self._number(target)} = {name};"
                    yield "}"
                case ast.Assign(targets, value):
                    yield " = ".join(self._number(each) for each in (*targets, self._ordered(value))) + ";"
                case ast.AnnAssign(target, _, value) if value:
                    yield f"{self._number(target)} = {self._number(self._ordered(value))};"
                case ast.AugAssign(target, op, value) if type(op) in _ARITHMETIC:
                    self._ordered(ast.BinOp(target, op, value))
                    yield f"{self._number(target)} {_ARITHMETIC[type(op)][0]}= {self._number(value)};"
                case ast.Return(value):
                    yield f"return {self._number(self._ordered(value)) if value else '0.0'};"
                case ast.Expr(ast.Call() as call):
                    yield f"(void){self._number(self._ordered(call))};"
                case ast.Pass() | ast.Expr(ast.Constant()):
                    pass
                case _:
                    raise self._refuse(node)
        if statements is self._node.body and not isinstance(statements[-1], ast.Return):
            yield "return 0.0;"

    def _ordered(self, node: ast.expr) -> ast.expr:
        """C leaves the order of operands open, so a call that may change the state must be its only use."""
        parts = list(ast.walk(node))
        uses = sum(self._kind(each) == "state" for each in parts)
        fields = sum(isinstance(each, ast.Attribute) and self._kind(each.value) == "state" for each in parts)
        if uses > max(fields, 1):
            raise InputError(
                f"{self._node.name} cannot be exported: in `{ast.unparse(node):.80}`, "
                "give each call that takes the state a line of its own"
            )
        return node

    def _kind(self, node: ast.AST) -> str:
        return self._arguments.get(node.id, "") if isinstance(node, ast.Name) else ""

    def _dotted(self, node: ast.expr) -> str:
        first, dot, rest = ast.unparse(node).partition(".")
        return self._unit.imported.get(first, first) + dot + rest

    def _test(self, node: ast.expr) -> str:
        match node:
            case ast.BoolOp(op, values):
                joint = " && " if isinstance(op, ast.And) else " || "
                return joint.join(f"({self._test(each)})" for each in values)
            case ast.UnaryOp(ast.Not(), operand):
                return f"!({self._test(operand)})"
            case ast.Compare(left, ops, others) if all(type(op) in _COMPARISONS for op in ops):
                sides = [self._number(each) for each in (left, *others)]
                pairs = zip(sides, ops, sides[1:], strict=False)
                return " && ".join(f"{a} {_COMPARISONS[type(op)]} {b}" for a, op, b in pairs)
        return f"{self._number(node)} != 0.0"

    def _number(self, node: ast.expr, binding: int = 0) -> str:
        """An expression of type double, in brackets unless it binds at least as tightly as `binding`."""
        match node:
            case ast.Constant(int() | float() as value):
                return c_number(value)
            case ast.Name(name) if name in (*self._arguments, *self._locals) and not self._kind(node):
                return c_name(name)
            case ast.Name(name) if name in self._macros:
                return self._macros[name]
            case ast.Attribute(ast.Name(owner), field) if self._arguments.get(owner):
                return f"{c_name(owner)}->{c_name(field)}"
            case ast.Name() | ast.Attribute() if self._dotted(node) in self._unit.constants:
                return c_number(self._unit.constants[self._dotted(node)])
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                symbol, own = _ARITHMETIC[type(op)]
                text = f"{self._number(left, own)} {symbol} {self._number(right, own + 1)}"
                return f"({text})" if own < binding else text
            case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as op, right):  # as between comparisons
                operands = (f"(long long){self._number(each, _TIGHTEST)}" for each in (left, right))
                return f"(double)({(' & ' if isinstance(op, ast.BitAnd) else ' | ').join(operands)})"
            case ast.BinOp(left, ast.Pow(), right):
                return f"pow({self._number(left)}, {self._number(right)})"
            case ast.UnaryOp(ast.USub(), operand):
                return f"(-{self._number(operand, _TIGHTEST)})"
            case ast.IfExp(test, body, orelse):
                return f"({self._test(test)} ? {self._number(body)} : {self._number(orelse)})"
            case ast.BoolOp(op, [first, *rest]):
                later = ast.BoolOp(op, rest) if rest[1:] else rest[0]
                choices = (later, first) if isinstance(op, ast.And) else (first, later)
                return self._number(self._ordered(ast.IfExp(first, *choices)))
            case ast.Compare(_, ops, _) if all(type(op) in _COMPARISONS for op in ops):
                return f"(double)({self._test(node)})"
            case ast.UnaryOp(ast.Not()):
                return f"(double)({self._test(node)})"
            case ast.Call():
                return self._call(node)
        raise self._refuse(node)

    def _call(self, node: ast.Call) -> str:
        name, prefix = self._dotted(node.func), self._unit.name
        if name in self._unit.definitions:
            return self._call_helper(self._unit.definitions[name], node)
        arguments = [self._number(each) for each in node.args]
        if name in ("min", "max") and len(arguments) > 1 and not node.keywords:
            return reduce(lambda a, b: f"{prefix}_{name}({a}, {b})", arguments)
        if name in _LIBRARY and len(arguments) == 1 + (name == "math.pow") and not node.keywords:
            cast = "(double)" * (name == "math.isnan")
            return f"{cast}{_LIBRARY[name]}({', '.join(arguments)})"
        raise self._refuse(node)

    def _call_helper(self, helper: ast.FunctionDef, call: ast.Call) -> str:
        names = [each.arg for each in helper.args.args]
        given: dict[str | None, ast.expr] = {
            **dict(zip(reversed(names), reversed(helper.args.defaults), strict=False)),
            **dict(zip(names, call.args, strict=False)),
            **{each.arg: each.value for each in call.keywords},
        }
        values = [given[name] for name in names]
        name = f"{self._unit.prefix}_{self._unit.role.noun}_{c_name(helper.name)}"
        if helper.name not in self._unit.helpers:
            kinds = [self._kind(each) for each in values]
            self._unit.helpers[helper.name] = _Function(self._unit, helper, kinds, {}).text(name)
        texts = [c_name(ast.unparse(each)) if self._kind(each) else self._number(each) for each in values]
        return f"{name}({', '.join(texts)})"


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"    {line}" for line in lines)
