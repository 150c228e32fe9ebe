import pytest

from framepace.console import INFINITE, SignaledIndex, Status, Token, WaitFlag

OK, FALSE, INVALID = Status.S_OK, Status.S_FALSE, Status.E_INVALIDARG
REMOVED = Status.D3DERR_DEVICEREMOVED
EARLY = WaitFlag.PROCESS_TOKEN_ON_TIMEOUT


def later(console, delay_us, action):
    yield console.sleep(delay_us)
    action()


def test_wait_blocks_until_the_event_and_returns_a_token(make_console, wait):
    result, time_us = wait(make_console(4000), "origin", 5)
    assert (result.status, result.token.frame, time_us) == (OK, 0, 4000)
    assert result.signaled_index == SignaledIndex.PRIMARY


@pytest.mark.parametrize("timeout_ms", [0, 3])
def test_timeout_and_poll_return_s_false_and_no_token(make_console, wait, timeout_ms):
    assert wait(make_console(4000), "origin", timeout_ms) == [
        (FALSE, None, SignaledIndex.NONE),
        timeout_ms * 1000,
    ]


def test_signal_at_the_timeout_wins(make_console, wait):
    assert wait(make_console(4000), "origin", 4)[0].status is OK


def test_infinite_never_times_out(console, play):
    trace = play(console, 2, lambda n: console.direct.work(30_000_000))
    assert trace.start_us.values.tolist() == [0, 30_000_000]


def test_signal_is_pending_until_the_next_tick(console, wait):
    console.run(later(console, 25_000, lambda: None))
    result, time_us = wait(console, "origin", 0)
    assert (result.status, time_us) == (OK, 25_000)
    assert wait(console, "origin", 0)[0].status is FALSE


@pytest.mark.parametrize(
    "arguments",
    [
        {"kind": "hblank"},
        {"kind": "origin", "flags": 4},
        {"kind": "origin", "ancillary": [None]},
        {"kind": "origin", "timeout_ms": -1},
    ],
)
def test_wait_refuses_bad_arguments(console, wait, arguments):
    assert wait(console, **arguments)[0].status is INVALID


def test_wait_needs_a_scheduled_event(console, wait):
    token = wait(console, "origin")[0].token
    assert wait(console, "vblank", token=token)[0].status is INVALID
    assert "not scheduled" in console.last_error


@pytest.mark.parametrize(("count", "status"), [(63, OK), (64, INVALID)])
def test_at_most_63_events_are_awaited(console, wait, count, status):
    assert (
        wait(console, "origin", ancillary=[console.create_event() for _ in range(count)])[0].status is status
    )


def test_origin_takes_no_token_and_other_waits_need_one(console, wait):
    console.schedule_frame_event_x("vblank")
    token = wait(console, "origin")[0].token
    assert wait(console, "origin", token=token)[0].status is INVALID
    assert wait(console, "vblank")[0].status is INVALID
    assert wait(console, "vblank", token=Token(0))[0].status is INVALID
    assert wait(console, "vblank", token=token) == [(OK, token, SignaledIndex.PRIMARY), 10_000]


def test_first_signalled_ancillary_event_ends_the_wait(make_console, wait):
    console = make_console(4000)
    events = [console.create_event() for _ in range(3)]
    setter = later(console, 1000, lambda: (events[2].set(), events[1].set()))
    assert wait(console, "origin", ancillary=events, others=[setter]) == [(OK, None, 1), 1000]
    assert [event.is_set for event in events] == [False, False, True]


def test_frame_event_wins_over_an_ancillary_event(console, wait):
    event = console.create_event()
    event.set()
    assert wait(console, "origin", ancillary=[event])[0].signaled_index == SignaledIndex.PRIMARY
    assert event.is_set


def test_manual_reset_events_can_be_polled_after_the_wait(make_console):
    console, polls = make_console(4000), []
    events = [console.create_event(manual_reset=True) for _ in range(3)]

    def game():
        events[0].set()
        events[2].set()
        yield console.wait_frame_event_x("origin", ancillary=events)
        events.append(events[0])
        for event in events:
            polls.append((yield event.wait(0)))

    console.run(game())
    assert polls == [OK, FALSE, OK, OK]


def test_wait_all_needs_every_event(make_console, wait):
    console = make_console(4000)
    events = [console.create_event(), console.create_event()]
    events[0].set()
    assert wait(console, "origin", 5, ancillary=events, flags=WaitFlag.WAIT_ALL)[0].status is FALSE
    setter = later(console, 2000, events[1].set)
    result, time_us = wait(console, "origin", ancillary=events, flags=WaitFlag.WAIT_ALL, others=[setter])
    assert (result.status, result.token.frame, time_us) == (OK, 0, 7000)
    assert not any(event.is_set for event in events)


def test_present_needs_the_next_frames_token(make_console):
    console, statuses = make_console(period=2), []

    def game():
        first = (yield console.wait_frame_event_x("origin")).token
        second = (yield console.wait_frame_event_x("origin")).token
        for token in (None, second, first, first, second):
            statuses.append((yield console.present_x(token)))

    console.run(game())
    assert statuses == [INVALID, INVALID, OK, INVALID, OK]


@pytest.mark.parametrize(("throttle", "slots"), [("deadline", [0, 1, 4, 5]), ("in_flight", [0, 1, 3, 4])])
def test_origin_is_withheld_behind_a_late_frame(make_console, play, throttle, slots):
    console = make_console(period=2, throttle=throttle)
    trace = play(console, 4, lambda n: console.direct.work(0 if n else 25_000))
    assert trace.flip_us[:2].values.tolist() == [30_000, 40_000]
    assert trace.slot.values.tolist() == slots


def test_early_token_adds_latency_and_its_present_blocks(make_console):
    console, seen = make_console(6000), []

    def game():
        status, token, _ = yield console.wait_frame_event_x("origin", 2, flags=EARLY)
        seen.append((status, console.now_us))
        seen.append(((yield console.present_x(token)), console.now_us))

    trace = console.run(game())
    assert seen == [(FALSE, 2000), (OK, 6000)]
    assert trace.latency_us.item() == 4000 + (6000 - 2000)


def test_hung_gpu_removes_the_device_on_a_finite_wait(console, play, wait):
    play(console, 1, lambda n: console.direct.wait("never", 1))
    assert wait(console, "origin", 50) == [(REMOVED, None, SignaledIndex.NONE), 50_000]
    assert wait(console, "origin", 0, flags=EARLY)[0] == (REMOVED, None, SignaledIndex.NONE)


def test_slow_gpu_only_times_out(console):
    statuses = []

    def game():
        _, token, _ = yield console.wait_frame_event_x("origin")
        console.compute.work(90_000)
        console.compute.signal("slow", 1)
        console.direct.wait("slow", 1)
        yield console.present_x(token)
        statuses.append((yield console.wait_frame_event_x("origin", 50)).status)

    console.run(game())
    assert statuses == [FALSE]


def test_hang_does_not_hold_up_an_origin_that_is_not_withheld(make_console, play, wait):
    console = make_console(period=3)
    play(console, 1, lambda n: console.direct.wait("never", 1))
    assert [wait(console, "origin", timeout)[0].status for timeout in (1, 20)] == [FALSE, OK]


@pytest.mark.parametrize("timeout_ms", [5, INFINITE])
def test_suspend_removes_the_device_during_a_wait(make_console, wait, timeout_ms):
    console = make_console(4000)
    result, time_us = wait(console, "origin", timeout_ms, others=[later(console, 1000, console.suspend_x)])
    assert (result.status, time_us) == (REMOVED, 1000)


def test_events_are_scheduled_again_after_resume(console, play, wait):
    play(console, 1)
    console.suspend_x()
    assert console.schedule_frame_event_x("origin") is INVALID
    console.run(later(console, 42_000, console.resume_x))
    assert wait(console, "origin")[0].status is INVALID
    console.schedule_frame_event_x("origin", 1000)
    assert play(console, 1).origin_us.values.tolist() == [0, 61_000]
