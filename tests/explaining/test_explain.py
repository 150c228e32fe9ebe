import json
from pathlib import Path

import numpy as np
import pytest

import framepace
from framepace import InputError, console, plots
from framepace.explaining import explanation_of
from framepace.explaining.playing import Played
from framepace.sweeps.run.sources import replay_of

UPDATE, RENDER, KICKOFF, GRAPHICS, COMPUTE = range(5)
NO_CAUSES = dict.fromkeys(["cpu", "gpu", "pipeline", "late_start", "knock_on"], 0)


def steady(frames=2000, cpu_us=3000, gpu_us=6000):
    loads_us = np.zeros((frames, 5), np.int32)
    loads_us[:, UPDATE], loads_us[:, GRAPHICS] = cpu_us, gpu_us
    return loads_us


def noisy(seed, cpu_us, gpu_us, frames=4000):
    factors = np.random.default_rng(seed).lognormal(0, 0.1, (2, frames))
    return steady(frames, cpu_us * factors[0], gpu_us * factors[1])


def capture(loads_us, name="level.csv", **fields):
    return framepace.Capture(Path(name), "plain", loads_us, {}, **fields)


def saved(path, loads_us):
    rows = (f"{cpu / 1000},{gpu / 1000}\n" for cpu, gpu in loads_us[:, [UPDATE, GRAPHICS]])
    path.write_text("cpu_update_ms,gpu_graphics_ms\n" + "".join(rows))
    return path


def test_each_planted_cause_is_counted_exactly():
    loads_us = steady()
    loads_us[[0, 60, 119, 1999 - 40], UPDATE] = 20_000  # in warm-up too
    loads_us[200:700:100, GRAPHICS] = 18_000
    loads_us[800:1400:100, [UPDATE, GRAPHICS]] = 9000
    loads_us[1400:1750:50, GRAPHICS] = 11_000
    explained = framepace.explain(capture(loads_us), period=1, set={"offset_us": 5000})
    assert explained.causes == {"cpu": 4, "gpu": 5, "pipeline": 6, "late_start": 7, "knock_on": 0}
    assert explained.misses == len(explained.episodes) == 22
    assert framepace.explain(capture(loads_us), period=1).causes == explained.causes | {"late_start": 0}


def test_a_frame_that_is_held_up_is_a_knock_on_and_points_at_the_frame_before():
    loads_us = steady()
    loads_us[500, GRAPHICS] = 40_000
    explained = framepace.explain(capture(loads_us), period=2)
    assert explained.causes == NO_CAUSES | {"gpu": 1, "knock_on": 1}
    [episode] = explained.episodes
    assert (episode.cause, episode.heaviest_frame, episode.gpu_us) == ("gpu", 500, 40_000)
    assert explained.blamed_stages == ["gpu_graphics"]


@pytest.mark.parametrize(("render_thread", "cause"), [(True, "pipeline"), (False, "cpu")])
def test_two_cpu_stages_are_one_threads_work_only_without_a_render_thread(render_thread, cause):
    loads_us = steady()
    loads_us[700, [UPDATE, RENDER]] = 9000
    explained = framepace.explain(capture(loads_us, render_thread=render_thread), period=1)
    assert explained.causes == NO_CAUSES | {cause: 1}


def test_a_flip_lead_is_part_of_the_pipeline():
    loads_us = steady()
    loads_us[700, GRAPHICS] = 13_000
    explained = framepace.explain(capture(loads_us), period=1, flip_lead_us=1000)
    assert explained.causes == NO_CAUSES | {"pipeline": 1}


@pytest.mark.parametrize(("cpu_us", "gpu_us"), [(3000, 15_000), (8000, 8000)])
def test_the_needed_scale_meets_the_target_and_two_percent_more_does_not(cpu_us, gpu_us):
    level = capture(noisy(1, cpu_us, gpu_us))
    needed = framepace.explain(level, period=1).needed_scale

    def miss_rate(keys, scale):
        study = replay_of(level, None).changed(dict.fromkeys(keys, scale))
        return float(framepace.trace(study)["missed"].mean())

    scales = {("cpu_scale",): needed.cpu, ("gpu_scale",): needed.gpu, ("cpu_scale", "gpu_scale"): needed.both}
    assert (needed.cpu is None) == (gpu_us == 15_000)
    for keys, scale in scales.items():
        if scale is None:
            assert miss_rate(keys, 0) > 0.001
        else:
            assert miss_rate(keys, scale) <= 0.001 < miss_rate(keys, 1.02 * scale)


def test_a_game_that_holds_needs_no_cut_and_a_millisecond_buys_a_millisecond():
    explained = framepace.explain(capture(noisy(2, 3000, 6000)))
    assert explained.settings == {"period": 1, "offset_us": 0}
    assert explained.needed_scale.to_dict() == {"cpu": 1, "gpu": 1, "both": 1}
    assert [each.latency_saved_us for each in explained.stages] == pytest.approx([1000, 1000], abs=16)
    assert str(explained).startswith("None of 4,000 frames missed.")
    assert plots.worst_episode(explained).axes


def test_a_stage_that_is_hidden_behind_another_buys_nothing():
    loads_us = steady()
    loads_us[:, RENDER] = 4000  # while the GPU, kicked off at once, works for 6 ms
    stages = framepace.explain(capture(loads_us), period=1).stages
    saved_us = {each.key: each.latency_saved_us for each in stages}
    assert saved_us == pytest.approx({"cpu_update": 1000, "cpu_render": 0, "gpu_graphics": 1000}, abs=16)


def test_under_variable_refresh_a_slow_game_needs_a_cut_though_nothing_misses():
    explained = framepace.explain(capture(steady(gpu_us=18_000)), period=2, vrr_min_hz=48)
    assert explained.misses == 0
    assert explained.needed_scale.gpu == pytest.approx(16_666 / 18_000 / (1 - 0.006), rel=0.003)
    assert "reaches 55.6 of 60 fps" in str(explained)


def test_with_scaling_the_gpus_work_is_that_of_the_pixels_drawn():
    loads_us = steady()
    loads_us[500, GRAPHICS], loads_us[900, GRAPHICS] = 22_000, 30_000  # 15.1 and 20.6 ms at half
    halved = {"scaling.kind": "fixed", "pixel_share": 0.5}
    explained = framepace.explain(capture(loads_us), period=1, set=halved)
    assert explained.causes == NO_CAUSES | {"pipeline": 1, "gpu": 1}


def test_episodes_carry_the_files_rows_and_clock_and_the_worst_is_drawn(command, tmp_path):
    gpu_ms = np.full(1000, 6.0)
    gpu_ms[[30, 400, 401, 410]] = 20, 20, 40, 20
    rows = "".join(f"{50_000 + 20 * frame},3,{each}\n" for frame, each in enumerate(gpu_ms))
    (path := tmp_path / "run.csv").write_text("T,CPU,GPU\n" + rows)
    columns = ["time_ms=T:ms", "cpu_update_ms=CPU:ms", "gpu_graphics_ms=GPU:ms"]
    options = [part for each in columns for part in ("--column", each)]
    done = command("explain", path, "--period", 1, "--json", "--timeline", tmp_path / "worst.svg", *options)
    first, second = json.loads(done.stdout)["episodes"]
    assert (first["first_row"], first["last_row"], first["start_s"]) == (32, 32, pytest.approx(50.6))
    assert [second[key] for key in ("first_row", "last_row", "heaviest_row", "misses")] == [402, 412, 403, 3]
    assert second["lost_us"] == 4 * 16_667
    assert "row 403" in (tmp_path / "worst.svg").read_text()


def test_several_captures_add_up_and_the_heaviest_decides_the_cut(tmp_path):
    paths = [saved(tmp_path / f"{gpu_us}.csv", noisy(3, 3000, gpu_us)) for gpu_us in (12_000, 14_000)]
    light, heavy = (framepace.explain(each, period=1) for each in paths)
    both = framepace.explain(tmp_path, period=1)
    assert both.causes == {cause: count + heavy.causes[cause] for cause, count in light.causes.items()}
    assert both.needed_scale.gpu == heavy.needed_scale.gpu < light.needed_scale.gpu
    assert {each.capture for each in both.episodes} == {"12000.csv", "14000.csv"}


@pytest.mark.parametrize(
    ("cpu_us", "gpu_us", "stage"), [(4500, 8000, "cpu_update"), (3000, 9500, "gpu_graphics")]
)
def test_the_stage_that_grew_since_the_fit_is_named_and_its_cut_passes(cpu_us, gpu_us, stage):
    fitted = framepace.fit(capture(noisy(4, 3000, 8000)), policies="fixed")
    slower = capture(noisy(5, cpu_us, gpu_us))
    explained = framepace.explain(slower, setting=fitted)
    assert explained.blamed_stages[0] == stage
    assert not framepace.check(slower, setting=fitted)
    cut = framepace.check(slower, setting=fitted, gpu_scale=explained.needed_scale_for_setting.gpu)
    assert cut.captures[0].verdict == "passed"


def test_hitches_that_the_fit_had_too_do_not_hide_what_is_new():
    def hitching(seed, gpu_us):
        loads_us = noisy(seed, 3000, gpu_us)
        loads_us[::100, UPDATE] = 60_000
        return loads_us

    fitted = framepace.fit(capture(hitching(7, 8000)), policies="fixed", period=1)
    slower, spiking = hitching(8, 9000), hitching(8, 8000)
    spiking[50::200, GRAPHICS] = 20_000
    assert framepace.explain(capture(slower), setting=fitted).blamed_stages == ["gpu_graphics"]
    assert framepace.explain(capture(spiking), setting=fitted).blamed_stages == ["gpu_graphics"]


def test_a_frame_log_lends_its_rate_and_its_misses_are_explained(tmp_path):
    loads_us, path = steady(600, 8000, 15_000), tmp_path / "frames.csv"
    loads_us[[200, 400], GRAPHICS] = 40_000
    display = console.Display(refresh_hz=60)
    console.run_standard_game(loads_us, display=display, interval_us=33_334, frame_log=path)
    explained = framepace.explain(path, period=1)
    assert (explained.interval_us, explained.causes) == (33_334, NO_CAUSES | {"gpu": 2, "knock_on": 2})
    assert [each.first_row for each in explained.episodes] == [202, 402]
    assert "The log ran at 30 fps and period 1" in framepace.explain(path, fps=60, period=1).notes[-1]


def test_an_overloaded_fit_points_to_explain_and_is_explained_from_what_it_kept():
    fitted = framepace.fit(capture(noisy(6, 3000, 18_000)), policies="fixed", period=2, current_period=2)
    assert "framepace explain" in str(fitted)
    explained = explanation_of(fitted)
    assert explained.miss_rate == pytest.approx(fitted.best.miss_rate)
    assert explained.latency_mean_us == pytest.approx(fitted.best.latency_mean_us)
    assert explained.target_miss_rate == 0.001
    assert explained.needed_scale.cpu is None
    assert explained.needed_scale.gpu < 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"set": {"jitter": 0.1}}, "the loads are the capture's own"),
        ({"set": {"offset_us": [0, 100]}}, "several values"),
        ({"set": {"fps": 30}, "fps": 60}, "the same key"),
        ({"period": 9}, "period"),
        ({"policy": "atuo"}, "auto"),
        ({"setting": "nowhere"}, "no such file"),
        ({"scenario": {"fps": 60}}, "--setting"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(InputError, match=message):
        framepace.explain(capture(steady()), **options)


def test_an_early_offset_that_fails_by_a_hair_does_not_hide_the_later_ones(monkeypatch):
    """Under variable refresh the misses waver with the offset. Here the middle ones are made to fail."""
    rate = Played.rate.fget

    def wavering(played):
        is_uncut = played.recording.loads_us[0, UPDATE] == 2000
        return 1 if is_uncut and 4000 < played.grid.parameters.get("offset_us", 0) < 9000 else rate(played)

    monkeypatch.setattr(Played, "rate", property(wavering))
    stages = framepace.explain(capture(steady(cpu_us=2000, gpu_us=3000)), period=1).stages
    assert [each.latency_saved_us for each in stages] == pytest.approx([1000, 1000], abs=16)


def test_a_captures_light_end_causes_no_miss_at_its_heavy_start():
    loads_us = steady()
    loads_us[:, GRAPHICS] = np.linspace(12_000, 3000, len(loads_us))
    loads_us[1000, GRAPHICS] = 10_000
    explained = framepace.explain(capture(loads_us), period=1, policy="tracking", set={"margin_us": 1500})
    assert [each.heaviest_frame for each in explained.episodes] == [1000]
    fixed = framepace.explain(capture(loads_us), period=1, set={"offset_us": 3000})
    assert fixed.episodes[0].first_frame == 0

    loads_us[1000] = loads_us[999]
    best = framepace.fit(capture(loads_us), policies="tracking", miss_rate=1e-4).best
    assert best.miss_rate == 0
    assert best.settings["margin_us"] < 1500


def test_a_millisecond_that_buys_far_more_is_explained():
    loads_us = steady()
    for start in range(200, 2000, 200):
        loads_us[start : start + 15, GRAPHICS] = 17_200  # a queue builds up, until the cut drains it
    explained = framepace.explain(capture(loads_us), period=2)
    assert explained.stages[-1].latency_saved_us > 2000
    assert "buys more than itself" in str(explained)
    assert "buys more than itself" not in str(framepace.explain(capture(steady())))
