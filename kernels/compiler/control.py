"""Variables, branches and loops of the compiled code. All lanes take the same path."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic

from llvmlite import ir

from .emitter import builder, call_intrinsic, lane_count, on_stack
from .vectors import Doubles, Ints, Longs, Mask, V


class Variable(Generic[V]):
    """A value that changes in a branch or loop. It is shared by the lanes only if its first value is."""

    def __init__(self, first: V) -> None:
        self._kind, self._shared = type(first), first.is_shared
        self._room = on_stack(first.llvm.type)
        self.value = first

    @property
    def value(self) -> V:
        return self._kind(builder().load(self._room))

    @value.setter
    def value(self, value: V) -> None:
        builder().store((value if self._shared else value.spread()).llvm, self._room)


@contextmanager
def when(condition: Mask, rarely: bool = False) -> Iterator[None]:
    """Runs the block if the condition holds in any lane."""
    with builder().if_then(condition.any().llvm, likely=False if rarely else None):
        yield


def loop_while(condition: Callable[[], Mask]) -> Iterator[None]:
    """Repeats the body of a `for` while the condition holds in any lane."""
    test, body, after = (builder().append_basic_block(name) for name in ("test", "body", "after"))
    builder().branch(test)
    builder().position_at_end(test)
    builder().cbranch(condition().any().llvm, body, after)
    builder().position_at_end(body)
    yield
    # Lanes already give the processor enough to overlap, so more copies of a body only slow compiling.
    node = builder().module.add_metadata
    hints = [node(["llvm.loop.unroll.disable"]), node(["llvm.loop.isvectorized", Ints.element(1)])]
    identity = node([f"{builder().function.name} {test.name}"])
    identity.operands = (identity, *hints)  # LLVM tells loops apart by a node that names itself
    builder().branch(test).set_metadata("llvm.loop", identity)
    builder().position_at_end(after)


def loop(start: Ints | int, stop: Ints | int) -> Iterator[Ints]:
    """The compiled `range`."""
    index = Variable(Ints.of(start))
    for _ in loop_while(lambda: index.value < stop):
        current = index.value
        yield current
        index.value = Ints(builder().add(current.llvm, Ints.element(1), flags=["nsw"]))


def lanes_where(condition: Mask) -> Iterator[Ints]:
    """Loops over the numbers of the lanes in which a condition holds."""
    left = Variable(condition.packed())
    for _ in loop_while(lambda: left.value != 0):
        yield Longs(call_intrinsic("cttz", Longs.element, left.value.llvm, Mask.element(1))).to(Ints)
        left.value &= left.value - 1


class Gap:
    """A place in the code that is filled in later, once it is known what belongs there."""

    def __init__(self) -> None:
        self._block, self._after = (builder().append_basic_block(name) for name in ("gap", "after"))
        builder().branch(self._block)
        builder().position_at_end(self._after)

    @contextmanager
    def filled(self) -> Iterator[None]:
        here = builder().block
        builder().position_at_end(self._block)
        yield
        builder().branch(self._after)
        builder().position_at_end(here)


class SumOfSquares:
    """Adds up squares in 64 bits. Even and odd lanes are kept apart, which needs no shuffling."""

    def __init__(self) -> None:
        self._type = ir.VectorType(Longs.element, max(lane_count() // 2, 1))
        self._even, self._odd = on_stack(self._type), on_stack(self._type)
        for room in (self._even, self._odd):
            builder().store(self._type(None), room)

    def add(self, values: Ints) -> None:
        build = builder()
        pairs = build.bitcast((values.to(Longs) if lane_count() == 1 else values.spread()).llvm, self._type)
        even, odd = build.and_(pairs, self._type(2**32 - 1)), build.lshr(pairs, self._type(32))
        for room, half in ((self._even, even), (self._odd, odd)):
            build.store(build.add(build.load(room), build.mul(half, half)), room)

    def total(self) -> Doubles:
        order = [lane // 2 + lane % 2 * self._type.count for lane in range(lane_count())]
        indices = ir.Constant(ir.VectorType(Ints.element, len(order)), order)
        joined = Longs(
            builder().shuffle_vector(builder().load(self._even), builder().load(self._odd), indices)
        )
        return (joined.first_lane() if lane_count() == 1 else joined).unsigned_to(Doubles)


def call(address: Longs, result: type[V], *arguments: Longs) -> V:
    """Calls a C function, such as another kernel."""
    signature = ir.FunctionType(result.element, [Longs.element] * len(arguments))
    function = builder().inttoptr(address.llvm, signature.as_pointer())
    return result(builder().call(function, [argument.llvm for argument in arguments]))
