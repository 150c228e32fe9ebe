"""The C header that ships one setting of a policy (docs/export.md)."""

import re
from collections.abc import Iterable
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from framepace.export.c_source import Translation, c_name, c_number
from framepace.kernels.policies.policy import outline
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.base.files import FileKind
from framepace.sweeps.simulate.jobs import jobs_of
from framepace.sweeps.study.grid import Grid

MARKER = "/* A frame pacer, written by framepace export. It is C99 and C++."
HEADER = FileKind("a header", rb"/\* A frame pacer, written by framepace export")


def check_name(name: str) -> None:
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise InputError(f"--name {name!r:.60}: use a letter, then up to 39 letters, digits or underscores")


def _as_comment(text: str) -> str:
    """Printable ASCII that cannot end a comment, open one, or join lines (as a trigraph can)."""
    return re.sub(r"[^ -~]|[*?\\]", "_", text)[:300]


def c_header(grid: Grid, name: str = "framepace", about: Iterable[str] = ()) -> str:
    """The header for a grid of one cell. Its C names start with `name`, and `about` goes in its comment."""
    check_name(name)
    [job] = jobs_of(grid)
    machine, policy = job.machine, job.machine.policy
    shape = outline(policy) if policy else None
    macros = {
        key: f"{name.upper()}_POLICY_{c_name(key).upper() if key.islower() else c_name(key) + '_'}"
        for key in (shape.defaults if shape else ())
    }
    [values] = job.settings.parameters
    source = files(__package__).joinpath("header.h.jinja").read_text(encoding="utf-8")
    environment = Environment(trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined)
    return environment.from_string(source).render(
        marker=MARKER,
        name=name,
        about=map(_as_comment, about),
        machine=machine,
        window=machine.window,
        offset_us=job.settings.offset_us[0],
        constants=dict(zip(macros.values(), map(c_number, values), strict=True)),
        functions=list(Translation(policy, name, macros).functions.values()) if policy else [],
        state=[c_name(field) for field in shape.state] if shape else [],
        statistic=shape.statistic if shape else "",
        sets_period=bool(shape and shape.sets_period),
    )
