"""Frames from token to flip: presents, swap buffers and tearing."""

from collections.abc import Callable

from framepace.console.clock import Clock, Phase
from framepace.console.constants import Status
from framepace.console.frames import Frame, FrameStatistics, Tick, Token
from framepace.console.schedule import Schedule
from framepace.console.settings import Display
from framepace.console.threads import Call


class SwapChain:
    def __init__(
        self, clock: Clock, display: Display, schedule: Schedule, on_flip: Callable[[], None]
    ) -> None:
        self._clock = clock
        self._display = display
        self._schedule = schedule
        self._on_flip = on_flip
        self.frames: list[Frame] = []
        self.flipped: list[FrameStatistics] = []
        self.with_origin = 0
        self.presented = 0

    @property
    def in_flight(self) -> list[Frame]:
        """Frames that have had their origin and have not flipped."""
        return self.frames[len(self.flipped) : self.with_origin]

    @property
    def has_early_token(self) -> bool:
        return self.with_origin < len(self.frames)

    def find(self, token: object) -> Frame | None:
        """The frame of a token that this console issued."""
        if not isinstance(token, Token) or not 0 <= token.frame < len(self.frames):
            return None
        frame = self.frames[token.frame]
        return frame if frame.token is token else None

    def issue_token(self) -> Token:
        self.frames.append(Frame(Token(len(self.frames)), self._clock.now_us))
        return self.frames[-1].token

    def give_origin(self, tick: Tick) -> None:
        """Give the tick to the oldest token that has none."""
        frame = self.frames[self.with_origin]
        frame.tick = tick
        self.with_origin += 1
        self._release_present(frame)

    def present(self, frame: Frame, call: Call) -> None:
        self.presented += 1
        frame.request_us = self._schedule.requested_offset_us
        frame.stages.setdefault("render", (self._clock.now_us, self._clock.now_us))
        frame.blocked_present = call
        self._schedule.on_present()
        self._release_present(frame)

    def buffer_is_free(self, number: int) -> bool:
        buffers = self._display.buffers or self._schedule.largest_period + 1
        return number < buffers or len(self.flipped) > number - buffers + 1

    def on_queue_end(self, number: int, stage: str, span: tuple[int, int]) -> None:
        self.frames[number].stages[stage] = span
        self._check_done(self.frames[number])

    def _release_present(self, frame: Frame) -> None:
        if frame.tick and frame.blocked_present:
            frame.blocked_present.finish(Status.S_OK)
            frame.blocked_present = None
            frame.present_us = self._clock.now_us
            self._check_done(frame)

    def _check_done(self, frame: Frame) -> None:
        if frame.present_us is not None and "graphics" in frame.stages and "compute" in frame.stages:
            frame.done_us = self._clock.now_us
            if frame.token.frame == len(self.flipped):
                self._arm_flip(frame)

    def _arm_flip(self, frame: Frame) -> None:
        """Book the flip of the oldest frame, which is done."""
        assert frame.tick
        display = self._display
        time_us = max(self._clock.now_us, frame.tick.deadline_us)
        if self.flipped:
            time_us = max(time_us, display.vblank_after(self.flipped[-1].flip_us))
        if 100 * (time_us % display.refresh_us) > display.tear_percent * display.refresh_us:
            time_us = display.vblank_after(time_us)
        self._clock.at(time_us, Phase.FLIP, lambda: self._flip(frame))

    def _flip(self, frame: Frame) -> None:
        now_us = self._clock.now_us
        previous_us = self.flipped[-1].flip_us if self.flipped else None
        self.flipped.append(frame.statistics(now_us, previous_us, now_us % self._display.refresh_us != 0))
        self._schedule.on_flip()
        self._on_flip()
        for following in self.in_flight[:1]:
            if following.done_us is not None:
                self._arm_flip(following)
