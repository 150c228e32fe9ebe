"""A missing or damaged file is never data, and resuming mends it."""

import json
import os
import shutil

import pytest
import xarray as xr

import framepace
from framepace import InputError
from framepace.sweeps.store import finished, open_result

DAMAGES = {
    "lost": os.remove,
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-5]),
}


@pytest.fixture
def whole(small_study, out):
    return framepace.sweep(small_study, folder=out).load()


def assert_mended(out, whole, source):
    xr.testing.assert_identical(framepace.sweep(source, folder=out), whole)
    with xr.open_datatree(out / "sweep.zarr", engine="zarr", consolidated=False) as plain:
        assert (plain["fixed"].miss_rate == whole["fixed"].miss_rate).all()


@pytest.mark.parametrize(
    ("chunk", "damage"),
    [
        ("fixed/offset_us/0", "lost"),
        ("tracking/estimator/0", "cut"),
        *(("fixed/miss_rate/0.0", each) for each in DAMAGES),
    ],
)
def test_a_bad_chunk_stops_every_reader_until_it_is_mended(whole, out, command, chunk, damage):
    DAMAGES[damage](out / "sweep.zarr" / chunk)
    for arguments in (
        ("convert", out, out / "a.csv"),
        ("convert", out, out / "a.nc"),
        ("fit", out, "--max-searches", 0),
    ):
        ended = command(*arguments)
        assert ended.returncode == 2
        assert f"the chunk {chunk} is" in ended.stderr
    assert not list(out.glob("*a.*"))
    assert_mended(out, whole, out)


def test_cells_that_lose_their_marker_are_unfinished(whole, out):
    (out / "sweep.zarr/fixed/hang_rate/0.0").unlink()
    node = open_result(out)["fixed"]
    assert not finished(node).any()
    assert node.miss_rate.isnull().all()
    assert_mended(out, whole, out)


@pytest.mark.parametrize("lost", [".zmetadata", ".zattrs", "fixed/miss_rate", "fixed"])
def test_lost_descriptions_and_folders_are_mended(whole, small_study, out, lost):
    path = out / "sweep.zarr" / lost
    (shutil.rmtree if path.is_dir() else os.remove)(path)
    with pytest.raises(InputError):
        open_result(out).load()
    assert_mended(out, whole, small_study)


@pytest.mark.parametrize("entry", [".zgroup", ".zattrs", ".zarray"])
def test_no_entry_can_bring_in_another_codec(whole, out, entry, monkeypatch):
    decoded = []
    monkeypatch.setattr("numcodecs.Pickle.decode", lambda *arguments: decoded.append(arguments))
    path = out / "sweep.zarr/.zmetadata"
    listed = json.loads(path.read_text())
    listed["metadata"].setdefault(f"tracking/estimator/{entry}", {})["compressor"] = {"id": "pickle"}
    path.write_text(json.dumps(listed))
    if entry == ".zattrs":  # there it is a mere attribute
        xr.testing.assert_equal(open_result(out), whole)
    else:
        with pytest.raises(InputError, match="codec pickle"):
            open_result(out)
    assert not decoded
