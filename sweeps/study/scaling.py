"""The `[scaling]` table: dynamic resolution, and the scalers that choose it (docs/scaling.md)."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from pydantic import ConfigDict, Field, PlainValidator, model_validator

from framepace.kernels.limits import FULL_SHARE, MAX_PERIOD, MAX_STAGE_US
from framepace.kernels.policies.catalogue import ALL_SCALERS, SCALERS
from framepace.kernels.policies.policy import PolicyFunction, outline

from ..base.errors import InputError, suggest
from ..policies.custom import check_scaler, load_function, rehearse_scaler
from .axes import OneOrMany, Range, Table, folder_of, number, values_of
from .keys import Key, in_1024ths, whole_us

ScalerKind = str | PolicyFunction
_Share = Annotated[OneOrMany[float], number(1 / FULL_SHARE, 1)]


@dataclass(frozen=True)
class UsersScaler:
    """A user's function as a value of a grid's `scaler`, where it is labelled with its name."""

    function: PolicyFunction

    def __str__(self) -> str:
        return self.function.__name__


def labelled_kind(kind: ScalerKind) -> str | UsersScaler:
    return kind if isinstance(kind, str) else UsersScaler(kind)


def scaler_of(kind: ScalerKind | UsersScaler) -> PolicyFunction | None:
    """The function for a kind of scaler; None for `fixed`."""
    if isinstance(kind, UsersScaler):
        return kind.function
    return SCALERS.get(kind) if isinstance(kind, str) else kind


def scaler_defaults(kind: ScalerKind | UsersScaler) -> dict[str, float | None]:
    """A kind's own parameters, in order. None stands where there is no default."""
    function = scaler_of(kind)
    return outline(function).defaults if function else {"pixel_share": 1.0}


def _resolved_kind(kind: object, folder: Path) -> ScalerKind:
    if isinstance(kind, UsersScaler):
        return kind.function
    if isinstance(kind, str) and ".py:" in kind:
        kind = load_function(kind, folder)
    if callable(kind):
        check_scaler(kind)
        return kind
    if not isinstance(kind, str) or kind not in ALL_SCALERS:
        raise InputError(
            f"unknown kind '{kind}'. {suggest(str(kind), ALL_SCALERS)} Your own is 'file.py:function'."
        )
    return kind


def resolved_kinds(given: object, folder: Path) -> ScalerKind | list[ScalerKind]:
    """Built-in kinds' names, and users' functions."""
    if not isinstance(given, list | tuple):
        return _resolved_kind(given, folder)
    kinds = [_resolved_kind(each, folder) for each in given]
    if not kinds:
        raise InputError("the list is empty; name a scaler")
    if len({str(labelled_kind(kind)) for kind in kinds}) < len(kinds):
        raise InputError("two scalers have one name, which labels their results; remove or rename one")
    return kinds


class Scaling(Table):
    """Dynamic resolution: the `[scaling]` table of a study.

    Each key takes one value or several. Any other parameter of the scaler is given by name too.

    Parameters
    ----------
    kind
        "auto", "fixed", "steps", "unity", "valve", "file.py:function" or a function. Several make the
        dimension `scaler`, and each then takes the parameters that it has.
    budget_ms
        The GPU time that the scaler aims under. By default, the frame interval.
    min_pixel_share
        The smallest share of full resolution's pixels.
    fixed_cost_share
        The share of the graphics load that does not shrink with the pixels.
    pixel_share
        The share that the `fixed` scaler keeps. By default, 1.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[float | list[float] | Range, number(-1e12, 1e12)]] = Field(
        init=False
    )

    kind: Annotated[
        str | Callable[..., float] | list[str | Callable[..., float]],
        PlainValidator(lambda given, info: resolved_kinds(given, folder_of(info))),
        Key("choice", "shared"),
    ] = "auto"
    budget_ms: Annotated[
        OneOrMany[float] | None,
        number(0.001, MAX_PERIOD * MAX_STAGE_US / 1000),
        Key(
            "searched",
            "setting",
            "gpu_budget_us",
            lambda ms, timing: timing.interval_us if ms is None else whole_us(ms),
        ),
    ] = None
    min_pixel_share: Annotated[
        _Share, Key("choice", "setting", "min_share", lambda share, _: in_1024ths(share))
    ] = 0.5
    fixed_cost_share: Annotated[
        OneOrMany[float],
        number(0, 1),
        Key("scenario", "setting", "fixed_cost_share", lambda share, _: in_1024ths(share)),
    ] = 0.375
    pixel_share: Annotated[_Share | None, number(1 / FULL_SHARE, 1), Key("searched", "setting")] = None

    @property
    def kinds(self) -> list[ScalerKind]:
        return values_of(self.kind)

    def _parameters_given(self) -> dict[str, list[float]]:
        given = {"pixel_share": self.pixel_share, **(self.model_extra or {})}
        return {key: values_of(value) for key, value in given.items() if value is not None}

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = self._parameters_given()
        taken = [key for kind in self.kinds for key in scaler_defaults(kind)]
        for key in given:
            if key not in taken:
                raise InputError(f"scaling.{key}: {self._why_unknown(key, taken)}")
        for kind in self.kinds:
            _check_parameters(kind, given)
        least_share, minimum = min(given.get("pixel_share", [1])), max(values_of(self.min_pixel_share))
        if "fixed" in self.kinds and least_share < minimum:
            raise InputError(
                f"scaling.pixel_share: {least_share:g} is under min_pixel_share, {minimum:g}; "
                "raise it, or lower min_pixel_share"
            )
        return self

    def _why_unknown(self, key: str, taken: list[str]) -> str:
        names = " or ".join(str(labelled_kind(kind)) for kind in self.kinds)
        if owners := [kind for kind in ALL_SCALERS if key in scaler_defaults(kind)]:
            return f'it applies to kind = "{owners[0]}", and not to {names}; remove it, or change the kind'
        return f"unknown key for the scaler {names}. {suggest(key, [*COMMON_KEYS, *taken])}"


COMMON_KEYS = tuple(key for key in Scaling.model_fields if key != "pixel_share")


def _check_parameters(kind: ScalerKind, given: dict[str, list[float]]) -> None:
    first_values = []
    for key, default in scaler_defaults(kind).items():
        if key in COMMON_KEYS:
            raise InputError(f"scaling.kind: the parameter '{key}' has the name of a study key; rename it")
        values = given.get(key, [] if default is None else [default])
        if not values:
            raise InputError(f"scaling.{key}: missing, and the function gives it no default")
        if isinstance(kind, str) and key in given and min(values) < 0:
            raise InputError(f"scaling.{key}: should not be negative")
        first_values.append(float(values[0]))
    if callable(kind):
        try:
            rehearse_scaler(kind, first_values)
        except InputError as error:
            raise InputError(f"scaling.kind: {error}") from None
