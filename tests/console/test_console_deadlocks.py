import pytest

from framepace.console import Console, DeadlockError, Display, WaitFlag, machine
from framepace.sweeps.base.errors import InputError


def test_infinite_wait_on_a_hung_gpu_says_who_waits_for_what(console, play):
    with pytest.raises(DeadlockError) as caught:
        play(console, 3, lambda n: console.direct.wait_x("culled", n))
    assert str(caught.value).splitlines()[1:] == [
        "  Thread 'game' is in wait_frame_event_x, waiting for the origin (withheld until frame 1 flips).",
        "  The direct queue is in frame 1's wait_x, "
        "waiting for fence 'culled' to be greater_equal 1; it holds 0.",
        "  The GPU has hung.",
    ]
    assert (console.trace().sizes["frame"], console.trace().attrs["hung"]) == (1, 1)


def test_threads_that_wait_for_each_other():
    console = Console()

    def thread(event):
        yield console.create_event(event).wait()

    console.spawn(thread("mixed"), "render")
    console.spawn(thread("drawn"), "audio")
    with pytest.raises(DeadlockError, match=r"(?s)'render'.*event 'mixed'.*'audio'.*event 'drawn'"):
        console.run()


def test_frame_that_is_never_presented(console, wait):
    wait(console, "origin")
    with pytest.raises(DeadlockError, match="frame 0 flips, and it has not been presented"):
        wait(console, "origin")


def test_wait_all_on_an_event_that_nobody_sets(console, wait):
    with pytest.raises(DeadlockError, match=r"(?s)^Deadlock.*the origin and event 'loaded'"):
        wait(console, "origin", ancillary=[console.create_event("loaded")], flags=WaitFlag.WAIT_ALL)


@pytest.mark.parametrize(
    ("timeout_ms", "limit"), [(0, "max_calls"), (0.001, "max_calls"), (500, "max_stall_s")]
)
def test_endless_polling_on_a_hung_gpu_ends(console, play, timeout_ms, limit):
    play(console, 1, lambda n: console.compute.wait_32bit_value_x(0, "never", 0))

    def poller():
        while True:
            yield console.wait_frame_event_x("origin", timeout_ms)

    with pytest.raises(DeadlockError, match=rf"(?s){limit}.*'poller'.*compute queue.*hung"):
        console.run(poller(), max_calls=2000)


def test_endless_game_needs_a_frame_count(console, monkeypatch):
    def game():
        while True:
            yield console.present_x((yield console.wait_frame_event_x("origin")).token)

    assert console.run(game(), frames=5).sizes["frame"] == 5
    monkeypatch.setattr(machine, "MAX_UNASKED_FRAMES", 20)
    with pytest.raises(InputError, match="frames=N"):
        console.run()


def test_forgotten_yield_is_named(console):
    def game():
        _, token, _ = yield console.wait_frame_event_x("origin")
        console.cpu_update(token, 1000)
        yield console.present_x(token)

    with pytest.raises(InputError, match="called cpu_update without `yield`"):
        console.run(game())


def test_other_misuse_is_named(console):
    def game():
        yield console.direct.work(1)

    with pytest.raises(InputError, match="must be a generator"):
        console.run(game)
    with pytest.raises(InputError, match="from a game thread"):
        console.sleep(1)
    with pytest.raises(InputError, match="Yield only the calls that block"):
        console.run(game())
    with pytest.raises(InputError, match="buffers is 1"):
        Display(buffers=1)


def test_long_sleep_while_suspended_is_no_deadlock(console):
    def game():
        console.suspend_x()
        yield console.sleep(5_000_000)

    console.run(game())
    assert console.now_us == 5_000_000
