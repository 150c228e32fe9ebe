"""One frame on one device, from origin to flip (docs/model.md, CPU and GPU, and Flip)."""

from ..compiler.jit import rule
from ..compiler.lanes import Lane
from ..compiler.whole import pick
from .display import period_of, round_down, slot_start_of, tick_of


@rule
def run_cpu(setup: Lane, device: Lane, now: Lane, at: Lane, update: int, render: int, kickoff: int) -> None:
    origin = tick_of(device.slot_start, device.schedule)
    now.origin = origin
    now.deadline = device.slot_start + period_of(device.schedule) * setup.interval_us
    at.start = device.free + min(max(origin - device.free, 0), device.patience_us)
    at.update_end = at.start + update
    at.render_start = max(at.update_end, device.last_present)
    at.render_end = at.render_start + render
    at.kickoff = at.render_start + min(kickoff, render)
    at.present = max(at.render_end, origin)
    device.free = pick(device.render_thread != 0, max(at.update_end, device.last_render_start), at.present)
    device.last_render_start = at.render_start
    device.last_present = at.present


@rule
def take_up(device: Lane, at: Lane, buffer_free: int) -> None:
    """Each queue needs the kickoff, a buffer, and to have finished the last frame."""
    ready = max(at.kickoff, buffer_free)
    at.graphics_start = max(ready, device.last_graphics_end)
    at.compute_start = max(ready, device.last_compute_end)


@rule
def end_graphics(device: Lane, at: Lane, commands_end: int) -> None:
    at.graphics_end = device.last_graphics_end = max(commands_end, at.render_end)


@rule
def end_compute(device: Lane, at: Lane, commands_end: int) -> None:
    at.compute_end = device.last_compute_end = commands_end


@rule
def run_gpu(device: Lane, at: Lane, graphics: int, compute: int) -> None:
    """Without a program, compute follows graphics."""
    end_graphics(device, at, at.graphics_start + graphics)
    at.compute_start = max(at.graphics_end, device.last_compute_end)
    end_compute(device, at, at.compute_start + compute)


@rule
def flip_time(setup: Lane, device: Lane, at: Lane, ready: int) -> int:
    """A frame flips at once on a vblank, or inside the tearing threshold; otherwise at the next vblank."""
    vblank = round_down(ready, setup.refresh_us, setup.per_refresh)
    at_once = ready - vblank <= device.tear_us
    flip: int = pick(at_once, ready, vblank + setup.refresh_us)
    at.torn = at_once & (ready != vblank)
    device.next_vblank = pick(at_once, vblank, flip) + setup.refresh_us
    return flip


@rule
def clear_slot_start(setup: Lane, device: Lane, last: Lane, flip: int) -> int:
    """The start of the first slot that ticks at or after the flip, which is when the throttle lets go."""
    slot_start = slot_start_of(setup, flip)
    schedule = pick(last.flip <= slot_start, last.requested, device.flip_slot_schedule)
    device.flip_slot_schedule = schedule
    device.slot_sharing_frames += last.flip >= slot_start
    return slot_start + pick(tick_of(slot_start, schedule) < flip, setup.interval_us, 0)


@rule
def show_frame(setup: Lane, device: Lane, now: Lane, last: Lane, at: Lane, flips_on_slots: bool) -> None:
    """Flips the frame and counts it. At full rate with no tearing, every flip is at the start of a slot."""
    deadline, last_flip = now.deadline, last.flip
    done = max(max(at.graphics_end, at.compute_end), at.present)
    if flips_on_slots:
        ready = max(done, max(deadline, last_flip + 1))
        flip = now.clear_slot_start = slot_start_of(setup, ready + (setup.interval_us - 1))
    else:
        flip = flip_time(setup, device, at, max(done, max(deadline, device.next_vblank)))
        now.clear_slot_start = clear_slot_start(setup, device, last, flip)
        device.torn_frames += at.torn
    missed = flip - last_flip > setup.interval_us
    now.done, now.flip, now.missed = done, flip, missed
    device.missed_frames += missed
    device.late_frames += flip > deadline


@rule
def latency_of(now: Lane, at: Lane) -> int:
    """Input is sampled at the origin, or at an early start."""
    latency_us: int = now.flip - min(at.start, now.origin)
    return latency_us
