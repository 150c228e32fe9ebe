"""Frames from token to flip: presents and swap buffers."""

from collections.abc import Callable

from framepace.console.clock import Clock, Phase
from framepace.console.constants import Status
from framepace.console.frames import Frame, FrameStatistics, Tick, Token
from framepace.console.panels import FixedPanel, VariablePanel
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
        self.panel = VariablePanel(display) if display.variable_refresh else FixedPanel(display)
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

    def present(self, frame: Frame, call: Call, pixel_share: float) -> None:
        self.presented += 1
        frame.present_call_us, frame.pixel_share = self._clock.now_us, pixel_share
        frame.request_us = self._schedule.requested_offset_us
        frame.stages.setdefault("render", (self._clock.now_us, self._clock.now_us))
        frame.blocked_present = call
        self._schedule.on_present()
        self._release_present(frame)

    def buffer_is_free(self, number: int) -> bool:
        buffers = self._display.buffers or self._schedule.largest_period + 1
        return number < buffers or len(self.flipped) > number - buffers + 1

    def on_queue_end(self, number: int, stage: str, span: tuple[int, int], work_us: int) -> None:
        self.frames[number].gpu_us += work_us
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
        assert frame.tick and frame.done_us is not None
        time_us = self.panel.flip_time(frame.done_us + self._display.flip_lead_us, frame.tick)
        self._clock.at(time_us, Phase.FLIP, lambda: self._flip(frame))

    def _flip(self, frame: Frame) -> None:
        assert frame.tick
        self.flipped.append(frame.statistics(self.panel.show(self._clock.now_us, frame.tick)))
        self._schedule.on_flip()
        self._on_flip()
        for following in self.in_flight[:1]:
            if following.done_us is not None:
                self._arm_flip(following)
