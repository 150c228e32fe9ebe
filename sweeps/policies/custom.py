"""Users' own policy functions: loading them, and explaining mistakes in them."""

import inspect
import re
import runpy
from pathlib import Path
from types import FunctionType

from framepace.kernels.limits import MAX_PERIOD, MAX_WINDOW
from framepace.kernels.policy import FRAME_FIELDS, PolicyFunction, outline
from framepace.sweeps.errors import InputError, suggest


def load_function(reference: str, folder: Path) -> PolicyFunction:
    """Runs the file of a "file.py:function" reference, as importing it would."""
    file, _, name = reference.rpartition(":")
    path = (folder / file.replace("\\", "/")).resolve()
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    try:
        names = runpy.run_path(str(path))
    except Exception as error:
        raise InputError(f"{path} failed to load: {type(error).__name__}: {error}") from None
    functions = [key for key, value in names.items() if isinstance(value, FunctionType)]
    if name not in functions:
        raise InputError(f"{path} has no function '{name}'. {suggest(name, functions)}")
    function: PolicyFunction = names[name]
    return function


def check_function(function: PolicyFunction) -> None:
    """Refuses the mistakes that show without compiling."""
    if not isinstance(function, FunctionType):
        raise InputError("a policy is a plain Python function, with no decorator")
    name, parameters = function.__name__, inspect.signature(function).parameters.values()
    if len(parameters) < 2 or any(each.kind != each.POSITIONAL_OR_KEYWORD for each in parameters):
        raise InputError(f"write it as def {name}(frame, state, margin_us=1000), with no * in its parameters")
    shape = outline(function)
    problems = [
        *(
            f"there is no frame.{field}. {suggest(field, FRAME_FIELDS)}"
            for field in shape.frame_reads
            if field not in FRAME_FIELDS
        ),
        *(
            f"frame.{field} cannot be assigned; keep it in state"
            for field in shape.frame_writes
            if field != "period"
        ),
        *(
            f"state.{field} is read but never assigned"
            for field in shape.state_reads
            if field not in shape.state
        ),
        *(
            f"the default of {key} must be a number"
            for key, default in shape.defaults.items()
            if not isinstance(default, int | float | None)
        ),
    ]
    if len(shape.statistics) > 1:
        problems.append(f"it can read only one of frame.{' and frame.'.join(shape.statistics)}")
    needs = {
        "window": (bool(shape.statistic), 1, MAX_WINDOW),
        "quantile": (shape.statistic == "window_quantile_us", 0, 1),
        "max_period": (shape.sets_period, 1, MAX_PERIOD),
    }
    for key, (needed, low, high) in needs.items():
        default = shape.defaults.get(key)
        if needed and (
            key not in shape.defaults or (isinstance(default, int | float) and not low <= default <= high)
        ):
            problems.append(f"it needs a parameter '{key}', from {low} to {high}")
    if problems:
        raise InputError(f"{name}: {problems[0]}")


def compile_function(function: PolicyFunction) -> None:
    """Compiles a policy, turning Numba's report of a mistake into a few lines."""
    from numba.core.errors import NumbaError, UnsupportedBytecodeError

    from framepace.kernels.policy_pass import compile_policy

    try:
        compile_policy(function)
    except (NumbaError, UnsupportedBytecodeError) as error:
        report = re.sub(r"Lane\(Record\(.*?\)\)", "frame or state", re.sub(r"\x1b\[[0-9;]*m", "", str(error)))
        lines = [line.strip() for line in report.splitlines() if line.strip() and "Failed in" not in line]
        cause = " ".join(lines[:2]) if lines[0].endswith(":") else lines[0]
        code = function.__code__
        place = re.search(rf'{re.escape(Path(code.co_filename).name)}", line (\d+)', report)
        line = place[1] if place else code.co_firstlineno
        raise InputError(
            f"{code.co_filename}, line {line}: the policy {function.__name__} "
            f"cannot be compiled: {cause[:300]}\n  A policy may use numbers, arithmetic, if, min, max, abs, "
            "math and plain functions, and must return its lead in microseconds on every path."
        ) from None


def nan_lead_error(policy: str, cell: dict[str, object]) -> InputError:
    where = "".join(f", {key} = {value}" for key, value in cell.items())
    return InputError(
        f"policy.{policy}{where}: the lead came out as NaN. Look for 0 / 0 or the root of a negative."
    )
