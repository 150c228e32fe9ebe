"""Each key's one declaration gives its name in a grid, its role, and its place in a job."""

import pytest

import framepace
from framepace.sweeps.simulate.jobs import jobs_of
from framepace.sweeps.store.provenance import study_digest
from framepace.sweeps.study.grid import grids_of
from framepace.sweeps.study.keys import keys_of
from framepace.sweeps.study.parameters import TABLES

LOAD = {"gpu_graphics_ms": 5}


def proportional(frame, state, gain=0.5, window=4):
    return frame.last_share + gain / window * (1 - frame.gpu_us / frame.gpu_budget_us)


def padded(frame, state, gain=1.0, tolerance_ms=1.0, budget_ms=3.0):
    return gain * frame.duration_us + 1000 * (tolerance_ms + budget_ms)


def only_grid(**tables):
    [grid] = grids_of(framepace.Study(workload=LOAD, **tables)).values()
    return grid


def test_every_sweepable_key_is_declared():
    tables = [table for name, table in TABLES.items() if name != "run"] + [framepace.Policy]
    undeclared = {key for table in tables for key in table.model_fields if key not in keys_of(table)}
    assert undeclared == {"stream", "columns", "direct", "compute"}


def test_display_keys_reach_the_job_in_microseconds():
    grid = only_grid(display={"vrr_min_hz": [40, 48], "flip_lead_us": [0, 500]}, frame={"tolerance_ms": 1.5})
    jobs = list(jobs_of(grid))
    assert [job.machine.longest_wait_us for job in jobs] == [25_000, 20_833]
    assert jobs[0].machine.refresh_us == 8_333
    assert jobs[0].settings.flip_lead_us.tolist() == [0, 500]
    assert jobs[0].settings.tolerance_us.tolist() == [1_500, 1_500]


def test_each_swept_scaler_takes_its_own_parameters():
    grid = only_grid(
        scaling={"kind": ["fixed", "steps", proportional], "pixel_share": [0.5, 0.75], "gain": 2}
    )
    assert list(map(str, grid.axes["scaler"])) == ["fixed", "steps", "proportional"]
    fixed, steps, own = (job.scaling for job in jobs_of(grid))
    assert (fixed.scaler, fixed.first_share.tolist()) == (None, [512, 768])
    assert (steps.first_share.tolist(), steps.gpu_budget_us.tolist()) == ([1024] * 2, [16_667] * 2)
    assert (steps.min_share[0], steps.fixed_cost_share[0]) == (512, 384)
    assert (own.scaler, own.parameters.tolist()) == (proportional, [[2, 4]] * 2)


def test_a_policy_keeps_the_names_that_it_shares_with_other_tables():
    grid = only_grid(
        display={"vrr_min_hz": 48},
        frame={"tolerance_ms": [4]},
        policy={"own": {"kind": padded, "gain": [1.5], "tolerance_ms": [7]}},
        scaling={"kind": proportional, "gain": [0.25], "window": [8], "budget_ms": [12]},
    )
    assert {name: (grid.key(name).table, grid.key(name).name) for name in grid.axes} == {
        "frame_tolerance_ms": ("frame", "tolerance_ms"),
        "gain": ("policy", "gain"),
        "tolerance_ms": ("policy", "tolerance_ms"),
        "scaling_budget_ms": ("scaling", "budget_ms"),
        "scaling_gain": ("scaling", "gain"),
        "scaling_window": ("scaling", "window"),
    }
    [job] = jobs_of(grid)
    assert job.settings.parameters.tolist() == [[1.5, 7, 3]]
    assert job.scaling.parameters.tolist() == [[0.25, 8]]
    assert (job.settings.tolerance_us[0], job.scaling.gpu_budget_us[0]) == (4_000, 12_000)


def test_a_margin_may_be_negative():
    [job] = jobs_of(only_grid(policy={"tracking": {"margin_us": [-500.4, 500]}}))
    assert -500 in job.settings.parameters[0]


def test_a_study_is_rebuilt_from_its_tables():
    study = framepace.Study(
        workload=LOAD,
        policy={"own": {"kind": padded, "gain": [1, 2]}, "tracking": {}},
        gpu={"direct": [{"op": "work", "ms": 1}]},
        scaling={"kind": ["steps", proportional]},
    )
    assert framepace.Study(**study.tables()) == study
    assert study.functions == [padded, proportional]


def test_a_change_goes_to_the_policies_that_take_it():
    study = framepace.Study(workload=LOAD, display={"lines": 900}, policy={"fixed": {}, "tracking": {}})
    changed = study.changed({"margin_us": 300, "resolution": "720p", "min_pixel_share": 0.3, "run.seed": 4})
    assert [policy.margin_us for policy in changed.policy.values()] == [None, 300]
    assert (changed.display.lines, changed.scaling.min_pixel_share, changed.run.seed) == (None, 0.3, 4)
    assert changed.changed({"scaling": None}).scaling is None
    with pytest.raises(framepace.InputError, match="margin_us"):
        study.changed({"margin": 300}, ["tracking"])


def test_picking_one_kind_drops_the_parameters_of_the_others():
    study = framepace.Study(
        workload=LOAD,
        policy={"tracking": {"estimator": ["max", "quantile"], "quantile": 0.9}},
        scaling={"kind": ["fixed", proportional], "pixel_share": 0.6, "gain": 2},
    )
    picked = study.narrowed("tracking", {"scaler": "proportional", "estimator": "max", "scaling_window": 2})
    assert picked.scaling.given() == {"kind": proportional, "gain": 2, "window": 2}
    assert picked.policy["tracking"].quantile is None


@pytest.mark.parametrize("name", ["scaler", "scaling.kind", "kind", "scaling"])
@pytest.mark.parametrize("value", [5, ["nothing"], "stpes", lambda: 1])
def test_a_change_to_a_bad_kind_is_explained(name, value):
    with pytest.raises(framepace.InputError, match=r"\.kind"):
        framepace.Study(workload=LOAD, scaling={}).changed({"max_step": 0.1, name: value})


def test_variable_refresh_can_be_turned_on_and_off():
    fixed = framepace.Study(workload=LOAD, frame={"throttle": "deadline"})
    variable = fixed.changed({"vrr_min_hz": 48, "tolerance_ms": 1})
    assert variable.changed({"vrr_min_hz": None}).frame.given() == {}
    with pytest.raises(framepace.InputError, match="tear_percent"):
        fixed.changed({"tear_percent": 10}).changed({"vrr_min_hz": 48})


def test_new_keys_leave_the_digest_of_a_released_study_alone():
    study = framepace.Study(workload={"gpu_graphics_ms": 3, "jitter": 0.1})
    assert study_digest(study).startswith("687ee2666dcb")
