"""What a study key declares besides its type: its role in a fit, and how it reaches the kernels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from framepace.kernels.limits import FULL_SHARE

from .axes import Table
from .timing import Timing

# A game lives with a scenario. It picks among the listed values of a choice, and may set a searched key to
# any value in its range.
Role: TypeAlias = Literal["scenario", "choice", "searched"]
# All the lanes of a job have one value of a shared key. The others vary by setting or by workload.
Reach: TypeAlias = Literal["shared", "setting", "workload"]
# From a key's value, or an array of them, to the kernels' unit. The value's type is the key's own.
Conversion: TypeAlias = Callable[[Any, Timing], ArrayLike]


@dataclass(frozen=True)
class Key:
    """Goes in the annotation of a table's field.

    Attributes
    ----------
    fills
        The field of the job that takes the key's value, through `convert`: of its `Machine`, `Settings`,
        `Scaling` or `Workloads`. Empty where several keys make one field between them.
    gives_way
        Whether a policy may have a parameter of the same name. The key is then `TABLE_KEY` in results.
    table, name
        Where the key is written. `keys_of` fills these in.
    """

    role: Role
    reach: Reach
    fills: str = ""
    convert: Conversion = lambda value, _: value
    gives_way: bool = False
    table: str = ""
    name: str = ""


@cache
def keys_of(table: type[Table]) -> dict[str, Key]:
    """The keys that a table declares, by name."""
    return {
        name: replace(key, table=table.__name__.lower(), name=name)
        for name, field in table.model_fields.items()
        for key in field.metadata
        if isinstance(key, Key)
    }


def whole_us(milliseconds: ArrayLike) -> ArrayLike:
    return np.rint(np.multiply(milliseconds, 1000))


def in_1024ths(share: ArrayLike) -> ArrayLike:
    return np.floor(np.multiply(share, FULL_SHARE) + 0.5)
