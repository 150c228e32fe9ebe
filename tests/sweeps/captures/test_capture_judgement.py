"""Waits, generated frames and samples are never taken for work, and ordinary captures are not refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from drawn_captures import FORMATS, Play, confusion, share_right, without_vsync, written

from framepace.sweeps.base.errors import InputError
from framepace.sweeps.captures import CaptureOptions, read_capture

CASES = Path(__file__).parent / "cases"
FRAMES = 600


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def means(loads_us):
    return pytest.approx(loads_us.mean(axis=0) / 1000, abs=0.005)


def test_a_steady_gpu_bound_scene_is_usable():
    capture = read_capture(CASES / "steady-uncapped.csv")
    assert capture.usable and capture.frames == 600
    assert capture.intervals_ms.mean() == pytest.approx(18.876, abs=0.001)
    assert "--cpu-from" in capture.missing_measurement


def test_vsync_shows_in_the_display_intervals():
    assert "locked to 59.94 fps by vsync" in read_capture(CASES / "vsync-uneven-presents.csv").problem


def test_paired_presents_are_merged():
    capture = read_capture(CASES / "paired-presents.csv")
    assert capture.usable and "generation" in capture.notes[0]
    assert capture.stage_ms("gpu_graphics_ms").mean() == pytest.approx(14.27, abs=0.005)
    assert capture.row_numbers.tolist() == list(range(2, 402, 2))


def test_a_letter_across_64_kb():
    capture = read_capture(CASES / "cyrillic-name.csv")
    assert (capture.frames, capture.application) == (1000, "ИгрушечнаяИграДляПроверки.exe")


def test_the_rhi_thread_is_read():
    capture = read_capture(CASES / "unreal-rhi.csv")
    assert means(capture.loads_us) == [3.993, 19.05, 19.05, 6.027, 0]
    assert means(capture.best_case_us) == [3.993, 19.05, 0, 6.027, 0]


def test_render_waits_stay_out_of_the_best_case():
    capture = read_capture(CASES / "unreal-render-wait.csv")
    assert means(capture.loads_us) == [3.029, 9.952, 9.952, 9.003, 0]
    assert means(capture.best_case_us) == [3.029, 5.01, 0, 9.003, 0]


@pytest.mark.parametrize("columns", [None, {"gpu_graphics_ms": "GPU (ms)"}])
def test_the_fps_chart_without_its_percentiles(columns):
    capture = read_capture(CASES / "fps-chart.csv", columns=columns)
    assert (capture.frames, capture.usable, capture.row_numbers[0]) == (120, True, 6)
    assert means(capture.loads_us) == [4.075, 5.036, 5.036, 9.129, 0]


@pytest.mark.parametrize("columns", [None, {"interval_ms": "Frametime"}])
def test_afterburner_is_refused_mapped_or_not(columns):
    with pytest.raises(InputError, match=r"Afterburner.*not per frame"):
        read_capture(CASES / "afterburner-resaved.csv", columns=columns)


@pytest.mark.parametrize("nameless", ["", "<unknown>", "<error>"])
def test_a_named_game_beats_a_nameless_stream(read, nameless):
    capture = read((CASES / "unnamed-compositor.csv").read_text().replace("\n,", f"\n{nameless},"))
    assert (capture.application, capture.frames) == ("toy.exe", 150)
    assert capture.intervals_ms.mean() == pytest.approx(25.431, abs=0.001)
    assert capture.row_numbers[:2].tolist() == [3, 6]


def test_drawn_captures_are_classified_rightly(tmp_path):
    counts = confusion(tmp_path, each=25, seed=2)
    assert share_right(counts) >= 0.98, counts


def test_a_full_gpu_excuses_a_common_rate_but_not_a_limiter(read, rng):
    steady = rng.normal(1000 / 60, 0.2, FRAMES)
    limited = 1000 / 60 + np.diff(rng.normal(0, 0.3, FRAMES + 1))
    for intervals, usable in ((steady, True), (limited, False)):
        play = Play(intervals, intervals, np.full(FRAMES, 0.1), intervals)
        assert read(written(play, "frameview")).usable == usable


@pytest.mark.parametrize("format", FORMATS)
def test_generation_is_found_in_part_of_a_capture_with_hitches(read, rng, format):
    rendered = rng.uniform(12, 18, FRAMES) + 400 * (np.arange(FRAMES) % 70 == 9)
    intervals = np.append(rendered[:400], np.column_stack([rendered[400:] - 0.3, np.full(200, 0.3)]))
    capture = read(written(without_vsync(rng, intervals, 0.9 * intervals), format))
    np.testing.assert_allclose(capture.intervals_ms[-599:], rendered[1:], atol=0.001)


def test_real_frames_that_are_presented_in_bursts_are_kept(read, rng):
    gpu = rng.uniform(6, 9, FRAMES)
    intervals = np.where(np.arange(FRAMES) % 2, 0.4, 2 * gpu)
    assert read(written(without_vsync(rng, intervals, gpu), "presentmon-1.9")).frames == FRAMES


def test_intervals_that_no_stage_explains_are_no_safe_bound(read):
    table = pd.read_csv(CASES / "unreal-rhi.csv")
    assert read(table).bound_is_safe
    capture = read(table.drop(columns="RHIThreadTime"))
    assert not capture.bound_is_safe and "far longer than every stage" in " ".join(capture.notes)


def test_unreal_waits_are_taken_off_once(read, rng):
    work, wait = rng.uniform(3, 6, (2, FRAMES)).round(3)
    table = pd.DataFrame(
        {"EVENTS": "", "FrameTime": work + wait + 1, "GameThreadTime": 2, "GPUTime": work + wait}
    )
    table["Exclusive/RenderThread/EventWait"] = 1
    table["Exclusive/RenderThread/EventWait/Visibility"] = wait - 1
    table["Exclusive/RenderThread/EventWait/Shadows"] = 1
    table["RenderThreadTime_CriticalPath"] = work + wait
    for render in (work, work + wait, 0.001):  # without its waits, with them, and stuck
        capture = read(table.assign(RenderThreadTime=render))
        np.testing.assert_allclose(capture.best_case_us[:, 1], work * 1000, atol=1)


def clocks(seconds):
    stamps = pd.Timestamp("2020-02-01 10:00") + pd.to_timedelta(seconds, unit="s")
    return [
        {"Time (s)": seconds},
        {"elapsed": (seconds * 1000).round()},
        {"timestamp": 1.7e9 + seconds},
        {"when": stamps.strftime("%d-%m-%Y %H:%M:%S")},
        {"when": stamps.strftime("%M:%S.%f").str[:-5]},
        {"when": stamps.strftime("%Y-%m-%dT%H:%M:%S.%f")},
    ]


@pytest.mark.parametrize("mapping", [{"interval_ms": "dt"}, {"cpu_update_ms": "dt", "gpu_graphics_ms": "dt"}])
def test_a_mapped_file_is_held_to_its_clocks_and_counts(read, rng, mapping):
    dt = rng.uniform(10, 20, FRAMES).round(3)
    index = np.arange(FRAMES)
    for extra in [
        *clocks(dt.cumsum() / 1000),
        {"frame": index},
        {"frames": 1},
        {"TotalGpuTime": dt.cumsum() / 2},
        {"ticks": dt.cumsum() * 3125},
    ]:
        assert read(pd.DataFrame({"dt": dt} | extra), columns=mapping).usable, extra
    for extra in [*clocks(index * 1.0), *clocks(index * 0.25), {"Frame": index * 10}, {"frames": 30}]:
        assert "not per frame" in read(pd.DataFrame({"dt": dt} | extra), columns=mapping).problem, extra


def gpu_bound(rng, frames, cpu, gpu_ms):
    gpu = rng.uniform(0.8, 1.2, frames) * gpu_ms
    busy = np.maximum(cpu, gpu)
    return pd.DataFrame({"Application": "game.exe", "CPUBusy": busy, "CPUWait": 0.05, "GPUBusy": gpu}).round(
        3
    )


@pytest.mark.parametrize("frames", [200, FRAMES, 2 * FRAMES, 5 * FRAMES])
def test_cpu_from_a_run_at_low_resolution(saved, rng, frames):
    cpu = (np.where(np.arange(frames) % 2, 3, 5) + rng.uniform(-0.5, 0.5, frames)).round(3)
    cpu[frames // 2 + 19] = 90
    low = saved(gpu_bound(rng, frames, cpu, 1), "low.csv")
    game = saved(gpu_bound(rng, FRAMES, 0, 13), "game.csv")
    alone, joined = read_capture(game), read_capture(game, cpu_from=low)
    assert "--cpu-from" in alone.missing_measurement and joined.best_case_us is None
    np.testing.assert_array_equal(joined.loads_us[:, 3], alone.loads_us[:, 3])
    borrowed = joined.stage_ms("cpu_update_ms")
    assert borrowed[borrowed < 90].mean() == pytest.approx(4, abs=0.06)
    assert abs(np.flatnonzero(borrowed == 90).mean() / FRAMES - (0.5 + 19 / frames)) < 0.06
    assert str(low.parent) not in str((joined.sources, joined.notes))
    with pytest.raises(InputError, match="lower resolution"):
        read_capture(low, cpu_from=game)


def test_cpu_from_must_be_usable_and_alone():
    game = CASES / "steady-uncapped.csv"
    with pytest.raises(InputError, match="Leave one out"):
        read_capture(game, cpu_from=game, cpu_ms=3)
    with pytest.raises(InputError, match="absent"):
        read_capture(game, cpu_from=CASES / "absent.csv")
    assert CaptureOptions(cpu_ms=0, cpu_from=game).given == ("--cpu-ms", "--cpu-from")


def test_a_capped_capture_is_no_source_of_cpu_times(saved):
    capped = saved(pd.DataFrame({"fps": [60] * FRAMES, "frametime": 16.667}))
    with pytest.raises(InputError, match=r"\(--cpu-from\).*locked"):
        read_capture(CASES / "steady-uncapped.csv", cpu_from=capped)


def test_a_window_that_outruns_the_display_is_not_vsynced(read, rng):
    intervals = rng.uniform(4, 8, FRAMES)
    only_shown = Play(
        intervals, intervals, np.full(FRAMES, 0.1), np.full(FRAMES, 16.667), mode="Composed: Flip"
    )
    assert read(written(only_shown, "presentmon-1")).usable
