"""The loops over lanes stay vectorised, and give the same results on any instruction set.

Numba cannot show code loaded from its cache, so this file is also a script that compiles afresh.
"""

import json
import os
import re
import subprocess
import sys

import pytest
from llvmlite import binding

import framepace
from framepace.kernels.compiler.lanes import LANES
from framepace.kernels.engine import run_tiles
from framepace.kernels.policies.catalogue import KINDS
from framepace.kernels.policies.policy_pass import compile_policy
from framepace.kernels.policies.tracking import ESTIMATORS

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
# Each hot loop, by the fields that only it writes together.
ENGINE_LOOPS = {
    "step": ["last_present", "flip", "late_frames", "torn_frames"],
    "step with flips on slots": ["last_present", "flip", "late_frames", "not torn_frames"],
    "requests": ["requested"],
    "latencies": ["latency_square_sum"],
    "first half of the step": ["kickoff", "time"],
    "origin": ["schedule"],
    "draws": ["normal"],
    "loads": ["load_us"],
    "window mean": ["window_sum_us"],
    "window carry": ["window_carry"],
    "window order": ["ordered_us"],
    "GPU waits": ["time", "hung"],
}
POLICIES = {**ESTIMATORS, **KINDS}


def figures():
    study = framepace.Study(
        frame={"period": 2, "tear_percent": 10},
        workload={
            "cpu_update_ms": 6,
            "gpu_graphics_ms": 13,
            "jitter": 0.2,
            "correlation": 0.5,
            "distribution": ["lognormal", "gamma"],
        },
        policy={"tracking": {"estimator": list(ESTIMATORS)}, **{kind: {} for kind in KINDS}},
        run={"devices": 70, "frames": 600},
    )
    return {
        f"{node.name} {name}": values.values.tolist()
        for node in framepace.sweep(study).leaves
        for name, values in node.data_vars.items()
    }


def is_vectorised(code, fields):
    """Whether a basic block stores all these fields as vectors, and none stores them lane after lane."""
    names = dict(re.findall(r'^(!\d+) = !{!"(\w+)",', code, re.MULTILINE))
    tagged = {
        tag: names.get(name) for tag, name in re.findall(r"^(!\d+) = !{(!\d+), \2,", code, re.MULTILINE)
    }
    found = False
    for block in code.split("\n\n"):
        stores = [(tagged.get(tag), wide) for wide, tag in re.findall(r"store (<?).*!tbaa (!\d+)", block)]
        if any(stores.count((field, "")) >= LANES // 2 for field in fields):
            return False
        found |= all(((field.split()[-1], "<") in stores) != field.startswith("not ") for field in fields)
    return found


@pytest.mark.skipif(not binding.get_host_cpu_features().get("avx2"), reason="needs AVX2")
@pytest.mark.parametrize("target", [{}, AVX2], ids=["host", "avx2"])
def test_loops_are_vectorised_and_results_do_not_change(tmp_path, target):
    environment = {**os.environ, **target, "NUMBA_CACHE_DIR": str(tmp_path)}
    found = json.loads(subprocess.check_output([sys.executable, __file__], env=environment))
    assert found["figures"] == figures()
    assert found["vectorised"] == [*ENGINE_LOOPS, *POLICIES]


if __name__ == "__main__":
    results = figures()
    [engine] = run_tiles.inspect_llvm().values()
    loops = {name: (engine, fields) for name, fields in ENGINE_LOOPS.items()}
    loops |= {name: (compile_policy(each).inspect_llvm(), ["lead_us"]) for name, each in POLICIES.items()}
    vectorised = [name for name, loop in loops.items() if is_vectorised(*loop)]
    print(json.dumps({"figures": results, "vectorised": vectorised}))
