"""A game on the virtual console that leaves all its pacing calls to the compiled glue."""

import ctypes
from collections import deque

from framepace.console import INFINITE, Console, Display, FrameEvent, Status, WaitFlag
from framepace.console.controllers import resolution_of
from framepace.console.resolution import Resolution
from framepace.sweeps.simulate.jobs import jobs_of

HOST = ctypes.CFUNCTYPE(
    ctypes.c_longlong, ctypes.c_int, ctypes.c_longlong, ctypes.c_longlong, ctypes.POINTER(ctypes.c_longlong)
)
E_INVALIDARG = 0x80070057 - 2**32
RESULTS = {Status.S_OK: 0, Status.S_FALSE: 1}
ALL_RECORDS = 8
TICKS_PER_SECOND = 3_579_545  # not a whole number a microsecond
UPTIME_US = 400 * 86_400 * 10**6  # long enough that ticks * 1e6 overflows


def ticks(time_us):
    return -(-time_us * TICKS_PER_SECOND // 10**6)


class GluedGame:
    """`records(frame, age)` says how many records a flipped frame has, `age` presents after its own."""

    def __init__(self, library, grid, records=lambda frame, age: ALL_RECORDS, noise_us=lambda: 0, **display):
        [job] = jobs_of(grid)
        self.glue, self.records, self.noise_us, self.job = library, records, noise_us, job
        library.begin_render.restype = ctypes.c_double
        machine = job.machine
        simulated = {
            "refresh_hz": 1e6 / machine.refresh_us,
            "buffers": machine.buffers,
            "throttle": grid.parameters["throttle"],
            "tear_percent": grid.parameters["tear_percent"],
            "flip_lead_us": int(job.settings.flip_lead_us[0]),
            "vrr_min_hz": 1e6 / machine.longest_wait_us if machine.longest_wait_us else None,
        }
        self.console = Console(Display(**simulated | display))
        self.resolution = resolution_of(job.scaling) if job.scaling else Resolution()
        self.loads_us = job.workloads.capture_us.tolist()
        self.tokens, self.presented, self.intervals_set, self.faults = [], 0, [], []
        self.shares = []
        self.between_frames = {}  # by frame, a generator function to run before its wait
        self._host = HOST(self._answer)

    def _answer(self, call, first, second, results):
        answers = [self._ticks, lambda *_: TICKS_PER_SECOND, self._set_interval, self._schedule]
        try:
            return [*answers, self._wait, self._statistics][call](first, second, results)
        except Exception as error:  # ctypes would swallow it
            self.faults.append(error)
            return E_INVALIDARG

    def _ticks(self, *_):
        return ticks(UPTIME_US + (self.console.now_us if self._waiting is None else self._waiting[0]))

    _waiting = None  # the console's wait is a generator's, so the glue's call is made after it, and replayed

    def _set_interval(self, length_us, period, _):
        self.intervals_set.append((length_us, period))
        return RESULTS.get(self.console.set_frame_interval_x(length_us, period), E_INVALIDARG)

    def _schedule(self, offset_us, *_):
        assert offset_us < self.intervals_set[-1][0]
        return RESULTS.get(self.console.schedule_frame_event_x(FrameEvent.ORIGIN, offset_us), E_INVALIDARG)

    def _wait(self, timeout_ms, flags, issued):
        _, status, patience_ms = self._waiting
        assert (timeout_ms, flags) == ((0xFFFFFFFF, 0) if patience_ms == INFINITE else (patience_ms, 1))
        self._waiting, issued[0] = None, 1000 + len(self.tokens) - 1
        return RESULTS[status]

    def _statistics(self, token, _, results):
        frame = token - 1000
        seen = self.console.get_frame_statistics_x(self.tokens[frame]).statistics
        if seen is None:
            return 0
        origin, present, done, flip = (
            ticks(UPTIME_US + time_us + self.noise_us())
            for time_us in (seen.origin_us, seen.present_call_us, seen.done_us, seen.flip_us)
        )
        fields = (
            seen.interval_us,
            seen.period,
            seen.offset_us,
            origin,
            ticks(seen.gpu_us),
            present,
            done,
            flip,
        )
        for index, value in enumerate(fields):
            results[index] = value
        return self.records(frame, self.presented - frame)

    def _update(self, frame):
        if frame in self.between_frames:
            yield from self.between_frames[frame]()
        console, called_us = self.console, self.console.now_us
        early = self.job.machine.early_starts
        patience_ms = int(self.job.settings.patience_us[0]) / 1000 if early else INFINITE
        status, token, _ = yield console.wait_frame_event_x(
            FrameEvent.ORIGIN, patience_ms, flags=WaitFlag.PROCESS_TOKEN_ON_TIMEOUT
        )
        assert token, console.last_error
        self.tokens.append(token)
        self._waiting = (called_us, status, patience_ms)
        assert self.glue.wait_for_origin(frame) >= 0, self.faults
        yield console.cpu_update(token, self.loads_us[frame][0])

    def _render(self, frame):
        console, token = self.console, self.tokens[frame]
        _, render_us, _, graphics_us, _ = self.loads_us[frame]
        console.pixel_share = self.glue.begin_render(frame)
        self.shares.append(console.pixel_share)
        console.direct.work(self.resolution.graphics_us(graphics_us, console.pixel_share))
        yield console.cpu_render(token, render_us)
        assert self.glue.before_present(frame) == 0, (console.last_error, self.faults)
        self.presented += 1
        yield console.present_x(token)

    def _one_thread(self):
        for frame in range(len(self.loads_us)):
            yield from self._update(frame)
            yield from self._render(frame)

    def _two_threads(self):
        updated, handed_over, picked_up = deque(), self.console.create_event(), self.console.create_event()

        def update():
            for frame in range(len(self.loads_us)):
                yield from self._update(frame)
                updated.append(frame)
                handed_over.set()
                while len(updated) > 1:
                    yield picked_up.wait()

        def render():
            for _ in self.loads_us:
                while not updated:
                    yield handed_over.wait()
                frame = updated.popleft()
                picked_up.set()
                yield from self._render(frame)

        return [update(), render()]

    def run(self, mode=0):
        assert self.glue.start(self._host, mode) == 0, self.console.last_error
        threads = self._two_threads() if self.job.settings.render_thread[0] else [self._one_thread()]
        trace = self.console.run(*threads, frames=len(self.loads_us))
        assert not self.faults
        return trace.assign(pixel_share=("frame", self.shares))

    def write_log(self, path):
        assert self.glue.write_log(bytes(path))
        return path
