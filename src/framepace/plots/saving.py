"""Figures as PNG, SVG and PDF files."""

import io
from os import PathLike
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from framepace.sweeps.base.errors import InputError
from framepace.sweeps.base.files import FileKind, write_file

DPI = 200
_MAKER = "Matplotlib, for framepace"
FORMATS: dict[str, dict[str, str | None]] = {
    "png": {"Software": _MAKER},
    "svg": {"Creator": _MAKER, "Date": None},
    "pdf": {"Creator": _MAKER, "CreationDate": None},
}
_QUICK_PNG = {"compress_level": 2}
_MAKER_FIELD = rb".*?(?:tEXtSoftware\0|<dc:title>|/Creator \()"  # in PNG, SVG and PDF
PICTURE = FileKind("a picture", _MAKER_FIELD + _MAKER.encode())
_MATPLOTLIB_PICTURE = FileKind("a picture", _MAKER_FIELD + b"Matplotlib")


def format_of(name: str) -> str:
    if (kind := name.lower().removeprefix(".")) not in FORMATS:
        raise InputError(f"'{name}' is not a picture format; use one of {', '.join(FORMATS)}")
    return kind


def picture_of(figure: Figure, suffix: str) -> bytes:
    """The same figure always gives the same bytes."""
    kind, picture = format_of(suffix), io.BytesIO()
    # Publishers refuse Type 3 fonts, and Matplotlib has no other way to ask for TrueType.
    with rc_context({"pdf.fonttype": 42, "svg.hashsalt": "framepace"}):
        if kind == "png":
            figure.savefig(picture, format=kind, dpi=DPI, metadata=FORMATS[kind], pil_kwargs=_QUICK_PNG)
        else:
            figure.savefig(picture, format=kind, dpi=DPI, metadata=FORMATS[kind])
    return picture.getvalue()


def save(figure: Figure, path: str | PathLike[str]) -> Path:
    """Writes a figure as PNG, SVG or PDF. The same figure always gives the same bytes.

    Parameters
    ----------
    figure
        Any Matplotlib figure.
    path
        Its suffix names the format. A file there is replaced only if it is a picture that Matplotlib drew.

    Returns
    -------
    pathlib.Path
    """
    file = Path(path)
    write_file(file, picture_of(figure, file.suffix or file.name), _MATPLOTLIB_PICTURE)
    return file
