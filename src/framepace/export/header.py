"""The C header that ships one or more settings (docs/export.md)."""

import re
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from framepace.export.modes import Shipped, mode_of
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.base.files import FileKind

MARKER = "/* A frame pacer, written by framepace export. It is C99 and C++."
HEADER = FileKind("a header", rb"/\* A frame pacer, written by framepace export")


def check_name(name: str) -> None:
    """Refuses a `--name` that cannot start a C name."""
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,39}", name):
        raise InputError(f"--name {name!r:.60}: use a letter, then up to 39 letters, digits or underscores")


def c_header(settings: Sequence[Shipped], name: str = "framepace", *, gdk: bool = False) -> str:
    """The text of a header.

    Parameters
    ----------
    settings
        What to ship. Several need a label each.
    name
        What every C name starts with.
    gdk
        Whether to add the C++ that makes the GDK's calls, and the frame log.
    """
    check_name(name)
    environment = Environment(
        loader=PackageLoader("framepace.export"),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    return environment.get_template("header.h.jinja").render(
        marker=MARKER,
        name=name,
        gdk=gdk,
        modes=[mode_of(each, name) for each in settings],
    )
