"""The rate of `framepace.sweep` on each feature, as the yardstick with one thing changed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import framepace
from benchmarks.speed.problem import ONE_SETTING, YARDSTICK
from benchmarks.speed.timing import sweep_rates
from framepace.kernels.limits import STAGE_KEYS
from framepace.kernels.policies.catalogue import ALL_SCALERS, KINDS
from framepace.sweeps.study.study import validate_study

MARGINS_US = YARDSTICK.policy["tracking"].margin_us


def own_policy(frame: framepace.SeenFrame, state: framepace.State, margin_us: float = 0) -> float:
    state.peak_us = max(frame.duration_us, 0.99 * state.peak_us)
    return state.peak_us + margin_us


def _program() -> dict[str, Any]:
    """Twelve commands, with three hand-offs."""

    def share(stage: str, part: float) -> dict[str, Any]:
        return {"op": "work", "stage": stage, "share": part}

    def sync(op: str, **target: Any) -> dict[str, Any]:
        return {"op": op, "value": 1, "per_frame": 1, **target}

    return {
        "direct": [
            share("gpu_graphics", 0.3),
            sync("wait_x", fence="culled", engines=["pfp", "ce"]),
            {**share("gpu_graphics", 0.5), "indirect_args": True},
            sync("signal", fence="lit"),
            sync("wait32", address=0, compare="greater_equal"),
            share("gpu_graphics", 0.2),
        ],
        "compute": [
            {"op": "work", "ms": 1.5},
            sync("signal", fence="culled"),
            share("gpu_compute", 0.5),
            sync("wait_x", fence="lit", flush=["l2"]),
            share("gpu_compute", 0.5),
            sync("write32", address=0),
        ],
        "pfp_refill_us": 100,
        "l2_flush_us": 30,
    }


def variant(policy: dict[str, Any] | None = None, **changes: dict[str, Any]) -> framepace.Study:
    tables = YARDSTICK.tables()
    for name, values in changes.items():
        tables[name] = {**tables.get(name, {}), **values}
    return validate_study({**tables, "policy": {"timed": policy or _tracking()}})


def _tracking(margins: int = 128, **more: Any) -> dict[str, Any]:
    return {"kind": "tracking", "margin_us": {"start": 0, "stop": MARGINS_US[-1], "num": margins}, **more}


def _studies(capture: Path) -> dict[str, framepace.Study]:
    replayed = {**dict.fromkeys(STAGE_KEYS), "capture": capture}
    auto = {"kind": "auto", "target_miss_rate": {"start": 0.001, "stop": 0.02, "num": 128}}
    return {
        "`fixed`": variant({"kind": "fixed", "offset_us": MARGINS_US}),
        **{
            f"`tracking`, `{name}`": variant(_tracking(estimator=name))
            for name in ("max", "ewma", "quantile")
        },
        "`tracking`, `max` of 1,000": variant(_tracking(estimator="max", window=1000)),
        **{
            f"`tracking`, `quantile` of {window}": variant(_tracking(estimator="quantile", window=window))
            for window in (64, 128, 256)
        },
        "`auto`": variant(auto),
        "`auto`, choosing its period": variant({**auto, "max_period": 2}, frame={"period": 1}),
        **{f"`{kind}`": variant({"kind": kind, "margin_us": MARGINS_US}) for kind in KINDS if kind != "auto"},
        "A user's policy": variant({"kind": own_policy, "margin_us": MARGINS_US}),
        **{
            f"{name.title()} loads": variant(workload={"distribution": name})
            for name in ("normal", "uniform", "gamma")
        },
        "Correlation, spikes, steps and device spread": variant(
            workload={"correlation": 0.9, "spike_rate": 0.01, "spike_ms": 30, "device_spread": 0.1}
            | {"step_every_frames": 300, "step_scale": 1.3}
        ),
        "Capture replay, blocks": variant(workload=replayed),
        "Capture replay, in order": variant(workload={**replayed, "replay": "in_order"}),
        "Period 1, overloaded": variant(frame={"period": 1}),
        "Period 7": variant(frame={"period": 7}),
        "Half rate with tearing": variant(frame={"fps": 30, "tear_percent": 30}),
        "Early starts, no render thread": variant(frame={"early_start_ms": 2, "render_thread": False}),
        "`in_flight` throttle": variant(frame={"throttle": "in_flight"}),
        "`gdk_sample`, `in_flight` throttle": variant(
            {"kind": "gdk_sample", "margin_us": MARGINS_US}, frame={"throttle": "in_flight"}
        ),
        "GPU program of 12 commands": variant(gpu=_program()),
        "Variable refresh": variant(display={"refresh_hz": 120, "vrr_min_hz": 48}),
        **{f"The `{kind}` scaler": variant(scaling={"kind": kind}) for kind in ALL_SCALERS},
        "The `auto` policy and scaler": variant(auto, scaling={"kind": "auto"}),
        "50,000 settings, one device": variant(_tracking(12_500), run={"devices": 1, "frames": 10_000}),
        "37 settings by 3 jitters, 1,001 devices, 7,777 frames": variant(
            _tracking(37), workload={"jitter": [0.03, 0.1, 0.17]}, run={"devices": 1001, "frames": 7777}
        ),
        "1,000 workloads, one setting, 100 devices": variant(
            _tracking(1), workload={"jitter": {"start": 0.01, "stop": 0.3, "num": 1000}}, run={"devices": 100}
        ),
        "One setting, 65,536 devices": ONE_SETTING.study(),
        "Runs of 100 frames": variant(run={"devices": 16_384, "frames": 100}),
        "One setting, one device, 5 million frames": variant(
            _tracking(1), workload={"jitter": 0.14}, run={"devices": 1, "frames": 5_000_000}
        ),
    }


def rows(capture: Path) -> Iterator[tuple[str, str, str]]:
    """A shared machine's speed drifts, so each feature is timed in turn with the yardstick."""
    for name, study in _studies(capture).items():
        rate, yardstick_rate = sweep_rates(study, YARDSTICK)
        yield name, f"{rate / 1e6:,.0f} M/s", f"{rate / yardstick_rate:.2f}"
