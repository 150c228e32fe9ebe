"""Frame logs from the virtual console, with the values and flaws that `validate` has to see through."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal
from unittest.mock import patch

import numpy as np
import pandas as pd

from framepace.console import Display, FrameEvent, run_standard_game, standard_game
from framepace.console.panels import FixedPanel
from framepace.console.schedule import Schedule
from framepace.console.slots import FixedSlots

TIMES = ["origin_us", "start_us", "present_us", "done_us", "flip_us"]
OtherRule = Literal["flips_early", "latches_at_once", "never_lapses", "no_throttle", "no_scanlines"]


@dataclass(frozen=True, kw_only=True)
class Devkit:
    """A console, a game and a logger. Loads and offsets are shares of the frame interval."""

    refresh_hz: float = 59.94
    refreshes: int = 1
    throttle: str = "deadline"
    flip_lead_us: int = 0
    lines: int = 1125
    tear_percent: float = 0
    vrr_min_hz: float | None = None
    other_rule: OtherRule | None = None

    frames: int = 3000
    period: int = 1
    offsets: tuple[float, float] = (0, 0.6)  # each frame requests one in this range
    cpu: float = 0.3
    gpu: float = 0.45
    jitter: float = 0.2
    stall_rate: float = 0.01  # of each of the CPU and GPU
    render_thread: bool = False
    early_start_us: int | None = None

    noise_us: float = 0
    dropped: float = 0
    seed: int = 0


@contextmanager
def _under(rule: OtherRule | None) -> Iterator[None]:
    """Makes the console follow a rule that the model lacks."""
    flip_time, set_entry = FixedPanel.flip_time, Schedule.set_entry

    def flip_early(panel, ready_us, tick):
        return flip_time(panel, ready_us, tick._replace(deadline_us=0))

    def latch_at_once(schedule, kind, entry):
        first = set_entry(schedule, kind, entry)
        schedule.entries[FrameEvent.ORIGIN] = schedule._staged.entries.pop(kind, entry)
        return first

    def keep_pending(slots, tick, entry):
        if not slots.throttled():
            slots._raise(tick, entry)

    changes = {
        "flips_early": (FixedPanel, "flip_time", flip_early),
        "latches_at_once": (Schedule, "set_entry", latch_at_once),
        "never_lapses": (FixedSlots, "_tick", keep_pending),
        "no_throttle": (FixedSlots, "throttled", lambda _: False),
        "no_scanlines": (Display, "scanline_start", lambda _, offset_us: offset_us),
    }
    with ExitStack() as stack:
        if rule:
            stack.enter_context(patch.object(*changes[rule]))
            # Under another rule, the frame that a pacer would see may not have flipped.
            stack.enter_context(patch.object(standard_game._Game, "_newest_seen", lambda *_: None))
        yield


def exact_log(devkit: Devkit) -> pd.DataFrame:
    """Every frame, on the console's own clock."""
    random = np.random.default_rng(devkit.seed)
    interval_us = devkit.refreshes * round(1e6 / devkit.refresh_hz)
    shares = np.array([devkit.cpu / 2, devkit.cpu / 2, devkit.cpu / 4, devkit.gpu, 0])
    shares = shares * random.lognormal(0, devkit.jitter, (devkit.frames, 5))
    for stage in (0, 3):
        shares[:, stage] += (random.random(devkit.frames) < devkit.stall_rate) * random.uniform(
            0, 2.5, devkit.frames
        )
    offsets_us = iter((random.uniform(*devkit.offsets, devkit.frames + 1) * interval_us).astype(int).tolist())
    with _under(devkit.other_rule), TemporaryDirectory() as folder:
        run_standard_game(
            (shares * interval_us).astype(int),
            display=Display(
                refresh_hz=devkit.refresh_hz,
                lines=devkit.lines,
                throttle=devkit.throttle,
                tear_percent=devkit.tear_percent,
                flip_lead_us=devkit.flip_lead_us,
                vrr_min_hz=devkit.vrr_min_hz,
            ),
            interval_us=interval_us,
            offset_us=next(offsets_us),
            period=devkit.period,
            pacer=lambda _: (next(offsets_us), devkit.period),
            render_thread=devkit.render_thread,
            early_start_us=devkit.early_start_us,
            frame_log=Path(folder, "log.csv"),
        )
        return pd.read_csv(Path(folder, "log.csv"))


def as_logged(exact: pd.DataFrame, devkit: Devkit) -> pd.DataFrame:
    """What a devkit would write: the nominal interval, the true rate, any zero, noise and absent rows."""
    random = np.random.default_rng([devkit.seed, 1])
    log = exact.copy()
    true_us = 1e6 / devkit.refresh_hz
    noise_us = random.normal(0, devkit.noise_us, log[TIMES].shape)
    zero_us = random.integers(10**12)
    log[TIMES] = np.rint(log[TIMES] * true_us / round(true_us) + noise_us).astype(np.int64) + zero_us
    log["interval_us"] = round(1e6 * devkit.refreshes / round(devkit.refresh_hz))
    log["frame"] += random.integers(10**6)
    return log[random.random(len(log)) >= devkit.dropped]
