"""Short runs of letters, hashed, that lead from a place in a corpus to an item.

Every run of the items is indexed, so the corpus need only be probed at every fourth letter.
"""

import numpy as np
from numpy.typing import NDArray

from scorecheck.stats import Bools, Ints

STRIDE = 4
Hashes = NDArray[np.uint64]
_MIXERS = np.random.SeedSequence(0).generate_state(8, np.uint64) | np.uint64(1)


def hashes(text: bytes, width: int, step: int = 1) -> Hashes:
    """Of the runs of ``width`` bytes, a multiple of 8, that start at every ``step``-th byte."""
    count = max(0, (len(text) - width) // step + 1)
    total = np.zeros(count, np.uint64)
    for part in range(width // 8 if count else 0):
        total += np.ndarray(count, "<u8", text, 8 * part, (step,)) * _MIXERS[part]
    return total


class Runs:
    """The runs that start at the chosen places of a text, sorted by hash and then by place."""

    def __init__(self, text: bytes, width: int, starts: Ints, owner: Ints) -> None:
        self.width, self.shift = width, np.uint64(max(len(text).bit_length(), 20))
        # One word holds the hash and the place, since sorting is much faster than argsort.
        packed = hashes(text, width)[starts] >> self.shift << self.shift
        packed |= starts.astype(np.uint64)
        packed.sort()
        self.keys = packed >> self.shift
        self.places = (packed - (self.keys << self.shift)).astype(np.int32)
        new, owners = _firsts(self.keys), owner[self.places]
        edges = np.flatnonzero(new)
        counts = np.add.reduceat(new | _firsts(owners), edges, dtype=np.int32)
        self.shared = np.repeat(counts, np.diff(edges, append=len(new)))  # by how many owners


class Seeds:
    def __init__(self, runs: Runs, chosen: Bools) -> None:
        self.width, self.shift = runs.width, runs.shift
        keys, self.places = runs.keys[chosen], runs.places[chosen]
        edges = np.flatnonzero(_firsts(keys))
        self.keys, self.edges = keys[edges], np.append(edges, len(keys)).astype(np.int32)
        # A Bloom filter with two bits in one byte turns away nearly every probe in one look-up.
        self.bits = min(max(len(self.keys).bit_length() + 1, 12), 58 - int(self.shift))
        self.filter = np.zeros(1 << self.bits, np.uint8)
        np.bitwise_or.at(self.filter, *self._slots(self.keys << self.shift))

    def _slots(self, values: Hashes) -> tuple[Ints, NDArray[np.uint8]]:
        top = values >> np.uint64(58 - self.bits)
        low, one = top.astype(np.uint8), np.uint8(1)
        return (top >> np.uint64(6)).view(np.int64), one << (low & 7) | one << (low >> 3 & 7)

    def hits(self, text: bytes) -> tuple[Ints, Ints]:
        """Pairs of places, in ``text`` and in the items, where the same run starts."""
        values = hashes(text, self.width, STRIDE)
        slots, marks = self._slots(values)
        probes = np.flatnonzero(self.filter.take(slots) & marks == marks)
        keys = values[probes] >> self.shift
        order = np.argsort(keys)  # searching in order stays in the cache
        probes, keys = probes[order], keys[order]
        at = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        real = self.keys[at] == keys
        probes, first, sizes = probes[real], self.edges[at[real]], self.edges[at[real] + 1]
        sizes = sizes - first
        entries = np.arange(sizes.sum()) + np.repeat(first - np.cumsum(sizes) + sizes, sizes)
        return np.repeat(probes * STRIDE, sizes), self.places[entries].astype(np.int64)


def _firsts(values: Hashes | Ints) -> Bools:
    new = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=new[1:])
    return new
