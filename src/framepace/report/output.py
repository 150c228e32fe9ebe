"""Writes a fit and its report into a folder that holds nothing else, or the same study's result."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from framepace.fitting.result import Fit
from framepace.fitting.sources import Source
from framepace.report.writing import write_report
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.store import open_result
from framepace.sweeps.store.differences import same_study
from framepace.sweeps.store.folder import check_fit_files, claimed
from framepace.sweeps.store.inputs import drop_inputs, keep_inputs
from framepace.sweeps.store.layout import RECOMMENDATION, STORE
from framepace.sweeps.store.provenance import Provenance, provenance
from framepace.sweeps.store.reading import stored_attributes


def _refuse_another(folder: Path, wanted: Provenance, overwrite: bool) -> None:
    if (folder / STORE).exists():
        if not same_study(stored_attributes(folder / STORE), wanted):
            raise InputError(f"{folder} holds the sweep of another study; give another folder")
    elif (folder / RECOMMENDATION).exists():
        try:
            held = Fit.load(folder).provenance
        except InputError:
            raise InputError(
                f"{folder} holds a {RECOMMENDATION} that framepace cannot read; give another folder"
            ) from None
        if not (overwrite or same_study(held, wanted)):
            raise InputError(
                f"{folder} holds the fit of another source, or of other options; give another folder, "
                "or replace it with --overwrite"
            )


@contextmanager
def claimed_for(source: Source, folder: Path, overwrite: bool) -> Iterator[None]:
    """Refuses a folder before any work is done for it, and keeps other runs out meanwhile."""
    wanted = provenance(source.study)
    _refuse_another(folder, wanted, overwrite)  # first, so that a refused folder gets no lock file
    with claimed(folder, RECOMMENDATION):
        _refuse_another(folder, wanted, overwrite)
        check_fit_files(folder)
        yield


def write_fit(fitted: Fit, source: Source, folder: Path) -> None:
    """The caller has claimed the folder."""
    beside_sweep = (folder / STORE).exists()
    keep_inputs(source.study, folder)
    fitted.save(folder)
    if not beside_sweep:
        drop_inputs(folder, keeping=source.study)
    tree = open_result(folder) if beside_sweep else source.tree
    write_report(folder, fitted, tree, source.study, captures=source.captures)
