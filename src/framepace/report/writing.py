"""Writes every figure that applies, then the page."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import xarray as xr

from framepace.fitting import Fit
from framepace.plots.runs import Run, runs_of
from framepace.plots.sheet import FORMATS, format_of, picture_of
from framepace.plots.sweep_curves import MAIN_VARIABLES, needed_for
from framepace.report.gallery import exhibits
from framepace.report.page import Picture, page
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.base.files import replacing
from framepace.sweeps.store.folder import FIGURE_RECORD, FIGURES, REPORT, drawn_figures
from framepace.sweeps.study.study import Study

_READ_AT_ONCE_CELLS = 2_000_000


def write_report(
    folder: str | PathLike[str],
    fit: Fit,
    tree: xr.DataTree | None = None,
    study: Study | None = None,
    formats: Iterable[str] = ("png",),
) -> Path:
    """Writes figures/ and report.html, and gives the page's path. No figure of an earlier fit is left."""
    kinds, figures = [format_of(each) for each in formats], Path(folder) / FIGURES
    runs: list[Run] = []
    omitted = ""
    try:
        study = study or fit.study
        runs = runs_of(fit, None, None)
    except InputError as error:
        omitted = f"The frame-by-frame figures are left out: {error}"

    if (
        tree is not None
        and sum(node["miss_rate"].size for node in tree.children.values()) < _READ_AT_ONCE_CELLS
    ):
        nodes = {
            name: node.to_dataset()[needed_for(MAIN_VARIABLES)].compute()
            for name, node in tree.children.items()
        }
        tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs=tree.attrs), **nodes})

    figures.mkdir(parents=True, exist_ok=True)
    before = [path for path in drawn_figures(Path(folder)) if path.suffix[1:] in FORMATS]
    kinds = list(dict.fromkeys([*kinds, *(path.suffix[1:] for path in before)]))
    pictures: list[Picture] = []
    for name, figure, in_page in exhibits(fit, tree, study, runs):
        files = {kind: picture_of(figure, kind) for kind in kinds}
        for kind, content in files.items():
            with replacing(figures / f"{name}.{kind}") as draft:
                draft.write_bytes(content)
        png = (files.get("png") or picture_of(figure, "png")) if in_page else b""
        pictures.append(Picture(str(figure.get_label()), [f"{name}.{kind}" for kind in kinds], png))
    written = [file for picture in pictures for file in picture.files]
    for stale in (path for path in before if path.name not in written):
        stale.unlink(missing_ok=True)
    (figures / FIGURE_RECORD).write_text("\n".join(written), "utf-8")

    with replacing(report := Path(folder) / REPORT) as draft:
        draft.write_text(page(fit, tree, study, pictures, omitted), "utf-8", "replace")
    return report
