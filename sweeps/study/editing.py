"""Changes keys in the plain tables of a study."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from ..base.errors import InputError
from .axes import values_of
from .parameters import SCALER, TABLES, key_of
from .policy_kinds import parameters_of, resolve_kind
from .scaling import COMMON_KEYS as COMMON_SCALING_KEYS
from .scaling import Scaling, labelled_kind, resolved_kinds, scaler_defaults
from .tables import ALTERNATIVES, FIXED_REFRESH_KEYS, Frame

# As a study file's TOML is read. Nothing is known of the values until they are validated.
PlainTable: TypeAlias = dict[str, Any]


def _address(name: str, tables: dict[str, PlainTable]) -> tuple[str, str]:
    """The table and key that a name stands for."""
    table, dot, key = name.partition(".")
    if dot and table in (*TABLES, "policy"):
        return table, key
    for table in ("run", "workload", "gpu"):
        if name in TABLES[table].model_fields:
            return table, name
    found = [key_of(name, policy["kind"]) for policy in tables["policy"].values()]
    declared = next((key for key in found if key.table == "policy"), found[0])
    kinds = values_of(tables["scaling"].get("kind", "auto")) if "scaling" in tables else []
    known = [*Scaling.model_fields, *(key for kind in kinds for key in scaler_defaults(kind))]
    if declared.table == "scaling" and declared.name not in known:
        return "policy", name  # whose message lists what a policy takes
    return declared.table, declared.name


def _set(table: PlainTable, key: str, value: object) -> None:
    for pair in ALTERNATIVES:
        if key in pair and value is not None:
            table.pop(pair[pair[0] == key], None)
    # A capture or a user's scaler is picked by its label.
    listed = {
        str(labelled_kind(each) if callable(each) else each): each for each in values_of(table.get(key))
    }
    if value is None:
        table.pop(key, None)
    else:
        table[key] = listed.get(str(value), value)


def _takes(policy: PlainTable, key: str) -> bool:
    return key in (*parameters_of(policy["kind"]), "offset_us", "offset_fraction") or (
        key == "estimator" and policy["kind"] == "tracking"
    )


def _drop_what_ceased_to_apply(tables: dict[str, PlainTable], changed: set[tuple[str, str]]) -> None:
    def drop(name: str, table: PlainTable, keys: list[str]) -> None:
        for key in keys:
            if (name, key) not in changed:
                table.pop(key, None)

    if ("scaling", "kind") in changed and "kind" in (scaling := tables.get("scaling", {})):
        kinds = values_of(scaling["kind"])
        taken = {*COMMON_SCALING_KEYS, *(key for kind in kinds for key in scaler_defaults(kind))}
        drop("scaling", scaling, [key for key in scaling if key not in taken])
    for policy in tables["policy"].values():
        if ("policy", "estimator") in changed and "quantile" not in values_of(policy.get("estimator")):
            drop("policy", policy, ["quantile"] * (policy["kind"] == "tracking"))
    if ("display", "vrr_min_hz") in changed:
        frame = tables["frame"]
        idle = [key for key in FIXED_REFRESH_KEYS if frame.get(key) == Frame.model_fields[key].default]
        drop("frame", frame, idle if "vrr_min_hz" in tables.get("display", {}) else ["tolerance_ms"])


def _change_key(tables: dict[str, PlainTable], table: str, key: str, value: object) -> None:
    if table == "policy":
        takers = {name: each for name, each in tables["policy"].items() if _takes(each, key)}
        for name, policy in (takers or tables["policy"]).items():
            _set(policy, key, resolve_kind(name, value, Path()) if key == "kind" else value)
    elif value is not None or table in tables:
        _set(changing := tables.setdefault(table, {}), key, value)
        if table == "scaling" and key == "kind" and value is not None:
            try:
                changing[key] = resolved_kinds(changing[key], Path())
            except InputError as error:
                raise InputError(f"scaling.kind: {error}") from None


def change_keys(tables: dict[str, PlainTable], changes: Mapping[str, object]) -> None:
    """Changes `tables` in place, as `Study.changed` describes."""
    changed = set()
    # A kind decides which table its parameters are in, so kinds go first.
    for name in sorted(changes, key=lambda name: name.rpartition(".")[2] not in ("scaling", SCALER, "kind")):
        if name == "scaling":
            tables.pop(name, None)
            if isinstance(given := changes[name], Scaling | dict):
                tables[name] = (given if isinstance(given, Scaling) else Scaling(**given)).given()
            elif given is not None:
                raise InputError("scaling: it is a table; set one of its keys, such as scaling.kind")
        else:
            changed.add(address := _address(name, tables))
            _change_key(tables, *address, changes[name])
    _drop_what_ceased_to_apply(tables, changed)
