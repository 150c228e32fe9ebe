"""A user's policy function as one self-contained source file, with the helpers and constants that it uses.

The file has no comments, annotations or layout of the original, so its digest says what the policy does.
"""

import ast
import inspect
import math
import sys
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from framepace.kernels.policies.bytecode import facts_of, outside_values

_LIBRARIES = {*sys.stdlib_module_names, "numpy", "numba"} - {"__main__"}


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


@cache
def _source(function: FunctionType) -> str | None:
    """None where Python kept no source, or the file was edited after the function was made."""
    try:
        module = ast.parse("".join(inspect.findsource(function)[0]))
    except (OSError, SyntaxError):
        return None
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef) and node.name == function.__code__.co_name:
            compiled = compile(ast.Module([node], []), "", "exec").co_consts
            code = next(each for each in compiled if getattr(each, "co_name", None) == node.name)
            first_line = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            if first_line == function.__code__.co_firstlineno and (
                facts_of(code).operands == facts_of(function.__code__).operands
            ):
                return ast.unparse(node)
    return None


def _literal(value: object) -> str:
    if isinstance(value, np.ndarray | np.generic):
        return f"__import__('numpy').array({_literal(value.tolist())}, {str(value.dtype)!r})[()]"
    if isinstance(value, tuple | list) and not hasattr(value, "_fields"):
        return f"({''.join(f'{_literal(each)}, ' for each in value)})"
    return f"float('{value}')" if isinstance(value, float) and not math.isfinite(value) else repr(value)


class _Relink(ast.NodeTransformer):
    """Points a function's outside names at the file's own copies."""

    def __init__(self, outside: dict[str, object], bind: Callable[[str, object], str]) -> None:
        self._outside, self._bind = outside, bind

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(self._bind(node.id, self._outside[node.id])) if node.id in self._outside else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        owner = self._outside.get(node.value.id) if isinstance(node.value, ast.Name) else None
        # Compiled code takes a member of the user's own module, or of a named tuple, as a constant.
        own = not _is_library(owner.__name__) if isinstance(owner, ModuleType) else isinstance(owner, tuple)
        if own and hasattr(owner, node.attr):
            return ast.Name(self._bind(f"{ast.unparse(node.value)}_{node.attr}", getattr(owner, node.attr)))
        return self.generic_visit(node)


class PolicySource:
    def __init__(self, function: Callable[..., object]) -> None:
        self.runnable = True  # false where some function's source is lost, so that bytecode stands for it
        self.modules: set[ModuleType] = set()  # the user's own, which the function draws on
        self._values: dict[str, object] = {}
        self._statements: list[str] = []
        self.name = self._bind(function.__name__, function)
        self.text = "\n\n".join(self._statements) + "\n"
        self.digest = sha256(self.text.encode()).hexdigest()

    def _bind(self, name: str, value: object) -> str:
        while self._values.get(name, value) is not value:
            name += "_"
        if name not in self._values:
            self._values[name] = value
            self._statements.append(self._statement(name, getattr(value, "py_func", value)))
        return name

    def _statement(self, name: str, value: Any) -> str:
        if isinstance(value, ModuleType):
            return f"import {value.__name__} as {name}"
        home = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
        if callable(value) and _is_library(home):
            return f"from {home} import {value.__name__} as {name}"
        return (
            self._definition(name, value)
            if isinstance(value, FunctionType)
            else f"{name} = {_literal(value)}"
        )

    def _definition(self, name: str, function: FunctionType) -> str:
        code = function.__code__
        outside = outside_values(function)
        used = [sys.modules.get(function.__module__), *outside.values()]
        self.modules |= {
            each for each in used if isinstance(each, ModuleType) and not _is_library(each.__name__)
        }
        if (source := _source(function)) is None:
            self.runnable = False
            names = [self._bind(key, value) for key, value in outside.items()]
            return f"# {name}: {code.co_code.hex()} {facts_of(code).operands} {function.__defaults__} {names}"
        [node] = ast.parse(source).body
        assert isinstance(node, ast.FunctionDef)
        node.name, node.returns, node.decorator_list = name, None, []
        node.args.defaults = [
            ast.parse(_literal(each), mode="eval").body for each in function.__defaults__ or ()
        ]
        for argument in node.args.args:
            argument.annotation = None
        body = node.body[1:] if ast.get_docstring(node) and len(node.body) > 1 else node.body
        node.body = [_Relink(outside, self._bind).visit(statement) for statement in body]
        return ast.unparse(node)
