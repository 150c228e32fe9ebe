"""The calls that put commands on a GPU queue. None of them blocks the calling thread."""

from collections.abc import Iterable
from numbers import Integral

from framepace.console.commands import Cell, MarkStart, Stall, Store, Work
from framepace.console.constants import CACHES, Compare, Engine, Status
from framepace.console.gpu import Gpu, Processor
from framepace.console.settings import GpuCosts, known_names, rounded
from framepace.sweeps.base.errors import InputError

MAX_WORK_US = 100_000_000
WORD_MASK = 0xFFFF_FFFF
PFP_AND_CE = frozenset((Engine.PFP, Engine.CE))


def _integer(name: str, value: int) -> int:
    if not isinstance(value, Integral):
        raise InputError(f"{name} is {value!r}. Give an integer.")
    return int(value)


def _uint64(name: str, value: int) -> int:
    if not 0 <= _integer(name, value) < 2**64:
        raise InputError(f"{name} is {value}. Give an integer from 0 to 2**64 - 1.")
    return int(value)


class Queue:
    """Commands belong to the next frame to be presented. A frame's first command waits for a swap buffer.

    Fences are named by strings. Fences and 32-bit words are shared by both queues and start at 0.
    """

    def __init__(self, gpu: Gpu, processor: Processor, costs: GpuCosts) -> None:
        self._gpu = gpu
        self._processor = processor
        self._costs = costs
        self._full_stall_frame: int | None = None

    def work(self, duration_us: float, *, indirect_args: bool = False) -> None:
        """Keep the queue busy.

        Parameters
        ----------
        duration_us
            How long.
        indirect_args
            Whether the work reads arguments that the compute queue made. On the direct queue, that needs a
            stall of the PFP and CE earlier in the frame.
        """
        unguarded = self._full_stall_frame != self._gpu.chain.presented
        if indirect_args and unguarded and self._processor.name == "direct":
            raise InputError(
                "The direct queue reads indirect arguments with no PFP and CE stall earlier in the frame. "
                "Queue wait(...) or wait_x(..., engines=['pfp', 'ce']) first."
            )
        self._processor.submit(Work(rounded("duration_us", duration_us, 0, MAX_WORK_US)))

    def mark_start(self) -> None:
        """Show this point, not the frame's first command, as the queue's start in the trace."""
        self._processor.submit(MarkStart())

    def signal(self, fence: str, value: int) -> Status:
        """Signal: set a 64-bit fence.

        Parameters
        ----------
        fence
            The fence's name.
        value
            Its new value.
        """
        self._processor.submit(Store(self._fence(fence), _uint64("The fence value", value)))
        return Status.S_OK

    def wait(self, fence: str, value: int) -> Status:
        """Wait: stall the ME, PFP and CE until the fence is at least `value`.

        Parameters
        ----------
        fence
            The fence's name.
        value
            The least value that ends the wait.
        """
        return self._wait_for_fence("wait", fence, value, PFP_AND_CE, ())

    def wait_x(
        self, fence: str, value: int, *, engines: Iterable[str] = (), flush: Iterable[str] = ()
    ) -> Status:
        """WaitX: stall the ME until the fence is at least `value`, then flush caches.

        Parameters
        ----------
        fence
            The fence's name.
        value
            The least value that ends the wait.
        engines
            Which of "pfp" and "ce" stall too.
        flush
            Any of "shader", "texture", "l2", "color" and "depth".
        """
        return self._wait_for_fence("wait_x", fence, value, engines, flush)

    def write_32bit_value(self, address: int, value: int) -> None:
        """Set a 32-bit word.

        Parameters
        ----------
        address
            The word's address, a multiple of 4.
        value
            Its new value, which wraps.
        """
        self._processor.submit(Store(self._word(address), _integer("value", value) & WORD_MASK))

    def wait_32bit_value_x(
        self, address: int, compare: str, reference: int, mask: int = WORD_MASK, *, engine: str = Engine.ME
    ) -> None:
        """Wait32BitValueX: stall until `(word & mask) <compare> reference`, unsigned.

        Parameters
        ----------
        address
            The word's address, a multiple of 4.
        compare
            A `Compare`, or its name in lower case.
        reference
            What the word is compared with. It wraps, and is not masked.
        mask
            The bits of the word that count.
        engine
            "me" or "pfp". The PFP allows only "greater_equal".
        """
        known_names("comparison", [compare], Compare)
        known_names("engine", [engine], Engine)
        if engine == Engine.CE:
            raise InputError("wait_32bit_value_x cannot run on the CE. Use engine 'me' or 'pfp'.")
        if engine == Engine.PFP and compare != Compare.GREATER_EQUAL:
            raise InputError(f"A wait on the PFP cannot compare '{compare}'. Use 'greater_equal', or the ME.")
        reference, mask = _integer("reference", reference) & WORD_MASK, _integer("mask", mask) & WORD_MASK
        cell, refill_us = self._word(address), self._refill_us({engine})
        self._processor.submit(
            Stall("wait_32bit_value_x", cell, Compare(compare), reference, mask, refill_us)
        )

    def _wait_for_fence(
        self, call_name: str, fence: str, value: int, engines: Iterable[str], flush: Iterable[str]
    ) -> Status:
        stalled = known_names("engine", engines, Engine)
        flush_us = sum(self._costs.flush_us[cache] for cache in known_names("cache", flush, CACHES))
        cell, value = self._fence(fence), _uint64("The fence value", value)
        self._processor.submit(
            Stall(call_name, cell, Compare.GREATER_EQUAL, value, None, self._refill_us(stalled), flush_us)
        )
        if stalled >= PFP_AND_CE:
            self._full_stall_frame = self._gpu.chain.presented
        return Status.S_OK

    def _refill_us(self, stalled: set[str]) -> int:
        return max(
            self._costs.pfp_refill_us if Engine.PFP in stalled else 0,
            self._costs.ce_refill_us if Engine.CE in stalled else 0,
        )

    def _fence(self, name: str) -> Cell:
        return self._gpu.cell(f"fence '{name}'")

    def _word(self, address: int) -> Cell:
        if _uint64("address", address) % 4:
            raise InputError(f"Address {address:#x} is not aligned. Use a multiple of 4.")
        return self._gpu.cell(f"the word at {address:#x}")
