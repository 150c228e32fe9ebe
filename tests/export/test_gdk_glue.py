import ctypes
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from glued_game import ALL_RECORDS, E_INVALIDARG, HOST, GluedGame

import framepace
from framepace.export.header import c_header
from framepace.export.modes import Shipped
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.simulate.tracing import trace_columns
from framepace.sweeps.study.grid import grids_of
from framepace.sweeps.study.study import validate_study

GAME = Path(__file__).with_name("stand_in") / "game.cpp"
FRAMES = 900


def grid_of(policy, scale=1.0, **tables):
    random = np.random.default_rng(3)
    scenes = np.repeat(random.uniform(0.3, 1, FRAMES // 60), 60)[:, None]
    loads_us = (
        scale * scenes * [3000, 4000, 0, 9000, 0] * random.lognormal(0, [0.3, 0.2, 0, 0.08, 0], (FRAMES, 5))
    )
    for stage in (0, 3):
        loads_us[:, stage] += random.choice(
            [0, 5000, 22_000, 150_000], FRAMES, p=[0.975, 0.015, 0.008, 0.002]
        )
    study = {
        "workload": {"capture": Recording("loads", loads_us.astype(np.int32)), "replay": "in_order"},
        "policy": {"paced": policy},
        "run": {"devices": 1, "warmup": 0, "frames": FRAMES},
    }
    return grids_of(validate_study(study | tables))["paced"]


def every_field(frame, state):
    """A request that any wrong field would move."""
    return frame.duration_us + 900 * frame.late + 700 * frame.missed + (frame.budget_us + frame.gpu_us) / 16


def every_scaler_field(frame, state, gain=1.0):
    past = frame.render_to_done_us - frame.gpu_us * frame.pixel_share + 2000 * frame.missed
    return gain * (frame.remaining_us - past) / (3 * frame.interval_us) + 0.3 * frame.last_share


def time_left(frame, state):
    return 0.25 + frame.remaining_us / 102_400


AUTO = {"kind": "auto", "target_miss_rate": 0.05}
CHANGING = {"kind": "gdk_sample"}
OWN_SCALER = {"kind": every_scaler_field, "min_pixel_share": 0.1, "gain": 0.9}
CLOCK = {"kind": time_left, "min_pixel_share": 0.01}
VRR = {"vrr_min_hz": 48, "flip_lead_us": 300}
SETTINGS = {
    "auto": lambda: grid_of(AUTO),
    "auto_periods": lambda: grid_of(AUTO | {"max_period": 3}, 2),
    "sample": lambda: grid_of(CHANGING, 2, frame={"throttle": "in_flight"}),
    "early": lambda: grid_of({"kind": "tracking"}, frame={"period": 2, "early_start_ms": 3}),
    "fps40": lambda: grid_of({"kind": every_field}, 2, frame={"fps": 40, "render_thread": False}),
    "tearing": lambda: grid_of(
        {"kind": every_field}, 1.5, frame={"tear_percent": 40}, display={"flip_lead_us": 400}
    ),
    "vrr": lambda: grid_of({"kind": every_field}, 1.5, display=VRR),
    "autos": lambda: grid_of(AUTO, 1.6, scaling={"kind": "auto", "budget_ms": 11}),
    "deadlines": lambda: grid_of(CHANGING, 2.5, scaling=OWN_SCALER, frame={"throttle": "in_flight"}),
    "vrr_deadlines": lambda: grid_of(CHANGING, 2.5, scaling=OWN_SCALER, display=VRR),
    "clock": lambda: grid_of(AUTO, 1.2, scaling=CLOCK),
    "clock_periods": lambda: grid_of(CHANGING, 3, scaling=CLOCK),
    "clock_vrr": lambda: grid_of(AUTO, 1.6, scaling=CLOCK, display=VRR),
    "unpaced": lambda: grid_of({"kind": "fixed"}, frame={"period": 2}),
    "fps30": lambda: grid_of({"kind": "tracking"}, frame={"fps": 30, "period": 2}),
}


@pytest.fixture(scope="module")
def grids():
    return {label: make() for label, make in SETTINGS.items()}


@pytest.fixture(scope="module")
def header(grids):
    return c_header([Shipped(grid, label=label) for label, grid in grids.items()], gdk=True)


@pytest.fixture(scope="module")
def library(tmp_path_factory, header):
    if sys.platform == "win32" or not shutil.which("g++"):
        pytest.skip("this needs g++, and a clock that the test can replace")
    folder = tmp_path_factory.mktemp("glue")
    (folder / "pacer.h").write_text(header)
    options = ["-shared", "-fPIC", "-ffp-contract=off", "-D_GLIBCXX_ASSERTIONS", "-DFRAMEPACE_LOG_FRAMES=700"]
    subprocess.run(["g++", *options, "-I.", GAME, "-o", "glue.so"], cwd=folder, check=True)
    return folder / "glue.so"


@pytest.fixture
def play(library, grids):
    def run(label, between_frames=lambda game: {}, **options):
        game = GluedGame(ctypes.CDLL(str(library)), grids[label], **options)
        game.between_frames = between_frames(game)
        return game, game.run(list(grids).index(label))

    return run


@pytest.mark.parametrize("labels", [list(SETTINGS), ["unpaced"]], ids=["all", "unpaced"])
def test_it_compiles_without_warnings(tmp_path, build, any_compiler, grids, labels):
    settings = [Shipped(grids[label], label=label * (len(labels) > 1)) for label in labels]
    (tmp_path / "pacer.h").write_text(c_header(settings, gdk=True))
    standard = "c++11" if len(labels) == 1 else "c++20"
    build(any_compiler, f"-std={standard}", "-O1", "-fno-exceptions", "-c", GAME)


def test_the_rest_of_the_header_is_still_c(tmp_path, build, header):
    (tmp_path / "pacer.h").write_text(header)
    (tmp_path / "game.c").write_text('#include "pacer.h"\n')
    build("gcc", "-std=c99", "-c", "game.c")


def test_nothing_is_allocated(library):
    imported = subprocess.check_output(["nm", "-DuC", library], text=True)
    assert "snprintf" in imported and "alloc" not in imported and "operator new" not in imported


@pytest.mark.parametrize("label", [label for label in SETTINGS if not label.startswith(("fps30", "clock"))])
def test_with_all_statistics_it_matches_the_kernel(play, grids, label):
    game, trace = play(label)
    simulated = trace_columns(grids[label])
    for name in ("request_us", "origin_us", "deadline_us", "done_us", "flip_us"):
        assert trace[name].values.tolist() == simulated[name].tolist(), name
    if game.job.scaling:
        assert (1024 * trace.pixel_share.values).tolist() == simulated["pixel_share"].tolist()
        assert len(set(simulated["pixel_share"])) > 50
    changes_period = game.job.machine.max_period > game.job.machine.period
    assert len(game.intervals_set) > 3 if changes_period else len(game.intervals_set) == 1


def test_an_offset_stays_inside_the_named_interval(play):
    game, trace = play("fps30")  # simulated as two refreshes of 16,667 us
    assert game.intervals_set == [(33_333, 2)]
    assert trace.request_us.max() == 33_332


def unreliable(frame, age):
    """The first frame has none. Of the others, some have none or fail, and the rest are late or partial."""
    luck = frame * 7919 % 20
    if frame == 0 or luck < 2 or 300 <= frame < 350:
        return -(frame % 2)
    return ALL_RECORDS if age > luck % 4 + 1 else 3 * (frame % 2)


@pytest.mark.parametrize("label", ["auto", "auto_periods", "sample", "autos"])
def test_it_keeps_pacing_with_late_missing_and_noisy_statistics(play, label):
    _, ideal = play(label)
    random = np.random.default_rng(1)
    game, trace = play(
        label, records=unreliable, noise_us=lambda: int(random.integers(-40, 40)), refresh_hz=59.94
    )
    assert 0.8 * FRAMES < game.glue.frames_measured() < 0.9 * FRAMES
    assert trace.request_us[400:].std() > 500
    assert trace.latency_us.mean() == pytest.approx(float(ideal.latency_us.mean()), rel=0.1)
    assert trace.missed.mean() < ideal.missed.mean() + 0.02
    if game.job.scaling:
        assert trace.pixel_share.mean() == pytest.approx(float(ideal.pixel_share.mean()), abs=0.03)


@pytest.mark.parametrize("label", ["clock", "clock_periods", "clock_vrr"])
def test_the_deadline_is_found_from_late_and_noisy_statistics(play, label):
    random = np.random.default_rng(1)
    _, trace = play(
        label,
        records=lambda frame, age: ALL_RECORDS * (age > 4),
        noise_us=lambda: int(random.integers(-40, 40)),
        refresh_hz=119.88 if label == "clock_vrr" else 59.94,
    )
    remaining_us = np.maximum(trace.deadline_us - trace.render_start_us, -24_000)
    error_us = np.maximum((trace.pixel_share - 0.25) * 102_400, -24_000) - remaining_us
    assert (abs(error_us[10:]) < 300).mean() > 0.98


def test_with_no_statistics_the_first_offset_holds(play):
    game, trace = play("autos", records=lambda frame, age: 0)
    assert game.glue.frames_measured() == 0
    assert set(trace.request_us.values) == {0} and set(trace.pixel_share.values) == {1}


def test_it_schedules_again_after_a_resume(play):
    def suspending(game):
        def suspend():
            game.console.suspend_x()
            yield game.console.sleep(5_000_000)
            game.console.resume_x()
            assert game.glue.resume() == 0

        return {400: suspend}

    (_, ideal), (game, trace) = play("fps40"), play("fps40", suspending)
    assert len(game.intervals_set) == 2
    assert trace.request_us[400] == trace.request_us[399]
    assert (trace.request_us[450:] == ideal.request_us[450:]).all()


def test_a_mode_can_change_during_play(play, grids):
    def switching(game):
        def switch():
            game.glue.set_mode(list(grids).index("fps30"))
            yield game.console.sleep(0)

        return {400: switch}

    game, trace = play("autos", switching, buffers=3)
    assert game.intervals_set == [(16_667, 1), (33_333, 2)]
    assert np.median(np.diff(trace.flip_us[410:])) == 33_334 and trace.request_us[410:].median() > 30_000
    assert trace.pixel_share[:400].min() < 1 == trace.pixel_share[402:].min()


@pytest.mark.parametrize("label", ["unpaced", "sample", "early"])
def test_the_log_is_the_consoles_own(tmp_path, play, label):
    game, _ = play(label, records=unreliable)
    written = pd.read_csv(game.write_log(tmp_path / "log.csv"))
    assert 550 < len(written) < 700 and written.frame.is_monotonic_increasing
    assert written.frame.iloc[-1] > FRAMES - 10 and np.ptp(written.frame) < 700  # the ring has wrapped
    true = game.console.frame_log().iloc[written.frame].reset_index(drop=True)
    pd.testing.assert_frame_equal(written, true, check_dtype=False)


@pytest.mark.parametrize(("label", "throttle"), [("unpaced", "deadline"), ("sample", "in_flight")])
def test_the_log_is_inspected_and_validated(tmp_path, play, command, label, throttle):
    game, _ = play(label, records=unreliable, refresh_hz=59.94)
    log = game.write_log(tmp_path / "frames.csv")
    assert command("inspect", log).returncode == 0
    fitted = json.loads(command("validate", log, "--json").stdout)["fitted"]
    assert fitted["throttle"] == throttle and fitted["refresh_hz"] == pytest.approx(59.94, abs=0.005)
    assert not framepace.validate(log).broken_rules
    frames = pd.read_csv(log).frame
    gpu_us = framepace.read_capture(log).loads_us[:, 3]
    assert gpu_us.tolist() == [game.loads_us[frame][3] for frame in frames]


SET_INTERVAL, SCHEDULE, WAIT = 2, 3, 4


def test_a_refused_schedule_is_reported_and_tried_again(library):
    glue, calls = ctypes.CDLL(str(library)), []

    def answer(call, *_):
        if call not in (SET_INTERVAL, SCHEDULE):
            return int(call != WAIT)
        calls.append(call)
        return E_INVALIDARG if len(calls) == 2 else 0

    host = HOST(answer)
    assert glue.start(host, 0) == E_INVALIDARG
    assert (glue.wait_for_origin(0), glue.before_present(0)) == (0, 0)
    assert calls == [SET_INTERVAL, SCHEDULE] * 2


@pytest.mark.parametrize(("changes_period", "result"), [(True, 0), (False, E_INVALIDARG)])
def test_a_wait_that_meets_a_change_of_period_is_made_again(library, changes_period, result):
    glue, waits = ctypes.CDLL(str(library)), []

    def answer(call, *_):
        if call != WAIT:
            return int(call not in (SET_INTERVAL, SCHEDULE))
        waits.append(call)
        if len(waits) == 2 and changes_period:  # as the rendering thread would, meanwhile
            glue.set_mode(1)
            glue.before_present(0)
        return E_INVALIDARG if len(waits) == 2 else 0

    host = HOST(answer)
    assert (glue.start(host, 0), glue.wait_for_origin(0), glue.wait_for_origin(1)) == (0, 0, result)


def test_the_guides_code_compiles(tmp_path, build, any_compiler, grids):
    guide = (Path(__file__).parents[2] / "docs" / "export.md").read_text(encoding="utf-8")
    modes = [Shipped(grids["autos"], label="quality"), Shipped(grids["auto"], label="performance")]
    (tmp_path / "pacer.h").write_text(c_header(modes, gdk=True))
    declarations, *statements = re.findall(r"```cpp\n(.*?)```", guide, re.DOTALL)
    engine = "void check(HRESULT), update(), render(double), present(D3D12XBOX_FRAME_PIPELINE_TOKEN);"
    body = "".join(f"{{\n{each}}}\n" for each in statements)
    (tmp_path / "game.cpp").write_text(
        f'#include <cmath>\n#include "gdk_stand_in.h"\n{declarations}\n{engine}\n'
        f"void game(ID3D12Device *device, IDXGIOutput *output, bool running) {{\n{body}}}\n"
    )
    assert len(statements) >= 3
    build(any_compiler, "-fsyntax-only", "game.cpp")
