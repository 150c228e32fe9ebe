"""Rows and times: of a capture's frames, of the frame log, and of a PresentMon stream."""

import numpy as np
import pandas as pd
import pytest

from framepace.sweeps.base.errors import InputError
from framepace.sweeps.captures import LoggedSchedule
from framepace.sweeps.captures.frame_log import read_frame_log
from framepace.sweeps.captures.opening import format_name
from framepace.sweeps.captures.presents import read_presents

TIMES = ["origin_us", "start_us", "present_us", "done_us", "flip_us"]


def frame_log(frames=300, zero_us=5_000_000, first=100):
    rng = np.random.default_rng(4)
    origin = zero_us + np.arange(frames) * 16_683
    cpu, gpu = rng.integers(2000, 5000, frames), rng.integers(7000, 11_000, frames)
    paced = {"frame": first + np.arange(frames), "interval_us": 16_667, "period": 2, "offset_us": 3000}
    times = origin, origin + 20, origin + 20 + cpu, origin + 20 + cpu + gpu, origin + 30_366
    return pd.DataFrame(
        paced | {"request_us": 3000} | dict(zip(TIMES, times, strict=True)) | {"gpu_busy_us": gpu}
    )


def assert_same_log(log, table):
    for name in table:
        zero = log.frame[0] - table.frame.iloc[0] if name == "frame" else 0
        zero = log.start_us[0] - table.start_us.iloc[0] if name in TIMES else zero
        np.testing.assert_array_equal(getattr(log, name) - zero, table[name], name)


def test_a_log_is_a_capture_though_it_is_vsynced(read, saved):
    table = frame_log().drop(index=[10, 11])
    capture = read(table)
    assert capture.usable and capture.format == format_name(saved(table)) == "frame-log"
    assert capture.schedule == LoggedSchedule(16_667, 2, 3000) and capture.render_thread is False
    np.testing.assert_array_equal(capture.loads_us[:, 0], table.present_us - table.start_us)
    np.testing.assert_array_equal(capture.loads_us[:, 3], table.gpu_busy_us)
    np.testing.assert_allclose(capture.times_s, table.start_us / 1e6)
    assert "absent from the log: 2" in capture.notes[0]
    assert_same_log(capture.log, table)


def test_a_log_shows_when_the_gpu_starts(read):
    table = frame_log()
    capture = read(table.assign(done_us=table.start_us + 700 + table.gpu_busy_us))
    np.testing.assert_array_equal(capture.loads_us[:, 1], table.present_us - table.start_us)
    assert set(capture.loads_us[:, 2]) == {700} and not capture.loads_us[:, 0].any()


def wrapped(table, columns, bits, signed=False):
    low = -(2 ** (bits - 1)) * signed
    return table.assign(**{name: (table[name] - low) % 2**bits + low for name in columns})


@pytest.mark.parametrize("order", ["as written", "ring", "shuffled", "dumped twice"])
@pytest.mark.parametrize(
    ("zero_us", "first", "wrap"),
    [
        (-2_000_000, 0, lambda table: table),
        (1_800_000_000_000_000, 7, lambda table: table),
        (2**32 - 2_000_000, 7, lambda table: wrapped(table, TIMES, 32)),
        (2**31 - 2_000_000, 7, lambda table: wrapped(table, TIMES, 32, signed=True)),
        (0, 2**32 - 50, lambda table: wrapped(table, ["frame"], 32)),
        (2**32 - 900_000, 2**16 - 200, lambda table: wrapped(wrapped(table, ["frame"], 16), TIMES, 32)),
    ],
    ids=["negative", "epoch", "clock", "signed clock", "counter", "short counter and clock"],
)
def test_a_log_reads_the_same_in_any_order_and_wrapped(saved, order, zero_us, first, wrap):
    table = frame_log(zero_us=zero_us, first=first).drop(index=[40, 41, 200])
    places = np.arange(len(table))
    places = {
        "as written": places,
        "ring": np.roll(places, 77),
        "shuffled": np.random.default_rng(0).permutation(places),
        "dumped twice": np.append(places[:200], places[150:]),
    }[order]
    log = read_frame_log(saved(wrap(table).iloc[places]))
    assert_same_log(log, table)
    np.testing.assert_array_equal(places[log.row_numbers - 2], np.arange(len(table)))


def test_a_log_that_is_cut_off_loses_only_its_last_row(saved):
    table = frame_log()
    text = saved(table).read_text()
    assert_same_log(read_frame_log(saved(text[:-1])), table)
    for cut in range(2, len(text.splitlines()[-1])):
        assert_same_log(read_frame_log(saved(text[:-cut])), table[:-1])


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("frame", 110, "row 52: frame 110 is also in row 12"),
        ("start_us", 17, "row 52: start_us is earlier"),
        ("present_us", 17, "row 52: present_us is before start_us"),
        ("gpu_busy_us", -1, "row 52: gpu_busy_us is less than 0"),
        ("flip_us", "", "row 52: flip_us is empty"),
        ("done_us", "1.5", "row 52: done_us is not a whole number"),
    ],
)
def test_a_row_that_cannot_be_right_is_named(saved, column, value, message):
    table = frame_log().astype(object)
    table.loc[50, column] = value
    with pytest.raises(InputError, match=message):
        read_frame_log(saved(table))


_rng = np.random.default_rng(5)
CPU, WAIT, GPU = _rng.uniform(2, 9, (3, 200)).round(3)
START = 5000 + np.append(0, (CPU + WAIT).cumsum()[:-1])
PRESENT = START + CPU
SHOWN = np.arange(200) % 7 > 0
_SECOND = {"CPUBusy": CPU, "CPUWait": WAIT, "GPULatency": 1, "GPUBusy": GPU, "GPUWait": 0.5}
_SECOND |= {"DisplayLatency": np.where(SHOWN, 20, np.nan)}
_FIRST = {"MsBetweenPresents": np.diff(PRESENT, prepend=4990), "MsInPresentAPI": WAIT, "msGPUActive": GPU}
_FIRST |= {"msUntilRenderStart": 1 - CPU, "msUntilRenderComplete": 1.5 + GPU - CPU}
_FIRST |= {"msUntilDisplayed": np.where(SHOWN, 20 - CPU, 0)}
SCHEMAS = {
    "1.x": _FIRST | {"TimeInSeconds": PRESENT / 1000},
    "1.x, a 3 MHz counter": _FIRST | {"QPCTime": PRESENT * 3000},
    "2.0": _SECOND | {"CPUStartTime": START},
    "2.0 in seconds": _SECOND | {"CPUStartTime": START / 1000},
    "2.0 in ticks": _SECOND | {"CPUStartQPC": START * 10_000},
    "2.3": {f"Ms{name}": values for name, values in _SECOND.items()} | {"TimeInMs": PRESENT},
}


@pytest.mark.parametrize("schema", SCHEMAS)
def test_every_schema_gives_one_timeline(saved, read, schema):
    game = pd.DataFrame(
        {"Application": "game.exe", "SyncInterval": 1, "PresentMode": "Flip"} | SCHEMAS[schema]
    )
    both = pd.concat([game.assign(Application="dwm.exe"), game]).sort_index(kind="stable")
    presents = read_presents(saved(both), "dwm")
    assert presents.row_numbers.tolist() == list(range(2, 402, 2))
    assert set(presents.present_mode) == {"Flip"} and set(presents.sync_interval) == {1}
    np.testing.assert_allclose(presents.present_ms, PRESENT, atol=0.001)
    np.testing.assert_allclose(presents.cpu_start_ms[1:], START[1:], atol=0.001)
    np.testing.assert_allclose(presents.gpu_start_ms, START + 1, atol=0.001)
    np.testing.assert_allclose(presents.gpu_done_ms, START + 1.5 + GPU, atol=0.001)
    np.testing.assert_allclose(presents.display_ms, np.where(SHOWN, START + 20, np.nan), atol=0.001)

    both.loc[
        30, "GPUBusy" if "GPUBusy" in both else "MsGPUBusy" if "MsGPUBusy" in both else "msGPUActive"
    ] = 5000
    capture = read("// a title\n\n" + saved(both).read_text())
    assert capture.row_numbers.tolist() == [row for row in range(5, 405, 2) if row != 65]
    np.testing.assert_allclose(capture.times_s * 1000, np.delete(START if "2.0" in schema else PRESENT, 30))


def test_long_numbers_that_a_spreadsheet_rounded(saved):
    def rounded(table, names):
        return table.assign(**{name: table[name].map("{:.5E}".format) for name in names})

    with pytest.raises(InputError, match=r"row 3: .*spreadsheet"):
        read_frame_log(saved(rounded(frame_log(zero_us=10**12), TIMES)))
    table = pd.DataFrame(_SECOND | {"CPUStartQPC": 10**13 + START * 10_000})
    presents = read_presents(saved(rounded(table, ["CPUStartQPC"])))
    np.testing.assert_allclose(presents.present_ms, PRESENT - START[0])
