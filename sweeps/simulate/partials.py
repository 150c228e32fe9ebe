"""The totals of a chunk whose devices are split over tasks, as they travel and while they add up."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from framepace.kernels.tally import Tally

from ..study.grid import Region

ChunkKey = tuple[str, tuple[tuple[int, int], ...]]


def chunk_key(policy: str, region: Region) -> ChunkKey:
    return policy, tuple((span.start, span.stop) for span in region)


class SparseTally(NamedTuple):
    """A tally without its empty latency bins, which are most of it."""

    limbs: NDArray[np.int64]
    latency_max_us: NDArray[np.int32]
    bins: NDArray[np.int32]  # numbered through all the cells
    counts: NDArray[np.int32]
    largest_us: NDArray[np.int32]

    @classmethod
    def of(cls, totals: Tally) -> "SparseTally":
        counts, largest_us = totals.histogram.reshape(-1, 2).T
        bins = np.flatnonzero(counts).astype(np.int32)
        return cls(totals.limbs.copy(), totals.latency_max_us.copy(), bins, counts[bins], largest_us[bins])

    def add_to(self, totals: Tally) -> None:
        totals.limbs += self.limbs
        np.maximum(totals.latency_max_us, self.latency_max_us, out=totals.latency_max_us)
        counts, largest_us = totals.histogram.reshape(-1, 2).T
        np.add.at(counts, self.bins, self.counts)
        np.maximum.at(largest_us, self.bins, self.largest_us)


@dataclass
class Partial:
    totals: Tally
    done: list[range]  # the devices counted, in order

    @classmethod
    def empty(cls, cells: int, histogram: bool = True) -> "Partial":
        return cls(Tally.empty(cells, histogram), [])

    @property
    def devices(self) -> int:
        return sum(map(len, self.done))

    def add(self, devices: range, tally: SparseTally) -> None:
        tally.add_to(self.totals)
        joined: list[range] = []
        for each in sorted([*self.done, devices], key=lambda each: each.start):
            adjoins = joined and joined[-1].stop == each.start
            joined.append(range(joined.pop().start, each.stop) if adjoins else each)
        self.done = joined
