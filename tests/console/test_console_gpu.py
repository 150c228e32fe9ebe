import pytest

from framepace.console import GpuCosts, Status
from framepace.sweeps.base.errors import InputError

COSTS = GpuCosts(pfp_refill_us=200, ce_refill_us=300, flush_us={"l2": 40, "color": 5})


@pytest.fixture
def direct_end(make_console, play):
    """When the direct queue ends a frame that `record(direct, compute)` queues at 0; None if it hangs."""

    def direct_end(record):
        console = make_console(costs=COSTS)
        trace = play(console, 1, lambda n: record(console.direct, console.compute))
        return None if trace.attrs["hung"] else trace.graphics_end_us.item()

    return direct_end


def signal_at(queue, time_us, value=1):
    queue.work(time_us)
    assert queue.signal("f", value) is Status.S_OK


def write_at(queue, time_us, *values):
    queue.work(time_us)
    for value in values:
        queue.write_32bit_value(8, value)


@pytest.mark.parametrize(("value", "end_us"), [(2**40 - 1, None), (2**40, 1000), (2**40 + 1, 1000)])
def test_wait_x_passes_once_the_fence_reaches_the_value(direct_end, value, end_us):
    assert direct_end(lambda d, c: (signal_at(c, 1000, value), d.wait_x("f", 2**40))) == end_us


@pytest.mark.parametrize(
    ("engines", "end_us"), [((), 1000), (["pfp"], 1200), ("pfp", 1200), (["ce"], 1300), (["pfp", "ce"], 1300)]
)
def test_wait_x_stalls_only_the_selected_engines(direct_end, engines, end_us):
    assert direct_end(lambda d, c: (signal_at(c, 1000), d.wait_x("f", 1, engines=engines))) == end_us


def test_wait_stalls_pfp_and_ce(direct_end):
    assert direct_end(lambda d, c: (signal_at(c, 1000), d.wait("f", 1))) == 1300


def test_flushes_run_after_the_condition_is_met(direct_end):
    assert direct_end(lambda d, c: (signal_at(c, 1000), d.wait_x("f", 1, flush=["l2", "color"]))) == 1045


def test_wait_x_returns_s_ok(console):
    assert console.direct.wait_x("f", 0) is Status.S_OK


@pytest.mark.parametrize(("arrival_us", "end_us"), [(1100, 1300), (2000, 2000)])
def test_refill_runs_from_when_the_condition_began_to_hold(direct_end, arrival_us, end_us):
    def record(direct, compute):
        signal_at(compute, 1000)
        signal_at(compute, 50, 2)
        direct.work(arrival_us)
        direct.wait("f", 1)

    assert direct_end(record) == end_us


def test_condition_true_since_time_zero_costs_no_refill(direct_end):
    assert direct_end(lambda d, c: d.wait("f", 0)) == 0


def test_indirect_arguments_need_the_pfp_and_ce_stall(console):
    console.direct.wait_x("f", 1, engines=["pfp"])
    console.direct.work(1)
    with pytest.raises(InputError, match="indirect arguments"):
        console.direct.work(1, indirect_args=True)
    console.direct.wait_x("f", 1, engines=["pfp", "ce"])
    console.direct.work(1, indirect_args=True)


@pytest.mark.parametrize(
    ("compare", "passes"),
    [
        ("never", []),
        ("less", [4]),
        ("equal", [5]),
        ("less_equal", [4, 5]),
        ("greater", [2**31]),
        ("not_equal", [4, 2**31]),
        ("greater_equal", [5, 2**31]),
        ("always", [4, 5, 2**31]),
    ],
)
def test_wait32_has_eight_unsigned_comparisons(direct_end, compare, passes):
    def passed(word):
        return (
            direct_end(lambda d, c: (write_at(c, 0, word), d.wait_32bit_value_x(8, compare, 5))) is not None
        )

    assert list(filter(passed, (4, 5, 2**31))) == passes


@pytest.mark.parametrize(("value", "end_us"), [(0x0B, 10), (0xAB, None)])
def test_wait32_masks_the_word_and_not_the_reference(direct_end, value, end_us):
    assert (
        direct_end(lambda d, c: (write_at(c, 10, 0xAB), d.wait_32bit_value_x(8, "equal", value, 0x0F)))
        == end_us
    )


def test_word_wraps(direct_end):
    assert direct_end(lambda d, c: (write_at(c, 10, 2**32 + 3), d.wait_32bit_value_x(8, "equal", 3))) == 10


def test_wait32_needs_an_aligned_address(console):
    with pytest.raises(InputError, match="multiple of 4"):
        console.direct.wait_32bit_value_x(6, "equal", 0)


@pytest.mark.parametrize(("options", "end_us"), [({}, 1000), ({"engine": "pfp"}, 1200)])
def test_wait32_runs_on_me_or_pfp(direct_end, options, end_us):
    def record(direct, compute):
        write_at(compute, 1000, 1)
        assert direct.wait_32bit_value_x(8, "greater_equal", 1, **options) is None

    assert direct_end(record) == end_us


@pytest.mark.parametrize(("compare", "engine"), [("equal", "pfp"), ("greater_equal", "ce")])
def test_wait32_refuses_other_pfp_comparisons_and_the_ce(console, compare, engine):
    with pytest.raises(InputError, match=engine.upper()):
        console.direct.wait_32bit_value_x(8, compare, 1, engine=engine)


def test_unsatisfied_wait_hangs_the_gpu(direct_end):
    assert direct_end(lambda d, c: d.wait_32bit_value_x(8, "equal", 1)) is None


@pytest.mark.parametrize(
    ("arrival_us", "held_us", "end_us"), [(0, 1, 100), (0, 0, None), (149, 50, 149), (150, 50, None)]
)
def test_overwritten_value_is_lost(direct_end, arrival_us, held_us, end_us):
    def record(direct, compute):
        write_at(compute, 100, 1)
        write_at(compute, held_us, 2)
        direct.work(arrival_us)
        direct.wait_32bit_value_x(8, "equal", 1)

    assert direct_end(record) == end_us


def test_overwrite_behind_a_passing_wait_is_in_the_same_instant(direct_end):
    def record(direct, compute):
        write_at(compute, 100, 1)
        compute.wait_x("f", 0)
        write_at(compute, 0, 2)
        direct.wait_32bit_value_x(8, "equal", 1)

    assert direct_end(record) is None


def test_misspelt_names_get_a_suggestion(console):
    with pytest.raises(InputError, match="Did you mean 'color'"):
        console.direct.wait_x("f", 1, flush=["colour"])
    with pytest.raises(InputError, match="Did you mean 'l2'"):
        GpuCosts(flush_us={"L2": 1})
