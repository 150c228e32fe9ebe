import json
import math
from statistics import NormalDist

import numpy as np
import pytest

import framepace
from framepace.fitting import racing, recommending, sampling
from framepace.fitting.sampling import final_run
from framepace.fitting.wording import calls
from framepace.sweeps.simulate.execution import evaluate, run_on_threads
from framepace.sweeps.study.grid import grids_of

INTERVAL_US = 16_667
RUN = {"devices": 16, "frames": 600}


@pytest.fixture(autouse=True)
def fewer_misses(monkeypatch):
    monkeypatch.setattr(sampling, "_MOST_MISSES", 2_000)


def study(policy=None, run=RUN, frame=None, **workload):
    return framepace.Study(
        frame=frame or {},
        workload={"gpu_graphics_ms": 9, "jitter": 0.1, **workload},
        policy=policy or {"fixed": {"offset_us": range(0, INTERVAL_US, 1000)}},
        run=run,
    )


def rerun(fitted, chosen, name):
    grid = fitted.grid(chosen).with_run(seed=99, devices=512)
    return float(evaluate({grid.name: grid})[grid.name][name])


@pytest.mark.parametrize("target", [0.01, 0.001, 0.0001])
def test_one_lognormal_stage_gets_the_exact_offset_from_a_coarse_grid(target):
    best = framepace.fit(study(), miss_rate=target).best
    sigma = math.sqrt(math.log1p(0.1**2))
    log_load = NormalDist(math.log(9000) - sigma**2 / 2, sigma)
    exact_us = INTERVAL_US - math.exp(log_load.inv_cdf(1 - target))
    assert exact_us - 100 <= best.settings["offset_us"] <= exact_us
    assert best.feasible and best.miss_rate_interval[1] <= target
    assert best.confirmed_frames * target >= 2_000
    assert best.margin.margin_for_variance_us == pytest.approx(INTERVAL_US - exact_us - 9000, abs=200)


def test_a_steady_load_gets_the_last_scanline_that_fits():
    best = framepace.fit(study(jitter=0), miss_rate="1%").best
    assert best.settings == {"period": 1, "offset_us": math.ceil(517 * INTERVAL_US / 1125)}
    assert best.miss_rate == 0 and best.baseline.latency_mean_us == INTERVAL_US
    assert calls(best).splitlines() == [
        "device->SetFrameIntervalX(output, D3D12XBOX_FRAME_INTERVAL_60_HZ, 1, "
        "D3D12XBOX_FRAME_INTERVAL_FLAG_NONE);",
        "device->ScheduleFrameEventX(D3D12XBOX_FRAME_EVENT_ORIGIN, 7660, nullptr, "
        "D3D12XBOX_SCHEDULE_FRAME_EVENT_FLAG_NONE);",
    ]


def test_the_winner_is_confirmed_on_another_seed():
    seeds = []

    def watching(tasks, on_result):
        tasks = list(tasks)
        seeds.append({task.grid.run.seed for task in tasks})
        run_on_threads(tasks, on_result)

    fitted = framepace.fit(study(), miss_rate=0.01, executor=watching)
    assert seeds[1] == {0} and seeds[-2] == {1}  # between the baseline and the checks
    grid = fitted.grid(fitted.best).with_run(seed=1, devices=fitted.best.confirmed_frames // 600)
    assert evaluate({"fixed": grid})["fixed"]["miss_rate"] == fitted.best.miss_rate


def test_bursts_of_misses_get_more_frames():
    plain, bursty = (framepace.fit(study(correlation=each), miss_rate=0.01).best for each in (0, 0.99))
    assert bursty.feasible and bursty.confirmed_frames > plain.confirmed_frames


def test_a_loose_target_finds_the_dip_in_latency_and_not_the_least_margin():
    tracking = study({"tracking": {"margin_us": range(0, 4000, 100)}}, {"devices": 64, "frames": 600})
    swept = framepace.sweep(tracking)["tracking"]
    met = swept["latency_mean_us"].where(swept["miss_rate_high"] <= 0.5)
    assert met.idxmin() > met.dropna("margin_us")["margin_us"][0] + 300
    best = framepace.fit(tracking, miss_rate=0.5).best
    assert best.latency_mean_us < met.min() + 60
    assert abs(best.settings["margin_us"] - met.idxmin()) < 400


def test_the_period_is_chosen_and_an_impossible_target_is_an_answer():
    loads = {"cpu_update_ms": 11, "gpu_graphics_ms": 11, "jitter": 0.05}
    held = framepace.fit(study(frame={"period": [1, 2, 3]}, **loads), miss_rate=0.01).best
    assert held.feasible and held.settings["period"] == 2
    fitted = framepace.fit(study(gpu_graphics_ms=15), miss_rate=0.01)
    assert not fitted.best.feasible and fitted.best.verdict == "unreachable"
    assert fitted.best.miss_rate == pytest.approx(fitted.best.baseline.miss_rate, rel=0.1)
    assert fitted.best.unavoidable_share > 0.9 and str(fitted).startswith("The game cannot hold 60 fps")


def test_frames_that_are_always_late_do_not_meet_the_target():
    late = study(frame={"fps": 30, "throttle": "in_flight", "period": 2}, gpu_graphics_ms=10, jitter=0.02)
    late = late.model_copy(update={"workload": late.workload.model_copy(update={"cpu_update_ms": 30.0})})
    fitted = framepace.fit(late, miss_rate=0.01)
    trap = fitted.grid(fitted.best).with_values(offset_us=30_000)
    figures = evaluate({"fixed": trap})["fixed"]
    assert figures["miss_rate_high"] < 0.01 and figures["late_rate"] > 0.9
    assert fitted.best.feasible and rerun(fitted, fitted.best, "late_rate") <= 0.02


def test_sensitivity_follows_the_closed_form():
    best = framepace.fit(study(), miss_rate=0.01).best
    sigma = math.sqrt(math.log1p(0.1**2))
    log_load, lead_us = (
        NormalDist(math.log(9000) - sigma**2 / 2, sigma),
        INTERVAL_US - best.settings["offset_us"],
    )
    leads_us = {"throttle": lead_us, "load": lead_us / 1.1, "timing": lead_us - 500}
    assert {each.change: each.miss_rate for each in best.sensitivity} == pytest.approx(
        {change: 1 - log_load.cdf(math.log(each)) for change, each in leads_us.items()}, rel=0.12
    )


def test_spikes_longer_than_an_interval_are_unavoidable():
    best = framepace.fit(study(spike_rate=0.005, spike_ms=20), miss_rate=0.01).best
    assert best.unavoidable_share == pytest.approx(0.005 / best.miss_rate, rel=0.15)


def test_a_gpu_that_always_hangs_gets_no_setting():
    wait = {"op": "wait32", "address": 0, "mask": 3, "compare": "greater_equal", "value": 1, "per_frame": 1}
    hanging = framepace.Study(
        workload={"cpu_update_ms": 1},
        gpu={"compute": [{"op": "write32", "address": 0, "value": 1, "per_frame": 1}], "direct": [wait]},
        run={"devices": 1, "frames": 50, "warmup": 0},
    )
    for limit in (300, 0):
        fitted = framepace.fit(hanging, max_searches=limit)
        assert (fitted.best.verdict, fitted.best.settings, fitted.best.hang_rate) == ("hangs", {}, 1)
        assert (
            json.loads(json.dumps(fitted.to_dict(), allow_nan=False))["recommendations"][0]["miss_rate"]
            is None
        )
        assert "SetFrameIntervalX" not in str(fitted)


@pytest.mark.parametrize("cpu_ms", [1, 20])
def test_a_gpu_that_seldom_hangs_gets_no_setting_either(cpu_ms):
    def write(value):
        return {"op": "write32", "address": 0, "value": value, "per_frame": 2}

    wait = {"op": "wait32", "address": 0, "compare": "equal", "value": 1, "per_frame": 2}
    racing = framepace.Study(
        workload={"cpu_update_ms": cpu_ms, "jitter": 0.1},
        gpu={
            "compute": [write(1), {"op": "work", "ms": 3.7}, write(2)],
            "direct": [{"op": "work", "ms": 2}, wait],
        },
        run={"devices": 2048, "frames": 100, "warmup": 0},
    )
    assert 0 < framepace.sweep(racing)["fixed"]["hang_rate"] < 0.002
    assert framepace.fit(racing, miss_rate=0.01).best.verdict == "hangs"


def padded(frame, state, pad_us=0.0):
    return frame.duration_us + pad_us


def test_a_users_own_parameter_is_searched_between_its_values():
    fitted = framepace.fit(study({"mine": {"kind": padded, "pad_us": [0, 2000, 8000]}}), miss_rate=0.01)
    assert 2000 < fitted.best.settings["pad_us"] < 5000
    assert 0.003 < rerun(fitted, fitted.best, "miss_rate") <= 0.01


def test_a_sweep_over_jitter_gives_a_formula_and_a_table(tmp_path):
    jitters = [0.04, 0.08, 0.12, 0.16, 0.2]
    tree = framepace.sweep(study(jitter=jitters))
    fitted = framepace.fit(tree, miss_rate=0.01)
    offsets_us = [each.settings["offset_us"] for each in fitted.recommendations]
    [formula] = fitted.formulas
    assert np.abs(formula(jitters) - offsets_us).max() == pytest.approx(formula.worst_error_us)
    assert formula.worst_error_us < 100
    assert (formula(jitters) + formula.safe_shift_us <= np.add(offsets_us, 1e-6)).all()
    fitted.save(tmp_path)
    assert framepace.Fit.load(tmp_path).to_dict() == fitted.to_dict()
    rows = [line.split(",") for line in (tmp_path / "lookup.csv").read_text().splitlines()]
    assert [int(row[rows[0].index('"offset_us"')]) for row in rows[1:]] == offsets_us
    selected = framepace.fit(tree.sel(jitter=0.08), miss_rate=0.01)
    assert [each.scenario for each in selected.recommendations] == [{"jitter": 0.08}]


def test_each_frame_rate_is_a_scenario():
    swept = study({"fixed": {"offset_fraction": [0, 0.5]}}, frame={"fps": [30, 60]}, jitter=0)
    fitted = framepace.fit(swept, miss_rate=0.01)
    assert [each.scenario for each in fitted.recommendations] == [{"fps": 30}, {"fps": 60}]
    for each in fitted.recommendations:
        assert 9000 <= each.latency_mean_us == rerun(fitted, each, "latency_mean_us") < 9015
    assert framepace.fit(study(jitter=0), fps=120, miss_rate=0.01).best.interval_us == 8333


def test_too_many_scenarios_are_read_off_the_sweep_without_its_unfinished_cells(monkeypatch):
    tree = framepace.sweep(study(jitter=[0.05, 0.1, 0.15], frame={"period": [1, 2]}))
    node = tree["fixed"]
    met = node["latency_mean_us"].where(node["miss_rate_high"] <= 0.01)
    fitted = framepace.fit(tree, miss_rate=0.01, max_searches=2, executor=None)
    assert [each.latency_mean_us for each in fitted.recommendations] == met.min(
        ["period", "offset_us"]
    ).data.tolist()
    for variable in node.data_vars.values():
        variable.loc[{"jitter": 0.05}] = np.nan
        variable.loc[{"jitter": 0.1, "offset_us": slice(2000, None)}] = np.nan
    first, second, _ = framepace.fit(tree, miss_rate=0.01, max_searches=2).recommendations
    assert (first.verdict, first.feasible, second.settings["offset_us"]) == ("unfinished", False, 1000)
    monkeypatch.setattr(recommending, "MAX_RECOMMENDATIONS", 2)
    assert "2 of the 3 scenarios" in framepace.fit(tree, max_searches=0).notes[0]


def test_a_shortlist_of_many_choices_finds_as_good_a_setting(monkeypatch):
    windows = study({"tracking": {"window": [1, 2, 3, 4, 8, 64], "margin_us": range(0, 6000, 500)}})
    whole = framepace.fit(windows, miss_rate=0.01).best
    monkeypatch.setattr(racing, "_MOST_FAMILIES", 1)
    assert framepace.fit(windows, miss_rate=0.01).best.settings == whole.settings
    assert whole.settings["window"] == 64


def test_names_stay_text_in_a_notebook():
    fitted = framepace.fit(study({"<img src=x>": {"kind": "fixed"}}, jitter=0), miss_rate=0.1)
    assert "&lt;img src=x&gt;" in fitted._repr_html_() and "<img" not in fitted._repr_html_()


@pytest.mark.parametrize("rate", [0, 1, -0.1, math.nan, "lots", 1e-9])
def test_a_bad_target_is_refused(rate):
    with pytest.raises(framepace.InputError, match="miss rate"):
        framepace.fit(study(), miss_rate=rate)


def test_devices_are_added_where_they_are_the_unit():
    spread = framepace.Study(workload={"gpu_graphics_ms": 7, "device_spread": 0.1})
    best = framepace.fit(spread, miss_rate=0.001).best
    sigma = math.sqrt(math.log1p(0.1**2))
    slowness = NormalDist(math.log(7000) - sigma**2 / 2, sigma)
    true_rate = 1 - slowness.cdf(math.log(INTERVAL_US - best.settings["offset_us"]))
    assert best.feasible and 0.0002 < true_rate <= best.miss_rate_interval[1] <= 0.001


def test_one_listed_offset_gets_its_own_figures():
    fitted = framepace.fit(study({"fixed": {"offset_us": 3000}}, jitter=0), miss_rate=0.01)
    assert fitted.best.as_listed.settings == {"period": 1, "offset_us": 3000}
    assert fitted.best.as_listed.latency_mean_us == pytest.approx(INTERVAL_US - 3000, abs=15)
    assert (
        "As listed" in str(fitted) and framepace.fit(study(jitter=0), miss_rate=0.01).best.as_listed is None
    )


def notched(frame, state, margin_us=0.0, max_period=3):
    """Its lead is enough only in a narrow range of margins, and at the longest."""
    lead_us = (
        10_000.0 if abs(margin_us - 21_000) < 300 else 2_000.0 + 8_000 * abs(margin_us - 21_000) / 60_000
    )
    lead_us = 45_000.0 if margin_us > 40_000 else lead_us
    frame.period = lead_us / frame.interval_us + 1
    return lead_us


def test_what_a_study_lists_does_not_narrow_the_search_of_a_policy_that_changes_period():
    for listed in ([1000, 45_000], [1000, 21_000, 45_000]):
        best = framepace.fit(
            study({"mine": {"kind": notched, "margin_us": listed}}, jitter=0), miss_rate=0.01
        ).best
        assert best.changes_period and best.latency_mean_us == pytest.approx(10_000, abs=20)


def test_a_margin_may_be_negative():
    spiky = study(
        {"tracking": {"estimator": "max", "window": 128}}, jitter=0.02, spike_rate=0.004, spike_ms=3
    )
    assert framepace.fit(spiky, miss_rate=0.2).best.settings["margin_us"] < 0


def test_a_later_choice_may_hold_a_frame_rate_that_the_first_cannot():
    loads = {"cpu_update_ms": 10, "cpu_render_ms": 10, "gpu_graphics_ms": 1, "jitter": 0}
    best = framepace.fit(
        study(frame={"period": 2, "render_thread": [False, True]}, **loads), miss_rate=0.01
    ).best
    assert best.feasible and best.settings["render_thread"] is True


@pytest.mark.parametrize(("jitter", "frames"), [(0, 16), (0.01, 125)])
def test_devices_whose_frames_are_all_alike_run_few_of_them(jitter, frames):
    study = framepace.Study(workload={"gpu_graphics_ms": 7, "device_spread": 0.1, "jitter": jitter})
    run = final_run(grids_of(study)["fixed"], target=1e-4, misses=1000).run
    assert run.frames == frames and run.devices >= 80_000
