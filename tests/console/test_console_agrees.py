"""The console and the kernels, frame for frame. FRAMEPACE_CASES sets how many cases are drawn.

A kernel is compiled for each structure, so a test draws one structure and then many numeric cases for it.
"""

import math
import os
from random import Random

import numpy as np
import pytest
import xarray as xr

import framepace
from framepace.kernels.policies.catalogue import ALL_SCALERS, KINDS
from framepace.kernels.policies.tracking import ESTIMATORS
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.study.study import validate_study

CASES = int(os.environ.get("FRAMEPACE_CASES", 160))
CASES_A_STRUCTURE = 8 if CASES < 1000 else 40
COMPARISONS = ["greater_equal", "equal", "not_equal", "less", "less_equal", "greater", "always", "never"]


def restless_policy(frame, state, margin_us=0.0, max_period=3.0):
    """Changes the period all the time, and lets every field move the offset."""
    mixed = frame.duration_us + frame.budget_us + frame.gpu_us + 1024 * frame.pixel_share + frame.lead_us
    mixed += 3000 * frame.late + 5000 * frame.missed + 1000 * frame.count + 7000 * frame.period + margin_us
    turn = math.floor(mixed / 1000)
    frame.period = turn - 9 * math.floor(turn / 9)
    return frame.period * frame.interval_us - (
        mixed - frame.interval_us * math.floor(mixed / frame.interval_us)
    )


def window_policy(frame, state, margin_us=0.0, window=4.0, ignore_over_us=10_000.0):
    return frame.window_mean_us + frame.window_sum_us / 16 + 100 * frame.window_count + margin_us


def expiring_policy(frame, state, margin_us=0.0, window=4.0):
    return frame.expired_us + margin_us


def restless_scaler(frame, state):
    """Lets every field move the share, past both of its limits."""
    mixed = frame.gpu_us + frame.duration_us + frame.budget_us + frame.render_to_done_us + frame.interval_us
    mixed += 3 * frame.late + 5 * frame.missed + 77 * frame.count + frame.gpu_budget_us + frame.remaining_us
    mixed += 1024 * (frame.pixel_share + frame.last_share + frame.min_pixel_share + frame.fixed_cost_share)
    return (mixed - 2500 * math.floor(mixed / 2500)) / 2048


def draw_policy_structure(random):
    own = [restless_policy] * 4 + [window_policy, expiring_policy]
    kind = random.choice(["fixed", "tracking", "tracking", "gdk_sample", "auto", *KINDS, *own])
    policy = {"kind": kind}
    if kind == "tracking":
        policy["estimator"] = random.choice(list(ESTIMATORS))
    if kind in ("gdk_sample", "auto", restless_policy):
        policy["max_period"] = random.randint(1, 7)
    return policy


def draw_program(random):
    """Hand-offs between the queues, with work in between."""
    queues = {"direct": [], "compute": []}
    grain_us = random.choice([1, 500, 1000])

    def time_us():
        return random.randint(0, 4000 // grain_us) * grain_us

    def work(most):
        stages, shares = ["gpu_graphics", "gpu_compute"], [0.25, 0.5, 1.0]
        return [
            {"op": "work", "ms": time_us() / 1000}
            if random.random() < 0.5
            else {"op": "work", "stage": random.choice(stages), "share": random.choice(shares)}
            for _ in range(random.randint(0, most))
        ]

    for number in range(random.randint(1, 3)):
        writer, waiter = random.sample(list(queues.values()), 2)
        for queue in queues.values():
            queue += work(2)
        per_frame = random.choice([2, 2, 1, 0])
        if random.random() < 0.5:
            target, first = {"fence": f"f{number}", "per_frame": per_frame}, 1
            write, wait = {"op": "signal"}, {"op": random.choice(["wait", "wait_x"])}
            if wait["op"] == "wait_x":
                wait["engines"] = random.sample(["pfp", "ce"], random.randint(0, 2))
                wait["flush"] = random.sample(["l2", "color"], random.randint(0, 2))
        else:
            target, first = {"address": 4 * number, "per_frame": per_frame}, random.choice([1, 1, 2**32 - 9])
            write, wait = {"op": "write32"}, {"op": "wait32", "mask": random.choice([2**32 - 1] * 3 + [15])}
            wait["compare"] = random.choice(COMPARISONS[:2] * 3 + COMPARISONS)
            wait["engines"] = ["pfp"] if wait["compare"] == "greater_equal" and random.random() < 0.5 else []
        writer.append({**write, **target, "value": first})
        if random.random() < 0.5:
            writer += [*work(1), {**write, **target, "value": first + random.choice([1, 1, -1])}]
        waiter.append({**wait, **target, "value": first + random.choice([0, 0, 0, 0, 0, 1, -1, -4])})
        if random.random() < 1 / 8:
            waiter.append({**write, **target, "value": 0, "per_frame": 0})
    for queue in queues.values():
        queue += work(1)
    costs = ("pfp_refill_us", "ce_refill_us", "l2_flush_us", "color_flush_us")
    return {**queues, **{key: time_us() for key in costs}}


def draw_structure(random):
    scaler = random.choice([None] * 4 + [*ALL_SCALERS, restless_scaler, restless_scaler])
    return {
        "variable_refresh": random.random() < 0.4,
        "throttle": random.choice(["deadline", "in_flight"]),
        "period": random.choice([1, 1, 1, 2, 2, 3, 4, 5, 6, 7]),
        "buffers": random.choice([None, random.randint(2, 9)]),
        "early_starts": scaler not in ("auto", restless_scaler) and random.random() < 0.4,
        "policy": draw_policy_structure(random),
        "scaler": scaler,
        "gpu": draw_program(random) if random.random() < 0.3 else None,
    }


def draw_loads_us(random, interval_us, grain_us):
    numbers = np.random.default_rng(random.getrandbits(32))
    weights = np.array(random.choices([0, 0.2, 0.5, 1.2], k=5))
    loads_us = numbers.random((random.randint(1, random.choice([30, 30, 150])), 5)) * weights * interval_us
    spiking = numbers.random(loads_us.shape) < random.choice([0, 0.02, 0.1])
    loads_us += spiking * numbers.random(loads_us.shape) * random.choice([30_000, 30_000, 900_000])
    return (loads_us // grain_us * grain_us).astype(np.int32)


def draw_tables(random, structure):
    refresh_hz, refreshes = random.choice([100, 100, 60, 119.88, 144, 250]), random.choice([1, 1, 2, 3, 4])
    refresh_us = round(1e6 / refresh_hz)
    interval_us = refreshes * refresh_us
    # Coarse times make ties, where two implementations are most likely to part.
    grain_us = random.choice([1, 500, 1000, 2000])

    def time_us(most_us):
        return random.randint(0, most_us // grain_us) * grain_us

    display = {
        "refresh_hz": refresh_hz,
        "lines": random.choice([1000, 1125, 2250, 10]),
        "flip_lead_us": random.choice([0, time_us(3000), time_us(2 * refresh_us)]),
    }
    frame = {
        "fps": refresh_hz / refreshes,
        "period": structure["period"],
        "buffers": structure["buffers"],
        "render_thread": random.random() < 0.5,
        "early_start_ms": random.choice([0, 1, 2.5, 20]) if structure["early_starts"] else None,
    }
    if structure["variable_refresh"]:
        display["vrr_min_hz"] = refresh_hz / random.choice([1.25, 1.5, 2, 2, 2.5, 3, 5])
        frame["tolerance_ms"] = time_us(4000) / 1000
    else:
        frame |= {"throttle": structure["throttle"], "tear_percent": random.choice([0, 0, 20, 50, 100])}

    policy = {**structure["policy"], "offset_us": time_us(interval_us - 1)}
    if policy["kind"] == "auto":
        policy["target_miss_rate"] = random.choice([0.001, 0.01, 0.2])
    elif policy["kind"] != "fixed":
        policy["margin_us"] = time_us(interval_us)
    if policy["kind"] in ("tracking", "gdk_sample", "dxvk", "chromium", window_policy, expiring_policy):
        policy["window"] = random.randint(1, 12)
    if policy["kind"] in ("gdk_sample", window_policy):
        policy["ignore_over_us"] = random.choice([100_000, time_us(3 * interval_us)])

    scaling = structure["scaler"] and {
        "kind": structure["scaler"],
        "budget_ms": (time_us(interval_us) + grain_us) / 1000,
        "min_pixel_share": random.choice([0.5, 0.3, 0.05, 1]),
        "fixed_cost_share": random.choice([0.375, 0, 1, random.random()]),
    }
    if structure["scaler"] == "fixed":
        scaling["pixel_share"] = random.uniform(scaling["min_pixel_share"], 1)

    loads_us = draw_loads_us(random, interval_us, grain_us)
    jitter = random.choice([0, 0, 0, 0.3])
    return {
        "display": display,
        "frame": frame,
        "workload": {"capture": Recording("drawn", loads_us), "replay": "in_order", "jitter": jitter},
        "policy": {"drawn": policy},
        "scaling": scaling,
        "gpu": structure["gpu"],
        "run": {"devices": 1, "frames": len(loads_us), "warmup": 0},
    }


def draw_studies(seed):
    """Studies of one structure. A racy GPU program is refused, and drawn again."""
    random, studies = Random(seed), []
    structure = draw_structure(random)
    while len(studies) < CASES_A_STRUCTURE:
        try:
            studies.append(validate_study(draw_tables(random, structure)))
        except framepace.InputError as refusal:
            if "race" not in str(refusal):
                raise
            structure["gpu"] = draw_program(random)
    return studies


def assert_sums_agree(study, traced):
    swept = framepace.sweep(study)["drawn"]
    assert swept["hang_rate"] == traced.attrs["hung"]
    if frames := traced.sizes["frame"]:
        for rate, flag in (("miss_rate", "missed"), ("late_rate", "late"), ("tear_rate", "torn")):
            assert swept[rate] == traced[flag].mean()
        assert swept["latency_mean_us"] == traced["latency_us"].mean()
        assert swept["latency_max_us"] == traced["latency_us"].max()
        assert swept["animation_error_us"] == np.abs(np.diff(traced["latency_us"])).sum() / frames
        if study.scaling:
            assert swept["pixel_share_mean"] == traced["pixel_share"].mean()
            assert swept["pixel_share_step"] == np.abs(np.diff(traced["pixel_share"])).sum() / frames


@pytest.mark.parametrize("seed", range(math.ceil(CASES / CASES_A_STRUCTURE)))
def test_console_and_kernels_agree_on_every_frame(seed):
    for case, study in enumerate(draw_studies(seed)):
        played = framepace.console.trace(study)
        xr.testing.assert_identical(framepace.trace(study), played)
        if seed % 3 == 0 and case < 4:  # a sweep is another compile, for all lanes
            assert_sums_agree(study, played)
