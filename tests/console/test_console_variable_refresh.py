import numpy as np
import pytest

from framepace import InputError
from framepace.console import Display, Resolution, run_standard_game

PANEL = {"refresh_hz": 200, "vrr_min_hz": 80}


def test_origins_queue_up_to_the_period(make_console):
    console = make_console(period=2, **PANEL)

    def game():
        yield console.sleep(45_000)
        for _ in range(3):
            _, token, _ = yield console.wait_frame_event_x("origin")
            yield console.present_x(token)

    trace = console.run(game())
    assert trace.origin_us.values.tolist() == [0, 10_000, 45_000]
    assert trace.slot.values.tolist() == [0, 1, 2]


def test_shorter_period_holds_the_next_slot_back():
    trace = run_standard_game(
        np.zeros((4, 5), int), display=Display(**PANEL), interval_us=10_000, period=2, pacer=lambda _: (0, 1)
    )
    assert trace.origin_us.values.tolist() == [0, 10_000, 30_000, 40_000]
    assert trace.flip_us.values.tolist() == [20_000, 30_000, 40_000, 50_000]


def test_vblank_fires_at_each_scan(make_console):
    console, scans_us = make_console(interval_us=20_000, **PANEL), []
    console.schedule_frame_event_x("vblank")

    def game():
        _, token, _ = yield console.wait_frame_event_x("origin")
        yield console.present_x(token)
        while console.now_us < 50_000:
            yield console.wait_frame_event_x("vblank", token=token)
            scans_us.append(console.now_us)

    console.run(game())
    assert scans_us[-4:] == [20_000, 30_000, 42_500, 55_000]


def test_slots_start_afresh_after_a_resume(make_console, play):
    console = make_console(**PANEL)
    play(console, 2)

    def pause():
        console.suspend_x()
        yield console.sleep(33_333)
        console.resume_x()
        console.schedule_frame_event_x("origin", 0)

    console.run(pause())
    resumed_us = console.now_us
    assert play(console, 2).origin_us.values.tolist()[2] == resumed_us


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: Display(refresh_hz=60, vrr_min_hz=61), "vrr_min_hz"),
        (lambda: Display(**PANEL, tear_percent=10), "tear_percent"),
        (lambda: Display(flip_lead_us=-1), "flip_lead_us"),
        (lambda: Resolution(min_share=1.5), "min_share"),
    ],
)
def test_impossible_value_is_named(make, named):
    with pytest.raises(InputError, match=named):
        make()


def test_frame_log_holds_the_offset_in_force_and_the_present_call(make_console):
    console = make_console(2005)

    def game():
        for _ in range(2):
            _, token, _ = yield console.wait_frame_event_x("origin")
            console.direct.work(3000)
            console.compute.work(500)
            yield console.cpu_render(token, 1000)
            console.schedule_frame_event_x("origin", 4000)
            yield console.present_x(token)

    console.run(game())
    assert console.frame_log().to_csv(index=False).split() == [
        "frame,interval_us,period,offset_us,request_us,origin_us,start_us,present_us,done_us,flip_us,gpu_busy_us",
        "0,10000,1,2005,4000,2000,2000,3000,5000,10000,3500",
        "1,10000,1,4000,4000,14000,14000,15000,17000,20000,3500",
    ]
