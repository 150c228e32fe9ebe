"""What is compiled when."""

import os
import subprocess
import sys

import framepace
from framepace.kernels.compiler import jit


def test_no_swept_number_compiles_anything():
    def sweep(scale):
        study = framepace.Study(
            display={"refresh_hz": 60 * scale, "lines": 700 * scale, "flip_lead_us": 100 * scale},
            frame={"fps": 30 * scale, "period": 2, "tear_percent": 10 * scale, "early_start_ms": scale},
            workload={"gpu_graphics_ms": 4 * scale, "jitter": 0.1 * scale, "correlation": 0.2 * scale},
            policy={"tracking": {"estimator": "quantile", "window": 9 * scale, "quantile": 0.4 * scale}},
            run={"devices": 3 * scale, "frames": 20 * scale},
        )
        framepace.sweep(study)
        return jit._compile.cache_info().currsize

    assert sweep(1) == sweep(2)


def test_users_policies_are_cached_on_disk_until_they_change(tmp_path):
    script = """
import sys, framepace
LEAD_US = int(sys.argv[1])
def plain(frame, state): return LEAD_US
def looping(frame, state):
    lead_us = 0
    while lead_us < frame.duration_us: lead_us += LEAD_US
    return lead_us
policy = {"plain": {"kind": plain}, "looping": {"kind": looping}}
study = framepace.Study(workload={"gpu_graphics_ms": 4}, policy=policy, run={"devices": 1, "frames": 9})
print(*(node["latency_mean_us"].item() for node in framepace.sweep(study).leaves))
"""

    def run(lead_us):
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
        printed = subprocess.check_output([sys.executable, "-c", script, str(lead_us)], env=environment)
        return list(map(float, printed.split())), {path.name for path in tmp_path.rglob("*.nbc")}

    first, again, changed = run(8000), run(8000), run(6000)
    assert first[0] == [8000, 8000]
    assert again == first
    assert changed[0] == [6000, 6000]
    assert len(changed[1] - first[1]) == 3  # two steps, and the loop's scalar function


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
