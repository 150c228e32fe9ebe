import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from framepace.console import Display, GpuCosts, Resolution, run_standard_game
from framepace.kernels.limits import STAGE_KEYS
from framepace.sweeps.base.errors import InputError

WORKED = sorted((Path(__file__).parents[1] / "worked").glob("*.toml"))
AT_100_HZ = {"display": Display(refresh_hz=100, lines=1000), "interval_us": 10_000}


def tracking_pacer(policy, interval_us, period):
    durations = []

    def pacer(statistics):
        if statistics is None:
            return policy["offset_us"], period
        durations.append(statistics.duration_us)
        window = durations[-policy["window"] :]
        measured_us = {"max": max(window), "mean": sum(window) // len(window)}[policy["estimator"]]
        return min(max(period * interval_us - measured_us - policy["margin_us"], 0), interval_us - 1), period

    return pacer


def steps_scaler(budget_us, shares):
    calm = 0

    def scaler(seen, remaining_us, share):
        nonlocal calm
        calm = calm + 1 if 8 * seen.gpu_us < 7 * budget_us else 0
        shares.append(seen.pixel_share)
        if seen.gpu_us > budget_us:
            return share - 112 / 1024
        if calm == 5:
            calm = 0
            return share + 64 / 1024
        return share

    return scaler


@pytest.mark.parametrize("path", WORKED, ids=lambda path: path.stem)
def test_worked_trace(path):
    study = tomllib.loads(path.read_text())
    frame, ((kind, policy),) = study["frame"], study["policy"].items()
    loads_us = (pd.read_csv(path.with_suffix(".loads.csv"))[list(STAGE_KEYS)] * 1000).round().astype(int)
    interval_us = 1_000_000 // frame["fps"]
    swap_chain = {key: frame[key] for key in ("buffers", "throttle", "tear_percent") if key in frame}
    scaling, shares = study.get("scaling"), []
    trace = run_standard_game(
        np.resize(loads_us.to_numpy(), (study["run"]["frames"], 5)),
        display=Display(**study["display"], **swap_chain),
        interval_us=interval_us,
        offset_us=policy["offset_us"],
        period=frame["period"],
        pacer=tracking_pacer(policy, interval_us, frame["period"]) if kind == "tracking" else None,
        render_thread=frame["render_thread"],
        early_start_us=frame["early_start_ms"] * 1000 if "early_start_ms" in frame else None,
        resolution=scaling and Resolution(scaler=steps_scaler(scaling["budget_ms"] * 1000, shares)),
    )
    expected = pd.read_csv(path.with_suffix(".expected.csv")).to_dict("list")
    assert shares == expected.pop("pixel_share", [])[:-1]
    assert {name: trace[name].values.tolist() for name in expected} == expected


@pytest.mark.parametrize(("engines", "done_us"), [(["pfp"], 8200), ([], 8000)])
def test_gpu_sync_example(engines, done_us):
    def program(console, n):
        console.compute.work(3000)
        console.compute.signal("culled", 1 + n)
        console.direct.work(2000)
        console.direct.wait_x("culled", 1 + n, engines=engines)
        console.direct.work(4000)

    costs = GpuCosts(pfp_refill_us=200)
    trace = run_standard_game([[1000, 0, 0, 0, 0]] * 8, **AT_100_HZ, gpu_program=program, costs=costs)
    assert trace.done_us.values.tolist() == [done_us + 10_000 * n for n in range(8)]
    assert trace.attrs == {"interval_us": 10_000, "refresh_us": 10_000, "hung": 0}


@pytest.mark.parametrize("early_start_us", [None, 0, 50_000])
def test_gpu_hang_example(early_start_us):
    def program(console, n):
        console.compute.work(3000)
        console.compute.write_32bit_value(0, 1 + n)
        console.direct.work(2000)
        console.direct.wait_32bit_value_x(0, "greater_equal", 1 + n, 0x3)
        console.direct.work(4000)

    loads_us = [[1000, 0, 0, 0, 0]] * 8
    trace = run_standard_game(loads_us, **AT_100_HZ, gpu_program=program, early_start_us=early_start_us)
    assert (trace.sizes["frame"], trace.attrs["hung"]) == (3, 1)


def test_frame_that_is_presented_on_a_slots_start_still_sets_that_slots_offset():
    loads_us = [[5000, 0, 0, 0, 0], [0] * 5]
    trace = run_standard_game(loads_us, **AT_100_HZ, offset_us=5000, pacer=lambda _: (0, 1))
    assert (trace.present_us[0], trace.flip_us[0], trace.origin_us[1]) == (10_000, 10_000, 10_000)


def test_zero_length_frame_that_flips_on_a_slots_start_still_sets_that_slots_offset(make_console):
    console = make_console(5000)

    def game():
        yield console.sleep(10_000)
        for _ in range(2):
            _, token, _ = yield console.wait_frame_event_x("origin")
            console.schedule_frame_event_x("origin", 0)
            yield console.present_x(token)

    trace = console.run(game())
    assert (trace.start_us[0], trace.flip_us[0], trace.origin_us[1]) == (10_000, 10_000, 10_000)


def test_pacer_changes_the_period_and_sees_lagged_frames():
    seen = []

    def pacer(statistics):
        seen.append(statistics and statistics.frame)
        return 0, 2

    trace = run_standard_game(np.zeros((4, 5), int), **AT_100_HZ, largest_period=2, pacer=pacer)
    assert (trace.deadline_us - trace.origin_us).values.tolist() == [10_000, 20_000, 20_000, 20_000]
    assert seen == [None, None, 0, 1]


def test_bad_request_is_named():
    with pytest.raises(InputError, match="offset is 10000"):
        run_standard_game([[0] * 5], **AT_100_HZ, pacer=lambda _: (10_000, 1))
