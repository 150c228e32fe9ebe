"""Holds the model's rules against measured frames: a console's frame log, or a PresentMon capture."""

from os import PathLike
from pathlib import Path

from framepace.sweeps.base.errors import InputError
from framepace.sweeps.captures import read_capture
from framepace.sweeps.captures.opening import format_name
from framepace.sweeps.captures.presents import read_presents
from framepace.sweeps.captures.roles import LOG_COLUMNS
from framepace.validation.logs import validate_log
from framepace.validation.presents import validate_presents
from framepace.validation.results import Fitted, Validation
from framepace.validation.scores import RuleScore, Verdict

__all__ = ["Fitted", "RuleScore", "Validation", "Verdict", "validate"]


def validate(log: str | PathLike[str], *, stream: str | None = None) -> Validation:
    """Hold each of the model's rules against measured frames, and fit the model's free values.

    Each rule predicts one step from the measured times before it, so an error does not carry over.

    Parameters
    ----------
    log
        A frame log from a console, or a PresentMon capture that has display times.
    stream
        For PresentMon, the application, process id or swap chain to read. The default is the game.

    Returns
    -------
    Validation
        The fitted refresh rate, flip lead and throttle, each rule's score beside a plain guess's, and a
        replay of the loads.

    Raises
    ------
    InputError
        If the file is neither kind, or a row contradicts another.
    """
    path = Path(log)
    if (format_ := format_name(path)) is None:
        raise InputError(
            f"{path} is neither from PresentMon nor a frame log, whose header is {','.join(LOG_COLUMNS)}."
        )
    if format_ != "frame-log":
        return validate_presents(read_presents(path, stream))
    if stream is not None:
        raise InputError(f"{path} is a frame log, which has one stream. Leave --stream out.")
    return validate_log(read_capture(path))
