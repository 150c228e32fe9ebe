"""GPU programs in studies: their times, their hangs and the checks before they run."""

import logging
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import framepace
from framepace.sweeps.study.gpu.hazards import check_stalls
from framepace.sweeps.study.study import validate_study

EXAMPLES = Path(__file__).parents[2] / "examples"
EACH_FRAME = {"value": 1, "per_frame": 1}


def work(ms, **more):
    return {"op": "work", "ms": ms, **more}


def on_fence(op, **more):
    return {"op": op, "fence": "f", **EACH_FRAME, **more}


def on_word(op, **more):
    return {"op": op, "address": 8, **EACH_FRAME, **more}


def study_of(direct, compute, period=1, devices=1, frames=6, **costs):
    return validate_study(
        {
            "display": {"refresh_hz": 100},
            "frame": {"fps": 100, "period": period},
            "workload": {},
            "gpu": {"direct": direct, "compute": compute, **costs},
            "run": {"devices": devices, "frames": frames, "warmup": 0},
        }
    )


def test_the_sync_example():
    study = framepace.load_study(EXAMPLES / "gpu-sync.toml")
    assert framepace.trace(study)["done_us"][0] == 8200
    direct = [each.model_dump(exclude={"engines"}) for each in study.gpu.direct]
    assert framepace.trace(study, direct=direct)["done_us"][0] == 8000


def test_the_hang_example():
    assert framepace.trace(EXAMPLES / "gpu-hang.toml")["frame"].values.tolist() == [0, 1, 2]
    swept = framepace.sweep(EXAMPLES / "gpu-hang.toml")["fixed"]
    assert (swept["hang_rate"], swept["miss_rate"], swept["latency_mean_us"]) == (1, 0, 10_000)


@pytest.mark.parametrize(
    ("wait", "cost_us"),
    [
        (on_fence("wait"), 300),
        (on_fence("wait_x"), 0),
        (on_fence("wait_x", engines=["pfp"]), 200),
        (on_fence("wait_x", engines=["pfp", "ce"], flush=["l2", "color"]), 300 + 50 + 7),
        (on_word("wait32", compare="equal"), 0),
        (on_word("wait32", compare="greater_equal", engines=["pfp"]), 200),
    ],
)
def test_a_wait_costs_its_largest_refill_and_all_its_flushes(wait, cost_us):
    costs = {"pfp_refill_us": 200, "ce_refill_us": 300, "l2_flush_us": 50, "color_flush_us": 7}
    study = study_of([wait, work(1)], [work(3), on_fence("signal"), on_word("write32")], **costs)
    frames = framepace.trace(study)
    assert ((frames["done_us"] - frames["origin_us"]) == 4000 + cost_us).all()


def test_costs_can_be_swept():
    study = study_of([on_fence("wait"), work(4)], [work(5), on_fence("signal")], pfp_refill_us=[1000, 1001])
    assert framepace.sweep(study)["fixed"]["miss_rate"].to_series().to_dict() == {1000: 0, 1001: 1}


def test_the_default_pipeline_as_a_program():
    tables = {
        "frame": {"period": 2},
        "workload": {"cpu_update_ms": 6, "gpu_graphics_ms": 13, "gpu_compute_ms": 4, "jitter": 0.3},
        "run": {"devices": 70, "frames": 500},
    }
    graphics, compute = ({"op": "work", "stage": stage} for stage in ("gpu_graphics", "gpu_compute"))
    gpu = {"direct": [graphics, on_fence("signal")], "compute": [on_fence("wait_x"), compute]}
    programmed, plain = (framepace.sweep(validate_study(tables | more)) for more in ({"gpu": gpu}, {}))
    xr.testing.assert_equal(programmed["fixed"].to_dataset(), plain["fixed"].to_dataset())


def test_a_wait_for_equal_on_a_word_written_twice_hangs_some_devices():
    first, second = on_word("write32", per_frame=2), on_word("write32", value=2, per_frame=2)
    direct = [work(2, jitter=0.2), on_word("wait32", per_frame=2, compare="equal")]
    study = study_of(direct, [work(1), first, work(2), second], devices=20_000, frames=10)
    sigma = np.sqrt(np.log1p(0.2**2))
    too_late = stats.lognorm(sigma, scale=2000 * np.exp(-(sigma**2) / 2)).sf(2999.5)
    hang_rate = framepace.sweep(study)["fixed"]["hang_rate"].item()
    assert 0 < hang_rate < 1
    assert hang_rate == pytest.approx(1 - (1 - too_late) ** 10, abs=0.01)


@pytest.mark.parametrize(("compare", "frames"), [("equal", 6), ("greater_equal", 6), ("greater", 0)])
def test_words_wrap_around(compare, frames):
    near_top = {"value": 2**32 - 3}
    direct = [work(2), on_word("wait32", compare=compare, **near_top)]
    assert framepace.trace(study_of(direct, [on_word("write32", **near_top)])).sizes["frame"] == frames


@pytest.mark.parametrize(
    ("direct", "message"),
    [
        ([on_word("wait32", address=6, compare="equal")], "misaligned"),
        ([on_word("wait32", compare="equal", engines=["pfp"])], "only compare greater_equal"),
        ([on_word("wait32", compare="greater_equal", engines=["ce"])], "cannot run on the CE"),
        ([on_fence("wait_x", engines=["pfp"]), work(1, indirect_args=True)], "command 2.*indirect arguments"),
        ([work(1, indirect_args=True), on_fence("wait")], "command 1.*indirect arguments"),
        ([{"op": "wiat"}], "wiat.*wait"),
        ([work(1, stage="gpu_graphics")], "either ms"),
    ],
)
def test_faulty_programs_are_refused(direct, message):
    with pytest.raises(framepace.InputError, match=message):
        study_of(direct, [on_fence("signal"), on_word("write32")])


def test_a_race_with_a_later_frame_is_refused_only_where_frames_overlap():
    queues = [work(1), on_word("wait32", compare="equal")], [on_word("write32")]
    assert framepace.trace(study_of(*queues)).sizes["frame"] == 6
    with pytest.raises(framepace.InputError, match=r"direct command 2.*races with gpu\.compute command 1"):
        study_of(*queues, period=2)


@pytest.mark.parametrize("indirect_args", [False, True])
def test_a_stall_that_nothing_needs_is_pointed_out(caplog, indirect_args):
    check_stalls.cache_clear()
    with caplog.at_level(logging.WARNING, "framepace"):
        study_of([on_fence("wait"), work(1, indirect_args=indirect_args)], [on_fence("signal")])
    assert ("needless" in caplog.text) != indirect_args
