"""What a result records of its making, and what it must not."""

import json

import pytest
import xarray as xr

import framepace
from framepace import InputError, Study
from framepace.kernels.policies import catalogue
from framepace.sweeps.base.variables import SWEEP_VARIABLES
from framepace.sweeps.store import changed_rules, open_result, study_of
from framepace.sweeps.store.provenance import inputs_in_memory, provenance

TINY = {"devices": 2, "frames": 50}


def test_no_output_holds_a_folder_of_the_users(own_study, out, command, become_another_user):
    home = own_study.parent.rename(own_study.parent.with_name("secret-project"))
    study, prefix = home / own_study.name, home.as_posix()
    study.write_text(
        study.read_text().replace('"loads', f'"{prefix}/loads').replace('"mine', f'"{prefix}/mine')
    )
    out = home / "out"
    for arguments in (
        ("sweep", study, "-o", out, "--miss-rate", "5%"),
        ("convert", out, out / "all.nc"),
        ("export", out, "-o", out / "pacer.h"),
        ("trace", study, "--set", "margin_us=1000", "--chrome", out / "trace.json"),
    ):
        assert command(*arguments).returncode == 0
    become_another_user()  # whose report says why the policy was not run
    assert command("plot", out).returncode == 0
    files = [path for path in out.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"secret-project" in path.read_bytes()] == []
    assert "loads.csv" in open_result(out).attrs["study"]


def test_captures_of_one_name_are_numbered(tmp_path, out):
    for scene, gpu_ms in (("forest", 7), ("city", 20)):
        (tmp_path / scene).mkdir()
        (tmp_path / scene / "run.csv").write_text("gpu_graphics_ms\n" + f"{gpu_ms}\n" * 200)
    study = Study(workload={"capture": [tmp_path / "forest/run.csv", tmp_path / "city/run.csv"]}, run=TINY)
    tree = framepace.sweep(study, folder=out)
    assert tree["fixed"].late_rate.to_series().to_dict() == {"run.csv": 0, "run.csv (2)": 1}
    xr.testing.assert_identical(framepace.sweep(out), tree)


def test_a_changed_policy_concerns_only_itself_and_a_scaler_all(monkeypatch):
    policies = {"a": {"kind": "kwin"}, "fixed": {}}
    plain = provenance(Study(workload={"gpu_graphics_ms": 7}, policy=policies))
    scaled = provenance(Study(workload={"gpu_graphics_ms": 7}, policy=policies, scaling={}))
    assert json.loads(plain["rule_versions"]) == {"kwin policy": 1, "fixed policy": 1}
    assert changed_rules(plain) == changed_rules(scaled) == {}
    monkeypatch.setitem(catalogue.SCALER_VERSIONS, "auto", 99)
    assert (changed_rules(plain), list(changed_rules(scaled))) == ({}, ["a", "fixed"])
    monkeypatch.setitem(catalogue.POLICY_VERSIONS, "kwin", 2)
    assert changed_rules(plain) == {"a": "the kwin policy's rule has changed (version 1 then, 2 now)"}


def test_a_users_scaler_is_kept_and_not_run_unasked(tmp_path, out, become_another_user):
    (file := tmp_path / "mine.py").write_text("def most(frame, state, share=0.75):\n    return share\n")
    study = Study(workload={"gpu_graphics_ms": 7}, scaling={"kind": ["fixed", f"{file}:most"]}, run=TINY)
    tree = framepace.sweep(study, folder=out).load()
    file.unlink()
    inputs_in_memory.clear()
    xr.testing.assert_identical(framepace.sweep(out), tree)
    become_another_user()
    with pytest.raises(InputError, match="--run-stored-code"):
        study_of(tree)
    tree.attrs["study"] = tree.attrs["study"].replace('["fixed"', '["elsewhere.py:f"')
    with pytest.raises(InputError, match="damaged"):
        study_of(tree, run_stored_code=True)


@pytest.mark.parametrize("name", ["CON", "nul.txt", "Com1", "a:b", "x.", "x ", "why?", "n" * 64])
def test_a_policy_name_that_windows_cannot_store_is_refused(out, name):
    study = Study(workload={"gpu_graphics_ms": 7}, policy={name: {"kind": "fixed"}}, run=TINY)
    with pytest.raises(InputError, match="Windows cannot"):
        framepace.sweep(study, folder=out)
    assert not out.exists()


def test_a_later_versions_store_gets_no_cells_that_lack_its_variable(small_study, out, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(SWEEP_VARIABLES, "novelty", SWEEP_VARIABLES["late_rate"])
        framepace.sweep(small_study, folder=out)
    assert "novelty" in open_result(out)["fixed"]
    with pytest.raises(InputError, match="a later framepace's result"):
        framepace.sweep(small_study, folder=out)
