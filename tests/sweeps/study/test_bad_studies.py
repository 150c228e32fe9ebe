"""Each mistake in a study gets a message that names it, exit status 2, and nothing written."""

import subprocess
import sys

import pytest

import framepace

LOAD = "[workload]\ngpu_graphics_ms = 5\n"

MISTAKES = [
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
