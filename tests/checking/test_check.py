import json
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import framepace
from benchmarks import nightly_gate
from framepace.checking.documents import junit_of, markdown_of

PLAIN = {"period": 1}


def level(frames=20_000, hitches=(), gpu_us=6000, cpu_us=3000, name="level.csv", seed=0, jitter=0.05):
    factors = np.random.default_rng(seed).lognormal(0, jitter, (2, frames))
    loads_us = np.zeros((frames, 5), np.int32)
    loads_us[:, 0], loads_us[:, 3] = cpu_us * factors[0], gpu_us * factors[1]
    loads_us[list(hitches), 3] = 20_000
    sources = {"cpu_update_ms": "made", "gpu_graphics_ms": "made"}
    return framepace.Capture(Path(name), "plain", loads_us, sources)


def saved(folder, capture):
    folder.mkdir(exist_ok=True)
    capture.to_dataframe().to_csv(folder / capture.name, index=False)
    return folder / capture.name


def spread(count, frames=20_000):
    return np.random.default_rng(count).choice(frames, count, replace=False)


@pytest.mark.parametrize(
    ("frames", "hitches", "verdict"),
    [
        (20_000, spread(20), "passed"),
        (20_000, spread(25), "within_chance"),
        (20_000, spread(50), "failed"),
        (20_000, range(900, 950), "within_chance"),  # as many, in one stumble
        (20_000, range(900, 1500), "failed"),  # one episode, of ten seconds
        (20_000, range(20_000), "failed"),
        (40, [20], "too_short"),
        (300, [], "too_short"),
        (300, [50, 200], "too_short"),
        (300, range(100, 110), "too_short"),
        (300, range(0, 300, 5), "failed"),
    ],
)
def test_the_verdict_rests_on_independent_evidence(frames, hitches, verdict):
    checked = framepace.check(level(frames, hitches), **PLAIN)
    [row] = checked.captures
    assert (row.verdict, row.misses, checked.passed) == (verdict, len(hitches), verdict != "failed")
    assert row.miss_rate_interval[0] <= row.miss_rate <= row.miss_rate_interval[1]
    assert ("Too short" in str(checked)) == (verdict == "too_short")


def test_one_bad_scene_is_luck_unless_the_whole_build_is_heavier():
    fitted = framepace.fit(level(), policies="fixed")
    scene = range(5000, 5300, 5)
    assert framepace.check(level(hitches=scene, seed=1), setting=fitted)
    assert not framepace.check(level(hitches=scene, gpu_us=6400, cpu_us=2900, seed=1), setting=fitted)
    assert not framepace.check(level(hitches=scene, seed=1), setting=fitted, gpu_scale=1.04)


def test_captures_that_are_too_short_alone_fail_together():
    levels = [level(1000, [100, 400, 800], name=f"{number}.csv") for number in range(10)]
    checked = framepace.check(levels, **PLAIN)
    assert {each.verdict for each in checked.captures} == {"too_short"}
    assert not checked.passed
    assert ElementTree.fromstring(junit_of(checked)).get("failures") == "1"


def test_a_build_that_runs_slow_under_variable_refresh_fails_with_no_miss():
    options = {"period": 2, "vrr_min_hz": 48}
    [row] = framepace.check(level(gpu_us=17_500, jitter=0), **options).captures
    assert (row.misses, row.verdict, row.deciding_rate) == (0, "failed", "repeat_rate")
    assert row.achieved_fps == pytest.approx(1e6 / 17_500, rel=1e-3)
    stalled = level(4000)
    stalled.loads_us[2000, 0] = 1_000_000
    assert framepace.check(stalled, **options)


def test_a_build_that_is_always_late_fails_though_it_hardly_misses():
    late = level(gpu_us=17_000, jitter=0)
    options = {"fps": 30, "set": {"offset_us": 20_000}}
    [row] = framepace.check(late, **options).captures
    assert (row.misses, row.verdict, row.deciding_rate) == (1, "failed", "late_rate")  # frame 0 alone


@pytest.mark.parametrize(
    "options",
    [
        {"policies": "auto", "period": 1, "gpu_scale": 1.3},
        {"policies": "tracking", "period": 1, "fps": 30, "flip_lead_us": 500},
        {"policies": "fixed", "period": 1, "gpu_scale": 2.4, "min_pixel_share": 0.5},
        {"policies": "fixed", "period": 2, "gpu_scale": 2.9, "vrr_min_hz": 48},  # it cannot hold 60 fps
    ],
)
def test_a_fits_json_alone_gives_its_own_figures_and_passes_its_own_capture(options, tmp_path):
    capture = level(4000, [700, 1900])
    fitted = framepace.fit(capture, **options)
    fitted.save(tmp_path / "fit.json")
    checked = framepace.check(capture, setting=tmp_path / "fit.json")
    [row] = checked.captures
    assert (checked.passed, checked.target_miss_rate) == (True, fitted.target_miss_rate)
    assert (checked.settings, checked.scaling) == (fitted.best.settings, fitted.best.scaling)
    for figure in ("miss_rate", "late_rate", "latency_mean_us", "achieved_fps"):
        assert getattr(row, figure) == pytest.approx(getattr(fitted.best, figure))


def test_a_studys_fit_brings_its_setting_and_none_of_its_loads():
    study = framepace.Study(
        workload={"cpu_update_ms": 2, "gpu_graphics_ms": 8, "jitter": [0.02, 0.05], "gpu_scale": 1.1},
        run={"devices": 8, "frames": 500},
    )
    fitted = framepace.fit(study, miss_rate="2%")
    with pytest.raises(framepace.InputError, match="--scenario jitter"):
        framepace.check(level(), setting=fitted)
    checked = framepace.check(level(gpu_us=12_000), setting=fitted, scenario={"jitter": 0.05})
    assert checked.settings == fitted.recommendations[1].settings
    assert checked.captures[0].blamed_stages[0].mean_us == pytest.approx(12_000, rel=0.01)


def test_a_gpu_program_that_would_ignore_the_capture_is_refused():
    study = framepace.Study(
        workload={"cpu_update_ms": 2},
        gpu={"direct": [{"op": "work", "ms": 5}]},
        run={"devices": 1, "frames": 100},
    )
    with pytest.raises(framepace.InputError, match="times of its own"):
        framepace.check(level(100), setting=framepace.fit(study, miss_rate="10%"))


def test_a_released_fit_is_played_and_a_changed_rule_is_said(released):
    folder = released("fit")
    fitted = framepace.Fit.load(folder)
    for policy, is_changed in (("fixed", False), ("auto", True)):
        checked = framepace.check(level(3000, gpu_us=500, cpu_us=500), setting=folder, policy=policy)
        assert checked.target_miss_rate == fitted.target_miss_rate
        assert any("rule has changed" in note for note in checked.notes) == is_changed


def test_a_users_policy_is_taken_from_its_file_where_the_fit_lacks_it(command, tmp_path):
    (tmp_path / "pacer.py").write_text("def lazy(frame, state, margin_us=0):\n    return 9000 - margin_us\n")
    own, path = f"{tmp_path / 'pacer.py'}:lazy", saved(tmp_path, level(3000))
    fitted = framepace.fit(path, policies=["fixed", own], period=1)
    fitted.save(tmp_path / "fit.json")
    done = command("check", path, "--setting", tmp_path / "fit.json", "--policy", own, "--json")
    [entry] = [each for each in fitted.recommendations if each.policy == "lazy"]
    assert json.loads(done.stdout)["captures"][0]["latency_mean_us"] == pytest.approx(entry.latency_mean_us)


def test_two_builds_are_compared_level_by_level_and_a_shared_route_cancels():
    route = np.repeat(np.random.default_rng(1).uniform(0.7, 1.3, 20), 1000)
    old = [level(gpu_us=6000 * route, name=name, seed=1) for name in ("a.csv", "gone.csv")]
    checked = framepace.check(level(gpu_us=6120 * route, name="a.csv", seed=2), against=old, **PLAIN)
    [comparison] = checked.against
    assert {key: each.direction for key, each in comparison.changes.items()} == {
        "miss_rate": "unclear",
        "latency_mean_us": "unclear",
        "cpu_update_us": "unclear",
        "gpu_graphics_us": "up",
    }
    low, high = comparison.changes["gpu_graphics_us"].interval
    assert 90 < low < 120 * route.mean() < high < 150
    assert "gone.csv" in checked.notes[-1]


def test_the_command_exits_by_its_verdict_and_writes_for_ci(command, tmp_path):
    for name, frames, hitches in (("good", 4000, ()), ("bad", 4000, spread(40, 4000)), ("short", 99, ())):
        saved(tmp_path / "new", level(frames, hitches, name=f"{name}.csv"))
    outputs = "--junit", tmp_path / "ci/check.xml", "--markdown", tmp_path / "ci/check.md"
    assert command("check", tmp_path / "new/good.csv", "--fps", 60, *outputs).returncode == 0
    done = command("check", tmp_path / "new/*.csv", "--fps", 60, "--json", *outputs)
    assert (done.returncode, json.loads(done.stdout)["passed"]) == (1, False)
    cases = {each.get("name"): each[0].tag for each in ElementTree.parse(outputs[1]).iter("testcase")}
    assert cases == {"bad.csv": "failure", "good.csv": "system-out", "short.csv": "skipped"}
    assert "40 gpu" in outputs[3].read_text()


def test_bad_input_exits_2_and_nothing_is_lost(command, tmp_path):
    path, own = saved(tmp_path / "new", level(200)), tmp_path / "notes.md"
    own.write_text("mine")
    (tmp_path / "new/empty.csv").write_text("")
    for arguments, message in (
        ([path], "no setting to check"),
        ([path, "--setting", path], "not a fit"),
        ([path.parent, "--fps", 60], "empty.csv"),
        ([path, "--fps", 60, "--markdown", own, "--junit", tmp_path / "a.xml"], "notes.md exists"),
        ([path, "--fps", 60, "--junit", path], "one of the inputs"),
    ):
        done = command("check", *arguments)
        assert (done.returncode, done.stdout) == (2, "")
        assert message in done.stderr
    assert own.read_text() == "mine"
    assert not (tmp_path / "a.xml").exists()


def test_a_files_name_stays_text():
    name = "1. <b>a|b&[x](y) `c` *d* _e_ @f $g$ \x1b.csv"
    bad = level(300, range(300))
    checked = framepace.check([replace(bad, path=Path(name)), bad], **PLAIN)
    [case, _] = ElementTree.fromstring(junit_of(checked)).iter("testcase")
    assert case.get("name") == name.replace("\x1b", "?")
    text = markdown_of(checked)
    assert not any(each in text for each in ("<b>", "a|b", "[x]", "`c`", "*d*", "_e_", "@f", "$g", "- 1. "))
    assert "\x1b" not in text + str(checked)


@pytest.mark.parametrize("kind", nightly_gate.KINDS)
def test_unchanged_builds_pass_and_slower_ones_fail(kind):
    pairs = [nightly_gate.pair(kind, game, "fixed", 40_000) for game in range(10)]
    assert sum(not unchanged.passed for unchanged, _ in pairs) <= 1
    assert sum(not slower.passed for _, slower in pairs) >= (10 if kind == "independent" else 7)


def test_a_policy_that_pays_for_a_slower_build_with_latency_passes_and_says_so():
    fitted = framepace.fit(level(), policies="tracking", period=1, miss_rate=0.05)
    assert "Latency is up" not in str(framepace.check(level(seed=1), setting=fitted))
    slower = framepace.check(level(gpu_us=8000, seed=1), setting=fitted)
    assert slower.passed
    assert slower.captures[0].fitted_latency_mean_us == fitted.best.latency_mean_us
    assert all("Latency is up" in text_of(slower) for text_of in (str, markdown_of, junit_of))
    assert "Latency is up" in str(framepace.check(level(), setting=fitted, gpu_scale=1.3))
    assert "Latency is up" not in str(framepace.check(level(), setting=fitted, set={"margin_us": 5000}))


def two_programs(path, game_id, game="game.exe"):
    """A PresentMon capture in which an editor has more frames than the game."""
    streams = [("editor.exe", 7, 1.0, 600), (game, game_id, 6.0, 400)]
    rows = [
        f"{name},{process},0x{process},{16.667 * frame:.3f},16.667,3,13.667,{gpu_ms + frame % 7 / 10}\n"
        for name, process, gpu_ms, frames in streams
        for frame in range(frames)
    ]
    header = "Application,ProcessID,SwapChainAddress,CPUStartTime,FrameTime,CPUBusy,CPUWait,GPUBusy\n"
    path.write_text(header + "".join(rows))
    return path


@pytest.mark.parametrize("stream", ["game.exe", "11", "game.exe:11:0x11"])
def test_new_captures_are_read_with_the_fits_stream_in_another_process(tmp_path, stream):
    capture = framepace.read_capture(two_programs(tmp_path / "old.csv", 11), stream=stream)
    framepace.fit(capture, policies="fixed", period=1).save(fit := tmp_path / "fit.json")
    new = two_programs(tmp_path / "new.csv", 12)
    frames = framepace.read_capture(new, stream="game.exe").frames
    assert framepace.check(new, setting=fit).captures[0].frames == frames
    assert framepace.explain(new, setting=fit).frames == frames
    assert framepace.check(new, setting=fit, stream="editor.exe").captures[0].frames > frames
    assert "does not apply" in framepace.check(saved(tmp_path, level(300)), setting=fit).notes[0]
    with pytest.raises(framepace.InputError, match=r"The fit brings --stream game\.exe"):
        framepace.check(two_programs(new, 12, "other.exe"), setting=fit)


def test_a_fit_lends_its_columns_and_never_the_old_builds_times(tmp_path):
    (path := tmp_path / "engine.csv").write_text("Sim,Draw\n" + "3,6\n3.1,6.2\n" * 200)
    columns = {"cpu_update_ms": "Sim", "gpu_graphics_ms": "Draw"}
    fitted = framepace.fit(
        framepace.read_capture(path, columns=columns, gpu_ms=9), policies="fixed", period=1
    )
    explained = framepace.explain(path, setting=fitted)
    assert [each.mean_us for each in explained.stages] == pytest.approx([3050, 6100])
    assert "--gpu-ms 9" in explained.notes[-1]
    assert "--gpu-ms 9" not in str(framepace.check(path, setting=fitted, gpu_ms=8))
