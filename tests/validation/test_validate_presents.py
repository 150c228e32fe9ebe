import numpy as np
import pandas as pd
import pytest

import framepace

REFRESH_MS = 1000 / 119.88


def capture(path, present_ms, in_present_ms, done_ms, shown_ms, gpu_ms, sync_interval):
    columns = {
        "Application": "game.exe",
        "ProcessID": 1,
        "SwapChainAddress": "0x1",
        "SyncInterval": sync_interval,
        "Dropped": 0,
        "TimeInSeconds": present_ms / 1000,
        "msInPresentAPI": in_present_ms,
        "msBetweenPresents": np.diff(present_ms, prepend=0),
        "msUntilRenderComplete": done_ms - present_ms,
        "msUntilDisplayed": shown_ms - present_ms,
        "msGPUActive": gpu_ms,
    }
    pd.DataFrame(columns).to_csv(path / "pc.csv", index=False)
    return path / "pc.csv"


def vsynced(path, extra_refreshes=0):
    """Each frame starts at the last flip."""
    random = np.random.default_rng(0)
    work_ms = random.uniform(2, 10, 600)
    refreshes = np.ceil((work_ms + 0.5) / REFRESH_MS) + extra_refreshes
    shown_ms = np.cumsum(refreshes) * REFRESH_MS
    start_ms = shown_ms - refreshes * REFRESH_MS
    noise_ms = random.normal(0, 0.02, 600)
    return capture(path, start_ms + 1, 0.1, start_ms + work_ms, shown_ms + noise_ms, work_ms - 1, 1)


def test_vsynced_capture_gives_every_interval(tmp_path):
    result = framepace.validate(vsynced(tmp_path))
    flip = result.rules["flip"]
    assert (flip.verdict, flip.agreed, flip.tested) == ("holds", 599, 599)
    assert flip.guess_agreed < 480
    assert result.fitted.refresh_hz == pytest.approx(119.88, abs=0.01)
    assert result.fitted.flip_lead_us == pytest.approx(500, abs=100)
    assert (result.fitted.throttle, result.replay) == (None, None)


def test_flips_that_are_put_off_at_random_disagree(tmp_path):
    result = framepace.validate(vsynced(tmp_path, np.random.default_rng(1).random(600) < 0.2))
    assert [rule.name for rule in result.broken_rules] == ["flip"]


def test_uncapped_capture_is_replayed_frame_by_frame(tmp_path):
    random = np.random.default_rng(0)
    cpu_ms, gpu_ms = random.uniform(2, 9, (2, 300))
    rows, returned_ms, done_ms = [], 0, 0
    for cpu, gpu in zip(cpu_ms, gpu_ms, strict=True):
        present_ms = returned_ms + cpu
        returned_ms = max(present_ms, done_ms)
        done_ms = returned_ms + gpu
        rows.append((present_ms, returned_ms - present_ms, done_ms, done_ms + 0.01))
    result = framepace.validate(capture(tmp_path, *np.transpose(rows), gpu_ms, 0))
    assert (result.rules["flip"].verdict, result.fitted.refresh_hz) == ("holds", None)
    errors_us, latency = result.replay.interval_error_us, result.replay.latency_mean_us
    assert (
        errors_us["replay"] < min(errors_us[name] for name in ("cpu_time", "gpu_time", "last_interval")) / 2
    )
    assert latency.replayed == pytest.approx(latency.measured, rel=0.1)
    assert "CPU time alone" in " ".join(str(result).split())


def test_capture_without_display_times_is_refused(tmp_path):
    path = vsynced(tmp_path)
    pd.read_csv(path).drop(columns="msUntilDisplayed").to_csv(path, index=False)
    with pytest.raises(framepace.InputError, match="display time"):
        framepace.validate(path)
