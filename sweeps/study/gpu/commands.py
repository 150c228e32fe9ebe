"""The `[gpu]` table and its commands (docs/gpu.md)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from framepace.kernels.limits import MAX_GPU_COMMANDS, MAX_GPU_COST_US, MAX_STAGE_US

from ...base.errors import InputError, suggest
from ..axes import OneOrMany, Table, microseconds
from ..keys import Key
from ..tables import StageName

QUEUES = ("direct", "compute")
WORD_MASK = 2**32 - 1

Engine: TypeAlias = Literal["me", "pfp", "ce"]
Cache: TypeAlias = Literal["shader", "texture", "l2", "color", "depth"]
Comparison: TypeAlias = Literal[
    "never", "less", "equal", "less_equal", "greater", "not_equal", "greater_equal", "always"
]
CACHES: tuple[str, ...] = get_args(Cache)
Frames = NDArray[np.int64]

_from_list = BeforeValidator(lambda given: tuple(given) if isinstance(given, list) else given)
Engines = Annotated[tuple[Engine, ...], _from_list]
Cost = Annotated[OneOrMany[int], microseconds(MAX_GPU_COST_US), Key("scenario", "setting")]


class Work(Table):
    op: Literal["work"]
    ms: Annotated[float, Field(ge=0, le=MAX_STAGE_US / 1000)] | None = None
    jitter: Annotated[float, Field(ge=0, le=3)] | None = None
    stage: StageName | None = None
    share: Annotated[float, Field(ge=0, le=1)] = 1.0
    indirect_args: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.ms is None) == (self.stage is None) or (self.stage is None and self.share != 1):
            raise ValueError("work takes either ms, or a stage and a share of it")
        if self.stage and self.jitter is not None:
            raise ValueError(f"a share varies with its stage; set workload.{self.stage}_jitter instead")
        return self

    def __str__(self) -> str:
        return f"work {self.ms:g} ms" if self.stage is None else f"work {self.share:.0%} of {self.stage}"


class _OnFence(Table):
    op: str
    fence: str
    value: Annotated[int, Field(ge=-WORD_MASK, lt=2**64)]
    per_frame: Annotated[int, Field(ge=0, le=WORD_MASK)] = 0

    @property
    def target(self) -> str:
        return f"fence '{self.fence}'"

    def value_in(self, frames: Frames) -> NDArray[np.uint64]:
        """A value that starts below 0, to name an earlier frame's, is 0 until it gets there."""
        if self.value < 0:
            return np.maximum(self.value + self.per_frame * frames, 0).astype(np.uint64)
        return np.uint64(self.value) + (self.per_frame * frames).astype(np.uint64)

    def __str__(self) -> str:
        return f"{self.op} {self.target}"


class Signal(_OnFence):
    op: Literal["signal"]


class Wait(_OnFence):
    op: Literal["wait", "wait_x"]
    engines: Engines = ()
    flush: Annotated[tuple[Cache, ...], _from_list] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.op == "wait" and (self.engines or self.flush):
            raise ValueError("wait always stalls the PFP and CE; use wait_x to choose engines and flushes")
        return self

    @property
    def stalls(self) -> set[str]:
        return {"pfp", "ce"} if self.op == "wait" else {each for each in self.engines if each != "me"}

    def accepts(self, held: NDArray[np.uint64], frames: Frames) -> NDArray[np.bool_]:
        return held >= self.value_in(frames)


class _OnWord(Table):
    op: str
    address: Annotated[int, Field(ge=0, lt=2**64)]
    value: Annotated[int, Field(ge=-WORD_MASK, le=WORD_MASK)]
    per_frame: Annotated[int, Field(ge=-WORD_MASK, le=WORD_MASK)] = 0

    @model_validator(mode="after")
    def _check_alignment(self) -> Self:
        if self.address % 4:
            raise ValueError(f"address {self.address} is misaligned; use a multiple of 4")
        return self

    @property
    def target(self) -> str:
        return f"address {self.address:#x}"

    def value_in(self, frames: Frames) -> NDArray[np.uint64]:
        return ((self.value + self.per_frame * frames) & WORD_MASK).astype(np.uint64)

    def __str__(self) -> str:
        return f"{self.op} {self.target}"


class Write32(_OnWord):
    op: Literal["write32"]


class Wait32(_OnWord):
    op: Literal["wait32"]
    compare: Comparison
    mask: Annotated[int, Field(ge=0, le=WORD_MASK)] = WORD_MASK
    engines: Engines = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "ce" in self.engines:
            raise ValueError('wait32 cannot run on the CE; leave engines out, or use ["pfp"]')
        if "pfp" in self.engines and self.compare != "greater_equal":
            raise ValueError(f"a wait on the PFP can only compare greater_equal, not {self.compare}")
        return self

    @property
    def stalls(self) -> set[str]:
        return {each for each in self.engines if each != "me"}

    def accepts(self, held: NDArray[np.uint64], frames: Frames) -> NDArray[np.bool_]:
        masked, reference = held & np.uint64(self.mask), self.value_in(frames)
        if self.compare in ("never", "always"):
            return np.full(np.broadcast(masked, reference).shape, self.compare == "always")
        accepted: NDArray[np.bool_] = getattr(np, self.compare)(masked, reference)
        return accepted


AnyWait: TypeAlias = Wait | Wait32
AnyWrite: TypeAlias = Signal | Write32
Command: TypeAlias = Work | AnyWait | AnyWrite
COMMANDS: dict[str, type[Command]] = {
    op: kind for kind in get_args(Command) for op in get_args(kind.model_fields["op"].annotation)
}


def _known_op(given: object) -> object:
    if isinstance(given, dict) and (op := str(given.get("op"))) not in COMMANDS:
        raise InputError(f"unknown op '{op}'. {suggest(op, COMMANDS)}")
    return given


def _listed_commands(given: object) -> object:
    if not isinstance(given, list | tuple):
        raise InputError('give a list of commands, such as [{ op = "work", ms = 1 }]')
    if len(given) > MAX_GPU_COMMANDS:
        raise InputError(
            f"it has {len(given):,} commands, and a queue takes at most {MAX_GPU_COMMANDS}; "
            "join neighbouring work into one command"
        )
    return tuple(given)


Commands = Annotated[
    tuple[Annotated[Command, Field(discriminator="op"), BeforeValidator(_known_op)], ...],
    BeforeValidator(_listed_commands),
]


@dataclass(frozen=True)
class Program:
    queues: tuple[tuple[Command, ...], tuple[Command, ...]]

    def __iter__(self) -> Iterator[tuple[int, int, Command]]:
        """Each command with its queue and its place there, the direct queue's first."""
        return ((queue, index, each) for queue in (0, 1) for index, each in enumerate(self.queues[queue]))

    def name(self, queue: int, index: int) -> str:
        return f"gpu.{QUEUES[queue]} command {index + 1} ({self.queues[queue][index]})"

    @property
    def timed_work(self) -> list[Work]:
        """The work that has draws of its own."""
        return [each for _, _, each in self if isinstance(each, Work) and each.stage is None]

    @property
    def waits(self) -> list[AnyWait]:
        return [each for _, _, each in self if isinstance(each, AnyWait)]


class Gpu(Table):
    """The `[gpu]` table of a study: a program that replaces the GPU's two plain stages.

    Parameters
    ----------
    direct
        The direct queue's commands, as dicts with an `op`. docs/gpu.md lists them.
    compute
        The compute queue's commands.
    pfp_refill_us
        How long the pre-fetch parser takes to refill after a stall. One value or several.
    ce_refill_us
        How long the constant engine takes to refill after a stall. One value or several.
    shader_flush_us
        How long a flush of the shader cache takes. One value or several.
    texture_flush_us
        How long a flush of the texture cache takes. One value or several.
    l2_flush_us
        How long a flush of the L2 cache takes. One value or several.
    color_flush_us
        How long a flush of the color cache takes. One value or several.
    depth_flush_us
        How long a flush of the depth cache takes. One value or several.
    """

    direct: Commands = ()
    compute: Commands = ()
    pfp_refill_us: Cost = 0
    ce_refill_us: Cost = 0
    shader_flush_us: Cost = 0
    texture_flush_us: Cost = 0
    l2_flush_us: Cost = 0
    color_flush_us: Cost = 0
    depth_flush_us: Cost = 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.direct or self.compute):
            raise ValueError("give a list of commands as direct, compute or both, or remove the table")
        return self

    @property
    def program(self) -> Program:
        return Program((self.direct, self.compute))

    @property
    def parameters(self) -> dict[str, Any]:
        return {"gpu_program": self.program, **{key: value for key, value in self if key not in QUEUES}}
