"""The display: vblanks, slots and scanlines (docs/model.md, Display)."""

from ..compiler.vectors import Ints, Singles, pick
from .state import Lanes, Setup


def just_under(ratio: float) -> float:
    """Multiplying by this in 32-bit floats gives a quotient that is right, or 1 too small, below 2**21."""
    return (1 - 2.0**-22) * ratio


def round_down(time: Ints, step: Ints, per_step: Singles) -> Ints:
    multiple = (time.to(Singles) * per_step).to(Ints) * step
    following = multiple + step
    return pick(time >= following, following, multiple)


def slot_start_of(setup: Setup, time: Ints) -> Ints:
    return round_down(time, setup.interval_us, setup.per_interval)


def start_of_scanline(lanes: Lanes, offset_us: Ints) -> Ints:
    """An offset takes effect at the start of its scanline: (offset * lines mod R) // lines earlier."""
    setup = lanes.setup
    if lanes.structure.short_interval:  # whole lines overflow, which leaves the part of a line
        return offset_us - ((offset_us * setup.line_turn & 0x7FFFFFFF).to(Singles) * setup.turn_us).to(Ints)
    line = (offset_us.to(Singles) * setup.lines_per_us).to(Ints)
    remainder = offset_us * setup.lines - line * setup.refresh_us  # the products may wrap; this does not
    remainder = pick(remainder >= setup.refresh_us, remainder - setup.refresh_us, remainder)
    return offset_us - ((remainder.to(Singles) + 0.5) * setup.per_line).to(Ints)
