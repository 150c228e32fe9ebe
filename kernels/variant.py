"""Splits a job into what the step is compiled for, and the numbers that it is given when it runs."""

import math

import numpy as np

from .compiler.records import Packed
from .job import Job
from .limits import MAX_LEAD_US, MAX_STAGE_US, STAGE_KEYS
from .model.display import just_under
from .model.state import Setup, Structure
from .policies.rule import Rule, rule_of
from .step import StepVariant

_MOST_RUN_FRAMES = 256  # their loads stay in the L2 cache


def _longest_frame_us(job: Job) -> int:
    """The most that one frame can move the clock on, with every load at its limit."""
    stages = len(STAGE_KEYS) + (job.gpu.marks_a_frame if job.gpu else 0) + 1  # the last for the flip's lead
    return stages * MAX_STAGE_US + (job.machine.lag + 3) * job.machine.interval_us


def _has_whole_margins(job: Job, policy: Rule | None) -> bool:
    if policy is None or "margin_us" not in policy.outline.defaults:
        return False
    margins_us = job.settings.parameters[:, list(policy.outline.defaults).index("margin_us")]
    return bool(np.all((margins_us == np.floor(margins_us)) & (np.abs(margins_us) <= MAX_LEAD_US)))


def variant_of(job: Job, traced: bool) -> StepVariant:
    machine, scaler = job.machine, job.scaling and job.scaling.scaler
    policy = rule_of(machine.policy) if machine.policy else None
    on_slots = machine.interval_us == machine.refresh_us and not job.settings.tear_us.any()
    period_varies = bool(policy and policy.outline.sets_period) and machine.max_period > 1
    # Without early starts, the throttle has already waited for the frame that is a period back.
    waits_for_buffers = machine.early_starts or machine.buffers <= machine.max_period
    sums_window = policy is not None and policy.outline.statistic == "window_mean_us"
    structure = Structure(
        display="variable" if machine.longest_wait_us else "slots" if on_slots else "vblanks",
        throttle="in_flight"
        if machine.in_flight and machine.max_period > 1
        else "deadline",  # alike at period 1
        max_period=machine.max_period,
        period_varies=period_varies,
        offset_varies=policy is not None,
        early_starts=machine.early_starts,
        buffers=machine.buffers if waits_for_buffers else None,
        has_program=job.gpu is not None,
        scales=job.scaling is not None,
        # Rounding `line_turn` up then moves the remainder by under 1.
        short_interval=machine.interval_us * machine.refresh_us < 2 * 10**9,
        short_window=not sums_window or machine.window * (machine.lag + 4) * _longest_frame_us(job) < 2**31,
    )
    return StepVariant(
        structure, policy, rule_of(scaler) if scaler else None, _has_whole_margins(job, policy), traced
    )


def pack_setup(job: Job) -> Packed:
    machine = job.machine
    lines = min(machine.lines, machine.refresh_us)  # lines under a microsecond round nothing
    longest_wait_us = machine.longest_wait_us or machine.interval_us
    scans = math.ceil(machine.interval_us / longest_wait_us)
    return Setup.pack(
        refresh_us=machine.refresh_us,
        per_refresh=just_under(1 / machine.refresh_us),
        interval_us=machine.interval_us,
        per_interval=just_under(1 / machine.interval_us),
        lines=lines,
        lines_per_us=just_under(lines / machine.refresh_us),
        per_line=1 / lines,
        line_turn=-(-(2**31) * lines // machine.refresh_us) % 2**31,
        turn_us=(1 + 2.0**-22) * machine.refresh_us / lines / 2**31,
        first_period=machine.period,
        longest_wait_us=longest_wait_us,
        per_longest_wait=just_under(1 / longest_wait_us),
        last_scan_us=(scans - 1) * (machine.interval_us // scans),
        window=machine.window,
        quantile=machine.quantile,
    )


def run_frames(job: Job) -> int:
    """How many frames the step may run between moves of the epoch."""
    machine, longest_frame_us = job.machine, _longest_frame_us(job)
    in_flight = machine.lag + 3 * machine.early_starts
    # The epoch moves by under 2**30 us, times stay under 2**31, and the latencies add up to under 2**32.
    span_us = min(2 * 10**9, 2**32 // in_flight) - (machine.lag + 4) * longest_frame_us
    return max(min(min(span_us, 2**30) // longest_frame_us, _MOST_RUN_FRAMES, job.warmup + job.frames), 1)
