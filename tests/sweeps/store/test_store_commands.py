"""`framepace sweep` and `framepace demo`, from a study to a report."""

import json

import pytest

import framepace
from framepace import InputError, Study
from framepace.sweeps.store import finished, open_result


def test_the_demo_recommends_an_earlier_origin_as_jitter_grows(out, command):
    ended = command("demo", "-o", out)
    assert ended.returncode == 0
    assert "ScheduleFrameEventX" in ended.stdout
    assert all(finished(node).all() for node in open_result(out).children.values())
    assert (out / "report.html").is_file()
    assert list((out / "figures").glob("*.png"))
    saved = json.loads((out / "recommendation.json").read_text("utf-8"))
    assert all(each["feasible"] for each in saved["recommendations"])
    fixed = [each["settings"] for each in saved["recommendations"] if each["policy"] == "fixed"]
    leads_us = [each["period"] * 16_667 - each["offset_us"] for each in fixed]
    assert leads_us == sorted(leads_us)
    assert {each["period"] for each in fixed} == {1, 2}


def test_a_users_policy_is_fitted_to_the_given_rate(own_study, out, command):
    assert command("sweep", own_study, "-o", out, "--miss-rate", "2%", "--threads", 1).returncode == 0
    saved = json.loads((out / "recommendation.json").read_text("utf-8"))
    assert saved["target_miss_rate"] == 0.02
    assert [each["policy"] for each in saved["recommendations"]] == ["mine"]


def test_a_dry_run_counts_and_writes_nothing(small_study, out, command):
    ended = command("sweep", small_study, "-o", out, "--dry-run")
    said = dict(line.split(":") for line in ended.stdout.splitlines())
    assert (said["Cells"].strip(), said["Device-frames"].strip()) == ("10", "440,000")
    assert "1.3 kB" in said["Store size"]
    assert "second" in said["Estimated time"]
    assert not out.exists()


@pytest.mark.parametrize(
    ("old", "new", "flags", "named"),
    [
        ("jitter", "jiter", (), "Did you mean 'jitter'"),
        ("9000", "19000", (), "offset_us"),
        (
            "[0.1, 0.2]",
            "{ start = 0, stop = 1, num = 99999 }\ncpu_scale = { start = 1, stop = 2, num = 999 }",
            (),
            "limit",
        ),
        ("", "", ("--miss-rate", "lots"), "miss rate"),
        ("", "", ("--threads", 1, "--processes", 1), "only one of"),
    ],
)
def test_bad_input_writes_nothing(small_study, out, command, old, new, flags, named):
    small_study.write_text(small_study.read_text().replace(old, new))
    ended = command("sweep", small_study, "-o", out, *flags)
    assert ended.returncode == 2
    assert named in ended.stderr
    assert not out.exists()


@pytest.mark.parametrize("lead", ["'early'", "0 * margin_us / 0.0"])
def test_a_broken_policy_writes_nothing(own_study, out, command, lead):
    own_study.with_name("mine.py").write_text(f"def smooth(frame, state, margin_us=0):\n    return {lead}\n")
    assert command("sweep", own_study, "-o", out).returncode == 2
    assert not out.exists()


def test_a_parameter_may_not_take_a_variables_name():
    def pacer(frame, state, miss_rate=0):
        return miss_rate

    study = Study(workload={"gpu_graphics_ms": 7}, policy={"own": {"kind": pacer, "miss_rate": [1, 2]}})
    with pytest.raises(InputError, match=r"policy\.own\.miss_rate"):
        framepace.sweep(study)


def test_a_study_too_large_for_memory_is_sent_to_a_folder():
    jitter = {"start": 0, "stop": 1, "num": 10_000}
    study = Study(
        workload={"gpu_graphics_ms": 7, "jitter": jitter}, policy={"fixed": {"offset_us": range(9999)}}
    )
    with pytest.raises(InputError, match="into a folder"):
        framepace.sweep(study)
