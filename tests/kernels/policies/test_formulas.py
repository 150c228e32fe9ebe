"""A plain function gives the same requests compiled as it does in Python, with or without a formula."""

import math
import time

import numpy as np
import pytest
import xarray as xr

import framepace
from framepace.kernels.policies.catalogue import AT_ONE_PERIOD, KINDS, SCALERS
from framepace.kernels.policies.formula import formula_of
from framepace.kernels.policies.tracking import ESTIMATORS

LEADS_US = np.array([9000.0, 12_000.0, 10_500.0])
calls = 0


def arithmetic(frame, state, margin_us=700):
    state.power = 0.9 * state.power + 0.1 * (frame.duration_us / 1000) ** 2
    odd = round(frame.duration_us / 7) + int(-frame.budget_us / 3) // 9 - (-frame.count) % 7
    return math.sqrt(state.power) * 1000 + margin_us + abs(odd) + np.floor(math.log(1 + frame.lead_us))


def branches(frame, state):
    if 6000 < frame.duration_us <= 7000 or (frame.late and not frame.missed):
        state.hits += 1
        return frame.lead_us
    for limit_us in (7500, 8000, 9000):
        if frame.duration_us < limit_us:
            break
    else:
        limit_us = 12_000
    return limit_us + min(state.hits, 50, frame.count) + ((frame.count > 9) & (frame.count < 30)) * 1000


def enclosing(margin_us):
    def padded(duration_us):
        return duration_us + margin_us

    return lambda frame, state: padded(frame.duration_us)


def looping(frame, state, step_us=1500):
    lead_us = 0
    while lead_us < frame.duration_us:
        lead_us += step_us
    return lead_us


def indexing(frame, state, max_period=2):
    state.turn = (state.turn + 1) % 3
    frame.period = 1 + frame.late
    return LEADS_US[int(state.turn)]


@pytest.mark.parametrize(
    ("policy", "has_formula"),
    [(arithmetic, True), (branches, True), (enclosing(1234), True), (looping, False), (indexing, False)],
)
def test_compiled_as_python_runs_it(policy, has_formula):
    assert (formula_of(policy) is not None) == has_formula
    study = framepace.Study(
        workload={"gpu_graphics_ms": 8, "jitter": 0.25},
        policy={"mine": {"kind": policy}},
        run={"frames": 200, "devices": 1},
    )
    expected = framepace.console.trace(study)
    xr.testing.assert_equal(framepace.trace(study), expected)
    assert framepace.sweep(study)["mine"]["latency_mean_us"] == expected["latency_us"].mean()
    assert len(set(expected["request_us"].values)) > 2


def test_every_built_in_rule_has_a_formula():
    functions = [*KINDS.values(), *AT_ONE_PERIOD.values(), *ESTIMATORS.values(), *SCALERS.values()]
    assert [each.__name__ for each in functions if formula_of(each) is None] == []


def test_code_after_an_if_stands_in_the_formula_once():
    def policy(frame, state):
        lead_us = frame.duration_us
        for limit_us in range(6):
            if lead_us > limit_us:
                lead_us = lead_us * 0.5
            lead_us = math.sqrt(lead_us)
        return lead_us

    operations = [node.operation for node in formula_of(policy).nodes]
    assert [operations.count(each) for each in ("sqrt", "*", "pick")] == [6, 6, 6]


def test_what_changes_from_call_to_call_is_never_frozen():
    def clock(frame, state):
        return time.time()

    def counting(frame, state):
        global calls
        calls += 1
        return calls

    assert (formula_of(clock), formula_of(counting), calls) == (None, None, 0)


@pytest.mark.parametrize("quantile", [0, 0.07, 0.4, 0.5, 0.9, 1])
@pytest.mark.parametrize("window", [1, 2, 100])
def test_quantiles_are_nearest_rank(quantile, window):
    study = framepace.Study(
        workload={"gpu_graphics_ms": 0.03, "jitter": 0.5},  # so that many durations tie
        policy={
            "tracking": {"estimator": "quantile", "quantile": quantile, "window": window, "margin_us": 900}
        },
        run={"frames": 450, "warmup": 0},
    )
    frames = framepace.trace(study)
    durations_us = (frames["done_us"] - frames["origin_us"]).values
    windows = [np.sort(durations_us[max(end - window, 0) : end]) for end in range(1, len(durations_us))]
    expected_us = [each[max(math.ceil(round(quantile * len(each), 6)), 1) - 1] for each in windows]
    np.testing.assert_array_equal(16_667 - 900 - frames["request_us"].values[1:], expected_us)
