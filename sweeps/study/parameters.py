"""A study's keys as the parameters of one policy's grid, where each needs a name of its own."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from framepace.kernels.policies.policy import PolicyFunction

from .axes import Table
from .gpu.commands import Gpu
from .keys import Key, Reach, keys_of
from .policy_kinds import parameters_of
from .scaling import Scaling
from .tables import Display, Frame, Policy, Run
from .timing import Timing
from .workload import Workload

# By name, as a result's dimensions are. Each value has its key's type, or is a list or array of that.
Parameters: TypeAlias = Mapping[str, Any]
PolicyKind: TypeAlias = str | PolicyFunction

TABLES: dict[str, type[Table]] = {
    "display": Display,
    "frame": Frame,
    "workload": Workload,
    "gpu": Gpu,
    "run": Run,
    "scaling": Scaling,
}
SCALER = "scaler"  # the name of scaling.kind, since a policy has a kind too
COMMON_KEYS = {name: key for table in (Display, Frame, Workload, Gpu) for name, key in keys_of(table).items()}
_OWN_PARAMETER = Key("choice", "setting")
_SCALERS_KEYS = keys_of(Scaling)
_POLICIES_KEYS = keys_of(Policy)


@lru_cache(maxsize=4096)
def name_of(table: str, key: str, kind: PolicyKind) -> str:
    """A key's name in the grid of that kind of policy: its own, or `TABLE_KEY` where that is taken."""
    if table == "policy":
        return key
    name = SCALER if (table, key) == ("scaling", "kind") else key
    taken = name in parameters_of(kind) or (
        table == "scaling" and (name in COMMON_KEYS or name in _POLICIES_KEYS or key == SCALER)
    )
    return f"{table}_{key}" if taken else name


@lru_cache(maxsize=4096)
def key_of(name: str, kind: PolicyKind) -> Key:
    """The declaration behind a name in the grid of that kind of policy."""
    if name in _POLICIES_KEYS or name in parameters_of(kind):
        return _POLICIES_KEYS.get(name) or replace(_OWN_PARAMETER, table="policy", name=name)
    table, _, rest = name.partition("_")
    if name in COMMON_KEYS:
        return COMMON_KEYS[name]
    if rest in COMMON_KEYS and COMMON_KEYS[rest].table == table:
        return COMMON_KEYS[rest]
    key = "kind" if name == SCALER else rest if name_of("scaling", rest, kind) == name else name
    return _SCALERS_KEYS.get(key) or replace(_OWN_PARAMETER, table="scaling", name=key)


def value_of(parameters: Parameters, table: str, key: str, default: object = None) -> Any:
    return parameters.get(name_of(table, key, parameters["kind"]), default)


@lru_cache(maxsize=256)
def _filling_keys(
    tables: tuple[type[Table], ...], reach: Reach, kind: PolicyKind
) -> list[tuple[Key, str, object]]:
    """Each with its name in a grid, and its default."""
    return [
        (key, name_of(key.table, key.name, kind), table.model_fields[key.name].default)
        for table in tables
        for key in keys_of(table).values()
        if key.fills and key.reach == reach
    ]


def job_fields(
    parameters: Parameters, timing: Timing, reach: Reach, *tables: type[Table]
) -> dict[str, ArrayLike]:
    """The job's fields that those tables' keys fill, in the kernels' units."""
    return {
        key.fills: key.convert(parameters.get(name, default), timing)
        for key, name, default in _filling_keys(tables, reach, parameters["kind"])
    }
