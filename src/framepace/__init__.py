"""Find a console game's best frame origin offset by simulation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from framepace import console as console
    from framepace import plots as plots
    from framepace.checking import Check as Check
    from framepace.checking import check as check
    from framepace.explaining import Explanation as Explanation
    from framepace.explaining import explain as explain
    from framepace.fitting import Fit as Fit
    from framepace.fitting import fit as fit
    from framepace.kernels.policies.policy import ScalerFrame as ScalerFrame
    from framepace.kernels.policies.policy import SeenFrame as SeenFrame
    from framepace.kernels.policies.policy import State as State
    from framepace.sweeps.base.errors import InputError as InputError
    from framepace.sweeps.captures import Capture as Capture
    from framepace.sweeps.captures import read_capture as read_capture
    from framepace.sweeps.run.sources import trace as trace
    from framepace.sweeps.run.sweeping import sweep as sweep
    from framepace.sweeps.store import finished as finished
    from framepace.sweeps.store import open_result as open_result
    from framepace.sweeps.store import study_of as study_of
    from framepace.sweeps.study.axes import Range as Range
    from framepace.sweeps.study.gpu.commands import Gpu as Gpu
    from framepace.sweeps.study.scaling import Scaling as Scaling
    from framepace.sweeps.study.study import Study as Study
    from framepace.sweeps.study.study import load_study as load_study
    from framepace.sweeps.study.tables import Display as Display
    from framepace.sweeps.study.tables import Frame as Frame
    from framepace.sweeps.study.tables import Policy as Policy
    from framepace.sweeps.study.tables import Run as Run
    from framepace.sweeps.study.workload import Workload as Workload
    from framepace.validation import Validation as Validation
    from framepace.validation import validate as validate

# Numba and xarray are slow to import, so each name loads when it is first used.
_HOMES = {
    "kernels.policies.policy": ("ScalerFrame", "SeenFrame", "State"),
    "sweeps.study.axes": ("Range",),
    "sweeps.captures": ("Capture", "read_capture"),
    "sweeps.base.errors": ("InputError",),
    "checking": ("Check", "check"),
    "explaining": ("Explanation", "explain"),
    "fitting": ("Fit", "fit"),
    "sweeps.study.gpu.commands": ("Gpu",),
    "sweeps.store": ("finished", "open_result", "study_of"),
    "sweeps.study.scaling": ("Scaling",),
    "sweeps.study.study": ("Study", "load_study"),
    "sweeps.run.sweeping": ("sweep",),
    "sweeps.study.tables": ("Display", "Frame", "Policy", "Run"),
    "sweeps.study.workload": ("Workload",),
    "sweeps.run.sources": ("trace",),
    "validation": ("Validation", "validate"),
}
_MODULES = ("console", "plots")


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"framepace.{name}")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"framepace.{module}"), name)
    raise AttributeError(f"module 'framepace' has no attribute '{name}'")


def __dir__() -> list[str]:
    return sorted([*_MODULES, *(name for names in _HOMES.values() for name in names)])
