"""Statistics of the last `window` durations, which the kernel keeps up for policies."""

import math
from collections.abc import Iterator

from ..compiler.control import Variable, loop, when
from ..compiler.memory import Rows
from ..compiler.records import Carried, Carrier, per_lane
from ..compiler.vectors import Doubles, Ints, Mask, Singles, maximum, minimum, pick
from ..model.state import Lanes
from .arithmetic import Number, Whole

_LOWEST, _HIGHEST = -(2**31), 2**31 - 1
_EXACT_IN_SINGLES = 2**21
_RANK_ALLOWANCE = 1e-9  # keeps 0.07 * 100 from rounding up to rank 8
LONGEST_DURATION_US = 2**31 - 2**25  # leaves room to add a margin and a period


def window_rows(statistic: str, window: int, quantile: float) -> int:
    """How many rows of memory a block's window needs."""
    if statistic in ("", "expired_us", "window_mean_us"):
        return window
    rank = max(math.ceil(quantile * window - _RANK_ALLOWANCE), 1)
    return 2 * window + 2 * (1 + (rank if quantile < 0.5 else window - rank + 1))


class _Totals(Carried):
    sum_us = per_lane(Doubles)
    short_sum_us = per_lane(Ints)  # in its place, where it cannot overflow
    held = per_lane(Doubles)
    one_back_us = per_lane(Ints)
    two_back_us = per_lane(Ints)


class Window:
    """A ring of samples. `seen` is how many frames the policy has seen before this call of the kernel."""

    def __init__(self, statistic: str, lanes: Lanes, rows: Rows[Ints], carrier: Carrier, seen: Ints) -> None:
        setup, self._is_short = lanes.setup, lanes.structure.short_window
        self._statistic, self._setup, self._samples, self._totals = statistic, setup, rows, _Totals(carrier)
        despiked = statistic == "window_despiked_max_us"
        self._length = maximum(setup.window - 2, 1) if despiked else setup.window
        self._position = Variable(seen % self._length)
        self._ranking = None
        if statistic == "window_quantile_us":
            self._ranking = _Ranking(rows, self._length, self._places_down(self._length))
        elif statistic.endswith("max_us"):
            self._ranking = _Ranking(rows, self._length, None)

    def clear(self) -> None:
        for row in loop(0, self._length):
            self._samples[row] = _LOWEST if self._ranking else 0
        if self._ranking:
            self._ranking.clear()

    def slide(self, duration_us: Ints, count: Ints, ignored: Mask | None) -> dict[str, Number]:
        """Takes in the policy's `count`th duration. Returns the statistic's fields."""
        position, totals = self._position.value, self._totals
        self._position.value = pick(position + 1 == self._length, 0, position + 1)
        if self._statistic == "window_mean_us":
            return self._add_up(duration_us, count, position, ignored)
        if self._ranking is None:
            value_us, self._samples[position] = self._samples[position], duration_us
        elif self._statistic == "window_quantile_us":
            # A low quantile is a high one of the complements, and those near the top are the cheap ones.
            complement = pick(self._setup.quantile < 0.5, Ints.of(-1), 0)
            ranked = Variable(self._ranking.slide(duration_us ^ complement, position))
            with when(count < self._length):
                ranked.value = self._ranking.in_first_lap(self._places_down(count))
            value_us = ranked.value ^ complement
        elif self._statistic == "window_despiked_max_us":
            one_back = pick(count == 1, duration_us, totals.one_back_us)
            two_back = pick(count == 1, duration_us, totals.two_back_us)
            totals.one_back_us, totals.two_back_us = duration_us, one_back
            median_us = maximum(
                minimum(one_back, two_back), minimum(maximum(one_back, two_back), duration_us)
            )
            value_us = self._ranking.slide(median_us, position)
        else:
            value_us = self._ranking.slide(duration_us, position)
        if self._ranking:
            with when(self._position.value == 0):
                self._ranking.end_lap()
        return {self._statistic: Whole(value_us, LONGEST_DURATION_US)}

    def _places_down(self, held: Ints) -> Ints:
        """Where the quantile's nearest rank is among that many samples, counting the top as 1."""
        quantile = self._setup.quantile
        rank = maximum((quantile * held.to(Doubles) - _RANK_ALLOWANCE).function("ceil").to(Ints), 1)
        return pick(quantile < 0.5, rank, held - rank + 1)

    def _add_up(
        self, duration_us: Ints, count: Ints, position: Ints, ignored: Mask | None
    ) -> dict[str, Number]:
        samples, totals = self._samples, self._totals
        held = minimum(count, self._length).to(Doubles)
        if ignored is not None:
            with when(
                ignored, rarely=True
            ):  # the ring's position moves on in every lane, so these turn with it
                carried = Variable(samples[self._length - 1])
                for row in loop(0, self._length):
                    before = samples[row]
                    samples[row] = pick(ignored, carried.value, before)
                    carried.value = before
            duration_us = pick(ignored, samples[position], duration_us)
            held = totals.held = minimum(totals.held + (~ignored).to(Doubles), self._length.to(Doubles))
        change_us, samples[position] = duration_us - samples[position], duration_us
        per_sample = 1 / maximum(held, 1)
        if self._is_short:
            totals.short_sum_us += change_us
            sum_us = totals.short_sum_us.to(Doubles)
            mean_us = Variable(((totals.short_sum_us.to(Singles) + 0.5) * per_sample.to(Singles)).to(Ints))
            with when(totals.short_sum_us >= _EXACT_IN_SINGLES, rarely=True):
                mean_us.value = ((sum_us + 0.5) * per_sample).to(Ints)
        else:
            sum_us = totals.sum_us = totals.sum_us + change_us.to(Doubles)
            mean_us = Variable(((sum_us + 0.5) * per_sample).to(Ints))
        return {
            "window_mean_us": Whole(mean_us.value, LONGEST_DURATION_US),
            "window_sum_us": sum_us,
            "window_count": held,
        }


class _Ranking:
    """The largest `depth` samples in a ring, at a cost that follows `depth` and not the ring's length.

    One sorted list holds the top of this lap's samples, and another the top of what is left of the last lap.
    The second is built backwards when a lap ends, noting what each sample pushed out, and is then unbuilt.
    A depth of None is 1, known while compiling. Places count from 1.
    """

    def __init__(self, samples: Rows[Ints], length: Ints, depth: Ints | None) -> None:
        self._samples, self._length, self._fixed = samples, length, depth is None
        self._depth = Ints.of(1) if depth is None else depth
        self._pushed_out = samples.onward(length)
        self._this_lap = self._pushed_out.onward(length)
        self._last_lap = self._this_lap.onward(self._depth + 1)

    def _places(self) -> Iterator[Ints]:
        return iter([self._depth]) if self._fixed else loop(1, self._depth + 1)

    def clear(self) -> None:
        for row in loop(0, self._length + 2 * (self._depth + 1)):
            self._pushed_out[row] = _LOWEST

    def _insert(self, ranked: Rows[Ints], place: Ints, carried: Variable[Ints]) -> Ints:
        """One place of an insertion from the top. `carried` starts as the sample, and ends pushed out."""
        held = ranked[place]
        kept = ranked[place] = maximum(held, carried.value)
        carried.value = minimum(held, carried.value)
        return kept

    def slide(self, sample: Ints, position: Ints) -> Ints:
        """Replaces the sample at `position`, and returns the one that is now `depth` places down."""
        expired, below = self._samples[position], Variable(self._pushed_out[position])
        self._samples[position], carried = sample, Variable(sample)
        # The answer takes some from the top of each list, so the two are swept in opposite directions.
        found, newer = Variable(Ints.of(_LOWEST).spread()), Variable(Ints.of(_HIGHEST).spread())
        for place in self._places():
            held = self._last_lap[self._depth + 1 - place]
            older = self._last_lap[self._depth + 1 - place] = pick(held > expired, held, below.value)
            found.value = maximum(found.value, minimum(newer.value, older))
            below.value, newer.value = held, self._insert(self._this_lap, place, carried)
        return maximum(found.value, newer.value)

    def in_first_lap(self, places_down: Ints) -> Ints:
        return self._this_lap[places_down]

    def end_lap(self) -> None:
        for place in self._places():
            self._this_lap[place] = _LOWEST  # and the last lap's list has emptied itself
        for step in loop(1, self._length + 1):
            carried = Variable(self._samples[self._length - step])
            for place in self._places():
                self._insert(self._last_lap, place, carried)
            self._pushed_out[self._length - step] = carried.value
