"""Reads what a policy's code uses. It is read from bytecode, so that notebooks and prompts work too."""

import dis
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import NamedTuple

import numpy as np

_OPERAND_OPCODES = {*dis.hasconst, *dis.hasname, *dis.haslocal, *dis.hasfree, *dis.hascompare}
_SIDE_EFFECTS = ("STORE_GLOBAL", "STORE_DEREF", "STORE_SUBSCR", "IMPORT_NAME")


class AttributeUse(NamedTuple):
    owner: str
    name: str
    reads: bool
    writes: bool
    place: str


@dataclass(frozen=True)
class CodeFacts:
    """A place is a file and a line."""

    attributes: list[AttributeUse]  # each `variable.attribute`
    names: dict[str, str]  # every global and attribute name, with a place that uses it
    global_names: list[str]
    raises_at: str | None
    has_side_effects: bool  # it imports, or assigns to something other than a variable or attribute
    operands: list[object]  # these tell it from edited code, whatever its layout


@cache
def _walk(code: CodeType, file: str) -> CodeFacts:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    places = [f"{file}, line {step.positions and step.positions.lineno}" for step in steps]
    attributes = []
    for before, previous, step, place in zip(steps, steps[1:], steps[2:], places[2:], strict=False):
        updated = previous.opname == "COPY"  # `x.name += ...` names its owner only where it reads
        source = before if updated else previous
        if step.opname in ("LOAD_ATTR", "STORE_ATTR") and re.search("LOAD_(FAST|DEREF)", source.opname):
            # From Python 3.13, one instruction may load two variables.
            owner = source.argval[-1] if isinstance(source.argval, tuple) else source.argval
            loaded = step.opname == "LOAD_ATTR"
            attributes.append(AttributeUse(owner, step.argval, loaded, updated or not loaded, place))
    placed = list(zip(steps, places, strict=True))
    inner = [facts_of(each) for each in code.co_consts if isinstance(each, CodeType)]
    return CodeFacts(
        attributes,
        names={name: place for each in inner for name, place in each.names.items()}
        | {step.argval: place for step, place in placed if step.opcode in dis.hasname},
        global_names=[
            *(step.argval for step in steps if step.opname == "LOAD_GLOBAL"),
            *(name for each in inner for name in each.global_names),
        ],
        raises_at=next((place for step, place in placed if step.opname == "RAISE_VARARGS"), None),
        has_side_effects=any(step.opname in _SIDE_EFFECTS for step in steps)
        or any(each.has_side_effects for each in inner),
        operands=[
            facts_of(step.argval).operands if isinstance(step.argval, CodeType) else step.argval
            for step in steps
            if step.opcode in _OPERAND_OPCODES or step.opname == "BINARY_OP"
        ],
    )


def facts_of(code: CodeType) -> CodeFacts:
    return _walk(code, code.co_filename)  # equal code in two files has different places


def outside_values(function: Callable[..., float]) -> dict[str, object]:
    """The globals and enclosed variables that a function names, as they are now."""
    code, known = function.__code__, function.__globals__
    enclosed = zip(code.co_freevars, function.__closure__ or (), strict=True)
    return {
        **{name: known[name] for name in facts_of(code).global_names if name in known},
        **{name: cell.cell_contents for name, cell in enclosed},
    }


def with_helpers(function: Callable[..., float]) -> list[Callable[..., float]]:
    """The function, and the plain functions that it calls by name, however indirectly."""
    found = [function]
    for caller in found:
        for helper in outside_values(caller).values():
            if isinstance(helper, FunctionType) and helper not in found:
                found.append(helper)
    return found


def rebound(function: Callable[..., float], replacements: dict[str, object]) -> FunctionType:
    """A copy of a function that sees other values for some of its outside names."""
    code, outside = function.__code__, outside_values(function) | replacements
    closure = tuple(CellType(outside[name]) for name in code.co_freevars)
    return FunctionType(code, function.__globals__ | outside, None, function.__defaults__, closure)


def _describe(value: object, names: tuple[str, ...], seen: list[object]) -> Iterator[str]:
    value = getattr(value, "py_func", value)  # of a function that the user compiled with Numba
    if isinstance(value, FunctionType):
        yield value.__qualname__
        if value not in seen:
            seen.append(value)
            facts = facts_of(value.__code__)
            yield f"{value.__code__.co_code.hex()} {facts.operands} {value.__defaults__}"
            for each in outside_values(value).values():
                yield from _describe(each, tuple(facts.names), seen)
    elif isinstance(value, ModuleType):
        yield value.__name__
        for name in sorted(set(names) & vars(value).keys()):
            yield from _describe(vars(value)[name], tuple(each for each in names if each != name), seen)
    elif isinstance(value, tuple):
        yield f"{getattr(value, '_fields', '')}{[list(_describe(each, names, seen)) for each in value]}"
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    else:
        yield repr(value)


def fingerprint(function: Callable[..., float]) -> str:
    """All that compiling fixes for good, though a notebook may change it between sweeps."""
    return "\n".join(_describe(function, (), []))
