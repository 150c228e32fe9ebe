"""Writes down lane 0's frames for a trace."""

from typing import NamedTuple

from .compiler.control import loop, when
from .compiler.memory import Array, Rows
from .compiler.vectors import Ints, Longs, Mask, Vector
from .limits import FULL_SHARE
from .model.flip import Flip
from .model.gpu_program import Queues
from .model.origin import Origin
from .model.pipeline import CpuTimes, GpuTimes
from .model.state import Lanes

TRACE_COLUMNS = (
    *("origin_us", "start_us", "done_us", "deadline_us", "flip_us", "update_start_us", "update_end_us"),
    *("render_start_us", "render_end_us", "present_us", "graphics_start_us", "graphics_end_us"),
    *("compute_start_us", "compute_end_us", "slot", "latency_us", "request_us", "late", "missed", "torn"),
    *("pixel_share", "gpu_us"),
)


class Journey(NamedTuple):
    """All that happened to a frame."""

    origin: Origin
    cpu: CpuTimes
    gpu: GpuTimes
    gpu_us: Ints
    done: Ints
    flip: Flip

    @property
    def late(self) -> Mask:
        return self.flip.time > self.origin.deadline

    @property
    def latency_us(self) -> Ints:
        return self.flip.time - self.cpu.input_sample


def record_frame(
    lanes: Lanes,
    journey: Journey,
    frame: Ints,
    loads_us: Rows[Ints],
    channels: Ints,
    queues: Queues | None,
    row: Array[Longs],
) -> None:
    """A row holds TRACE_COLUMNS, the loads, then the GPU program's marks. After a hang, only loads."""
    device, (origin, cpu, gpu, gpu_us, done, flip) = lanes.device, journey

    def since_zero(time: Ints) -> Longs:
        return device.epoch_us.first_lane().to(Longs) + time.first_lane().to(Longs)

    times = {
        "origin_us": origin.tick,
        "start_us": cpu.start,
        "done_us": done,
        "deadline_us": origin.deadline,
        "flip_us": flip.time,
        "update_start_us": cpu.start,
        **{f"{name}_us": time for name, time in (cpu._asdict() | gpu._asdict()).items()},
    }
    on_grid = lanes.structure.display != "variable"
    values: dict[str, Vector] = {
        **{name: since_zero(time) for name, time in times.items()},
        "slot": since_zero(device.slot_start) // lanes.setup.interval_us.to(Longs) if on_grid else frame,
        "latency_us": journey.latency_us,
        "request_us": device.request_us,
        "late": journey.late,
        "missed": flip.missed,
        "torn": Mask.of(False) if flip.torn is None else flip.torn,
        "pixel_share": device.pixel_share if lanes.structure.scales else Ints.of(FULL_SHARE),
        "gpu_us": gpu_us,
    }
    for channel in loop(0, channels):
        row[len(TRACE_COLUMNS) + channel] = loads_us[channel].first_lane().to(Longs)
    with when(device.hung.first_lane() == 0):
        for column, name in enumerate(TRACE_COLUMNS):
            row[column] = values[name].first_lane().to(Longs)
        if queues:
            for number in loop(0, queues.program.marks_a_frame):
                row[len(TRACE_COLUMNS) + channels + number] = since_zero(
                    queues.marks[queues.row(frame, number)]
                )
