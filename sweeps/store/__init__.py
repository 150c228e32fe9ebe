"""Result folders: the Zarr store, its provenance, and resuming (docs/results.md)."""

from .inputs import study_of
from .reading import finished, open_result

__all__ = ["finished", "open_result", "study_of"]
