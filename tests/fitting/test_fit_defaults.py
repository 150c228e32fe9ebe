"""The baseline, the default target and the limits, on one capture and on several."""

import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import framepace
from benchmarks.console_logs import Devkit, as_logged, exact_log
from framepace.fitting.entries import Holdout
from framepace.fitting.ranking import Goal, Standings, rank
from framepace.fitting.replays import replayed
from framepace.fitting.sources import opened
from framepace.fitting.trials import measure
from framepace.fitting.wording import answer, confidence
from framepace.sweeps.captures import Capture
from framepace.sweeps.captures.recording import Recording

INTERVAL_US = 16_667
FIXED = {"policies": ["fixed"]}


def game(gpu_ms=8.0, cpu_ms=0.0, frames=4000, noise=0.03, seed=0, name="game.csv", hitches=0):
    loads_us = np.zeros((frames, 5), np.int32)
    loads_us[:, 0] = 1000 * cpu_ms
    loads_us[:, 3] = 1000 * gpu_ms * np.exp(noise * np.random.default_rng(seed).normal(size=frames))
    loads_us[np.linspace(300, frames - 300, hitches).astype(int), 3] = 22_000
    return Capture(Path(name), "plain", loads_us, {"cpu_update_ms": "", "gpu_graphics_ms": ""})


def saved(capture, folder):
    capture.to_dataframe().to_csv(path := folder / capture.path, index=False)
    return path


def test_hitches_are_not_swallowed_with_a_longer_period():
    fitted = framepace.fit(game(hitches=12), **FIXED)
    best, today = fitted.best, fitted.best.baseline
    assert today.settings == {"period": 1, "offset_us": 0} and today.miss_rate == 0.003
    assert fitted.target_miss_rate == pytest.approx(0.004)
    assert (best.verdict, best.settings["period"], best.buffers) == ("met", 1, 2)
    assert best.latency_mean_us < 9200 and best.miss_rate <= 0.004
    assert best.safer.miss_rate < best.miss_rate and "It saves 7." in str(fitted).splitlines()[0]


def test_a_given_target_is_absolute_and_its_cost_is_stated():
    fitted = framepace.fit(game(hitches=12), miss_rate="0.1%", **FIXED)
    assert (fitted.target_miss_rate, fitted.best.settings["period"], fitted.best.buffers) == (0.001, 2, 3)
    assert "It costs 5." in str(fitted) and "from 0.3 % to 0 %" in str(fitted)


@pytest.mark.parametrize("limit", [{"max_period": 1}, {"max_latency_ms": 18}])
def test_a_limit_is_kept_even_where_it_loses_the_target(limit):
    best = framepace.fit(game(hitches=12), miss_rate="0.1%", **limit, **FIXED).best
    assert (best.verdict, best.settings["period"]) == ("unreachable", 1) and best.latency_mean_us < 9200


@pytest.mark.parametrize(
    ("options", "period"),
    [({}, 2), ({"current_period": 3}, 3), ({"period": [3, 4]}, 3), ({"current_period": 1}, 1)],
)
def test_the_baseline_is_the_shortest_period_that_serves(options, period):
    fitted = framepace.fit(game(11, 11), **options, **FIXED)
    best = fitted.best
    assert best.baseline.settings["period"] == period
    assert fitted.target_miss_rate == pytest.approx(min(best.baseline.miss_rate + 0.001, 1))
    assert best.latency_mean_us < best.baseline.latency_mean_us and best.miss_rate <= 0.001


@pytest.mark.parametrize("miss_rate", [None, "1%"])
def test_a_game_that_stalls_cannot_hold_its_rate_and_is_not_slowed(miss_rate):
    stalling = game()
    stalling.loads_us[200::400, 3] = 900_000
    fitted = framepace.fit(stalling, miss_rate=miss_rate, **FIXED)
    assert fitted.best.verdict == "unreachable" and fitted.best.miss_rate < 0.02
    assert str(fitted).startswith("The game cannot hold 60 fps")
    assert fitted.best.latency_mean_us <= fitted.best.baseline.latency_mean_us


def test_a_fixed_offset_leaves_room_where_scenes_differ():
    scenes = game(noise=0.005)
    scenes.loads_us[:, 3] = scenes.loads_us[:, 3] * np.repeat([0.8, 1, 0.9, 0.85, 1, 0.8, 0.95, 0.9], 500)
    steady, varied = (framepace.fit(each, **FIXED).best for each in (game(noise=0.005), scenes))
    assert steady.latency_mean_us < 8200 and 8500 < varied.latency_mean_us < 9600


def test_a_policy_that_fails_its_hold_out_gives_way_to_one_a_little_slower():
    levels = [game(gpu_ms, noise=0.002, seed=n) for n, gpu_ms in enumerate([8, 8, 8, 8.1])]
    first, second = framepace.fit(levels, policies=["fixed", "tracking"], period=1).recommendations
    assert (first.policy, first.verdict, second.verdict) == ("tracking", "met", "unproven")
    assert second.latency_mean_us < 1.02 * first.latency_mean_us


def test_the_simpler_policy_wins_where_it_is_as_good():
    assert framepace.fit(game(noise=0.001), policies=["tracking", "fixed"], period=1).best.policy == "fixed"


def test_an_entry_rebuilds_as_a_study_and_the_periods_bind_every_policy():
    straddling = game(10)
    straddling.loads_us[:, 0] = 1000 * np.repeat([2, 10] * 4, 500)
    fitted = framepace.fit(straddling, policies=["auto", "fixed"], max_period=2)
    assert fitted.best.baseline.settings["period"] == 2
    for each in fitted.to_dict()["recommendations"]:
        period = each["settings"].pop("period")
        study = framepace.Study(
            frame={"period": period},
            workload={"capture": straddling, "replay": "in_order"},
            policy={"mine": {"kind": each["kind"], **each["settings"]}},
            run={"devices": 1, "warmup": 0, "frames": straddling.frames},
        )
        assert framepace.sweep(study)["mine"]["latency_mean_us"] == each["latency_mean_us"]
    assert fitted.trials["max_period"].max() == 2


def test_a_users_policy_is_raced(tmp_path):
    (file := tmp_path / "pacers.py").write_text(
        "def last(frame, state, margin_us=0.0):\n    return frame.duration_us + margin_us\n"
    )
    fitted = framepace.fit(game(), policies=[f"{file}:last", "fixed"], period=1)
    assert [each.kind for each in fitted.recommendations] == ["fixed", "pacers.py:last"]
    assert "Your policy" in str(fitted) and tmp_path.name not in json.dumps(fitted.to_dict())


def test_one_setting_serves_every_level(tmp_path, command):
    levels = [game(gpu_ms, seed=n, name=f"level{n}.csv") for n, gpu_ms in enumerate([6, 7, 11, 8])]
    paths = [saved(each, tmp_path) for each in levels]
    (tmp_path / "notes.md").write_text("Recorded on Monday.")
    fitted = framepace.fit(tmp_path, **FIXED)
    [best] = fitted.recommendations
    assert [each.name for each in best.captures] == [each.name for each in paths]
    assert best.decided_by == "level2.csv" and all(each.holds_target for each in best.captures)
    assert best.settings == framepace.fit(levels[2], **FIXED).best.settings
    # Without the heaviest level, the others choose an offset that fails on it.
    assert best.holdout.unit == "capture" and best.verdict == "unproven"
    assert [part.miss_rate > 0.5 for part in best.holdout.parts] == [False, False, True, False]
    [other] = measure([replayed(fitted.grid(best), Recording.of(levels[0]))])
    assert other.latency_mean_us[0] == best.captures[0].latency_mean_us
    printed = command("fit", tmp_path / "level*.csv", paths[0], "--policy=fixed", "--json").stdout
    assert json.loads(printed)["recommendations"] == fitted.to_dict()["recommendations"]
    assert framepace.fit(fitted).to_dict()["recommendations"] == fitted.to_dict()["recommendations"]


def test_levels_share_the_longest_baseline_period_and_have_their_own_targets():
    fitted = framepace.fit([game(11, 11), game(hitches=8, cpu_ms=14)], **FIXED)
    first, second = fitted.best.captures
    assert (first.name, second.name) == ("game.csv", "game.csv (2)")
    assert first.baseline.settings == second.baseline.settings == {"period": 2, "offset_us": 0}
    assert first.target_miss_rate == 0.001 < second.target_miss_rate == fitted.target_miss_rate


def test_an_unusable_file_is_named_and_the_rest_are_not_used(tmp_path):
    saved(game(), tmp_path)
    (tmp_path / "empty.csv").write_text("")
    with pytest.raises(framepace.InputError, match=r"(?s)1 of the 2 captures.*empty\.csv"):
        framepace.fit(tmp_path)
    with pytest.raises(framepace.InputError, match="no such file"):
        framepace.fit(tmp_path / "*.json")


def test_variable_refresh_is_set_beside_a_fixed_display():
    fitted = framepace.fit(game(), vrr_min_hz=40, flip_lead_us=500, period=1, **FIXED)
    [fixed_display] = [each for each in fitted.best.sensitivity if each.change == "fixed_display"]
    assert fitted.best.miss_rate <= 0.001 < 0.02 < fixed_display.miss_rate and "Fixed display" in str(fitted)
    assert 60 * (1 - 0.006) <= fitted.best.achieved_fps < 60 * (1 - 0.003)
    assert fitted.best.latency_mean_us > 8500


def test_scaling_keeps_the_most_pixels_that_hold_the_target():
    heavy = game(20, noise=0.002)
    assert framepace.fit(heavy, period=1, **FIXED).best.verdict == "unreachable"
    fitted = framepace.fit(heavy, min_pixel_share=0.3, period=1, **FIXED)
    best, most = fitted.best, (INTERVAL_US / 20_150 - 0.375) / 0.625
    assert best.verdict == "met" and 0.96 * most < best.pixel_share_mean < 1.01 * most
    assert measure([fitted.grid(best)])[0].pixel_share_mean[0] == best.pixel_share_mean
    assert best.scaling["min_pixel_share"] == 0.3 and len(best.pixel_frontier) >= 3
    assert (np.diff([each.latency_mean_us for each in best.pixel_frontier]) > 0).all()


def test_the_order_of_merit():
    rows = {  # rate, upper limit, latency, too slow
        "met": (0.008, 0.01, 12.0, False),
        "met, slower": (0.0, 0.001, 13.0, False),
        "unproven": (0.009, 0.02, 10.0, False),
        "near": (0.02, 0.03, 11.0, False),
        "far": (0.2, 0.3, 9.0, False),
        "too slow": (0.0, 0.001, 40.0, True),
        "hangs": (np.inf, np.inf, np.inf, False),
        "unfinished": (np.nan, np.nan, np.nan, False),
    }
    rate, high, latency, too_slow = map(np.array, zip(*reversed(rows.values()), strict=True))
    zeros = np.zeros(len(rows), int)
    standings = Standings(zeros, zeros, rate, rate, high, latency, zeros + np.nan, zeros, too_slow, zeros > 0)
    assert rank(standings, Goal(0.01)).tolist() == list(reversed(range(len(rows))))


def test_a_very_short_capture_is_not_learnt_by_heart():
    short = game(frames=120)
    fitted = framepace.fit(short, period=1, **FIXED)
    assert fitted.best.latency_mean_us > short.loads_us[:, 3].max() + 400
    assert fitted.best.verdict == "unproven" and "too short" in str(fitted)


def test_a_frame_log_brings_its_own_hardware(tmp_path):
    devkit = Devkit(
        frames=400, period=2, cpu=0.5, gpu=0.7, offsets=(0, 0.9), stall_rate=0.02, flip_lead_us=700
    )
    as_logged(exact_log(devkit), devkit).to_csv(log := tmp_path / "log.csv", index=False)
    fitted = framepace.fit(log, period=2, **FIXED)
    assert fitted.best.interval_us == 16_683 and "59.94 Hz" in str(fitted)
    assert fitted.study.display.flip_lead_us == pytest.approx(700, abs=200)
    given = framepace.fit(log, fps=30, flip_lead_us=0, period=2, **FIXED)
    assert (given.best.interval_us, given.study.display.flip_lead_us) == (33_366, 0)


def test_time_that_no_stage_explains_is_not_taken_for_slack():
    capture = replace(game(5, 4, frames=400), intervals_ms=np.full(400, 19.0), bound_is_safe=False)
    fitted = framepace.fit(capture, **FIXED)
    assert (
        str(fitted).startswith("The game cannot hold 60 fps: it reaches")
        and fitted.best.achieved_fps < 1000 / 19
    )
    assert "try --fps 40." in " ".join(str(fitted).split()) and "too short" not in str(fitted)
    assert framepace.fit(capture, fps=30, **FIXED).best.latency_mean_us > 24_000


def test_stalls_are_told_from_overload():
    stalling = game()
    stalling.loads_us[50::100, 3] = 480_000
    fitted = framepace.fit(stalling, **FIXED)
    assert "about 480 ms each" in fitted.best.notes[0] and "--fps" not in str(fitted)


@pytest.mark.parametrize(
    ("missed", "clearly", "words"),
    [(9, False, "9 of 4,000 frames missed."), (14, False, "12, and so small"), (40, True, "Capture more")],
)
def test_a_hold_out_is_told_in_frames(missed, clearly, words):
    holdout = Holdout(
        miss_rate=missed / 4000,
        latency_mean_us=1,
        parts=[],
        frames=4000,
        target_miss_rate=0.003,
        clearly_misses=clearly,
    )
    best = framepace.fit(game(), period=1, **FIXED).best
    assert best.holdout.frames == 4000
    assert words in confidence(best.model_copy(update={"holdout": holdout}), 0.003, on_capture=True)


@pytest.mark.parametrize(
    "flags", [[], ["--fps", "59.94", "--period", "1", "--policy", "auto"], ["-o", "a b"]]
)
def test_the_printed_commands_export_the_printed_setting(tmp_path, monkeypatch, command, flags):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("framepace.fitting.sources.ALL_KINDS", ["auto"])
    saved(game(frames=300, name="my game.csv"), tmp_path)
    printed = command("fit", "my game.csv", *flags).stdout
    for line in printed.splitlines():
        if line.startswith("    framepace "):
            exported = command(*shlex.split(line)[1:])
    assert re.search(r"target_miss_rate [\d.]+", printed)[0] in exported.stderr
    assert (tmp_path / "pacer.h").exists()


def test_a_limit_that_loses_the_target_is_blamed_and_the_game_is_not():
    fitted = framepace.fit(game(11, 11), max_period=1, **FIXED)
    assert "limits that you set" in str(fitted) and "It saves" not in str(fitted)
    assert fitted.best.notes == ["No period over 1 was tried. For more time a frame, try --period 2."]
    fitted = framepace.fit(game(hitches=12), max_latency_ms=5, **FIXED)
    assert fitted.best.verdict == "unreachable" and not fitted.best.notes
    assert "not met within the latency limit" in str(fitted) and "explain" not in str(fitted)


def test_a_neighbour_keeps_the_policy_unless_another_is_clearly_better():
    best = framepace.fit(game(), policies=["fixed", "tracking"], period=1, miss_rate="1%").best
    assert best.policy == best.safer.policy == "fixed"
    assert best.safer.settings["offset_us"] < best.settings["offset_us"]


def test_offset_0_is_not_sold_as_a_new_offset():
    full = game(16.66, 16.66, noise=0)
    assert "Recommended   the same." in str(framepace.fit(full, **FIXED))
    assert str(framepace.fit(full, current_period=3, **FIXED)).startswith("At 60 fps, use period 2.")


def test_a_fit_that_a_shell_saved_as_utf_16_loads(tmp_path):
    fitted = framepace.fit(game(frames=200), period=1, **FIXED)
    (file := tmp_path / "fit.json").write_text(json.dumps(fitted.to_dict()), "utf-16")
    assert opened(file).to_dict() == fitted.to_dict()


def test_scaling_under_variable_refresh_keeps_pixels_too():
    best = framepace.fit(game(20, noise=0.002), min_pixel_share=0.3, vrr_min_hz=48, period=1, **FIXED).best
    assert best.verdict == "met" and 0.7 < best.pixel_share_mean < 0.76


def test_the_heaviest_level_decides_even_where_none_misses():
    levels = [game(gpu_ms, noise=0, frames=200, name=f"{gpu_ms}.csv") for gpu_ms in (5, 9, 7)]
    assert framepace.fit(levels, period=1, **FIXED).best.decided_by == "9.csv"


def test_auto_is_judged_by_its_latency_in_long_play():
    """Rare hitches that an earlier start would save make it ever more cautious."""
    capture = game(noise=0.1, frames=6000)
    capture.loads_us[[2500, 4000, 5500], 3] = 16_000
    fitted = framepace.fit(capture, policies=["auto"], max_period=1)
    tried = fitted.trials.query("step == 'scan' and load_scale == 1")
    grid = replayed(fitted.grid(fitted.best), Recording.of(capture))
    grid = grid.with_values(target_miss_rate=tried.target_miss_rate.tolist())
    once, at_length = measure([grid, grid.with_run(frames=18 * capture.frames)])
    assert (at_length.latency_mean_us > 1.1 * once.latency_mean_us).any()
    assert (at_length.latency_mean_us <= 1.021 * tried.long_play_latency_us).all()
    climbing = fitted.best.model_copy(update={"latency_mean_us": 12_000, "long_play_latency_us": 15_667})
    assert "12.00 ms (15.67 ms in long play)" in answer(climbing, 0.001)
    assert "It saves 1.00 ms" in answer(climbing, 0.001)
    assert climbing.model_copy(update={"max_latency_us": 14_000}).is_too_slow
