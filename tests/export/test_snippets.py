import subprocess

import pytest

from framepace.kernels.policies.catalogue import ALL_KINDS
from framepace.snippets import calls_to_paste
from framepace.sweeps.study.timing import timing_of

TYPES = ["int", "unsigned", "long", "std::uint16_t", "std::int64_t", "std::uint64_t", "float", "double"]
INCLUDES = '#include <algorithm>\n#include <cstdio>\n#include "gdk_stand_in.h"\n'


@pytest.mark.parametrize(
    ("fps", "refresh_hz", "named"),
    [(24, 120, 24), (30, 60, 30), (29.97, 59.94, 30), (40, 120, 40), (59.94, 59.94, 60), (120, 120, 120)],
)
def test_the_interval_is_named(fps, refresh_hz, named):
    calls = calls_to_paste("fixed", {"period": 2, "offset_us": 70}, timing_of(fps, refresh_hz).interval_us)
    assert calls.startswith(f"device->SetFrameIntervalX(output, D3D12XBOX_FRAME_INTERVAL_{named}_HZ, 2, ")
    assert "ORIGIN, 70," in calls


def test_an_interval_without_a_name_says_so():
    calls = calls_to_paste("fixed", {"period": 1}, 20_000)
    assert "no D3D12XBOX_FRAME_INTERVAL constant for 50 fps" in calls and "(output, 20000, 1," in calls


@pytest.mark.parametrize(
    ("kind", "settings", "changes"),
    [
        ("gdk_sample", {"period": 3}, True),
        ("auto", {"period": 1, "max_period": 2}, True),
        ("auto", {"period": 2, "max_period": 2}, False),
        ("auto", {"period": 2}, False),
        ("kwin", {"period": 1}, False),
        ("mine()", {"period": 1}, True),
    ],
)
def test_a_change_of_period_is_pasted(kind, settings, changes):
    assert calls_to_paste(kind, settings, 16_667).count("SetFrameIntervalX") == 1 + changes


def test_every_snippet_compiles_with_any_number_type(tmp_path, build, any_compiler):
    extras = [{}, {"scaling": {"kind": "auto"}}, {"scaling": {"kind": "fixed"}, "variable_refresh": True}]
    snippets = [
        calls_to_paste(kind, {"period": 2, "margin_us": margin_us, "offset_us": 5.0}, interval_us, **extra)
        for kind in (*ALL_KINDS, "mine()")
        for margin_us, interval_us in ((1500.0, 24_999), (-300, 20_000))
        for extra in extras
    ]
    body = "".join(f"{{\n{each}\n}}\n" for each in snippets)
    functions = [
        f"void paste{index}(ID3D12Device *device, IDXGIOutput *output, {name} measuredUs, {name} period) {{\n"
        f"{name} wantedUs = 0;\n{body.replace('<UINT>(offsetUs)', '<UINT>(wantedUs)')}}}\n"
        for index, name in enumerate(TYPES)
    ]
    (tmp_path / "game.cpp").write_text(INCLUDES + "".join(functions))
    build(any_compiler, "-std=c++17", "-fsyntax-only", "game.cpp")


def test_an_unsigned_duration_does_not_wrap(tmp_path, build):
    lines = calls_to_paste("tracking", {"period": 1, "margin_us": -500}, 16_667).splitlines()
    [clamp] = [line for line in lines if "clamp" in line]
    loop = f'for (std::uint64_t measuredUs : {{100u, 10000u, 40000u}}) {{ {clamp} printf("%u ", offsetUs); }}'
    (tmp_path / "game.cpp").write_text(f"{INCLUDES}int main() {{ {loop} }}")
    build("g++", "-std=c++17", "game.cpp", "-o", "game")
    assert subprocess.check_output(tmp_path / "game").split() == [b"16666", b"7167", b"0"]


@pytest.mark.parametrize("kind", ["fixed", "tracking", "auto"])
def test_an_offset_stays_inside_the_named_interval(kind):
    calls = calls_to_paste(kind, {"period": 2, "offset_us": 33_333}, 33_334)
    assert "33332" in calls and "33333" not in calls
