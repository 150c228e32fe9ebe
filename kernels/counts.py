"""Counts what happens to each lane's frames during one call of the step."""

from .compiler.control import Variable
from .compiler.vectors import Doubles, Ints, Mask, pick
from .model.state import Lanes
from .recorder import Journey
from .tally import Batch, Progress


def _from_zero() -> Variable[Ints]:
    return Variable(Ints.of(0).spread())


class Counts:
    """Only frames that flipped are counted, which leaves out those from a hang onwards."""

    def __init__(self, lanes: Lanes) -> None:
        self._lanes = lanes
        self._missed, self._late, self._torn, self._slot_sharing = (_from_zero() for _ in range(4))
        self._share, self._share_step, self._unflipped, self._last_flip = (_from_zero() for _ in range(4))

    def add(self, journey: Journey, last_share: Ints | None) -> Ints:
        """Returns the frame's latency, or 0 where it never flipped."""
        device, flip = self._lanes.device, journey.flip
        flipped = device.hung == 0 if self._lanes.structure.has_program else Mask.of(True)
        events = ((self._missed, flip.missed), (self._late, journey.late), (self._torn, flip.torn))
        for count, happened in (*events, (self._slot_sharing, flip.shares_slot)):
            if happened is not None:
                count.value += (happened & flipped).to(Ints)
        if last_share is not None:
            self._share.value += pick(flipped, device.pixel_share, 0)
            self._share_step.value += pick(flipped, abs(device.pixel_share - last_share), 0)
        self._unflipped.value += (~flipped).to(Ints)
        self._last_flip.value = pick(flipped, flip.time, self._last_flip.value)
        return pick(flipped, journey.latency_us, 0)

    def add_to(self, batch: Batch, progress: Progress, frames_run: Ints) -> None:
        frames = frames_run - self._unflipped.value
        batch.frames += frames
        batch.missed += self._missed.value
        batch.late += self._late.value
        batch.torn += self._torn.value
        batch.slot_sharing += self._slot_sharing.value
        batch.pixel_share += self._share.value.to(Doubles)
        batch.pixel_share_step += self._share_step.value.to(Doubles)
        last_flip_us = self._lanes.device.epoch_us + self._last_flip.value.to(Doubles)
        progress.last_flip_us = pick(frames > 0, last_flip_us, progress.last_flip_us)
