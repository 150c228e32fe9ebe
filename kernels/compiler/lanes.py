"""Records whose fields are rows of lanes, and a view of one lane with the fields as attributes.

`lane(record, i).flip` compiles to a load at a constant offset. Each access tells LLVM that fields of
different names never overlap, so a loop over lanes vectorises however many of them it touches.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

from .whole import Whole

LANES = 64
_CACHE_LINE_BYTES = 64

Record: TypeAlias = Any  # one element of a structured array
Records: TypeAlias = Any  # a structured array
Lane: TypeAlias = Any  # one lane of a Record


def layout(
    whole: Iterable[str] = (), single: Iterable[str] = (), double: Iterable[str] = (), lanes: int = LANES
) -> np.dtype[np.void]:
    """A record with a row for each name. With `lanes=0` its fields are scalars that all lanes share."""
    shape = (lanes,) if lanes else ()
    kinds = (("f8", double), ("f4", single), ("i4", whole))
    return np.dtype([(name, kind, shape) for kind, names in kinds for name in names], align=True)


def allocate(shape: int | tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Zeros that start on a cache line."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE_BYTES
    aligned: NDArray[Any] = memory[start : start + size].view(dtype)
    return aligned.reshape(shape)


class LaneType(types.Type):  # type: ignore[misc]
    def __init__(self, record: Any) -> None:
        self.record = record
        super().__init__(f"Lane({record})")

    @property
    def mangling_args(self) -> Any:
        return "Lane", (self.record,)

    def field_type(self, name: str) -> Any:
        field = self.record.typeof(name)
        scalar = getattr(field, "dtype", field)
        return Whole if scalar == types.int32 else scalar


_VIEW = ir.LiteralStructType([cgutils.voidptr_t, cgutils.intp_t])
register_model(LaneType)(lambda manager, type_: models.PrimitiveModel(manager, type_, _VIEW))


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = LaneType

    def generic_resolve(self, view: LaneType, name: str) -> Any:
        return view.field_type(name) if name in view.record.fields else None


def _field_pointer(context: Any, builder: Any, view_type: LaneType, view: Any, name: str) -> Any:
    offset = cgutils.intp_t(view_type.record.offset(name))
    row = builder.gep(builder.extract_value(view, 0), [offset], inbounds=True)
    row = builder.bitcast(row, context.get_value_type(view_type.field_type(name)).as_pointer())
    if isinstance(view_type.record.typeof(name), types.NestedArray):
        return builder.gep(row, [builder.extract_value(view, 1)], inbounds=True)
    return row


def _tag(builder: Any, access: Any, name: str) -> Any:
    node, zero = builder.module.add_metadata, ir.IntType(64)(0)
    field = node([name, node(["framepace"]), zero])
    access.set_metadata("tbaa", node([field, field, zero]))
    return access


def _load(context: Any, builder: Any, view_type: LaneType, view: Any, name: str) -> Any:
    return _tag(builder, builder.load(_field_pointer(context, builder, view_type, view, name)), name)


def _store(context: Any, builder: Any, view_type: LaneType, view: Any, name: str, value: Any) -> None:
    _tag(builder, builder.store(value, _field_pointer(context, builder, view_type, view, name)), name)


def _assign(context: Any, builder: Any, sig: Any, args: Any, name: str) -> None:
    value = context.cast(builder, args[1], sig.args[1], sig.args[0].field_type(name))
    _store(context, builder, sig.args[0], args[0], name, value)


lower_getattr_generic(LaneType)(_load)
lower_setattr_generic(LaneType)(_assign)


def _view(builder: Any, pointer: Any, index: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [builder.bitcast(pointer, cgutils.voidptr_t), index])


def _lane(typing_context: Any, record: Any, index: Any) -> Any:
    return LaneType(record)(record, types.intp), lambda context, builder, sig, args: _view(builder, *args)


def _copy_lane(typing_context: Any, target: LaneType, source: LaneType) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        for name in target.record.fields:
            if name in source.record.fields:
                _store(
                    context, builder, target, args[0], name, _load(context, builder, source, args[1], name)
                )

    return types.none(target, source), emit


def _values(typing_context: Any, view: LaneType) -> Any:
    names = list(view.record.fields)
    result = types.Tuple([view.field_type(name) for name in names])

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return context.make_tuple(builder, result, [_load(context, builder, view, args[0], n) for n in names])

    return result(view), emit


lane = intrinsic(_lane)
copy_lane = intrinsic(_copy_lane)  # (target, source): the fields that both have
values = intrinsic(_values)  # a lane's fields as a tuple


def scratch(rows: np.dtype[np.void]) -> Any:
    """An intrinsic that gives one lane of `rows` on the stack, where LLVM turns its fields into registers."""
    record = from_dtype(np.dtype([(name, rows[name].base) for name in rows.names or ()], align=True))

    def make(typing_context: Any) -> Any:
        def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
            memory = cgutils.alloca_once(builder, ir.ArrayType(ir.DoubleType(), record.size // 8 + 1))
            return _view(builder, memory, cgutils.intp_t(0))

        return LaneType(record)(), emit

    return intrinsic(make)
