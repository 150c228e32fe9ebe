"""Result folders: the Zarr store, its provenance, and resuming (docs/results.md)."""

from .inputs import study_of
from .reading import finished, open_result
from .rules import changed_rules

__all__ = ["changed_rules", "finished", "open_result", "study_of"]
