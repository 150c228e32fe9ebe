"""From a study's policy table to the function that runs it."""

from functools import lru_cache
from pathlib import Path

from framepace.kernels.policies.catalogue import ALL_KINDS, KINDS
from framepace.kernels.policies.policy import PolicyFunction, outline
from framepace.kernels.policies.tracking import ESTIMATORS

from ..base.errors import InputError, suggest
from ..policies.custom import check_function, load_function, rehearse
from .axes import values_of
from .tables import Policy

_EVERY_KIND_TAKES = ("kind", "offset_us", "offset_fraction")


def resolve_kind(name: str, kind: object, folder: Path) -> str | PolicyFunction:
    """A built-in kind's name, or the user's function."""
    if not name.strip() or not name.isprintable() or name.startswith((".", "__")) or set(name) & set("/\\"):
        raise InputError(
            f"policy.{name!r}: a name becomes a folder, so it cannot hold a slash or start with . or __"
        )
    kind = kind or name
    try:
        if isinstance(kind, str) and ".py:" in kind:
            kind = load_function(kind, folder)
        if callable(kind):
            check_function(kind)
        elif not isinstance(kind, str) or kind not in ALL_KINDS:
            raise InputError(
                f"unknown kind '{kind}'. {suggest(str(kind), ALL_KINDS)} Your own is 'file.py:function'."
            )
    except InputError as error:
        raise InputError(f"policy.{name}.kind: {error}") from None
    return kind


def function_of(kind: str | PolicyFunction | None, estimator: str | None = None) -> PolicyFunction | None:
    """The function for a resolved kind; None for `fixed`."""
    if kind == "tracking":
        return ESTIMATORS[estimator or "mean"]
    return kind if callable(kind) else KINDS.get(kind or "fixed")


@lru_cache(maxsize=256)
def parameters_of(kind: str | PolicyFunction) -> frozenset[str]:
    """The names of a kind's own parameters, under any estimator."""
    functions = {function_of(kind, estimator) for estimator in ESTIMATORS}
    return frozenset(key for function in functions if function for key in outline(function).defaults)


def check_policy(name: str, policy: Policy, shared_keys: set[str], reserved: set[str]) -> None:
    """`shared_keys` are those of the other tables, and no parameter may have a `reserved` name."""
    functions = [function_of(policy.kind, estimator) for estimator in values_of(policy.estimator)]
    defaults = {key: value for each in functions if each for key, value in outline(each).defaults.items()}
    known = [*_EVERY_KIND_TAKES, *defaults, *["estimator"] * (policy.kind == "tracking")]
    given = {key: value for key, value in policy if value is not None}
    for key, value in given.items():
        if key == "quantile" and policy.kind == "tracking" and key not in known:
            raise InputError(f'policy.{name}.quantile: it applies only with estimator = "quantile"')
        if key not in known:
            hint = "It belongs outside the policy's table." if key in shared_keys else suggest(key, known[1:])
            raise InputError(f"policy.{name}.{key}: unknown key for this kind of policy. {hint}")
        if isinstance(policy.kind, str) and key in (policy.model_extra or {}) and min(values_of(value)) < 0:
            raise InputError(f"policy.{name}.{key}: should not be negative")
    for key, default in defaults.items():
        if key in reserved or key in (*_EVERY_KIND_TAKES, "estimator"):
            raise InputError(f"policy.{name}: the parameter '{key}' has the name of a study key; rename it")
        if default is None and key not in given:
            raise InputError(f"policy.{name}.{key}: missing, and the function gives it no default")
    if callable(policy.kind):
        try:
            rehearse(policy.kind, [float(values_of(given.get(key, defaults[key]))[0]) for key in defaults])
        except InputError as error:
            raise InputError(f"policy.{name}: {error}") from None
