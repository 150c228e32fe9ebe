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
