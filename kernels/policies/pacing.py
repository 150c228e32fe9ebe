"""Asks the policy for each frame's request, and the scaler for its pixels (docs/model.md, Policies)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from ..compiler.control import Variable
from ..compiler.memory import Rows
from ..compiler.records import Carrier
from ..compiler.vectors import Doubles, Ints, Longs, Mask, clamp
from ..limits import FULL_SHARE, MAX_INTERVAL_US, MAX_LEAD_US, MAX_PERIOD
from ..model.state import Lanes
from .arithmetic import Number, Whole, apply, as_doubles, constant
from .formula import RESULT
from .rule import Rule
from .windows import LONGEST_DURATION_US, Window

FieldSources = Mapping[str, Callable[[], Number]]  # only a field that is read is computed and remembered


class Running:
    """A rule on a block of lanes, with its parameters and state."""

    def __init__(
        self, rule: Rule, parameters: Rows[Doubles], whole_margin: bool, address: Longs, carrier: Carrier
    ) -> None:
        self.rule, self._address = rule, address
        self.parameters: dict[str, Number] = {
            name: parameters[index] for index, name in enumerate(rule.outline.defaults)
        }
        if whole_margin and "margin_us" in self.parameters:
            self.parameters["margin_us"] = Whole(
                as_doubles(self.parameters["margin_us"]).to(Ints), MAX_LEAD_US
            )
        self._state = {f"state.{name}": carrier.new(Doubles) for name in rule.outline.state}
        self.gave_nan = Variable(Mask.of(False).spread())

    def __call__(self, fields: FieldSources) -> dict[str, Number]:
        def given(name: str) -> Number:
            if name in self._state:
                return self._state[name].value
            return fields[name.removeprefix("frame.")]() if "." in name else self.parameters[name]

        outputs = self.rule.run(given, self._address)
        for name, kept in self._state.items():
            kept.value = as_doubles(outputs[name])
        if isinstance(result := outputs[RESULT], Doubles):
            self.gave_nan.value |= result != result
        return outputs


def _time(value_us: Ints) -> Whole:
    return Whole(value_us, LONGEST_DURATION_US)


def _share(in_1024ths: Ints) -> Doubles:
    return in_1024ths.to(Doubles) * (1 / FULL_SHARE)


def _seen_fields(lanes: Lanes, count: Ints) -> FieldSources:
    seen = lanes.frames[lanes.structure.lag]
    return {
        "duration_us": lambda: _time(seen.duration_us),
        "budget_us": lambda: Whole(seen.budget_us, MAX_LEAD_US),
        "render_to_done_us": lambda: _time(seen.render_to_done_us),
        "late": lambda: seen.flip > seen.deadline,
        "missed": lambda: seen.missed != 0,
        "gpu_us": lambda: _time(seen.gpu_us),
        "pixel_share": lambda: _share(seen.pixel_share) if lanes.structure.scales else constant(1),
        "count": lambda: count.to(Doubles),
        "interval_us": lambda: Whole(lanes.setup.interval_us, MAX_INTERVAL_US),
    }


@dataclass(frozen=True)
class Pacer:
    policy: Running
    window: Window | None

    def update_request(self, lanes: Lanes, count: Ints) -> None:
        """From the `count`th frame that the policy sees."""
        structure, device, interval_us = lanes.structure, lanes.device, lanes.setup.interval_us

        def period() -> Ints:
            return device.request_period if structure.period_varies else Ints.of(structure.max_period)

        statistic = self._slide_window(lanes, count)
        outputs = self.policy(
            {
                **_seen_fields(lanes, count),
                **{name: partial(statistic.__getitem__, name) for name in statistic},
                "lead_us": lambda: device.lead_us,
                "period": lambda: Whole(period(), MAX_PERIOD),
            }
        )
        if structure.period_varies:
            device.request_period = _truncated(
                outputs["frame.period"], Ints.of(1), Ints.of(structure.max_period)
            )
        device.lead_us = as_doubles(outputs[RESULT])
        offset_us = apply("-", Whole(period() * interval_us, MAX_LEAD_US), outputs[RESULT])
        device.request_us = _truncated(offset_us, Ints.of(0), interval_us - 1)

    def _slide_window(self, lanes: Lanes, count: Ints) -> dict[str, Number]:
        if self.window is None:
            return {}
        duration_us, limit_us = (
            lanes.frames[lanes.structure.lag].duration_us,
            self.policy.parameters.get("ignore_over_us"),
        )
        ignored = None if limit_us is None else duration_us.to(Doubles) > as_doubles(limit_us)
        return self.window.slide(duration_us, count, ignored)


def _truncated(number: Number, low: Ints, high: Ints) -> Ints:
    if isinstance(number, Whole):
        return clamp(number.value, low, high)
    return clamp(as_doubles(number), low.to(Doubles), high.to(Doubles)).to(Ints)


def update_pixel_share(scaler: Running, lanes: Lanes, count: Ints, remaining_us: Ints) -> None:
    setting, device = lanes.setting, lanes.device
    outputs = scaler(
        {
            **_seen_fields(lanes, count),
            "remaining_us": lambda: _time(remaining_us),
            "last_share": lambda: _share(device.pixel_share),
            "gpu_budget_us": lambda: Whole(setting.gpu_budget_us, MAX_LEAD_US),
            "min_pixel_share": lambda: _share(setting.min_share),
            "fixed_cost_share": lambda: _share(setting.fixed_cost_share),
        }
    )
    nearest = as_doubles(outputs[RESULT]) * FULL_SHARE + 0.5
    device.pixel_share = _truncated(nearest, setting.min_share, Ints.of(FULL_SHARE))
