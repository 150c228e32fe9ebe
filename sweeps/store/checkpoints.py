"""Keeps the totals of chunks that are part of the way through their devices, one file a chunk."""

import json
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ..base.files import replacing
from ..simulate.partials import ChunkKey, Partial, SparseTally

CHECKPOINTS = "sweep.progress"


def _path(folder: Path, key: ChunkKey) -> Path:
    return folder / CHECKPOINTS / f"{sha256(json.dumps(key).encode()).hexdigest()[:16]}.npz"


def save_checkpoint(folder: Path, digest: str, key: ChunkKey, done: list[range], tally: SparseTally) -> None:
    (folder / CHECKPOINTS).mkdir(exist_ok=True)
    about = json.dumps([digest, key, [(each.start, each.stop) for each in done]])
    with replacing(_path(folder, key)) as draft, draft.open("wb") as file:
        np.savez(file, about=about, **tally._asdict())


def drop_checkpoint(folder: Path, key: ChunkKey) -> None:
    _path(folder, key).unlink(missing_ok=True)


def load_checkpoints(folder: Path, digest: str) -> Iterator[tuple[ChunkKey, Partial]]:
    """Those of the study with this digest. The devices of a damaged one are simply run again."""
    for path in (folder / CHECKPOINTS).glob("*.npz"):
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
                study, (policy, spans), done = json.loads(saved["about"].item())
                tally = SparseTally(*(saved[name] for name in SparseTally._fields))
            partial = Partial.empty(len(tally.limbs))
            tally.add_to(partial.totals)
        except (BadZipFile, EOFError, ValueError, KeyError, IndexError):
            continue
        if study == digest:
            partial.done = [range(*each) for each in done]
            yield (policy, tuple((start, stop) for start, stop in spans)), partial
