"""The 32-bit scanline rounding against the rule in whole numbers, at the ends of every range."""

import numpy as np
import pytest

import framepace


def any_offset(frame, state, stride_us=7919):
    return frame.interval_us - (frame.count * stride_us) % frame.interval_us


@pytest.mark.parametrize(
    ("refresh_hz", "fps"), [(1, 1), (1000, 1), (1000, 1000), (59.94, 29.97), (22.4, 22.4), (7, 1.4)]
)
@pytest.mark.parametrize("lines", [1, 3, 999, 1125, 19_997, 20_000])
def test_an_offset_takes_effect_at_the_start_of_its_line(refresh_hz, fps, lines):
    study = framepace.Study(
        display={"refresh_hz": refresh_hz, "lines": lines},
        frame={"fps": fps},
        workload={"cpu_update_ms": 0},
        policy={"any": {"kind": any_offset}},
        run={"frames": 20_000},
    )
    frames = framepace.trace(study)
    refresh_us, requested_us = frames.attrs["refresh_us"], frames["request_us"].values[:-1]
    expected_us = -(-(requested_us * lines // refresh_us) * refresh_us // lines)
    np.testing.assert_array_equal(frames["origin_us"].values[1:] % frames.attrs["interval_us"], expected_us)
    assert len(set(requested_us)) >= 1000
