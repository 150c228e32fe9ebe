"""Planning a GPU program takes work in proportion to the program."""

import cProfile
import pstats

import framepace


def ping_pong(commands):
    """Two queues of that many commands, which hand work back and forth through two fences."""
    rounds, work = commands // 4, {"op": "work", "ms": 0.125}
    direct, compute = [], []
    for value in range(1, rounds + 1):
        a, b = ({"fence": fence, "value": value, "per_frame": rounds} for fence in "ab")
        direct += [work, {"op": "signal", **a}, work, {"op": "wait_x", **b}]
        compute += [{"op": "wait_x", **a}, work, {"op": "signal", **b}, work]
    return {"direct": direct, "compute": compute}


def study_of(commands):
    return framepace.Study(
        frame={"period": [1, 7]}, workload={"cpu_update_ms": 1}, gpu=ping_pong(commands), run={"frames": 200}
    )


def calls_to_load(commands):
    with cProfile.Profile() as profile:
        study_of(commands)
    return pstats.Stats(profile).total_calls


def test_eight_times_the_commands_take_about_eight_times_the_calls():
    study_of(4)  # builds the validators
    assert calls_to_load(64) < 12 * calls_to_load(8)


def test_the_largest_program_runs_as_written():
    traced = framepace.trace(study_of(64), period=1)
    # Each of 16 rounds has two pieces of work that nothing overlaps, and the last has a third.
    assert set((traced["done_us"] - traced["origin_us"]).values) == {1_000 + 33 * 125}
