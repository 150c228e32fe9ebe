"""A frame's way through the CPU and GPU (docs/model.md, CPU and GPU, and Dynamic resolution)."""

from typing import NamedTuple

from ..compiler.vectors import Ints, maximum, minimum, pick
from ..limits import FULL_SHARE, SHARE_BITS
from .state import LONG_AGO, Lanes


class CpuTimes(NamedTuple):
    input_sample: Ints
    start: Ints
    update_end: Ints
    render_start: Ints
    render_end: Ints
    kickoff: Ints
    present: Ints


class GpuTimes(NamedTuple):
    graphics_start: Ints
    graphics_end: Ints
    compute_start: Ints
    compute_end: Ints


def run_cpu(lanes: Lanes, origin: Ints, update_us: Ints, render_us: Ints, kickoff_us: Ints) -> CpuTimes:
    device, early = lanes.device, lanes.structure.early_starts
    start, input_sample = maximum(origin, device.free), origin
    if early:
        start = device.free + minimum(start - device.free, lanes.setting.patience_us)
        input_sample = minimum(start, origin)
    update_end = start + update_us
    render_start = maximum(update_end, device.last_present)
    render_end = render_start + render_us
    present = maximum(render_end, origin) if early else render_end
    device.free = pick(
        lanes.setting.render_thread != 0, maximum(update_end, device.last_render_start), present
    )
    device.last_render_start, device.last_present = render_start, present
    kickoff = render_start + minimum(kickoff_us, render_us)
    return CpuTimes(input_sample, start, update_end, render_start, render_end, kickoff, present)


def ready_for_gpu(lanes: Lanes, cpu: CpuTimes, frame: Ints) -> Ints:
    """The GPU needs the kickoff and a buffer. Buffers start free."""
    if (buffers := lanes.structure.buffers) is None:
        return cpu.kickoff
    return maximum(cpu.kickoff, pick(frame < buffers, LONG_AGO, lanes.frames[buffers - 1].flip))


def scaled_graphics_us(lanes: Lanes, full_resolution_us: Ints) -> Ints:
    if not lanes.structure.scales:
        return full_resolution_us
    fixed = lanes.setting.fixed_cost_share
    cost_share = fixed + ((FULL_SHARE - fixed) * lanes.device.pixel_share >> SHARE_BITS)
    return full_resolution_us * cost_share >> SHARE_BITS


def run_gpu(lanes: Lanes, cpu: CpuTimes, ready: Ints, graphics_us: Ints, compute_us: Ints) -> GpuTimes:
    """Without a program, compute follows graphics."""
    graphics_start = maximum(ready, lanes.device.last_graphics_end)
    graphics_end = maximum(graphics_start + graphics_us, cpu.render_end)
    compute_start = maximum(graphics_end, lanes.device.last_compute_end)
    return GpuTimes(graphics_start, graphics_end, compute_start, compute_start + compute_us)


def finish(lanes: Lanes, cpu: CpuTimes, gpu: GpuTimes) -> Ints:
    """When the frame is done: both queues have ended, and it has been presented."""
    lanes.device.last_graphics_end, lanes.device.last_compute_end = gpu.graphics_end, gpu.compute_end
    done = maximum(gpu.graphics_end, gpu.compute_end) if lanes.structure.has_program else gpu.compute_end
    return maximum(done, cpu.present) if lanes.structure.early_starts else done
