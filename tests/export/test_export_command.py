import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import framepace
from framepace import InputError
from framepace.cli import app
from framepace.export.header import c_header
from framepace.export.modes import Shipped
from framepace.fitting import Fit

RELEASED_FIT = Path(__file__).with_name("released-fit.json")  # of `fixed` and `auto`, by the first release
STUDY = """
workload = { gpu_graphics_ms = 8, jitter = [0.05, 0.1] }
run = { devices = 16, frames = 600 }
policy.fixed = { offset_us = [0, 5000] }
policy.tracking = { margin_us = [2000, 4000] }
"""


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("result")
    (folder / "study.toml").write_text(STUDY)
    framepace.fit(folder / "study.toml", miss_rate=0.02).save(folder)
    return folder


def export(*arguments):
    return CliRunner().invoke(app, ["export", *map(str, arguments)], catch_exceptions=False)


def code_of(header):
    return header[header.index("#ifndef") :]


def macro(header, name):
    return re.search(rf"#define {name} (\S+)", header)[1]


def test_a_saved_recommendation_is_exported(tmp_path, result):
    fitted, options = Fit.load(result), ["--scenario", "jitter=0.10"]
    best, *others = fitted.by_scenario()[1]
    assert code_of(export(result, *options).stdout) == code_of(c_header([Shipped(fitted.grid(best))]))
    for _ in range(2):  # an earlier export may be replaced
        export(result / "recommendation.json", *options, "--policy", others[0].policy, "-o", tmp_path / "a.h")
    assert code_of((tmp_path / "a.h").read_text()) == code_of(c_header([Shipped(fitted.grid(others[0]))]))


def test_another_target_is_fitted_afresh(result):
    def offset_us(*options):
        header = export(result, "--policy", "fixed", "--scenario", "jitter=0.1", *options).stdout
        return int(macro(header, "FRAMEPACE_OFFSET_US"))

    assert offset_us("--miss-rate", "0.2%") < offset_us() - 300


def test_a_capture_that_cannot_meet_the_target_says_so(tmp_path):
    (tmp_path / "slow.csv").write_text("gpu_graphics_ms\n" + "25\n" * 500)
    exported = export(tmp_path / "slow.csv", "--policy", "fixed", "--name", "Slow")
    assert "cannot hold 60 fps" in exported.stderr and "cannot hold 60 fps" in exported.stdout
    assert "Slow_init" in exported.stdout and "framepace_" not in exported.stdout


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "add --scenario jitter=0.05"),
        (["--scenario", "jitter=0.3"], "try 0.05, 0.1"),
        (["--scenario", "jiter=0.1"], "Did you mean 'jitter'"),
        (["--scenario", "jitter"], "KEY=VALUE"),
        (["--policy", "fixd"], "Did you mean 'fixed'"),
        (["--name", "x; int y"], "use a letter"),
    ],
)
def test_bad_options(result, options, words):
    with pytest.raises(InputError, match=words):
        export(result, *options)


def test_another_file_is_never_replaced(result):
    with pytest.raises(InputError, match=r"not a header that framepace wrote|one of the inputs"):
        export(result, "--scenario", "jitter=0.1", "-o", result / "study.toml")
    assert (result / "study.toml").read_text() == STUDY


def test_a_released_fit_is_exported_as_it_was_saved():
    exported = export(RELEASED_FIT, "--policy", "fixed")
    assert macro(exported.stdout, "FRAMEPACE_OFFSET_US") == "6875" and "fitted again" not in exported.stderr


def test_a_changed_rule_is_fitted_again_and_says_so():
    exported = export(RELEASED_FIT, "--policy", "auto")
    for text in (exported.stderr, exported.stdout.replace("\n * ", " ")):
        assert "the auto policy's rule has changed" in text and "fitted again" in text
    fresh = framepace.fit(Fit.load(RELEASED_FIT).study, miss_rate=0.02, policies=["auto"])
    assert code_of(exported.stdout) == code_of(c_header([Shipped(fresh.grid(fresh.best))]))


def test_several_fits_share_a_header(tmp_path, build, result):
    shutil.copy(RELEASED_FIT, tmp_path / "60 fps.json")
    scenarios = ["--scenario", "calm:jitter=0.05", "--scenario", "rough:jitter=0.1"]
    sources = [f"calm={result}", f"rough={result}", tmp_path / "60 fps.json"]
    exported = export(*sources, *scenarios, "--policy", "fixed", "--gdk", "-o", tmp_path / "pacer.h")
    assert [line.split(":")[0] for line in exported.stderr.splitlines()] == ["calm", "rough", "60_fps"]
    (tmp_path / "game.cpp").write_text(
        '#include "gdk_stand_in.h"\n#include "pacer.h"\n'
        "static_assert(FRAMEPACE_CALM_OFFSET_US > FRAMEPACE_ROUGH_OFFSET_US + 300);\n"
        "static_assert(FRAMEPACE_60_FPS_OFFSET_US == 6875 && framepace_mode_60_fps == 2);\n"
    )
    build("g++", "-std=c++17", "-fsyntax-only", "game.cpp")


def test_two_headers_share_a_game(tmp_path, build):
    export("--gdk", "--name", "one", "-o", tmp_path / "one.h")
    export(RELEASED_FIT, "--policy", "fixed", "--gdk", "--name", "two", "-o", tmp_path / "two.h")
    (tmp_path / "game.cpp").write_text('#include "gdk_stand_in.h"\n#include "one.h"\n#include "two.h"\n')
    build("g++", "-fsyntax-only", "game.cpp")


@pytest.mark.parametrize(
    ("sources", "words"),
    [
        (["{fit}", "{fit}"], "would both be the mode"),
        (["a={fit}", "A={fit}"], "would both be the mode"),
        (["a={fit}", "level.csv"], "level.csv: there is no such file"),
        (["a={fit}", "{capture}"], "needs a label"),
        (["b=absent", "a={fit}"], "b: absent"),
        (["a={fit}", "--scenario", "b:jitter=0.1"], "no mode 'b'"),
        ([], "add --gdk"),
        (["--gdk", "--policy", "auto"], "need a fit"),
        (["--gdk", "--period", "9"], "period"),
    ],
)
def test_bad_sources(levels, sources, words):
    with pytest.raises(InputError, match=words):
        export(*(each.format(fit=RELEASED_FIT, capture=levels[0]) for each in sources))


def test_the_logger_needs_no_fit():
    header = export("--gdk", "--fps", "40", "--period", "3").stdout
    values = [macro(header, f"FRAMEPACE_{name}") for name in ("FRAME_INTERVAL", "PERIOD", "OFFSET_US")]
    assert values == ["D3D12XBOX_FRAME_INTERVAL_40_HZ", "3", "0"] and "class framepace_log" in header


def test_a_rate_without_a_constant_says_so():
    exported = export("--gdk", "--fps", "20")
    assert "no D3D12XBOX_FRAME_INTERVAL constant for 20 fps" in exported.stderr
    assert macro(exported.stdout, "FRAMEPACE_FRAME_INTERVAL") == "50001"


@pytest.fixture
def levels(tmp_path):
    for name, mean_ms in (("cave", 6), ("city", 9)):
        times_ms = mean_ms * np.random.default_rng(mean_ms).lognormal(0, 0.05, 1500)
        np.savetxt(tmp_path / f"{name}.csv", times_ms, header="gpu_graphics_ms", comments="", fmt="%.3f")
    return [tmp_path / "cave.csv", tmp_path / "city.csv"]


def test_several_captures_give_the_one_setting_that_fit_does(tmp_path, levels):
    fitted = framepace.fit(levels, policies=["fixed"])
    exported = export(*levels, "--policy", "fixed")
    assert int(macro(exported.stdout, "FRAMEPACE_OFFSET_US")) == fitted.best.settings["offset_us"]
    assert "2 captures, of which city.csv decided it" in exported.stderr
    assert tmp_path.name not in exported.stdout
    (tmp_path / "alone.json").write_text(fitted.model_dump_json())
    for level in levels:
        level.unlink()
    assert export(tmp_path / "alone.json").stdout == exported.stdout


def test_a_fit_with_scaling_and_variable_refresh(tmp_path, levels):
    fitted = framepace.fit(
        levels[1], gpu_scale=2.2, min_pixel_share=0.4, vrr_min_hz=48, period=1, policies=["fixed"]
    )
    (tmp_path / "alone.json").write_text(fitted.model_dump_json())
    header = export(tmp_path / "alone.json", "--gdk").stdout
    assert code_of(header) == code_of(c_header([Shipped(fitted.grid(fitted.best))], gdk=True))
    assert "framepace_scale(" in header and macro(header, "FRAMEPACE_TOLERANCE_US") == "2000"


def test_a_users_policy_is_fitted_and_exported(tmp_path, levels):
    (tmp_path / "p.py").write_text("def mine(frame, state, margin_us=9):\n    return 7000.25 + margin_us\n")
    header = export(levels[0], "--policy", f"{tmp_path / 'p.py'}:mine").stdout
    assert "return 7000.25 + FRAMEPACE_POLICY_MARGIN_US;" in header and tmp_path.name not in header


def test_a_released_fit_of_a_capture_comes_with_a_warning(released):
    assert "Run `framepace fit` on the capture again" in export(released("fit"), "--policy", "fixed").stderr
