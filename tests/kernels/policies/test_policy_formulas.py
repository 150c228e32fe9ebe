"""Each rule against leads worked out from its formula in docs/policies.md.

At 20 fps the interval is 50,000 us, a second is 20 frames, and a GPU time is the frame's duration.
"""

import math

import pytest

from framepace.sweeps.simulate.tracing import trace_columns

INTERVAL_US = 50_000
WAVE = [4000, 6001, 2000, 9000, 3000, 1000]

WORKED = {
    "mean": (
        {"kind": "tracking", "window": 3, "margin_us": 100},
        WAVE,
        [4100, 5100, 4100, 5767, 4766, 4433],  # 10001 // 2, 12001 // 3, 17001 // 3, ...
    ),
    "max": (
        {"kind": "tracking", "estimator": "max", "window": 2, "margin_us": 100},
        WAVE,
        [4100, 6101, 6101, 9100, 9100, 3100],
    ),
    "quantile": (
        {"kind": "tracking", "estimator": "quantile", "quantile": 0.6, "window": 4, "margin_us": 0},
        WAVE,
        [4000, 6001, 4000, 6001, 6001, 3000],  # ranks 1, 2, 2, 3, 3, 3
    ),
    "ewma": (
        {"kind": "tracking", "estimator": "ewma", "window": 7, "margin_us": 0},
        [4000, 8000, 1000, 4400],
        [4000, 5000, 4000, 4100],  # weight 1 / 4
    ),
    "gdk_sample waits for two frames, then keeps eight": (
        {"kind": "gdk_sample"},
        [8000, *[4000] * 8],
        [50_000, *(25_000 + 4000 + 4000 / n for n in range(2, 9)), 29_000],
    ),
    "gamescope decays, and jumps only past 825 us": (
        {"kind": "gamescope"},
        [3825, 3842, 1842, 9000],
        [3016.5 + 1650, 3842 + 1650, 3802 + 1650, 9000 + 1650],
    ),
    # a = 0.1 and b = 1 / 120. (m, v): (600, 6000), (1140, 5995), (1126, 5995 * 119 / 120), (2126, 10000).
    "kwin": (
        {"kind": "kwin"},
        [6000, 6000, 1000, 11_126],
        [15_100, 15_630, 1126 + 5995 * 119 / 60 + 2500, 24_626],
    ),
    "mutter halves the gap each second, and rises at once": (
        {"kind": "mutter"},
        [9000, *[1000] * 59, 7000],
        [*[10_000] * 39, *[6000] * 20, 4000, 8000],
    ),
    "dxvk ignores one spike, and holds two for five frames": (
        {"kind": "dxvk"},
        [2000, 2000, 9000, 2000, 2000, 8000, 7000, *[2000] * 7],
        [*[3000] * 6, *[8000] * 6, 3000, 3000],
    ),
    # After n rising frames the rank is ceil(0.9 n); once 60 are held it is the seventh largest.
    "chromium": (
        {"kind": "chromium"},
        [100 * n for n in range(1, 66)],
        [1000 + 100 * (-(-9 * n // 10) if n <= 60 else n - 6) for n in range(1, 66)],
    ),
    "margin_us replaces the margin": ({"kind": "gamescope", "margin_us": 7}, [9000], [9007]),
    "other constants can be set": ({"kind": "gamescope", "decay": 0.5}, [1000], [3650]),
}


@pytest.mark.parametrize("name", WORKED)
def test_worked_leads(replaying, name):
    policy, durations_us, leads_us = WORKED[name]
    lag = 3 if policy["kind"] == "gdk_sample" else 1
    requests = trace_columns(replaying([*durations_us, *[1000] * lag], policy, fps=20))["request_us"]
    assert requests.tolist() == [0] * lag + [math.floor(INTERVAL_US - lead_us) for lead_us in leads_us]


def test_gdk_sample_leaves_out_frames_over_100_ms(replaying):
    columns = trace_columns(replaying([4000, 4000, 100_001, *[4000] * 3], {"kind": "gdk_sample"}, fps=20))
    assert columns["request_us"][4:].tolist() == [21_000, 21_000]


@pytest.mark.parametrize(
    ("margin_us", "period", "request_us"),
    [(45_999, 1, 1), (46_000, 2, 49_999), (60_000, 2, 36_000), (110_000, 3, 36_000), (500_000, 3, 100)],
)
def test_gdk_sample_sets_the_period_and_caps_the_lead(replaying, margin_us, period, request_us):
    columns = trace_columns(replaying([4000] * 40, {"kind": "gdk_sample", "margin_us": margin_us}, fps=20))
    assert columns["request_us"][4] == request_us
    assert columns["deadline_us"][-1] == (columns["slot"][-1] + period) * INTERVAL_US


def test_gdk_sample_looks_further_back_past_frames_over_100_ms(replaying):
    gpu_us = [12_000, *[4000] * 6, 100_001, *[4000] * 5]
    requests = trace_columns(replaying(gpu_us, {"kind": "gdk_sample", "max_period": 1}, fps=20))["request_us"]
    # The first frame is among the newest eight until the ninth short one is seen.
    assert requests[9:11].tolist() == [50_000 - 25_000 - 5000, 50_000 - 25_000 - 4000]
