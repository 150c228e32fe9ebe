"""What is compiled when."""

import subprocess
import sys

import framepace
from framepace.kernels.engine import run_tiles


def test_every_study_runs_on_one_compiled_engine(tmp_path):
    (tmp_path / "loads.csv").write_text("gpu_graphics_ms\n4\n5\n")
    run = {"devices": 3, "frames": 20}
    for tables in (
        {"workload": {"gpu_graphics_ms": 4}},
        {"workload": {"cpu_update_ms": 4.5, "jitter": 0.2, "distribution": "gamma"}, "frame": {"period": 7}},
        {"workload": {"capture": tmp_path / "loads.csv"}, "policy": {"tracking": {"window": 100}}},
        {"workload": {}, "gpu": {"direct": [{"op": "work", "ms": 2}]}, "frame": {"fps": 1}},
    ):
        framepace.sweep(framepace.Study(**tables, run=run))
        framepace.trace(framepace.Study(**tables, run=run))
    assert len(run_tiles.signatures) == 1


def test_help_loads_no_heavy_library():
    script = "import sys, framepace.cli; print(*{'numba', 'numpy', 'xarray', 'dask'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_a_policy_is_compiled_again_when_what_it_uses_changes():
    notebook = {"__name__": "notebook"}

    def latency_us_after(cell):
        exec(cell, notebook)
        policy = {"mine": {"kind": notebook["mine"]}}
        study = framepace.Study(
            workload={"gpu_graphics_ms": 4}, policy=policy, run={"devices": 1, "frames": 9}
        )
        return framepace.sweep(study)["mine"]["latency_mean_us"].item()

    first = "LEAD_US = 8000\ndef lead(state): return LEAD_US\ndef mine(frame, state): return lead(state)"
    assert latency_us_after(first) == 8000
    assert latency_us_after("LEAD_US = 6000") == 6000
    assert latency_us_after("def lead(state):\n state.lead_us = 10_000\n return state.lead_us") == 10_000
