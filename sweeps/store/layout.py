"""What a result folder holds, by name (docs/results.md)."""

from collections.abc import Hashable, Mapping
from os import PathLike
from pathlib import Path

from ..base.files import FileKind

Attributes = Mapping[str, object] | Mapping[Hashable, object]  # a fit's provenance, or a tree's

STORE, INPUTS, CHECKPOINTS = "sweep.zarr", "sweep.inputs", "sweep.progress"
RECOMMENDATION, LOOKUP, REPORT = "recommendation.json", "lookup.csv", "report.html"
# Every finished cell has a hang rate, even one that hung before its first frame. It is written last.
MARKER = "hang_rate"

FIT_JSON = FileKind("a fit", rb'.{0,3}\{.{0,2000}"target_miss_rate":', "move it")
LOOKUP_CSV = FileKind("a lookup table", rb'[^\n]*policy"?[,;][^\n]*feasible"?[,;]', "move it")
REPORT_PAGE = FileKind("a report", rb".{0,1000}<title>framepace", "move it")
FIT_FILES = {RECOMMENDATION: FIT_JSON, LOOKUP: LOOKUP_CSV, REPORT: REPORT_PAGE}


def result_folder(given: str | PathLike[str]) -> Path:
    """The folder, where the user may have named its store or its fit."""
    path = Path(given)
    return path.parent if path.name in (STORE, RECOMMENDATION) else path
