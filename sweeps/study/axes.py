"""A study parameter is one value, a list or an inclusive range. Lists and ranges become dimensions."""

import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)

MAX_AXIS_VALUES = 1_000_000


if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)  # which has no public name


class _ExplainsMistakes(ModelMetaclass):
    """Gives a table built in code the messages that a file gets.

    An `__init__` would not do: pydantic would call it for nested tables too, without the study's folder.
    """

    def __call__(cls, *arguments: object, **keys: object) -> object:
        try:
            return super().__call__(*arguments, **keys)
        except ValidationError as invalid:
            from .validation_messages import explained  # which needs every table

            raise explained(invalid, cls.__name__.lower()) from None


class Table(BaseModel, metaclass=_ExplainsMistakes):
    """A table of a study file."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        defer_build=True,
        arbitrary_types_allowed=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _leave_out_none(cls, given: object) -> object:
        """In code, None stands for a key that is left out."""
        if not isinstance(given, dict):
            return given
        return {
            key: value for key, value in given.items() if value is not None or key not in cls.model_fields
        }

    def given(self) -> dict[str, Any]:
        """The keys that were written, with their checked values."""
        return {key: value for key, value in self if key in self.model_fields_set}


class Range(Table):
    """Evenly spaced values for a key of a study.

    Parameters
    ----------
    start
        The first value.
    stop
        The end of the range, which is included.
    step
        The spacing. Give this or `num`.
    num
        The number of values.
    """

    start: float
    stop: float
    step: Annotated[float, Field(gt=0)] | None = None
    num: int | None = None

    def values(self) -> list[float]:
        """The values, in order."""
        if self.step is not None and self.num is None:
            count, step = (self.stop - self.start) / self.step + 1 + 1e-9, self.step
        elif self.num is not None and self.step is None:
            count, step = self.num, (self.stop - self.start) / max(self.num - 1, 1)
        else:
            raise ValueError("a range needs start, stop and either step or num")
        if count < 1 or self.stop < self.start:
            raise ValueError("the range is empty: stop must not be below start, and num must be at least 1")
        if count >= MAX_AXIS_VALUES + 1:
            raise ValueError(f"the range has more than {MAX_AXIS_VALUES:,} values; take a larger step")
        # Rounding lets users select 0.14 and not 0.13999999999999999.
        digits = 12 - math.ceil(math.log10(max(abs(self.start), abs(self.stop), 1e-12)))
        return list(dict.fromkeys(np.round(self.start + step * np.arange(int(count)), digits).tolist()))


Value = TypeVar("Value")
OneOrMany: TypeAlias = Value | list[Value] | Range


def sweepable(kind: Any, convert: Callable[[object], object] = lambda value: value) -> Any:
    """A validator that leaves one checked value or a list of them. `convert` sees each value first."""

    @cache
    def adapter() -> TypeAdapter[list[object]]:
        return TypeAdapter(list[kind], config=Table.model_config)

    def validate(given: Any) -> object:
        if given is None:  # which a table takes for a key left out
            return None
        if isinstance(given, np.ndarray | np.generic):
            given = given.tolist()
        is_range = isinstance(given, dict | Range)
        if not is_range and not isinstance(given, list | tuple | range):
            return adapter().validate_python([convert(given)])[0]
        listed = Range.model_validate(given).values() if is_range else given
        if not 0 < len(listed) <= MAX_AXIS_VALUES:
            raise ValueError(f"the list is empty or too long; give 1 to {MAX_AXIS_VALUES:,} values")
        values = adapter().validate_python([convert(_plain(value)) for value in listed])
        distinct = list(dict.fromkeys(values))
        if len(distinct) < len(values) and not is_range:
            raise ValueError("the list holds a value twice; remove one")
        return distinct

    return PlainValidator(validate)


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else value


def number(low: float, high: float, *, below: bool = False, above: bool = False) -> object:
    """A sweepable number in a range, whose ends `below` and `above` leave out."""
    limits: dict[str, Any] = {"gt" if above else "ge": low, "lt" if below else "le": high}
    return sweepable(Annotated[float, Field(**limits)])


def as_integer(given: object) -> object:
    """Reads 1e6 as a million, and leaves anything that is not a whole number alone."""
    value = _plain(given)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def whole_number(low: int, high: int) -> object:
    return sweepable(Annotated[int, Field(ge=low, le=high)], as_integer)


def microseconds(high: int, low: int = 0) -> object:
    """A sweepable time, rounded to a microsecond as the model's times are."""

    def convert(value: object) -> object:
        return round(value) if isinstance(value, float) and low <= value < math.inf else value

    return sweepable(Annotated[int, Field(ge=low, le=high)], convert)


def parse_rate(given: Value) -> Value | float:
    """Reads "0.1%" as 0.001, and leaves numbers alone."""
    if not isinstance(given, str):
        return given
    text = given.strip().replace(",", ".")
    try:
        return float(f"{float(text.removesuffix('%')) / 100:.12g}") if text.endswith("%") else float(text)
    except ValueError:
        raise ValueError(f"'{given}' is not a rate; write it as 0.001 or 0.1%") from None


def folder_of(info: ValidationInfo) -> Path:
    """What the paths in a study are relative to."""
    return Path((info.context or {}).get("folder", ""))


def values_of(parameter: object) -> list[Any]:
    """Every value that a validated parameter takes."""
    return parameter if isinstance(parameter, list) else [parameter]
