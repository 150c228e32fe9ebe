"""Users' own policy functions: loading them, and explaining mistakes in them."""

import inspect
import math
import re
import runpy
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from pathlib import Path
from types import FunctionType

from framepace.kernels.job import Job, PolicyFaultError, ScalerFaultError
from framepace.kernels.limits import MAX_PERIOD, MAX_WINDOW
from framepace.kernels.policies.bytecode import facts_of, with_helpers
from framepace.kernels.policies.policy import (
    FRAME_FIELDS,
    SCALER_FIELDS,
    PolicyFunction,
    ScalerFrame,
    SeenFrame,
    State,
    outline,
)

from ..base.errors import InputError, suggest
from ..base.files import protect_input

_ALLOWED = "A policy may use numbers, arithmetic, if, min, max, abs, math and plain functions."
_REHEARSAL_INTERVAL_US = 16_667.0
_REHEARSAL_DURATIONS_US = (8000.0, 8200.0, 3000.0, 18_000.0, 12_000.0) * 4


def load_function(reference: str, folder: Path) -> PolicyFunction:
    """Runs the file of a "file.py:function" reference, as importing it would."""
    file, _, name = reference.rpartition(":")
    path = (folder / file.replace("\\", "/")).resolve()
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    protect_input(path)
    try:
        names = runpy.run_path(str(path))
    except Exception as error:
        raise InputError(_describe(error, {str(path)})) from None
    functions = [key for key, value in names.items() if isinstance(value, FunctionType)]
    if name not in functions:
        raise InputError(f"{path} has no function '{name}'. {suggest(name, functions)}")
    function: PolicyFunction = names[name]
    return function


def _place_of(function: PolicyFunction) -> str:
    return f"{function.__code__.co_filename}, line {function.__code__.co_firstlineno}"


def _describe(error: Exception, files: set[str]) -> str:
    """An exception, with the last line of the user's code that it passed through."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}: SyntaxError: {error.msg}"
    calls = traceback.extract_tb(error.__traceback__)
    places = [f"{call.filename}, line {call.lineno}" for call in calls if call.filename in files]
    return f"{places[-1] if places else min(files)}: {type(error).__name__}: {error}"


def _problems(function: PolicyFunction, fields: tuple[str, ...]) -> Iterator[str]:
    shape, here = outline(function), _place_of(function)
    for field, place in shape.frame_reads.items():
        if field not in fields:
            yield f"{place}: there is no frame.{field}. {suggest(field, fields)}"
    for field, place in shape.frame_writes.items():
        if field != "period" or field not in fields:
            yield f"{place}: frame.{field} cannot be assigned; keep it in state"
    for field, place in shape.state_reads.items():
        if field not in shape.state:
            yield f"{place}: state.{field} is read but never assigned. Each field of state is one number."
    for key, default in shape.defaults.items():
        if not isinstance(default, Real | None):
            yield f"{here}: the default of {key} must be a number"
    if len(shape.statistics) > 1:
        yield f"{here}: a policy can read only one of frame.{' and frame.'.join(shape.statistics)}"
    needs = {
        "window": (bool(shape.statistic), 1, MAX_WINDOW),
        "quantile": (shape.statistic == "window_quantile_us", 0, 1),
        "max_period": (shape.sets_period, 1, MAX_PERIOD),
    }
    for key, (needed, low, high) in needs.items():
        default = shape.defaults.get(key, math.nan)
        if needed and default is not None and not low <= default <= high:
            yield f"{here}: {function.__name__} needs a parameter '{key}', from {low} to {high}"
    # Numba would compile these, but it swallows the exception and draws differently on each thread.
    for facts in (facts_of(each.__code__) for each in with_helpers(function)):
        if facts.raises_at:
            yield f"{facts.raises_at}: a policy cannot raise or assert; return math.nan to stop the run"
        if "random" in facts.names:
            yield f"{facts.names['random']}: a policy cannot draw random numbers, or results would not repeat"


def check_function(function: PolicyFunction, fields: tuple[str, ...] = FRAME_FIELDS) -> None:
    """Refuses the mistakes that show without running it."""
    if not isinstance(function, FunctionType) or hasattr(function, "__wrapped__"):
        raise InputError("a policy is a plain Python function, with no decorator")
    parameters = inspect.signature(function).parameters.values()
    if len(parameters) < 2 or any(each.kind != each.POSITIONAL_OR_KEYWORD for each in parameters):
        raise InputError(
            f"{_place_of(function)}: write it as def {function.__name__}(frame, state, margin_us=1000), "
            "with no * in its parameters"
        )
    if problem := next(_problems(function, fields), None):
        raise InputError(problem)


def check_scaler(function: PolicyFunction) -> None:
    check_function(function, SCALER_FIELDS)


def rehearse(function: PolicyFunction, parameters: list[float]) -> None:
    """Calls a policy in plain Python, which reports mistakes that compiled code would pass over."""
    frame, state, lead_us = SeenFrame(), State(), _REHEARSAL_INTERVAL_US
    for count, duration_us in enumerate(_REHEARSAL_DURATIONS_US, start=1):
        vars(frame).update(dict.fromkeys(FRAME_FIELDS, duration_us), count=float(count), period=1.0)
        frame.interval_us = frame.budget_us = _REHEARSAL_INTERVAL_US
        frame.late = frame.missed = float(duration_us > frame.budget_us)
        frame.lead_us = lead_us
        lead_us = _rehearsed(function, (frame, state, *parameters), "its lead in microseconds")
        if math.isnan(lead_us):
            return


def rehearse_scaler(function: PolicyFunction, parameters: list[float]) -> None:
    """As `rehearse`, for a scaler."""
    frame, state, share = ScalerFrame(), State(), 1.0
    for count, duration_us in enumerate(_REHEARSAL_DURATIONS_US, start=1):
        vars(frame).update(dict.fromkeys(SCALER_FIELDS, duration_us), count=float(count))
        frame.interval_us = frame.budget_us = frame.gpu_budget_us = _REHEARSAL_INTERVAL_US
        frame.late = frame.missed = float(duration_us > frame.budget_us)
        frame.min_pixel_share, frame.fixed_cost_share = 0.5, 0.375
        frame.pixel_share = frame.last_share = min(max(share, frame.min_pixel_share), 1.0)
        share = _rehearsed(function, (frame, state, *parameters), "a pixel share")
        if math.isnan(share):
            return


def _rehearsed(function: PolicyFunction, arguments: tuple[object, ...], expected: str) -> float:
    try:
        result = function(*arguments)
    except (NameError, LookupError, TypeError, AttributeError) as error:
        files = {each.__code__.co_filename for each in with_helpers(function)}
        raise InputError(f"{_describe(error, files)}\n  {_ALLOWED}") from None
    except (ArithmeticError, ValueError):
        return math.nan  # compiled, these give infinity or NaN
    if isinstance(result, bool) or not isinstance(result, Real):
        raise InputError(
            f"{_place_of(function)}: {function.__name__} returned {result!r:.40}; "
            f"it must return {expected} on every path"
        )
    return float(result)


def compile_function(function: PolicyFunction) -> None:
    """Readies a policy or scaler for the kernels, turning Numba's report into a few lines."""
    from numba.core.errors import NumbaError, UnsupportedBytecodeError

    from framepace.kernels.policies.rule import rule_of

    try:
        rule_of(function)
    except (NumbaError, UnsupportedBytecodeError) as error:
        report = re.sub(r"Record\(.*?\)", "frame or state", re.sub(r"\x1b\[[0-9;]*m", "", str(error)))
        lines = [line.strip() for line in report.splitlines() if line.strip() and "Failed in" not in line]
        cause = " ".join(lines[:2]) if lines[0].endswith(":") else lines[0]
        file = function.__code__.co_filename
        line = re.search(rf'{re.escape(Path(file).name)}(?:", line | \()(\d+)', report)
        place = f"{file}, line {line[1]}" if line else _place_of(function)
        raise InputError(
            f"{place}: the policy {function.__name__} cannot be compiled: {cause[:300]}\n  {_ALLOWED}"
        ) from None


@contextmanager
def running(job: Job, policy: str, cell_of: Callable[[int], Mapping[str, object]]) -> Iterator[None]:
    """Explains what goes wrong in a job's policy or scaler, whether it is compiled or run."""
    for function in filter(None, (job.machine.policy, job.scaling.scaler if job.scaling else None)):
        compile_function(function)
    try:
        yield
    except PolicyFaultError as fault:
        where = "".join(f", {key} = {value}" for key, value in cell_of(fault.args[0]).items())
        what = "scaler's pixel share" if isinstance(fault, ScalerFaultError) else "lead"
        raise InputError(
            f"policy.{policy}{where}: the {what} came out as NaN. Look for 0 / 0 or the root of a negative."
        ) from None
