"""Each format, from a small file written here."""

import json
import subprocess
import sys

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from framepace.cli.inspect import inspect
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.captures import text

FRAMES = 400
_rng = np.random.default_rng(1)
CPU = _rng.uniform(2, 5, FRAMES).round(3)
GPU = _rng.uniform(7, 13, FRAMES).round(3)
INTERVAL = (GPU + 0.5).round(3)
VSYNC = (1000 / 60 + _rng.normal(0, 0.2, FRAMES)).round(3)


def csv(**columns):
    cells = [np.broadcast_to(values, FRAMES) for values in columns.values()]
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *zip(*cells, strict=True)])


def presentmon(**changes):
    stream = {"Application": "game.exe", "ProcessID": 7, "SwapChainAddress": "0x00AB"}
    times = {"MsBetweenAppStart": INTERVAL, "MsCPUBusy": CPU, "MsGPUBusy": GPU, "MsPCLatency": "NA"}
    return csv(**stream | times | changes)


def rows_of(content):
    return content.split("\n", 1)[1]


def assert_stages(capture, **stages):
    assert set(capture.stages_read) == set(stages)
    for key, times in stages.items():
        np.testing.assert_allclose(capture.stage_ms(key), times, atol=0.0011)


def test_three_presentmon_schemas_agree(read):
    wait = (INTERVAL - CPU).round(3)
    between = (CPU + np.roll(wait, 1)).round(3)
    old = read(
        csv(application="game.exe", ms_in_present_api=wait, msBetweenPresents=between, msGPUActive=GPU)
    )
    middle = read(csv(Application="game.exe", CPUBusy=CPU, CPUWait=wait, GPUBusy=GPU))
    current = read(presentmon())
    assert [each.format for each in (old, middle, current)] == [
        "presentmon-1",
        "presentmon-2.0",
        "presentmon-2.3",
    ]
    assert_stages(current, cpu_update_ms=CPU, gpu_graphics_ms=GPU)
    assert current.usable and current.best_case_us is None and current.render_thread is False
    np.testing.assert_array_equal(middle.loads_us, current.loads_us)
    np.testing.assert_array_equal(old.loads_us[1:], current.loads_us[1:])


def test_the_game_is_chosen_over_busier_streams(read):
    desktop = rows_of(presentmon(Application="dwm.exe", ProcessID=1, MsGPUBusy=1)) * 3
    twin = rows_of(presentmon(ProcessID=8, MsGPUBusy=2)).splitlines(keepends=True)[:50]
    content = presentmon() + desktop + "".join(twin)
    game = read(content)
    assert (game.application, game.stream, game.frames) == ("game.exe", "game.exe:7:0x00AB", FRAMES)
    assert read(content, stream="8").frames == read(content, stream="GAME:8:0xab").frames == 50
    assert read(content, stream="dwm").frames == 3 * FRAMES
    with pytest.raises(InputError, match=r"Choose from: game\.exe:7"):
        read(content, stream="other")
    assert "compositor" in read(presentmon(Application="dwm.exe")).problem


def test_generated_frames_and_stalls_are_left_out(read):
    generated = np.arange(FRAMES) % 2 == 1
    capture = read(
        presentmon(
            FrameType=np.where(generated, "AMD AFMF", "Application"),
            MsGPUBusy=np.where(generated, 0, GPU),
            MsCPUBusy=np.where(np.arange(FRAMES) == 0, 4000, CPU),
        )
    )
    assert_stages(capture, cpu_update_ms=CPU[2::2], gpu_graphics_ms=GPU[2::2])
    assert sorted(capture.left_out.values()) == [1, FRAMES // 2]


def test_unmarked_frames_that_cost_nothing_are_left_out(read):
    real = np.arange(FRAMES) % 2
    capture = read(presentmon(MsCPUBusy=CPU * real, MsGPUBusy=GPU * real))
    assert_stages(capture, cpu_update_ms=CPU[1::2], gpu_graphics_ms=GPU[1::2])


def test_kickoff_is_read_only_from_an_idle_gpu(read):
    idle = read(presentmon(MsGPULatency=0.5, MsGPUWait=0.25))
    assert_stages(idle, cpu_render_ms=CPU, kickoff_ms=0.75, gpu_graphics_ms=GPU)
    assert "kickoff_ms" not in read(presentmon(MsGPULatency=GPU, MsGPUWait=0)).stages_read


def test_cpu_that_mirrors_the_gpu_is_a_bound(read):
    capture = read(presentmon(MsCPUBusy=GPU))
    assert_stages(capture, cpu_update_ms=GPU, gpu_graphics_ms=GPU)
    assert capture.usable and "--cpu-ms" in capture.missing_measurement
    assert not capture.best_case_us[:, :3].any()
    assert read(presentmon(MsCPUBusy=GPU), cpu_ms=3).best_case_us is None


@pytest.mark.parametrize(
    "intervals",
    [VSYNC, np.where(GPU > 11, 2 * VSYNC, VSYNC), np.full(FRAMES, 7.09), 20 + np.diff(CPU, prepend=3)],
    ids=["vsync", "vsync with misses", "odd cap", "loose limiter"],
)
def test_locked_intervals_are_refused_until_the_stages_are_supplied(read, intervals):
    content = csv(fps=1000 / intervals, frametime=intervals)
    with pytest.raises(InputError, match=r"locked.*--cpu-ms and --gpu-ms"):
        read(content).require_usable()
    assert not read(content, cpu_ms=3).usable
    assert read(content, cpu_ms=3, gpu_ms=5).usable


def test_vsync_matters_only_where_the_wait_is_in_the_figures(read):
    assert read(presentmon(MsBetweenAppStart=VSYNC)).usable
    assert "CPU time is mostly waiting" in read(presentmon(MsBetweenAppStart=VSYNC, MsCPUBusy=VSYNC)).problem


@pytest.mark.parametrize("per_ms", [1, 1000])
def test_mangohud_in_either_unit(read, per_ms):
    log = csv(fps=1000 / INTERVAL, frametime=INTERVAL * per_ms, elapsed=INTERVAL.cumsum() * 1e6)
    capture = read("os,cpu,gpu\nLinux,A,B\n" + log)
    assert_stages(capture, cpu_update_ms=INTERVAL, gpu_graphics_ms=INTERVAL)
    assert capture.usable and capture.missing_measurement
    assert not capture.best_case_us[:, [0, 2]].any()


def test_mangohud_on_a_timer_is_unusable(read):
    log = csv(fps=1000 / INTERVAL, frametime=INTERVAL, elapsed=np.arange(FRAMES) * 10**8)
    assert "log_interval=0" in read(log).problem


def test_fraps_is_cumulative(read):
    capture = read(csv(**{"Frame": np.arange(FRAMES), " Time (ms)": INTERVAL.cumsum()}))
    assert_stages(capture, cpu_update_ms=INTERVAL[1:], gpu_graphics_ms=INTERVAL[1:])


def test_frameview(read):
    columns = {
        "Application": "game.exe",
        "GPU": "A",
        "CPU": " B ",
        "Resolution": "NA",
        "MsInPresentAPI": " 1",
    }
    columns["MsBetweenPresents"] = INTERVAL
    capture = read(csv(**columns))
    assert capture.format == "frameview" and capture.usable
    np.testing.assert_allclose(capture.stage_ms("cpu_update_ms")[1:], INTERVAL[1:] - 1)
    assert "frame generation" in read(csv(**columns, **{"Frame Gen Multiplier": 2})).problem


def test_unreal_grows_a_column_and_keeps_no_metadata(read):
    header = "EVENTS,FrameTime,GameThreadTime,Twice,Twice,RenderThreadTime"
    rows = [f"a;b,{i},{c},0,0,{c / 2},{g}" for i, c, g in zip(INTERVAL, CPU, GPU, strict=True)]
    lines = [header, ",900,0,0,0,0", ",11,0,0,0,2,9", *rows, header + ",GPUTime"]
    capture = read("\n".join([*lines, "[HasHeaderRowAtEnd],1,2,[loginid],secret,3,4"]))
    assert_stages(capture, cpu_update_ms=CPU, cpu_render_ms=CPU / 2, kickoff_ms=CPU / 2, gpu_graphics_ms=GPU)
    assert capture.render_thread and capture.usable and "secret" not in repr(capture)
    assert not capture.best_case_us[:, 2].any()


def test_capframex_runs_stay_apart(read):
    def run(wait):
        arrays = {"MsBetweenPresents": list(INTERVAL), "MsInPresentAPI": [wait] * FRAMES}
        return {"CaptureData": arrays | {"CpuActive": [0] * FRAMES, "GpuActive": None}}

    content = json.dumps({"Info": {"ProcessName": "game.exe"}, "Runs": [run(1), run(2)]})
    assert (read(content).application, read(content).frames) == ("game.exe", 2 * FRAMES)
    second = read(content, stream="run2")
    np.testing.assert_allclose(second.stage_ms("cpu_update_ms")[1:], INTERVAL[1:] - 2)
    np.testing.assert_allclose(second.stage_ms("gpu_graphics_ms"), INTERVAL)


def test_framepacing_load_file(read):
    capture = read("// A spike\nPeriod: 3\nCpuUpdate: 3 4.0\nCpuGpuLag: 3 0.5\nGpuGraphics: 2 9.0 1 21.5 \n")
    assert_stages(capture, cpu_update_ms=4, kickoff_ms=0.5, gpu_graphics_ms=[9, 9, 21.5])
    assert len(capture.loads_us) == 3 and capture.render_thread


def test_column_mapping_with_units(read):
    content = csv(**{"Main Thread": CPU * 1e6, "GPU (us)": GPU * 1e3})
    columns = {"cpu_update_ms": "main thread:ns", "gpu_graphics_ms": "GPU (us)"}
    assert_stages(read(content, columns=columns), cpu_update_ms=CPU, gpu_graphics_ms=GPU)
    assert "unit" in read(content, columns=columns | {"cpu_update_ms": "Main Thread"}).problem
    assert "--cpu-ms" in read(content, columns={"gpu_graphics_ms": "GPU (us)"}).problem
    with pytest.raises(InputError, match="no column is called 'Main Tread'"):
        read(content, columns={"cpu_update_ms": "Main Tread"})


def test_plain_is_verbatim_and_round_trips(read):
    capture = read("gpu_graphics_ms\n0\n5.0006\n1000\n")
    assert capture.loads_us[:, 3].tolist() == [0, 5001, 1_000_000]
    assert capture.usable and capture.render_thread is None
    np.testing.assert_array_equal(read(capture.to_dataframe().to_csv()).loads_us, capture.loads_us)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (bytes(range(256)) * 9, "not text|no known capture header"),
        ("cpu_update_ms\n", "no frames"),
        ("cpu_update_ms\n1\n\n1000.1\n", "row 4: cpu_update_ms is 1000.1"),
        ("cpu_update_ms,gpu_graphics_ms\n1,\n1,2\n", "row 2: gpu_graphics_ms is empty"),
        ("cpu_update_ms\n1\nfast\n", "row 3: cpu_update_ms is not a number"),
        ("cpu_update_ms,gpu_grafics_ms\n1,2\n", "Did you mean 'gpu_graphics_ms'"),
        ("cpu_update_ms,cpu_update_ms\n1,2\n", "two columns"),
        ("cpu_update_ms,gpu_graphics_ms\n1,5,2,5\n", "row 2: more cells"),
        ('cpu_update_ms,gpu_graphics_ms\n1,"2,500"\n', "decimals or thousands"),
        ("a,b\n1,2\n", "--column"),
        ("00, date, Hardware monitoring log\n01, date, GPU\n02, date, Framerate\n", "Afterburner"),
        ("Frames, Time (ms), Min, Max, Avg\n600, 10000, 50, 70, 60\n", "summary"),
        ('{"Runs": [', "broken or cut off"),
        ('{"Runs": [{"CaptureData": null}]}', "no frames"),
        ("Period: 4\nCpuUpdate: 3 1.0\n", "line 2.*add up to 3"),
        ("Period: 99999999999\nCpuUpdate: 99999999999 1.0\n", "limited to"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "binary",
)
def test_mistakes_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_file_past_the_limit_is_refused(read):
    with pytest.raises(InputError, match="limited to 10,000,000 frames"):
        read("cpu_update_ms\n" + "1\n" * (text.MAX_FRAMES + 2 * text.HEAD_LINES))


def test_rows_are_joined_across_chunks(read, monkeypatch):
    content = presentmon(Application="dwm.exe", ProcessID="") + rows_of(presentmon())
    monkeypatch.setattr("framepace.sweeps.captures.csv_rows._CHUNK_CELLS", 700)
    assert_stages(read(content), cpu_update_ms=CPU, gpu_graphics_ms=GPU)


def test_inspect_describes_a_capture_that_is_unusable(tmp_path):
    path = tmp_path / "locked.csv"
    path.write_text(presentmon(MsBetweenAppStart=VSYNC, MsCPUBusy=VSYNC))
    app = typer.Typer()
    app.command()(inspect)
    summary = json.loads(CliRunner().invoke(app, [str(path), "--json"]).stdout)
    assert (summary["application"], summary["frames"], summary["usable"]) == ("game.exe", FRAMES, False)
    assert summary["stages"]["gpu_graphics_ms"]["p99"] == pytest.approx(np.percentile(GPU, 99))
    result = CliRunner().invoke(app, [str(path), "--column", "cpu_update_ms=MsGPUBusy:ms"])
    assert result.exit_code == 0 and "Usable   yes" in result.stdout


def test_importing_the_package_leaves_pandas_alone():
    code = "import sys, framepace.sweeps.captures; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
