"""Says which tasks a store still needs, and streams their outcomes into it.

A task only changes memory. A thread saves what has changed, so the disk sets no pace for the client.
"""

import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Lock, Thread

import numpy as np
from numpy.typing import NDArray

from ..simulate.execution import ChunkGatherer, Outcome
from ..simulate.measure import Figures
from ..simulate.partials import ChunkKey, SparseTally, chunk_key
from ..simulate.planning import Task, chunk_shape, tasks_of
from ..study.grid import Grid, Region
from .blocks import MARKER_LAST, Blocks
from .checkpoints import CHECKPOINTS, drop_checkpoint, load_checkpoints, save_checkpoint
from .reading import MARKER, STORE

BlockKey = tuple[str, tuple[int, ...]]

_PAUSE_S = (0.1, 10.0)
_PAUSE_PER_SAVING_TIME = 20
_MOST_FULL_BLOCKS_UNSAVED = 8


class StoreWriter:
    def __init__(self, folder: Path, grids: Mapping[str, Grid], digest: str, device_frames: int) -> None:
        self._folder, self._grids, self._digest, self._task_size = folder, grids, digest, device_frames
        self._blocks = {name: Blocks(folder / STORE, grid) for name, grid in grids.items()}
        self._gatherer = ChunkGatherer(self._keep)
        self._open: dict[BlockKey, Figures] = {}
        self._changed_blocks: set[BlockKey] = set()
        self._changed_chunks: set[ChunkKey] = set()
        self._finished_chunks: set[ChunkKey] = set()
        self._full_blocks_unsaved = 0
        self._memory_lock, self._disk_lock = Lock(), Lock()
        self._failure: Exception | None = None
        # What earlier runs left: blocks that are full, and the finished cells of those that are not.
        self._full: set[BlockKey] = set()
        self._begun: dict[BlockKey, NDArray[np.bool_]] = {}
        self.finished_device_frames = 0
        self._take_stock()

    def _take_stock(self) -> None:
        for policy, blocks in self._blocks.items():
            run = self._grids[policy].run
            for index, _ in blocks:
                if figures := blocks.read(index):
                    finished = np.asarray(~np.isnan(figures[MARKER][blocks.extent(index)]))
                    self.finished_device_frames += (
                        int(finished.sum()) * run.devices * (run.warmup + run.frames)
                    )
                    if finished.all():
                        self._full.add((policy, index))
                    else:
                        self._begun[policy, index] = finished
        for (policy, spans), partial in load_checkpoints(self._folder, self._digest):
            if not self._was_finished(policy, tuple(slice(*span) for span in spans)):
                self._gatherer.partials[policy, spans] = partial
                run, cells = self._grids[policy].run, len(partial.totals.limbs)
                self.finished_device_frames += cells * partial.devices * (run.warmup + run.frames)

    def _was_finished(self, policy: str, region: Region) -> bool:
        index, within = self._blocks[policy].locate(region)
        begun = self._begun.get((policy, index))
        return (policy, index) in self._full or (begun is not None and bool(begun[within].all()))

    def tasks(self) -> Iterator[Task]:
        """Block by block, so that few are open at a time."""
        done = {key: partial.done for key, partial in self._gatherer.partials.items()}
        for policy, grid in self._grids.items():
            shape = chunk_shape(grid, self._task_size)
            for index, block in self._blocks[policy]:
                for inner in () if (policy, index) in self._full else grid.part(block).regions(shape):
                    region = tuple(
                        slice(outer.start + span.start, outer.start + span.stop)
                        for outer, span in zip(block, inner, strict=True)
                    )
                    if not self._was_finished(policy, region):
                        yield from tasks_of(
                            grid, region, self._task_size, done.get(chunk_key(policy, region), ())
                        )

    def __call__(self, task: Task, outcome: Outcome) -> None:
        with self._memory_lock:
            self._gatherer(task, outcome)
            if not task.is_whole_chunk:
                self._changed_chunks.add(chunk_key(task.grid.name, task.region))
            self.finished_device_frames += task.device_frames
        if self._failure:
            raise self._failure
        if self._full_blocks_unsaved >= _MOST_FULL_BLOCKS_UNSAVED:
            self._save()

    def _is_full(self, key: BlockKey) -> bool:
        return not np.isnan(self._open[key][MARKER][self._blocks[key[0]].extent(key[1])]).any()

    def _keep(self, task: Task, figures: Figures) -> None:
        blocks = self._blocks[task.grid.name]
        index, within = blocks.locate(task.region)
        key = (task.grid.name, index)
        if key not in self._open:
            self._open[key] = blocks.read_or_start(index)
        self._changed_blocks.add(key)
        for name in MARKER_LAST:
            self._open[key][name][within] = figures[name]
        self._full_blocks_unsaved += self._is_full(key)
        if not task.is_whole_chunk:
            self._finished_chunks.add(chunk_key(task.grid.name, task.region))

    def _save(self) -> None:
        """Whatever it does not get to, through an error or Ctrl-C, stays due."""
        with self._disk_lock:
            with self._memory_lock:
                blocks, chunks, finished = self._changed_blocks, self._changed_chunks, self._finished_chunks
                self._changed_blocks, self._changed_chunks, self._finished_chunks = set(), set(), set()
                self._full_blocks_unsaved = 0
            try:
                for due, save in ((blocks, self._save_block), (chunks, self._save_chunk)):
                    for key in list(due):
                        save(key)  # type: ignore[arg-type]
                        due.remove(key)  # type: ignore[arg-type]
                while finished:
                    drop_checkpoint(self._folder, finished.pop())
            finally:
                with self._memory_lock:
                    self._changed_blocks |= blocks
                    self._changed_chunks |= chunks
                    self._finished_chunks |= finished

    def _save_block(self, key: BlockKey) -> None:
        with self._memory_lock:
            figures, full = (
                {name: values.copy() for name, values in self._open[key].items()},
                self._is_full(key),
            )
        self._blocks[key[0]].write(key[1], figures)
        if full:
            with self._memory_lock:
                self._changed_blocks.discard(key)
                del self._open[key]

    def _save_chunk(self, key: ChunkKey) -> None:
        with self._memory_lock:
            if (partial := self._gatherer.partials.get(key)) is None:
                return
            done, tally = partial.done, SparseTally.of(partial.totals)
        save_checkpoint(self._folder, self._digest, key, done, tally)

    def _save_until(self, over: Event) -> None:
        shortest_s, longest_s = _PAUSE_S
        pause_s = shortest_s
        while not over.wait(pause_s):
            began = time.monotonic()
            try:
                self._save()
            except Exception as error:
                self._failure = error
                return
            pause_s = min(max(_PAUSE_PER_SAVING_TIME * (time.monotonic() - began), shortest_s), longest_s)

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Saves while the block runs, and once more however it ends."""
        over = Event()
        saver = Thread(target=self._save_until, args=(over,), name="framepace-store", daemon=True)
        saver.start()
        try:
            yield
        finally:
            over.set()
            saver.join()
            self._save()
        shutil.rmtree(self._folder / CHECKPOINTS, ignore_errors=True)
