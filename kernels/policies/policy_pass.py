"""Turns a policy function into a pass over a block's lanes (docs/model.md, Policies).

The engine calls the pass through its address, so it is compiled once whatever the policy.
"""

from collections.abc import Hashable, Iterator
from functools import cache, partial
from threading import Lock
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..compiler.interleaving import TWO_VECTORS
from ..compiler.jit import OPTIONS, compile_cached, rule
from ..compiler.lanes import LANES, Record, copy_lane, lane, layout, scratch, values
from ..compiler.whole import as_double, pick, truncate
from ..model.state import DEVICE, FRAME, SETUP
from .policy import FRAME_FIELDS, PolicyFunction, outline, with_helpers

_lock = Lock()
_new_frame = scratch(layout(double=FRAME_FIELDS))


def _call_pass(
    typing_context: Any, address: Any, setup: Any, devices: Any, frames: Any, rows: Any, count: Any
) -> Any:
    def emit(context: Any, builder: Any, sig: Any, args: Any) -> None:
        pointers = [builder.inttoptr(builder.extract_value(args[4], index), args[1].type) for index in (0, 1)]
        arguments = [*args[1:4], *pointers, args[5]]
        function_type = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(builder.inttoptr(args[0], function_type.as_pointer()), arguments)

    return types.none(address, setup, devices, frames, rows, types.float64), emit


# (address, setup, devices, frames seen, (address of parameters, address of state), count)
call_pass = intrinsic(_call_pass)

# Each policy's copy of `_request_offsets` has its own values for these.
_policy: Any = None
_new_state: Any = None
_SETS_PERIOD = False


def _request_offsets(
    shared: Record,
    devices: Record,
    seen_frames: Record,
    parameters: Record,
    states: Record,
    count: float,
) -> None:
    setup = lane(shared, 0)
    interval_us, max_period = as_double(setup.interval_us), as_double(setup.max_period)
    per_sample, faulty = 1 / min(count, as_double(setup.window)), False
    for i in range(LANES):
        device, seen = lane(devices, i), lane(seen_frames, i)
        frame, state = _new_frame(), _new_state()
        frame.duration_us = as_double(seen.done - seen.origin)
        frame.budget_us = as_double(seen.deadline - seen.origin)
        frame.late = seen.flip > seen.deadline
        frame.missed = seen.missed != 0
        frame.count, frame.interval_us, frame.lead_us = count, interval_us, device.lead_us
        frame.period = as_double(device.request_period) if _SETS_PERIOD else max_period
        frame.expired_us = as_double(device.expired_us)
        frame.window_mean_us = np.floor((device.window_sum_us + 0.5) * per_sample)
        frame.window_max_us = frame.window_despiked_max_us = as_double(device.window_us)
        frame.window_quantile_us = as_double(device.window_us)

        copy_lane(state, lane(states, i))
        lead_us = float(_policy(frame, state, *values(lane(parameters, i))))
        copy_lane(lane(states, i), state)

        period = _clamp(np.floor(frame.period), 1.0, max_period) if _SETS_PERIOD else max_period
        request_us = _clamp(period * interval_us - lead_us, 0.0, interval_us - 1.0)
        faulty |= lead_us != lead_us
        device.lead_us, device.request_us = lead_us, truncate(request_us)
        if _SETS_PERIOD:
            device.request_period = truncate(period)
    if faulty:
        for i in range(LANES):
            device = lane(devices, i)
            device.policy_fault |= device.lead_us != device.lead_us


@rule
def _clamp(value: float, low: float, high: float) -> float:
    raised = pick(value > low, value, low)
    return pick(raised < high, raised, high)


def _with_globals(function: Any, replacements: dict[str, Any]) -> FunctionType:
    namespace = {**function.__globals__, **replacements}
    return FunctionType(
        function.__code__, namespace, function.__name__, function.__defaults__, function.__closure__
    )


def _inlined(function: Any, callers: tuple[Any, ...] = ()) -> Any:
    """Compiles a function along with the plain Python functions that it calls."""
    named = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    chain = (*callers, function)
    helpers = {
        name: _inlined(value, chain)
        for name, value in named.items()
        if isinstance(value, FunctionType) and value not in chain
    }
    return rule(_with_globals(function, helpers))


def _frozen_values(function: PolicyFunction) -> Iterator[Hashable]:
    """What compiling fixes for good, though a notebook may change it between sweeps."""
    for each in with_helpers(function):
        names = each.__code__.co_names
        used = [*map(each.__globals__.get, names), *(cell.cell_contents for cell in each.__closure__ or ())]
        used += [
            vars(module).get(name) for module in used if isinstance(module, ModuleType) for name in names
        ]
        for value in used:
            if isinstance(value, np.ndarray):
                yield value.tobytes()
            else:
                yield value if callable(value) else repr(value)


@cache
def _compile(function: PolicyFunction, *frozen_values: Hashable) -> Any:
    shape = outline(function)
    state = layout(double=shape.state)
    specialised = _with_globals(
        _request_offsets,
        {"_policy": _inlined(function), "_new_state": scratch(state), "_SETS_PERIOD": shape.sets_period},
    )
    records = (SETUP, DEVICE, FRAME, layout(double=shape.defaults), state)
    compiler = partial(
        numba.cfunc, types.void(*map(numba.from_dtype, records), types.float64), pipeline_class=TWO_VECTORS
    )
    if function.__module__.startswith("framepace.kernels."):
        return compile_cached(compiler, specialised, function.__name__)
    return compiler(**OPTIONS)(specialised)


def compile_policy(function: PolicyFunction) -> Any:
    """The policy's pass, as a Numba C callback that lives as long as the process."""
    with _lock:
        return _compile(function, *_frozen_values(function))
