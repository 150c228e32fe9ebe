"""Keeps the totals of chunks that are part of the way through their devices, one file a chunk."""

import json
from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from framepace.kernels.tally import SUMS

from ..base.files import replacing
from ..simulate.partials import ChunkKey, Partial, SparseTally
from .layout import CHECKPOINTS

# The first release's checkpoints do not name their sums.
_FIRST_SUMS = (
    *("batches", "frames", "frames_squared", "missed", "missed_squared", "missed_by_frames", "late"),
    *("latency", "latency_squared", "latency_by_frames", "frame_latency_squared", "torn", "elapsed_us"),
    *("intervals", "fresh_intervals", "hung"),
)


def _path(folder: Path, key: ChunkKey) -> Path:
    return folder / CHECKPOINTS / f"{sha256(json.dumps(key).encode()).hexdigest()[:16]}.npz"


def save_checkpoint(folder: Path, digest: str, key: ChunkKey, done: list[range], tally: SparseTally) -> None:
    (folder / CHECKPOINTS).mkdir(exist_ok=True)
    about = json.dumps([digest, key, [(each.start, each.stop) for each in done]])
    with replacing(_path(folder, key)) as draft, draft.open("wb") as file:
        np.savez(file, about=about, sums=SUMS, **tally._asdict())


def drop_checkpoint(folder: Path, key: ChunkKey) -> None:
    _path(folder, key).unlink(missing_ok=True)


def _with_todays_sums(tally: SparseTally, saved_sums: Sequence[str]) -> SparseTally:
    """A sum added since starts at 0. It serves a variable added since, which this store does not hold."""
    cells, _, digits = tally.limbs.shape
    limbs = np.zeros((cells, len(SUMS), digits), np.int64)
    for name, saved in zip(saved_sums, tally.limbs.swapaxes(0, 1), strict=True):
        if name in SUMS:
            limbs[:, SUMS.index(name)] = saved
    return tally._replace(limbs=limbs)


def load_checkpoints(folder: Path, digest: str) -> Iterator[tuple[ChunkKey, Partial]]:
    """Those of the study with this digest. The devices of a damaged one are simply run again."""
    for path in sorted((folder / CHECKPOINTS).glob("*.npz")):
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
                study, (policy, spans), done = json.loads(saved["about"].item())
                tally = SparseTally(*(saved[name] for name in SparseTally._fields))
                sums = saved["sums"].tolist() if "sums" in saved else _FIRST_SUMS
            partial = Partial.empty(len(tally.limbs))
            _with_todays_sums(tally, sums).add_to(partial.totals)
        except (BadZipFile, EOFError, ValueError, KeyError, IndexError, NotImplementedError, OSError):
            continue
        if study == digest:
            partial.done = [range(*each) for each in done]
            yield (policy, tuple((start, stop) for start, stop in spans)), partial
