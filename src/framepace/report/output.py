"""Writes a fit and its report into a folder that holds nothing else, or the same study's result."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from framepace.fitting.result import Fit
from framepace.fitting.sources import Source
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.store import open_result
from framepace.sweeps.store.folder import RECOMMENDATION, claimed, clear
from framepace.sweeps.store.inputs import keep_inputs
from framepace.sweeps.store.provenance import study_digest
from framepace.sweeps.store.reading import STORE, stored_attributes


def _refuse_another(folder: Path, digest: str, overwrite: bool) -> None:
    if (folder / STORE).exists():
        if stored_attributes(folder / STORE).get("study_digest") != digest:
            raise InputError(f"{folder} holds the sweep of another study; give another folder")
    elif (folder / RECOMMENDATION).exists():
        try:
            held = Fit.load(folder).provenance.get("study_digest")
        except InputError:
            raise InputError(
                f"{folder} holds a {RECOMMENDATION} that framepace cannot read; give another folder"
            ) from None
        if held != digest and not overwrite:
            raise InputError(
                f"{folder} holds the fit of another source, or of other options; give another folder, "
                "or replace it with --overwrite"
            )


@contextmanager
def claimed_for(source: Source, folder: Path, overwrite: bool) -> Iterator[None]:
    """Refuses a folder before any work is done for it, and keeps other runs out meanwhile."""
    digest = study_digest(source.study)
    _refuse_another(folder, digest, overwrite)  # first, so that a refused folder gets no lock file
    with claimed(folder, RECOMMENDATION):
        _refuse_another(folder, digest, overwrite)
        yield


def write_fit(fitted: Fit, source: Source, folder: Path) -> None:
    """The caller has claimed the folder."""
    from framepace.report import write_report

    beside_sweep = (folder / STORE).exists()
    if (
        not beside_sweep
        and (folder / RECOMMENDATION).exists()
        and Fit.load(folder).provenance["study_digest"] != fitted.provenance["study_digest"]
    ):
        clear(folder)
    fitted.save(folder)
    keep_inputs(source.study, folder)
    write_report(folder, fitted, open_result(folder) if beside_sweep else source.tree, source.study)
