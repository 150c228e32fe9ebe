"""Each mistake in a study gets a message that names it, exit status 2, and nothing written."""

import subprocess
import sys
import tomllib

import pytest

import framepace

LOAD = "[workload]\ngpu_graphics_ms = 5\n"

VRR = LOAD + "[display]\nvrr_min_hz = 48\n"
WORK = "{ op = 'work', ms = 0.1 }, "

MISTAKES = [
    (LOAD + "[display]\nvrr_min_hz = [48, 144]", ["display.vrr_min_hz", "144", "refresh_hz = 120"]),
    (LOAD + "[display]\nvrr_min_hz = 0", ["display.vrr_min_hz"]),
    (LOAD + "[display]\nflip_lead_us = -1", ["display.flip_lead_us"]),
    (LOAD + "[display]\nlines = 900\nresolution = '720p'", ["display", "not both"]),
    (VRR + "[frame]\nthrottle = 'in_flight'", ["frame.throttle", "variable refresh"]),
    (VRR + "[frame]\ntear_percent = 10", ["frame.tear_percent", "variable refresh"]),
    (LOAD + "[frame]\ntolerance_ms = 1", ["frame.tolerance_ms", "vrr_min_hz"]),
    (LOAD + "[scaling]\nmin_pixel_share = 1.2", ["scaling.min_pixel_share", "1.2"]),
    (LOAD + "[scaling]\nkind = 'step'", ["scaling.kind", "'steps'"]),
    (LOAD + "[scaling]\nkind = ['steps', 'steps']", ["scaling.kind", "one name"]),
    (LOAD + "[scaling]\nkind = 'gone.py:scale'", ["scaling.kind", "gone.py"]),
    (LOAD + "[scaling]\nkind = 'steps'\npixel_share = 0.7", ["scaling.pixel_share", "fixed", "steps"]),
    (LOAD + "[scaling]\nkind = 'fixed'\npixel_share = 0.3", ["scaling.pixel_share", "min_pixel_share"]),
    (LOAD + "[scaling]\nbudget = 12", ["scaling.budget", "budget_ms"]),
    (LOAD + "min_pixel_share = 0.5", ["workload.min_pixel_share", r"\[scaling\]"]),
    (LOAD + "[frame]\nearly_start_ms = 1\n[scaling]\nkind = 'auto'", ["early_start_ms", "remaining_us"]),
    (LOAD + f"[gpu]\ndirect = [{WORK * 65}]", ["gpu.direct: it has 65 commands", "at most 64"]),
    (LOAD + "jiter = 0.1", ["jiter", "jitter"]),
    (LOAD + "[fram]\nfps = 60", ["fram", "frame"]),
    (LOAD + "fps = 60", ["fps", "frame"]),
    (LOAD + "[policy.trackin]", ["trackin", "tracking"]),
    (LOAD + "[policy.tracking]\nmargin = 5", ["margin", "margin_us"]),
    (LOAD + "[policy.tracking]\nestimator = 'median'", ["estimator", "mean"]),
    (LOAD + "[policy.fixed]\nmargin_us = 5", ["margin_us", "fixed"]),
    (LOAD + "jitter = 'lots'", ["workload.jitter"]),
    (LOAD + "jitter = true", ["workload.jitter"]),
    (LOAD + "jitter = nan", ["workload.jitter"]),
    (LOAD + "jitter = [0.1, inf]", ["workload.jitter"]),
    (LOAD + "jitter = []", ["workload.jitter", "empty"]),
    (LOAD + "jitter = { start = 0.2, stop = 0.1, step = 0.1 }", ["workload.jitter", "empty"]),
    (LOAD + "jitter = { start = 0, stop = 1, step = 1e-12 }", ["workload.jitter", "more than"]),
    (LOAD + "cpu_update_ms = -1", ["workload.cpu_update_ms"]),
    (LOAD + "cpu_update_ms = 1001", ["workload.cpu_update_ms"]),
    (LOAD + "spike_ms = 4", ["spike_rate"]),
    (LOAD + "[policy.fixed]\noffset_us = [0, 16667]", ["offset_us", "16667", "outside"]),
    (LOAD + "[frame]\nfps = 50", ["frame.fps", "50", "cannot show"]),
    (LOAD + "[frame]\nperiod = 8", ["frame.period"]),
    (LOAD + "[run]\ndevices = 0", ["run.devices"]),
    (LOAD + "[run]\nframes = 2.5", ["run.frames", "integer"]),
    (LOAD + "[run]\nseed = [1, 2]", ["run.seed"]),
    ("[workload]\ncapture = 'gone.csv'", ["gone.csv"]),
    ("[frame]\nfps = 60", ["workload"]),
    ("[workload", ["TOML", "line 1|end of document"]),
    (
        LOAD + "jitter = { start = 0, stop = 1, num = 100000 }\n"
        "[policy.fixed]\noffset_us = { start = 0, stop = 16000, step = 1 }",
        ["cells", "limit"],
    ),
]


@pytest.mark.parametrize(("text", "patterns"), MISTAKES)
def test_the_message_names_the_mistake(tmp_path, text, patterns):
    path = tmp_path / "study.toml"
    path.write_text(text)
    with pytest.raises(framepace.InputError, match=r"study\.toml") as refusal:
        framepace.load_study(path)
    for pattern in patterns:
        refusal.match(pattern)


@pytest.mark.parametrize(
    "text", [text for text, _ in MISTAKES if "gone." not in text and text != "[workload"]
)
def test_a_study_built_in_code_gets_the_same_message(tmp_path, text):
    path = tmp_path / "study.toml"
    path.write_text(text)
    with pytest.raises(framepace.InputError) as from_file:
        framepace.load_study(path)
    with pytest.raises(framepace.InputError) as from_code:
        framepace.Study(**tomllib.loads(text))
    assert str(from_file.value) == f"{path}: {from_code.value}"


@pytest.mark.parametrize(
    ("table", "keys", "message"),
    [
        ("Workload", {"jiter": 0.1}, "workload.jiter: unknown key. Did you mean 'jitter'"),
        ("Display", {"fps": 60}, r"display.fps: .* belongs in \[frame\]"),
        ("Frame", {"period": 8}, "frame.period: should be less"),
        ("Policy", {"window": 0}, "policy.window: should be greater"),
        ("Scaling", {"min_pixel_share": 2}, "scaling.min_pixel_share: should be less"),
        ("Gpu", {"direct": [{"op": "wrok"}]}, "gpu.direct command 1: unknown op"),
        ("Run", {"devices": 0}, "run.devices: should be greater"),
        ("Range", {"start": 0, "stop": 1, "stepp": 1}, "range.stepp: unknown key. Did you mean 'step'"),
    ],
)
def test_a_table_built_in_code_names_its_key(table, keys, message):
    with pytest.raises(framepace.InputError, match=message):
        getattr(framepace, table)(**keys)


def test_the_command_exits_2_and_writes_nothing(tmp_path):
    (tmp_path / "study.toml").write_text(LOAD + "jiter = 0.1")
    command = [sys.executable, "-m", "framepace", "sweep", "study.toml", "-o", "out"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (finished.returncode, finished.stdout) == (2, "")
    assert "jiter" in finished.stderr
    assert "Traceback" not in finished.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["study.toml"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_study_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = "# Café level, in µs\n" + LOAD
    (tmp_path / "clean.toml").write_text(text, encoding="utf-8")
    (tmp_path / "saved.toml").write_text(text, encoding=encoding, newline="\r\n")
    assert framepace.load_study(tmp_path / "saved.toml") == framepace.load_study(tmp_path / "clean.toml")


def test_a_count_may_have_an_exponent(tmp_path):
    (tmp_path / "study.toml").write_text(LOAD + "[run]\nframes = 1e6")
    assert framepace.load_study(tmp_path / "study.toml").run.frames == 1_000_000
