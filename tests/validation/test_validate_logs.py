import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import framepace
from benchmarks.console_logs import TIMES, Devkit, as_logged, exact_log
from benchmarks.validate_logs import OTHER_RULES, drawn_devkit
from framepace.sweeps.captures.frame_log import read_frame_log
from framepace.validation import logs
from framepace.validation.hardware import fit_hardware

BUSY = Devkit(frames=700, period=2, cpu=0.5, gpu=0.7, offsets=(0, 0.9), stall_rate=0.02, flip_lead_us=700)
CALM = Devkit(frames=200, offsets=(0, 0), stall_rate=0, gpu=0.3, noise_us=20)
played = cache(exact_log)


def log_of(devkit):
    return as_logged(played(replace(devkit, noise_us=0, dropped=0)), devkit)


@pytest.fixture
def saved(tmp_path):
    def save(log):
        (log_of(log) if isinstance(log, Devkit) else log).to_csv(tmp_path / "log.csv", index=False)
        return tmp_path / "log.csv"

    return save


@pytest.fixture
def validated(saved, monkeypatch):
    """Leaves out the replay, which takes most of the time."""
    monkeypatch.setattr(logs, "replay_log", lambda *_: None)
    return lambda log: framepace.validate(saved(log))


def verdicts(result):
    return {name: rule.verdict for name, rule in result.rules.items()}


@pytest.mark.parametrize(
    "devkit",
    [
        BUSY,
        replace(BUSY, noise_us=30, dropped=0.1),
        replace(BUSY, throttle="in_flight", refresh_hz=60, flip_lead_us=0, noise_us=10, render_thread=True),
        replace(BUSY, throttle="in_flight", refresh_hz=119.88, refreshes=3, period=3, cpu=0.9, noise_us=10),
        replace(BUSY, early_start_us=1000, noise_us=10),
        replace(BUSY, tear_percent=30, noise_us=10),
    ],
)
def test_hidden_values_are_found(validated, devkit):
    result = validated(devkit)
    assert result.fitted.refresh_hz == pytest.approx(devkit.refresh_hz, abs=0.005)
    assert result.fitted.throttle == devkit.throttle
    assert 0.8 * devkit.tear_percent <= result.fitted.tear_percent <= devkit.tear_percent
    low_us, high_us = result.fitted.flip_lead_range_us
    assert low_us <= devkit.flip_lead_us <= high_us
    assert result.fitted.flip_lead_us in (None, pytest.approx(devkit.flip_lead_us, abs=100))
    assert not result.broken_rules
    for name in ("flip", "latch", "origin", f"throttle_{devkit.throttle}"):
        rule = result.rules[name]
        assert (rule.verdict, rule.agreed) == ("holds", rule.tested)
        assert rule.guess_agreed < rule.agreed


def test_lead_is_found_to_100_us(validated):
    result = validated(replace(BUSY, frames=2000, noise_us=20))
    assert result.fitted.flip_lead_us == pytest.approx(700, abs=100)


@pytest.mark.parametrize("lines", [1125, 2250, 1000])
def test_lines_are_found(validated, lines):
    result = validated(replace(BUSY, frames=300, lines=lines))
    scanline = result.rules["scanline"]
    assert (result.fitted.lines, scanline.agreed) == (lines, scanline.tested)
    assert scanline.guess_agreed < scanline.agreed


@pytest.mark.parametrize("rule", OTHER_RULES)
def test_rule_that_we_lack_is_reported(validated, rule):
    broken, run = OTHER_RULES[rule]
    result = validated(replace(BUSY, other_rule=rule, **{"noise_us": 10, "dropped": 0.02, **run}))
    assert broken <= {each.name for each in result.broken_rules}
    assert "DISAGREES" in str(result)


def test_first_disagreement_is_named_by_frame_and_row(validated):
    log = log_of(replace(CALM, period=2, refreshes=2))
    log.loc[[50, 90, 130], "flip_us"] -= 16_683
    first = validated(log).rules["flip_not_early"].disagreements[0]
    assert (first.frame, first.row) == (log["frame"][50], 52)


def test_log_with_offset_0_and_no_miss_tests_nothing(validated):
    result = validated(CALM)
    assert set(verdicts(result).values()) == {"not tested"}
    assert (result.fitted.flip_lead_us, result.fitted.throttle, result.fitted.lines) == (None, None, None)
    assert "To test the rest, record" in str(result)


def test_period_1_cannot_tell_the_throttles_or_the_latches_apart(validated):
    result = validated(Devkit(frames=400, throttle="in_flight", stall_rate=0.03))
    assert (result.fitted.throttle, result.fitted.throttle_frames) == (None, 0)
    assert verdicts(result).items() >= {"latch": "holds", "latch_not_early": "not tested"}.items()


def test_one_hiccup_is_not_taken_for_a_lead(validated):
    log = log_of(CALM)
    log.loc[100:, TIMES] += 16_683
    log.loc[100, TIMES[:-1]] -= 16_683
    result = validated(log)
    assert result.fitted.flip_lead_range_us[0] == 0
    assert (result.rules["flip"].verdict, result.rules["flip"].decisive) == ("too few frames", 1)


@pytest.mark.parametrize("rows", [1, 2, 3, 6])
def test_short_log_confirms_nothing_about_flips(saved, rows):
    result = framepace.validate(saved(log_of(BUSY)[:rows]))
    assert result.rules["flip"].verdict in ("not tested", "too few frames")
    assert result.fitted.flip_lead_us is None
    assert not result.broken_rules
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("period", [1, 2])
def test_variable_refresh_is_recognised(validated, period):
    vrr = {"refresh_hz": 119.88, "refreshes": 2, "vrr_min_hz": 48, "noise_us": 10, "dropped": 0.02}
    result = validated(replace(BUSY, period=period, cpu=0.3 * period, gpu=0.4 * period, **vrr))
    assert result.fitted.variable_refresh
    assert result.fitted.flip_lead_us == pytest.approx(700, abs=20)
    assert verdicts(result).items() >= {"flip": "holds", "slot": "holds", "latch": "holds"}.items()


def test_suspension_change_of_rate_and_drift_break_no_rule(validated):
    first, second = log_of(BUSY), log_of(replace(BUSY, refreshes=2, frames=300))
    second["frame"] += first["frame"].iloc[-1] + 1 - second["frame"][0]
    second[TIMES] += first["flip_us"].iloc[-1] + 5_004_321 - second["origin_us"][0]
    log = pd.concat([first, second], ignore_index=True)
    log[TIMES] += np.rint(150 * np.sin(np.arange(len(log)) / 300)).astype(int)[:, None]
    result = validated(log)
    assert (result.fitted.throttle, result.broken_rules) == ("deadline", [])
    assert result.rules["flip"].agreed == result.rules["flip"].tested > 950


def test_constant_delay_of_the_origin_is_noted_and_not_scored(validated):
    log = log_of(BUSY)
    log[["origin_us", "start_us"]] += 400
    result = validated(log)
    assert not result.broken_rules
    assert "stamped +39" in " ".join(result.notes)


def test_offsets_that_were_not_in_force_break_the_origin_rule(validated):
    log = log_of(BUSY)
    log["offset_us"] = log["request_us"]
    assert validated(log).rules["origin"].verdict == "disagrees"


def test_reordered_wrapped_and_cut_logs_give_the_same_scores(validated, saved):
    log = log_of(BUSY)

    def scores(result):
        return result.fitted, [(rule.tested, rule.agreed) for rule in result.rules.values()]

    expected = scores(validated(log))
    assert scores(validated(log.sample(frac=1, random_state=0))) == expected
    wrapped = log.copy()
    wrapped[TIMES] = (log[TIMES] - log["origin_us"][300]) % 2**32
    assert scores(validated(pd.concat([wrapped[400:], wrapped[:400]]))) == expected
    path = saved(log)
    path.write_text(path.read_text() + "9999999,16667,2,10")
    assert scores(framepace.validate(path)) == expected


def test_flip_before_the_one_before_it_names_the_row(saved):
    log = log_of(CALM)
    log.loc[70, "flip_us"] += 10**9
    with pytest.raises(framepace.InputError, match="rows 72 and 73"):
        framepace.validate(saved(log))


@pytest.mark.parametrize(
    ("column", "value"), [("flip_us", 0), ("done_us", 0), ("period", 8), ("interval_us", 17)]
)
def test_impossible_cell_names_the_row(saved, column, value):
    log = log_of(CALM)
    log.loc[5, column] = value
    with pytest.raises(framepace.InputError, match=f"row 7: {column}"):
        framepace.validate(saved(log))


def test_replay_gives_the_measured_figures(saved):
    replay = framepace.validate(saved(BUSY)).replay
    assert replay.miss_rate.measured > 0.05
    assert replay.miss_rate.replayed == pytest.approx(replay.miss_rate.measured, abs=0.01)
    assert replay.latency_mean_us.replayed == pytest.approx(replay.latency_mean_us.measured, rel=0.01)
    assert replay.latency_mean_us.guessed < 0.95 * replay.latency_mean_us.measured


def test_fit_is_given_what_validate_fitted(saved):
    hardware = fit_hardware(read_frame_log(saved(replace(BUSY, refreshes=2, frames=300))))
    assert (hardware.refresh_hz, hardware.fps, hardware.period) == (59.94, 29.97, 2)
    calm = fit_hardware(read_frame_log(saved(CALM)))
    assert (calm.flip_lead_us, calm.throttle) == (None, None)
    assert calm.summary.endswith("it does not settle the flip lead or the throttle.")


def test_command(saved, command):
    path = saved(CALM)
    printed = json.loads(command("validate", path, "--json").stdout)
    assert printed["fitted"].items() >= {"flip_lead_us": None, "throttle": None}.items()
    assert (printed["file"], printed["rules"]["flip"]["verdict"]) == ("log.csv", "not tested")
    refused = command("validate", path, "--stream", "game.exe")
    assert (refused.returncode, "--stream" in refused.stderr) == (2, True)


def test_file_of_another_kind_is_told_the_header(saved):
    with pytest.raises(framepace.InputError, match="header is frame,interval_us"):
        framepace.validate(saved(pd.DataFrame({"a": [1], "b": [2]})))


def test_one_early_flip_is_enough_where_no_frame_waited(validated):
    log = log_of(CALM)
    log.loc[100, "period"] = 2
    assert validated(log.drop(99)).rules["flip_not_early"].verdict == "disagrees"


def test_confirmed_latch_gives_a_skipped_slots_offset(validated):
    result = validated(replace(drawn_devkit(88), noise_us=0, dropped=0))
    assert (result.fitted.throttle, result.fitted.throttle_frames) == ("deadline", 1)
