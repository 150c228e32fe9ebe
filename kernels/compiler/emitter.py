"""The kernel that is being compiled."""

from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias

from llvmlite import ir

# llvmlite has no type annotations.
LlvmValue: TypeAlias = Any
LlvmType: TypeAlias = Any
LlvmBuilder: TypeAlias = Any


class Emitter(NamedTuple):
    builder: LlvmBuilder
    lanes: int


current: ContextVar[Emitter] = ContextVar("emitter")


def builder() -> LlvmBuilder:
    return current.get().builder


def lane_count() -> int:
    return current.get().lanes


def for_all_lanes(element: LlvmType) -> LlvmType:
    """A kernel of one lane is scalar code."""
    return ir.VectorType(element, lane_count()) if lane_count() > 1 else element


def on_stack(llvm_type: LlvmType) -> LlvmValue:
    """Zeroed room, which LLVM turns into registers where it can."""
    entry = builder().function.entry_basic_block
    at_entry = ir.IRBuilder(entry)
    at_entry.position_before(entry.terminator)
    room = at_entry.alloca(llvm_type)
    at_entry.store(ir.Constant(llvm_type, None), room)
    return room


def call_intrinsic(name: str, result: LlvmType, *arguments: LlvmValue) -> LlvmValue:
    """Calls `llvm.NAME`, in the version for the first argument's type."""
    given = arguments[0].type
    suffix = (
        f"v{given.count}{given.element.intrinsic_name}"
        if isinstance(given, ir.VectorType)
        else given.intrinsic_name
    )
    return call_declared(f"llvm.{name}.{suffix}", result, *arguments)


def call_declared(name: str, result: LlvmType, *arguments: LlvmValue) -> LlvmValue:
    module = builder().module
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder().call(module.globals.get(name) or ir.Function(module, signature, name), arguments)
