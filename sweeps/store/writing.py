"""Says which tasks a store still needs, and streams their results into it.

A task only changes memory. A thread saves what has changed, so the disk sets no pace for the client.
"""

import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Lock, Thread
from typing import TypeVar

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ..simulate.execution import ChunkGatherer, TaskResult
from ..simulate.measure import Figures
from ..simulate.partials import ChunkKey, SparseTally, chunk_key
from ..simulate.planning import Task, chunk_shape, tasks_of
from ..study.grid import Grid, Region
from .blocks import BlockIndex, Blocks
from .checkpoints import drop_checkpoint, load_checkpoints, save_checkpoint
from .layout import CHECKPOINTS, MARKER, STORE
from .rules import changed_rules

BlockKey = tuple[str, BlockIndex]
_Key = TypeVar("_Key")

_PAUSE_S = (0.1, 10.0)
_PAUSE_PER_SAVING_TIME = 20
_MOST_FULL_BLOCKS_UNSAVED = 8


def _save_each(due: set[_Key], save: Callable[[_Key], None]) -> None:
    for key in list(due):
        save(key)
        due.remove(key)


def _region(key: ChunkKey) -> Region:
    return tuple(slice(*span) for span in key[1])


class StoreWriter:
    """Adds the missing cells to a claimed folder's store, which is open as `stored`.

    Attributes
    ----------
    finished_device_frames
        Of this run and earlier ones.
    blocked
        The unfinished policies that get no more cells, since their rule has changed, each with a clause
        that says so.
    """

    def __init__(
        self, folder: Path, stored: xr.DataTree, grids: Mapping[str, Grid], device_frames: int
    ) -> None:
        self._folder, self._digest, self._task_size = folder, stored.attrs["study_digest"], device_frames
        self._grids = dict(grids)
        self._blocks = {
            name: Blocks(folder / STORE, grid, stored.children[name]) for name, grid in grids.items()
        }
        self._gatherer = ChunkGatherer(self._keep)
        self._open: dict[BlockKey, Figures] = {}
        self._changed_blocks: set[BlockKey] = set()
        self._changed_chunks: set[ChunkKey] = set()
        self._finished_chunks: set[ChunkKey] = set()
        self._full_blocks_unsaved = 0
        self._memory_lock, self._disk_lock = Lock(), Lock()
        self._failure: Exception | None = None
        # What earlier runs left: blocks that are full, and in the others, the cells that need no new task.
        self._full: set[BlockKey] = set()
        self._begun: dict[BlockKey, NDArray[np.bool_]] = {}
        self.finished_device_frames = 0
        self.blocked: dict[str, str] = {}
        changed = changed_rules(stored.attrs)
        for policy in grids:
            finished_cells = self._take_stock_of_blocks(policy)
            if policy not in changed:
                self._count_as_finished(policy, finished_cells, grids[policy].run.devices)
            elif finished_cells < self._grids.pop(policy).cells:
                self.blocked[policy] = changed[policy]
        self._take_up_checkpoints()

    @property
    def total_device_frames(self) -> int:
        """Of the policies that can be finished."""
        return sum(grid.device_frames for grid in self._grids.values())

    def _count_as_finished(self, policy: str, cells: int, devices: int) -> None:
        run = self._grids[policy].run
        self.finished_device_frames += cells * devices * (run.warmup + run.frames)

    def _take_stock_of_blocks(self, policy: str) -> int:
        """Gives the number of finished cells."""
        blocks, cells = self._blocks[policy], 0
        for index, _ in blocks:
            if figures := blocks.read(index):
                finished = np.asarray(~np.isnan(figures[MARKER]))
                cells += int(finished.sum())
                if finished[blocks.extent(index)].all():
                    self._full.add((policy, index))
                else:
                    self._begun[policy, index] = finished
        return cells

    def _take_up_checkpoints(self) -> None:
        for key, partial in load_checkpoints(self._folder, self._digest):
            policy, region = key[0], _region(key)
            if policy in self._grids and not self._is_in_hand(policy, region):
                self._gatherer.partials[key] = partial
                self._count_as_finished(policy, len(partial.totals.limbs), partial.devices)
                blocks = self._blocks[policy]
                index, within = blocks.locate(region)
                self._begun.setdefault((policy, index), np.zeros(blocks.shape, bool))[within] = True

    def _is_in_hand(self, policy: str, region: Region) -> bool:
        index, within = self._blocks[policy].locate(region)
        begun = self._begun.get((policy, index))
        return (policy, index) in self._full or (begun is not None and bool(begun[within].all()))

    def tasks(self) -> Iterator[Task]:
        """First those that finish a checkpoint, which another version may have cut otherwise. Then block by
        block, so that few are open at a time.
        """
        for key, done in [(key, partial.done) for key, partial in self._gatherer.partials.items()]:
            yield from tasks_of(self._grids[key[0]], _region(key), self._task_size, done)
        for policy, grid in self._grids.items():
            shape = chunk_shape(grid, self._task_size)
            for index, block in self._blocks[policy]:
                for inner in () if (policy, index) in self._full else grid.part(block).regions(shape):
                    region = tuple(
                        slice(outer.start + span.start, outer.start + span.stop)
                        for outer, span in zip(block, inner, strict=True)
                    )
                    if not self._is_in_hand(policy, region):
                        yield from tasks_of(grid, region, self._task_size)

    def __call__(self, task: Task, result: TaskResult) -> None:
        with self._memory_lock:
            self._gatherer(task, result)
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
        block = self._open[key]
        is_new = np.isnan(block[MARKER][within])  # a finished cell is never changed
        for name in blocks.variables:
            block[name][within] = np.where(is_new, figures[name], block[name][within])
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
                _save_each(blocks, self._save_block)
                _save_each(chunks, self._save_chunk)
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
        if not self.blocked:  # the version that began the sweep could still use theirs
            shutil.rmtree(self._folder / CHECKPOINTS, ignore_errors=True)
