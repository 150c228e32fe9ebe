"""Every format reads the same however it was saved."""

import csv
import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from drawn_captures import FORMATS, uncapped, written
from test_capture_judgement import CASES
from test_capture_timelines import frame_log

import framepace
from framepace.sweeps.base.errors import InputError

NAME = "Игра原神.exe"
_play = uncapped(np.random.default_rng(6), 1200, 0.2)
FILES = {format: written(_play, format, NAME) for format in FORMATS} | {
    "plain": pd.DataFrame({"cpu_update_ms": _play.in_present, "gpu_graphics_ms": _play.gpu})
    .round(3)
    .to_csv(index=False),
    "frame-log": frame_log(1000).to_csv(index=False),
    "unreal": (CASES / "unreal-render-wait.csv").read_text(),
    "unreal-fps-chart": (CASES / "fps-chart.csv").read_text(),
    "framepacing": f"// {NAME}\nPeriod: 3\nCpuUpdate: 3 4.0\nGpuGraphics: 2 9.0 1 21.5\n",
}
FILES = {format: text.replace("\r\n", "\n") for format, text in FILES.items()}


def quoted(text):
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows(csv.reader(text.splitlines()))
    return out.getvalue()


AS_TEXT = {
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16, big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
}
AS_TABLE = {
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ",").replace(",exe", ".exe"),
    "tabs": lambda text: text.replace(",", "\t"),
    "quoted": quoted,
    "stray spaces": lambda text: text.replace(NAME, f" {NAME} ", 3),
    "columns reversed": lambda text: "".join(
        ",".join(row.split(",")[::-1]) + "\n" for row in text.splitlines()
    ),
    "upper case": lambda text: text.upper().replace(NAME.upper(), NAME),
    "blank rows": lambda text: text.replace("\n", "\n\n,,\n", 5),
    "padded": lambda text: text.replace("\n", ",,\n"),
    "title": lambda text: "// Level 3, second try\n\n" + text,
    "cut off": lambda text: text + text.splitlines()[-1][:3],
}


@pytest.mark.parametrize("format", FILES)
def test_resaved_files_read_the_same(read, monkeypatch, format):
    clean = read(FILES[format])
    monkeypatch.setattr("framepace.sweeps.base.text.PIECE_BYTES", 20_001)  # so that pieces end inside letters
    assert clean.usable and clean.application in (NAME, None)
    for how, resave in (AS_TEXT | ({} if format in ("json", "framepacing") else AS_TABLE)).items():
        again = read(resave(FILES[format]))
        np.testing.assert_array_equal(again.loads_us, clean.loads_us, how)
        assert (again.format, again.application, again.usable) == (clean.format, clean.application, True), how


@pytest.mark.parametrize(
    ("name", "code_page"), [("Été.exe", "cp1252"), ("Игра.exe", "cp1251"), ("原神.exe", "gbk")]
)
def test_a_legacy_code_page_keeps_the_times_and_says_why_the_name_is_lost(read, name, code_page):
    text = FILES["frameview"].replace(NAME, name)
    assert len(text) > 2**16
    capture = read(text.encode(code_page))
    np.testing.assert_array_equal(capture.loads_us, read(text).loads_us)
    assert "code page" in capture.notes[0]
    with pytest.raises(InputError, match="code page"):
        read(text.encode(code_page), stream=name)


def test_what_cannot_be_decoded_is_named(read, saved):
    with pytest.raises(InputError, match="UTF-16 with no byte-order mark"):
        read(FILES["plain"].encode("utf-16-le"))
    with pytest.raises(InputError, match="code page"):
        read("Durée,GPU\n1,2\n".encode("cp1252"), columns={"cpu_update_ms": "Durée"})
    with pytest.raises(InputError, match="code page"):
        framepace.load_study(saved('[workload]\ncapture = "été.csv"\n'.encode("cp1252"), "study.toml"))


def test_memory_does_not_grow_with_width(saved):
    peaks = []
    for width in (500, 2000):
        header = "Application,MsBetweenPresents" + ",other" * width + "\n"
        path = saved(header + ("game.exe,9.5" + ",1234" * width + "\n") * 3000)
        tracemalloc.start()
        assert framepace.read_capture(path).frames == 3000
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]
