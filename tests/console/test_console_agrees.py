"""The console and the kernels, frame for frame. FRAMEPACE_CASES sets how many cases are drawn."""

import os

import numpy as np
import xarray as xr
from hypothesis import HealthCheck, Phase, assume, event, given, settings
from hypothesis import strategies as st

import framepace
from framepace.kernels.policies.catalogue import KINDS
from framepace.kernels.policies.tracking import ESTIMATORS
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.study.study import validate_study

COMPARISONS = ["greater_equal", "equal", "not_equal", "less", "less_equal", "greater", "always", "never"]


@st.composite
def policies(draw, interval_us, grain_us):
    kind = draw(st.sampled_from(["fixed", "tracking", "tracking", "gdk_sample", *KINDS]))
    policy = {"kind": kind, "offset_us": draw(st.integers(0, (interval_us - 1) // grain_us)) * grain_us}
    if kind not in ("fixed", "auto"):
        policy["margin_us"] = draw(st.integers(0, interval_us // grain_us)) * grain_us
    if kind in ("tracking", "gdk_sample", "dxvk", "chromium"):
        policy["window"] = draw(st.integers(1, 12))
    if kind == "tracking":
        policy["estimator"] = draw(st.sampled_from(list(ESTIMATORS)))
    if kind == "gdk_sample":
        policy["max_period"] = draw(st.integers(1, 7))
    return policy


@st.composite
def programs(draw, grain_us):
    """Hand-offs between the queues, with work in between."""
    queues = {"direct": [], "compute": []}
    times_us = st.integers(0, 4000 // grain_us).map(lambda steps: steps * grain_us)
    work = st.one_of(
        times_us.map(lambda us: {"op": "work", "ms": us / 1000}),
        st.fixed_dictionaries(
            {
                "op": st.just("work"),
                "stage": st.sampled_from(["gpu_graphics", "gpu_compute"]),
                "share": st.sampled_from([0.25, 0.5, 1.0]),
            }
        ),
    )
    for number in range(draw(st.integers(1, 3))):
        writer, waiter = draw(st.permutations(list(queues.values())))
        for queue in queues.values():
            queue += draw(st.lists(work, max_size=2))
        per_frame = draw(st.sampled_from([2, 2, 1, 0]))
        if draw(st.booleans()):
            target, first = {"fence": f"f{number}", "per_frame": per_frame}, 1
            write, wait = {"op": "signal"}, {"op": draw(st.sampled_from(["wait", "wait_x"]))}
            if wait["op"] == "wait_x":
                wait["engines"] = draw(st.lists(st.sampled_from(["pfp", "ce"]), unique=True))
                wait["flush"] = draw(st.lists(st.sampled_from(["l2", "color"]), unique=True))
        else:
            target, first = (
                {"address": 4 * number, "per_frame": per_frame},
                draw(st.sampled_from([1, 1, 2**32 - 9])),
            )
            write, wait = (
                {"op": "write32"},
                {"op": "wait32", "mask": draw(st.sampled_from([2**32 - 1] * 3 + [15]))},
            )
            wait["compare"] = draw(st.sampled_from(COMPARISONS[:2] * 3 + COMPARISONS))
            wait["engines"] = ["pfp"] if wait["compare"] == "greater_equal" and draw(st.booleans()) else []
        writer.append({**write, **target, "value": first})
        if draw(st.booleans()):
            writer += [
                *draw(st.lists(work, max_size=1)),
                {**write, **target, "value": first + draw(st.sampled_from([1, 1, -1]))},
            ]
        waiter.append({**wait, **target, "value": first + draw(st.sampled_from([0, 0, 0, 1, -1, -4]))})
        if draw(st.integers(0, 7)) == 7:
            waiter.append({**write, **target, "value": 0, "per_frame": 0})
    for queue in queues.values():
        queue += draw(st.lists(work, max_size=1))
    costs = ("pfp_refill_us", "ce_refill_us", "l2_flush_us", "color_flush_us")
    return {**queues, **{key: draw(times_us) for key in costs}}


@st.composite
def studies(draw):
    refresh_hz = draw(st.sampled_from([100, 100, 60, 119.88, 144, 250]))
    refreshes = draw(st.sampled_from([1, 1, 2, 3]))
    interval_us = refreshes * round(1e6 / refresh_hz)
    # Coarse times make ties, where two implementations are most likely to part.
    grain_us = draw(st.sampled_from([1, 500, 1000, 2000]))
    frames = draw(st.integers(1, 150))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    weights = np.array([draw(st.sampled_from([0, 0.2, 0.5, 1.2])) for _ in range(5)])
    loads_us = random.random((frames, 5)) * weights * interval_us
    spiking = random.random(loads_us.shape) < draw(st.sampled_from([0, 0.02, 0.1]))
    loads_us += spiking * random.random(loads_us.shape) * draw(st.sampled_from([30_000, 30_000, 900_000]))
    frame = {
        "fps": refresh_hz / refreshes,
        "period": draw(st.sampled_from([1, 1, 2, 2, 3, 4, 5, 6, 7])),
        "buffers": draw(st.none() | st.integers(2, 9)),
        "throttle": draw(st.sampled_from(["deadline", "in_flight"])),
        "tear_percent": draw(st.sampled_from([0, 0, 20, 50, 100])),
        "render_thread": draw(st.booleans()),
        "early_start_ms": draw(st.sampled_from([None, None, 0, 1, 2.5, 20])),
    }
    return {
        "display": {"refresh_hz": refresh_hz, "lines": draw(st.sampled_from([1000, 1125, 2250, 10]))},
        "frame": frame,
        "workload": {
            "capture": Recording("drawn", (loads_us // grain_us * grain_us).astype(np.int32)),
            "replay": "in_order",
            "jitter": draw(st.sampled_from([0, 0, 0, 0.3])),
        },
        "policy": {"drawn": draw(policies(interval_us, grain_us))},
        "gpu": draw(st.none() | programs(grain_us)),
        "run": {"devices": 1, "frames": frames, "warmup": 0},
    }


@settings(
    max_examples=int(os.environ.get("FRAMEPACE_CASES", 200)),
    derandomize=True,
    deadline=None,
    phases=[Phase.generate, Phase.shrink],
    suppress_health_check=list(HealthCheck),
)
@given(studies())
def test_console_and_kernels_agree_on_every_frame(tables):
    try:
        study = validate_study(tables)
    except framepace.InputError as refusal:
        assume("race" not in str(refusal))
        raise
    traced = framepace.trace(study)
    event("no program" if not study.gpu else "hung" if traced.attrs["hung"] else "program")
    xr.testing.assert_identical(traced, framepace.console.trace(study))

    swept = framepace.sweep(study)["drawn"]
    assert swept["hang_rate"] == traced.attrs["hung"]
    if traced.sizes["frame"]:
        for rate, flag in (("miss_rate", "missed"), ("late_rate", "late"), ("tear_rate", "torn")):
            assert swept[rate] == traced[flag].mean()
        assert swept["latency_mean_us"] == traced["latency_us"].mean()
        assert swept["latency_max_us"] == traced["latency_us"].max()
