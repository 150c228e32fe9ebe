"""A validation in plain lines."""

import textwrap
from collections.abc import Iterator
from dataclasses import astuple

from framepace.validation.replay import Replay
from framepace.validation.results import Fitted, Validation
from framepace.validation.scores import BUSY_RUN, RuleScore, Verdict

_WIDTH = 110
_SHOWN_DISAGREEMENTS = 3


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent=indent, subsequent_indent=indent * 2)


def _headline(validation: Validation) -> str:
    if broken := validation.broken_rules:
        names = ", ".join(each.name for each in broken)
        advice = " Confirm any setting from fit on this hardware." if validation.stream is None else ""
        return f"The file DISAGREES with the model on: {names}.{advice}"
    verdicts = [each.verdict for each in validation.rules.values()]
    held, still_open = verdicts.count(Verdict.HOLDS), sum(map(_is_open, validation.rules.values()))
    if not held:
        return "The file does not test any rule enough to confirm it."
    rest = f" It leaves {still_open} open." if still_open else ""
    return f"The file confirms {_counted(held, 'rule')} and breaks none.{rest}"


def _is_open(rule: RuleScore) -> bool:
    return rule.verdict in (Verdict.NOT_TESTED, Verdict.TOO_FEW)


def _lead(fitted: Fitted) -> str:
    low_us, high_us = fitted.flip_lead_range_us
    if fitted.flip_lead_us is not None:
        return f"{fitted.flip_lead_us:,} us"
    if high_us is None:
        return f"at least {low_us:,} us" if low_us else "not tested"
    return f"not settled: from {low_us:,} to {high_us:,} us"


def _fitted(validation: Validation) -> Iterator[str]:
    fitted = validation.fitted
    if fitted.variable_refresh:
        yield f"Refresh    variable, at {fitted.fps:.2f} fps"
    elif fitted.refresh_hz is None:
        yield "Refresh    not seen: the flips do not wait for a vblank"
    else:
        frames = f", at {fitted.fps:.2f} fps and period {fitted.period}" if fitted.fps else ""
        lines = f", with {fitted.lines:,} lines" if fitted.lines else ""
        yield f"Refresh    {fitted.refresh_hz:.2f} Hz{frames}{lines}"
    yield f"Flip lead  {_lead(fitted)}"
    if "throttle_deadline" in validation.rules:
        apart = f"the two readings differ on {_counted(fitted.throttle_frames, 'frame')}"
        unsettled = (
            f"not settled: {apart}"
            if fitted.throttle_frames
            else "not tested: no frame tells the two readings apart"
        )
        yield f"Throttle   {f'{fitted.throttle} ({apart})' if fitted.throttle else unsettled}"


def _how_to_use(fitted: Fitted) -> Iterator[str]:
    if fitted.fps is None or fitted.refresh_hz is None:
        return
    keys = [f"display.refresh_hz = {fitted.refresh_hz:.2f}"]
    if fitted.flip_lead_us:
        keys.append(f"display.flip_lead_us = {fitted.flip_lead_us}")
    if fitted.throttle:
        keys.append(f'frame.throttle = "{fitted.throttle}"')
    yield from _wrapped(
        f"`framepace fit` on this log uses what is settled. In a study, set {', '.join(keys)}."
    )


def _rules(validation: Validation) -> Iterator[str]:
    yield f"{'Rule':<20}{'Verdict':<16}{'Frames that agree':>22}   A plain guess gets"
    for rule in validation.rules.values():
        line = f"{rule.name:<20}{rule.verdict:<16}"
        if rule.tested:
            line += f"{f'{rule.agreed:,} of {rule.tested:,}':>22}   {rule.guess_agreed:,} ({rule.guess})"
        yield line.rstrip()


def _disagreements(validation: Validation) -> Iterator[str]:
    for rule in validation.rules.values():
        ruled_out = rule.verdict is Verdict.DISAGREES and rule not in validation.broken_rules
        if rule.disagreements and not ruled_out:
            yield ""
            yield f"{rule.name}: {rule.statement}. {_counted(rule.tested - rule.agreed, 'exception')}:"
            for each in rule.disagreements[:_SHOWN_DISAGREEMENTS]:
                yield f"  frame {each.frame} (row {each.row}) {each.detail}"


def _replay(replay: Replay) -> Iterator[str]:
    missed, latency = replay.miss_rate, replay.latency_mean_us
    heads = ["Measured", "Replayed", "Plain guess", *(["As fit reads the log"] if missed else [])]

    def line(label: str, cells: list[str]) -> str:
        return f"{label:<26}" + "".join(
            f"{cell:>{len(head) + 4}}" for cell, head in zip(cells, heads, strict=False)
        )

    yield line(f"Replay of {_counted(replay.frames, 'frame')}", heads)
    if missed:
        yield line("  Missed", [f"{rate:.2%}" for rate in astuple(missed)])
    yield line("  Mean latency", [f"{us / 1000:.2f} ms" for us in astuple(latency) if us is not None])
    if errors_us := replay.interval_error_us:
        replayed, cpu, gpu, last = (
            f"{errors_us[name] / 1000:.2f} ms" for name in ("replay", "cpu_time", "gpu_time", "last_interval")
        )
        yield from _wrapped(
            f"The latency is off by {abs(latency.replayed / latency.measured - 1):.1%} (the guess is "
            f"{replay.guess}), and each interval by {replayed} on average. Guessing it from CPU time alone "
            f"is off by {cpu}, from GPU time alone by {gpu}, and from the last interval by {last}."
        )
    else:
        yield from _wrapped(
            f"The guess is that {replay.guess}. Shuffled loads give much the same averages, so the replay "
            "checks the loads and is no evidence for a rule."
        )


def _still_to_record(validation: Validation) -> Iterator[str]:
    wanted: dict[str, list[str]] = {}
    for rule in validation.rules.values():
        if rule.to_test:
            wanted.setdefault(rule.to_test, []).append(rule.name)
    if "throttle_deadline" in validation.rules:
        values = {
            "which throttle": validation.fitted.throttle,
            "the flip lead": validation.fitted.flip_lead_us,
        }
        for name in (name for name, value in values.items() if value is None):
            wanted.setdefault(BUSY_RUN, []).append(name)
    if wanted:
        yield ""
        yield "To test the rest, record"
    for recording, names in wanted.items():
        yield from _wrapped(f"{recording} ({', '.join(names)})", "  ")


def describe(validation: Validation) -> Iterator[str]:
    stream = f", {validation.stream}" if validation.stream else ""
    gone = "never displayed" if validation.stream else "absent"
    absent = f", and {validation.absent_frames:,} {gone}" if validation.absent_frames else ""
    yield f"{validation.file}{stream}: {_counted(validation.frames, 'frame')}{absent}"
    yield from _wrapped(_headline(validation))
    yield ""
    yield from _fitted(validation)
    yield from _how_to_use(validation.fitted)
    yield ""
    yield from _rules(validation)
    yield from _disagreements(validation)
    if validation.replay:
        yield ""
        yield from _replay(validation.replay)
    yield from _still_to_record(validation)
    if validation.notes:
        yield ""
    for note in validation.notes:
        yield from _wrapped(note)
