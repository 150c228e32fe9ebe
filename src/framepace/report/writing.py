"""Writes every figure that applies, then the page."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import xarray as xr

from framepace.fitting import Fit
from framepace.plots.saving import FORMATS, format_of, picture_of
from framepace.plots.sweep_curves import MAIN_VARIABLES, needed_for
from framepace.plots.traces import TracedSetting, traced_settings
from framepace.report.gallery import exhibits
from framepace.report.page import Picture, page
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.base.files import check_output, write_file
from framepace.sweeps.store import changed_rules
from framepace.sweeps.store.figure_files import drawn_figures, own_figure_names, replace_figures
from framepace.sweeps.store.layout import REPORT, REPORT_PAGE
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
    folder, kinds = Path(folder), [format_of(each) for each in formats]
    check_output(report := folder / REPORT, REPORT_PAGE)
    runs: list[TracedSetting] = []
    caveat = ""
    try:
        study = study or fit.study
        runs = traced_settings(fit, None, None)
    except InputError as error:
        # The page is passed on, and where the folder lies is no part of the result.
        reason = str(error).replace(str(folder.absolute()), "DIR")
        caveat = f"The frame-by-frame figures are left out: {reason}"
    if runs and (changes := dict.fromkeys(changed_rules(fit.provenance).values())):
        caveat = (
            f"Since this fit was saved, {' and '.join(changes)}. The frame-by-frame figures use today's "
            "rules; the others are as they were stored."
        )

    if (
        tree is not None
        and sum(node["miss_rate"].size for node in tree.children.values()) < _READ_AT_ONCE_CELLS
    ):
        nodes = {
            name: node.to_dataset()[needed_for(MAIN_VARIABLES)].compute()
            for name, node in tree.children.items()
        }
        tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs=tree.attrs), **nodes})

    earlier_kinds = [path.suffix[1:] for path in drawn_figures(folder) if path.suffix[1:] in FORMATS]
    kinds = list(dict.fromkeys([*kinds, *earlier_kinds]))
    taken = {Path(name).stem for name in own_figure_names(folder) if Path(name).suffix[1:] in kinds}
    pictures: list[Picture] = []
    files: dict[str, bytes] = {}
    for name, figure, in_page in exhibits(fit, tree, study, runs, taken):
        drawn = {f"{name}.{kind}": picture_of(figure, kind) for kind in kinds}
        png = (drawn.get(f"{name}.png") or picture_of(figure, "png")) if in_page else b""
        pictures.append(Picture(str(figure.get_label()), list(drawn), png))
        files |= drawn
    replace_figures(folder, files)
    write_file(report, page(fit, tree, study, pictures, caveat), REPORT_PAGE)
    return report
