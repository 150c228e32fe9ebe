"""Holds the rules against a console's frame log."""

from collections.abc import Iterator

from framepace.sweeps.captures import Capture
from framepace.sweeps.captures.screening import STALLS
from framepace.validation.hardware import FittedLog
from framepace.validation.offsets import origin_score, scanline_score
from framepace.validation.replay import replay_log
from framepace.validation.results import Fitted, Validation
from framepace.validation.timeline import commonest


def _notes(fitted: FittedLog, lines: int | None) -> Iterator[str]:
    timeline, hardware = fitted.timeline, fitted.hardware
    if not timeline.follows.any():
        yield "No two neighbouring frames flip a whole number of refreshes apart, so no rule can be followed."
    elif hardware.variable_refresh:
        yield (
            "Slots slip behind late frames, so these are the rules for variable refresh. The log does not "
            "give the panel's range: flips that may have met a rescan are left out, and nothing is replayed."
        )
    elif not hardware.refresh_seen:
        yield (
            f"No late flip shows how many refreshes an interval holds, so {hardware.refresh_hz:.2f} Hz "
            "is the likeliest television at this frame rate."
        )
    if lines and 5 * timeline.noise_us > timeline.refresh_us / lines / 2:
        yield (
            f"The clock's noise, {timeline.noise_us:.0f} us, hides a scanline in any one frame. "
            "The rounding shows in all frames together."
        )
    if hardware.tear_percent:
        yield f"Late frames tear. In a study, set frame.tear_percent to {hardware.tear_percent:g} or more."
    if abs(timeline.origin_delay_us) > timeline.tolerance_us:
        yield (
            f"Origins are stamped {timeline.origin_delay_us:+,.0f} us from their offsets throughout. "
            "The rules and the replay are scored without that delay, which the model does not have."
        )


def validate_log(capture: Capture) -> Validation:
    log = capture.log
    assert log
    fitted = FittedLog(log)
    timeline, hardware = fitted.timeline, fitted.hardware
    blurred = fitted.flips.blurred
    scores, lines = [*fitted.flips.scores(), *fitted.latch_scores], None
    if fitted.ticks:
        scanline, lines = scanline_score(timeline, blurred, commonest(log.interval_us) / timeline.refreshes)
        scores += [*fitted.ticks.scores(), origin_score(timeline), scanline]
    return Validation(
        file=capture.name,
        format=capture.format,
        frames=len(log.frame),
        absent_frames=int(log.frame[-1] - log.frame[0]) + 1 - len(log.frame),
        fitted=Fitted(
            refresh_hz=None if hardware.variable_refresh else hardware.refresh_hz,
            flip_lead_us=hardware.lead.fitted_us,
            flip_lead_range_us=(hardware.lead.low_us, hardware.lead.high_us),
            throttle=hardware.throttle,
            throttle_frames=hardware.throttle_frames,
            fps=hardware.fps,
            period=hardware.period,
            lines=lines,
            tear_percent=hardware.tear_percent,
            variable_refresh=hardware.variable_refresh,
            clock_noise_us=round(timeline.noise_us, 1),
        ),
        rules={each.name: each for each in scores},
        replay=replay_log(capture, fitted),
        notes=(
            *_notes(fitted, lines),
            *(f"Rows left out, {why}: {rows:,}." for why, rows in capture.left_out.items() if why != STALLS),
        ),
    )
