import pytest

from framepace.console import Console, Display, Status


@pytest.fixture
def make_console():
    """Makes a 100 Hz console with 10 us lines, a 10 ms interval and its origin scheduled."""

    def make(offset_us=0, period=1, interval_us=10_000, costs=None, **display):
        console = Console(Display(**{"refresh_hz": 100, "lines": 1000} | display), costs)
        assert console.set_frame_interval_x(interval_us, period) is Status.S_OK
        assert console.schedule_frame_event_x("origin", offset_us) is Status.S_OK
        return console

    return make


@pytest.fixture
def console(make_console):
    return make_console()


@pytest.fixture
def play():
    """Plays frames on one thread. `each(n)` runs between frame n's origin wait and its present."""

    def play(console, frames, each=lambda n: None):
        def game():
            for n in range(frames):
                _, token, _ = yield console.wait_frame_event_x("origin")
                each(n)
                assert (yield console.present_x(token)) is Status.S_OK

        return console.run(game())

    return play


@pytest.fixture
def wait():
    """Makes one frame wait on a thread of its own, and returns its result and the time at which it ended."""

    def wait(console, *args, others=(), **kwargs):
        ended = []

        def waiter():
            result = yield console.wait_frame_event_x(*args, **kwargs)
            ended.extend((result, console.now_us))

        console.run(waiter(), *others)
        return ended

    return wait
