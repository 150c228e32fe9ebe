import json
import sys

import numpy as np
import pytest
from scipy import signal

import framepace
from framepace.cli import main
from framepace.fitting import replays
from framepace.kernels.policies.catalogue import ALL_KINDS
from framepace.sweeps.simulate.tracing import trace_grid

FIXED = {"policies": ["fixed"], "miss_rate": 0.01}


def loads_ms(frames, correlation=0.0, seed=0):
    noise = np.random.default_rng(seed).normal(size=frames)
    return 8 * np.exp(0.1 * signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise))


def written(path, times_ms, header="gpu_graphics_ms"):
    np.savetxt(path, times_ms, fmt="%.3f", delimiter=",", header=header, comments="")
    return path


@pytest.fixture
def run(monkeypatch, capsys):
    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["framepace", "fit", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return command


def test_every_policy_is_ranked_with_its_frontier(tmp_path):
    fitted = framepace.fit(written(tmp_path / "game.csv", loads_ms(3000, 0.95)), miss_rate=0.01)
    assert {each.policy for each in fitted.recommendations} == set(ALL_KINDS)
    latencies_us = [each.latency_mean_us for each in fitted.recommendations if each.feasible]
    assert (np.diff(np.log(latencies_us)) > -0.05).all() and fitted.best.policy != "fixed"
    for each in fitted.recommendations:
        assert (np.diff([point.latency_mean_us for point in each.frontier]) > 0).all()
        assert each.frontier[-1].miss_rate <= each.miss_rate <= each.frontier[0].miss_rate
        assert float(trace_grid(fitted.grid(each))["missed"].mean()) == each.miss_rate


def test_the_interval_reflects_the_length_of_the_capture(tmp_path):
    short, long = (
        framepace.fit(written(tmp_path / "a.csv", loads_ms(n)), **FIXED).best for n in (1500, 30_000)
    )
    assert np.ptp(short.miss_rate_interval) > 2.5 * np.ptp(long.miss_rate_interval)
    assert short.feasible and short.settings["offset_us"] == pytest.approx(
        long.settings["offset_us"], abs=300
    )


def test_a_long_capture_is_sampled_to_the_same_answer(tmp_path, monkeypatch):
    path = written(tmp_path / "a.csv", loads_ms(30_000))
    in_order = framepace.fit(path, **FIXED).best
    monkeypatch.setattr(replays, "_MOST_FRAMES_IN_ORDER", 1000)
    sampled = framepace.fit(path, **FIXED).best
    assert sampled.settings["offset_us"] == pytest.approx(in_order.settings["offset_us"], abs=60)
    assert sampled.holdout.miss_rate == pytest.approx(in_order.holdout.miss_rate, rel=0.25)


def test_a_target_finer_than_the_capture_says_what_length_it_needs(tmp_path):
    fitted = framepace.fit(written(tmp_path / "a.csv", loads_ms(2000)), policies=["fixed"])
    assert (fitted.best.feasible, fitted.best.verdict, fitted.capture.supports_target) == (
        False,
        "unproven",
        False,
    )
    assert f"{fitted.capture.frames_needed:,} frames" in fitted.notes[0]
    enough = written(tmp_path / "b.csv", loads_ms(fitted.capture.frames_needed))
    assert framepace.fit(enough, policies=["fixed"]).best.feasible


def test_a_scene_that_did_not_choose_the_setting_shows_in_the_holdout(tmp_path):
    times_ms = loads_ms(4000)
    times_ms[3200:3800] += 4
    best = framepace.fit(written(tmp_path / "a.csv", times_ms), **FIXED).best
    assert [part.miss_rate > 0.3 for part in best.holdout.parts] == [False, False, False, True]
    assert best.miss_rate < 0.01 < best.holdout.miss_rate and best.verdict == "unproven"


def test_a_bounded_stage_is_fitted_at_its_safe_bound_beside_the_best_case(tmp_path):
    capture = framepace.read_capture(
        written(tmp_path / "a.csv", loads_ms(2000) * 0.6, "Frame"), columns={"interval_ms": "Frame"}
    )
    fitted = framepace.fit(capture, **FIXED)
    assert fitted.best.latency_mean_us == pytest.approx(2 * fitted.best.best_case.latency_mean_us, rel=0.03)
    assert capture.missing_measurement in fitted.notes[0]


def test_a_load_file_is_an_exact_pattern(tmp_path):
    path = tmp_path / "glitch.txt"
    path.write_text("Period: 60\nCpuUpdate: 60 1.0\nGpuGraphics: 59 8.0 1 12.0\n")
    best = framepace.fit(path, policies=["fixed"]).best
    assert best.feasible and best.settings["period"] == 1 and 13_000 <= best.latency_mean_us < 13_200


def test_a_locked_capture_is_refused_until_its_times_are_supplied(tmp_path, run):
    locked = (written(tmp_path / "a.csv", np.full(1000, 16.667), "Frame"), "--column", "interval_ms=Frame")
    status, out, error = run(*locked, "-o", tmp_path / "out")
    assert (status, out) == (2, "") and "--gpu-ms" in error and not (tmp_path / "out").exists()
    status, out, _ = run(
        *locked, "--cpu-ms=2", "--gpu-ms=4", "--gpu-scale=2", "--policy=fixed", "--miss-rate=1%", "--json"
    )
    assert status == 0 and 10_000 <= json.loads(out)["recommendations"][0]["latency_mean_us"] < 10_015


def test_an_overloaded_capture_is_explained(tmp_path, run):
    status, out, _ = run(
        written(tmp_path / "a.csv", 2.2 * loads_ms(1000)), "--policy=fixed", "--miss-rate=1%"
    )
    assert status == 0 and out.startswith("The game cannot hold 60 fps") and "more GPU time" in out


@pytest.mark.parametrize(
    ("option", "named"),
    [
        ("--fps=50", "50 fps"),
        ("--policy=fixd", "'fixed'"),
        ("--period=9", "--period"),
        ("--gpu-scale=-1", "--gpu-scale"),
        ("--max-period=0", "--max-period"),
        ("--current-period=8", "--current-period"),
        ("--max-latency-ms=-2", "--max-latency-ms"),
        ("--min-pixel-share=1.5", "--min-pixel-share"),
        ("--vrr-min-hz=200", "--vrr-min-hz"),
    ],
)
def test_a_bad_option_is_named(tmp_path, run, option, named):
    status, _, error = run(written(tmp_path / "a.csv", loads_ms(100)), option)
    assert status == 2 and named in error


def test_the_output_folder_is_never_mixed(tmp_path, run):
    capture, out = written(tmp_path / "a.csv", loads_ms(1000)), tmp_path / "out"
    options = (capture, "--policy=fixed", "--miss-rate=1%", "--json", "-o")
    assert run(*options, tmp_path)[0] == 2 and [path.name for path in tmp_path.iterdir()] == ["a.csv"]
    status, printed, _ = run(*options, out)
    saved = (out / "recommendation.json").read_text()
    assert status == 0 and json.loads(printed) == json.loads(saved)
    assert (out / "report.html").is_file() and (out / "lookup.csv").is_file()
    status, _, error = run(*options, out, "--fps=30")
    assert status == 2 and "--overwrite" in error and (out / "recommendation.json").read_text() == saved
    assert run(*options, out, "--fps=30", "--overwrite")[0] == 0
    assert framepace.Fit.load(out).best.interval_us == 33_334

    swept = tmp_path / "swept"
    framepace.sweep(framepace.Study(workload={"gpu_graphics_ms": 5}, run={"devices": 1}), folder=swept)
    assert run(*options, swept, "--overwrite")[0] == 2 and not (swept / "recommendation.json").exists()
    status, printed, _ = run(swept, "--miss-rate=10%", "--json")
    assert status == 0 and 5000 <= json.loads(printed)["recommendations"][0]["latency_mean_us"] < 5015
    (mine := tmp_path / "mine").mkdir()
    (mine / "recommendation.json").write_text("{}")
    assert run(*options, mine, "--overwrite")[0] == 2 and (mine / "recommendation.json").read_text() == "{}"
