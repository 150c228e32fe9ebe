"""Writes every figure that applies, then the page."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

import xarray as xr

from framepace.fitting import Fit
from framepace.sweeps.base.files import check_output, write_file
from framepace.sweeps.captures import Capture
from framepace.sweeps.store.figure_files import drawn_figures, own_figure_names, replace_figures
from framepace.sweeps.store.layout import REPORT, REPORT_PAGE
from framepace.sweeps.study.study import Study


def write_report(
    folder: str | PathLike[str],
    fit: Fit,
    tree: xr.DataTree | None = None,
    study: Study | None = None,
    formats: Iterable[str] = ("png",),
    captures: Sequence[Capture] = (),
) -> Path:
    """Writes figures/ and report.html. No figure of an earlier fit is left.

    Parameters
    ----------
    folder
        Where they go.
    fit, tree
        The fit, and its sweep where there is one.
    study
        What was fitted. By default, the fit rebuilds it.
    formats
        The figures' formats: "png", "svg" or "pdf". One that was drawn before is drawn again too.
    captures
        The fit's captures as they were read, so that misses are placed by their files' own rows and times.

    Returns
    -------
    pathlib.Path
        The page.
    """
    # Imported here, so that a fit with no report never loads Matplotlib.
    from framepace.plots.saving import FORMATS, format_of, picture_of
    from framepace.report.findings import findings_of
    from framepace.report.gallery import named_figures
    from framepace.report.page import FigureFiles, page

    folder, kinds = Path(folder), [format_of(each) for each in formats]
    check_output(report := folder / REPORT, REPORT_PAGE)
    found = findings_of(fit, tree, study, folder, captures)
    earlier_kinds = [path.suffix[1:] for path in drawn_figures(folder) if path.suffix[1:] in FORMATS]
    kinds = list(dict.fromkeys([*kinds, *earlier_kinds]))
    taken = {Path(name).stem for name in own_figure_names(folder) if Path(name).suffix[1:] in kinds}
    listed, pictures = [], dict[str, bytes]()
    for name, figure in named_figures(found, taken):
        drawn = {f"{name}.{kind}": picture_of(figure, kind) for kind in kinds}
        listed.append(FigureFiles(str(figure.get_label()), list(drawn)))
        pictures |= drawn
    replace_figures(folder, pictures)
    write_file(report, page(found, listed), REPORT_PAGE)
    return report
