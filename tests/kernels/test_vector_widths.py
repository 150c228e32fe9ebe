"""Results do not depend on how many lanes step together, nor on the instruction set."""

import json
import os
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from llvmlite import binding

import framepace
from framepace.kernels import launch
from framepace.kernels.tiling import tilings


def figures():
    workload = {"cpu_update_ms": 6, "gpu_graphics_ms": 13, "jitter": [0.1, 0.3], "correlation": 0.5}
    waits = {"op": "wait_x", "fence": "f", "value": 1, "per_frame": 1}
    studies = [
        {
            "frame": {"period": 2, "tear_percent": 10},
            "workload": {**workload, "distribution": "gamma"},
            "policy": {"tracking": {"estimator": "quantile", "window": 20, "margin_us": [0, 900, 3000]}},
            "gpu": {
                "direct": [{"op": "work", "stage": "gpu_graphics"}, waits],
                "compute": [{"op": "work", "ms": 9}, {**waits, "op": "signal"}],
            },
        },
        {
            "display": {"vrr_min_hz": 48},
            "workload": {**workload, "distribution": "gamma", "spike_rate": 0.01, "spike_ms": 150},
            "policy": {"gdk_sample": {"margin_us": [500, 4000]}},
            "scaling": {"kind": "unity", "budget_ms": 12},
        },
    ]
    nodes = [
        framepace.sweep(framepace.Study(**each, run={"devices": 70, "frames": 600})).leaves[0]
        for each in studies
    ]
    return [{name: values.values.tolist() for name, values in node.data_vars.items()} for node in nodes]


@pytest.mark.parametrize("lanes", [1, 16])
def test_every_width_gives_the_same_figures(lanes, monkeypatch):
    expected = figures()
    monkeypatch.setattr(launch, "vector_lanes", lambda: lanes)
    assert figures() == expected


@pytest.mark.skipif(not binding.get_host_cpu_features().get("avx512f"), reason="compares AVX-512 with AVX2")
def test_avx2_gives_the_same_figures():
    environment = {**os.environ, "NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    assert json.loads(subprocess.check_output([sys.executable, __file__], env=environment)) == figures()


@pytest.mark.parametrize(
    ("devices", "workloads", "settings"), list(product([1, 3, 63, 150], [1, 5, 70], [1, 37]))
)
def test_tilings_run_each_combination_once(devices, workloads, settings):
    runs = np.zeros((devices, workloads, settings), int)
    for tiling in tilings(range(10, 10 + devices), workloads, settings, lanes=64, most_blocks=20):
        assert len(tiling.workloads.item) * len(tiling.settings.item) <= 20
        for vectors in product(*(zip(*spread, strict=True) for spread in tiling)):
            (device, workload, setting), padding = zip(*vectors, strict=True)
            real = ~np.any(padding, axis=0)
            np.add.at(runs, (device[real] - 10, workload[real], setting[real]), 1)
    assert (runs == 1).all()


if __name__ == "__main__":
    print(json.dumps(figures()))
