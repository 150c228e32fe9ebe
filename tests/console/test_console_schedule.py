import pytest

from framepace.console import Console, Display, ScheduleFlag, Status

OK, INVALID = Status.S_OK, Status.E_INVALIDARG


def test_origin_ticks_at_its_offset_in_each_interval(make_console, play):
    trace = play(make_console(3000, interval_us=20_000), 3)
    assert trace.origin_us.values.tolist() == [3000, 23_000, 43_000]
    assert trace.deadline_us.values.tolist() == [20_000, 40_000, 60_000]


@pytest.mark.parametrize(("lines", "origin_us"), [(750, 2014), (1125, 2018), (2250, 2023)])
def test_offset_granularity_follows_the_resolution(make_console, play, lines, origin_us):
    assert play(make_console(2025, lines=lines), 1).origin_us.item() == origin_us


def test_schedule_needs_an_interval():
    console = Console()
    assert console.schedule_frame_event_x("origin") is INVALID
    assert "set_frame_interval_x" in console.last_error


@pytest.mark.parametrize(
    "arguments",
    [
        {"kind": "hblank"},
        {"kind": "origin", "offset_us": -1},
        {"kind": "origin", "offset_us": 10_000},
        {"kind": "origin", "offset_us": float("nan")},
        {"kind": "origin", "ancillary": ["event"]},
        {"kind": "origin", "ancillary": [Console().create_event()]},
        {"kind": "flip", "flags": 2},
    ],
)
def test_schedule_refuses_bad_arguments(console, arguments):
    assert console.schedule_frame_event_x(**arguments) is INVALID


@pytest.mark.parametrize("kind", ["vblank", "flip"])
def test_only_the_origin_takes_an_offset(console, kind):
    assert console.schedule_frame_event_x(kind, 1) is INVALID
    assert console.schedule_frame_event_x(kind) is OK


def test_at_most_seven_events_are_signalled(console):
    events = [console.create_event() for _ in range(8)]
    assert console.schedule_frame_event_x("flip", ancillary=events) is INVALID
    assert console.schedule_frame_event_x("flip", ancillary=events[:7]) is OK


def test_origin_cannot_be_disabled(console, play):
    assert console.schedule_frame_event_x("origin", flags=ScheduleFlag.DISABLE_SIGNAL) is INVALID
    assert play(console, 3).slot.values.tolist() == [0, 1, 2]


def listen(console, kind, offset_us=0):
    """The times at which an ancillary event of `kind` is set."""
    event, times = console.create_event(), []
    assert console.schedule_frame_event_x(kind, offset_us, ancillary=[event]) is OK

    def listener():
        while len(times) < 4 and (yield event.wait(35)) is OK:
            times.append(console.now_us)

    console.spawn(listener())
    return times


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("origin", [0, 10_000, 20_000, 30_000]), ("flip", [10_000, 20_000, 30_000, 40_000])],
)
def test_ancillary_events_are_set_at_every_occurrence(play, kind, expected):
    console = Console(Display(refresh_hz=100))
    console.set_frame_interval_x(10_000)
    times = listen(console, kind)
    if kind != "origin":
        console.schedule_frame_event_x("origin")
    play(console, 4)
    assert times == expected


def test_vblanks_and_flips_fire_several_times_an_interval(make_console):
    console = make_console(interval_us=30_000, period=2)
    vblanks, flips = listen(console, "vblank"), []
    console.schedule_frame_event_x("flip")

    def game():
        for work_us in (85_000, 0):
            _, token, _ = yield console.wait_frame_event_x("origin")
            console.direct.work(work_us)
            yield console.present_x(token)
        for _ in range(2):
            yield console.wait_frame_event_x("flip", token=token)
            flips.append(console.now_us)

    console.run(game())
    assert vblanks == [10_000, 20_000, 30_000, 40_000]
    assert flips == [90_000, 100_000]


def test_notifications_do_not_change_timing(make_console, play):
    console = make_console(4000)
    listen(console, "vblank")
    listen(console, "flip")
    assert play(console, 4).identical(play(make_console(4000), 4))


def test_first_schedule_applies_at_once(wait):
    console = Console(Display(refresh_hz=100, lines=1000))
    console.set_frame_interval_x(10_000)

    def idle():
        yield console.sleep(22_000)

    console.run(idle())
    console.schedule_frame_event_x("origin", 5000)
    assert wait(console, "origin")[1] == 25_000


def test_update_applies_when_the_next_present_flips(make_console, play):
    console = make_console(1000, period=2)
    trace = play(console, 5, lambda n: n == 1 and console.schedule_frame_event_x("origin", 5000))
    assert trace.flip_us[1] == 30_000
    assert trace.origin_us.values.tolist() == [1000, 11_000, 21_000, 35_000, 45_000]


def test_disabling_is_pipelined(make_console, play):
    console = make_console(period=2)
    vblanks = listen(console, "vblank")
    play(
        console, 5, lambda n: n or console.schedule_frame_event_x("vblank", flags=ScheduleFlag.DISABLE_SIGNAL)
    )
    assert vblanks == [10_000]  # frame 0 flips at 20,000


@pytest.mark.parametrize(
    ("timing", "status"), [((20_000, 1), INVALID), ((10_000, 2), INVALID), ((10_000, 1), OK)]
)
def test_new_timing_needs_a_new_schedule(console, wait, timing, status):
    console.set_frame_interval_x(*timing)
    assert wait(console, "origin")[0].status is status


def test_new_timing_travels_with_the_present(console, play):
    def change(n):
        if n == 1:
            console.set_frame_interval_x(20_000, 2)
            console.schedule_frame_event_x("origin", 15_000)

    trace = play(console, 4, change)
    assert trace.origin_us.values.tolist() == [0, 10_000, 35_000, 55_000]
    assert trace.deadline_us.values.tolist() == [10_000, 20_000, 60_000, 80_000]


def test_interval_is_whole_refreshes_and_period_is_one_to_seven():
    console = Console()
    for timing in [(0, 1), (20_000, 1), (16_667, 0), (16_667, 8), (16_667, 1.5), (2_000_000, 1)]:
        assert console.set_frame_interval_x(*timing) is INVALID
    assert console.set_frame_interval_x(33_333, 7) is OK
    assert console.interval_us == 33_334


def test_input_is_sampled_at_the_origin(make_console):
    console = make_console(2000)

    def game():
        yield console.sleep(5000)
        _, token, _ = yield console.wait_frame_event_x("origin")
        yield console.present_x(token)

    trace = console.run(game())
    assert (trace.start_us.item(), trace.latency_us.item()) == (5000, 8000)


def test_later_origin_cuts_latency(make_console, play):
    assert [play(make_console(offset), 1).latency_us.item() for offset in (0, 6000)] == [10_000, 4000]


def test_statistics_run_from_origin_to_last_write(make_console):
    console, seen = make_console(2000), []

    def game():
        _, token, _ = yield console.wait_frame_event_x("origin")
        yield console.cpu_update(token, 1000)
        console.direct.work(3000)
        yield console.present_x(token)
        for pause_us in (6999, 1):
            yield console.sleep(pause_us)
            seen.append(console.get_frame_statistics_x(token))

    console.run(game())
    assert seen[0] == (Status.S_FALSE, None)
    assert seen[1].status is OK
    assert seen[1].statistics.duration_us == 4000
    assert console.get_frame_statistics_x(None).status is INVALID
