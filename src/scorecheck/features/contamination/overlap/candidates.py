"""The places in a stream of letters that are worth lining up with an item."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scorecheck.features.contamination.overlap.index import SAMPLES, Index
from scorecheck.stats import Bools, Floats, Ints

_FEW, _AROUND = 5, 320  # hits that a stock phrase can give; letters searched for more on each side


def candidates(index: Index, text: bytes, edges: Ints) -> Iterator[tuple[int, int, int, int]]:
    """A part, a place in it and in the text, and the document. A part's surest come first."""
    theirs, places = index.seeds.hits(text)
    parts = index.part_of[places]
    # One copy's seeds lie on nearly the same diagonal.
    lines = (parts.astype(np.int64) << 36) + theirs - places
    order = np.argsort(lines)
    theirs, places, parts = theirs[order], places[order], parts[order]
    first = np.flatnonzero(np.diff(lines[order], prepend=-(2**50)) > index.drift[parts])
    sizes = np.diff(first, append=len(order))
    kept = sizes >= index.support[parts[first]]
    sizes = sizes[kept]
    middle = first[kept] + sizes // 2
    theirs, parts = theirs[middle], parts[middle]
    ours, items = places[middle] - index.starts[parts], index.item_of[parts]
    # A whole question always goes on, and so does a whole option if the rest may be out of sight.
    whole = sizes >= index.sure_hits[parts]
    whole &= (parts < index.questions) | (index.lengths[items] > _AROUND)
    kept = whole | (sizes > _FEW)
    kept[~kept] = _borne_out(index, text, theirs[~kept], items[~kept])
    chosen = np.flatnonzero(kept)
    chosen = chosen[np.lexsort((theirs[chosen], -sizes[chosen], parts[chosen]))]
    documents = np.searchsorted(edges, theirs[chosen] + 8, "right") - 1
    columns = (parts[chosen], ours[chosen] + 8, theirs[chosen] + 8, documents)
    return zip(*(column.tolist() for column in columns), strict=True)


def _borne_out(index: Index, text: bytes, places: Ints, items: Ints) -> Bools:
    """Whether most samples of the question stand nearby, or some, with those of the options."""
    padded = bytes(_AROUND) + text + bytes(_AROUND + 4)
    groups = np.empty(len(padded) - 3, np.uint32)  # of four letters; aligned, for speed
    for phase in range(4):
        groups[phase::4] = np.frombuffer(padded[phase:], "<u4", len(groups[phase::4]))
    windows: Any = sliding_window_view(groups, 2 * _AROUND)
    question = _found(windows, places, index.samples[items, :SAMPLES])
    passed = index.alone[index.asks[items]] & (question >= 0.75)
    open_ = np.flatnonzero(~passed & (question >= 0.35))
    options = _found(windows, places[open_], index.samples[items[open_], SAMPLES:])
    passed[open_] = question[open_] + options > 1.1
    return np.asarray(passed)


def _found(windows: Ints, places: Ints, samples: Ints) -> Floats:
    found = samples == 0
    for at in range(0, len(places), 64):
        near = windows[places[at : at + 64]]
        found[at : at + 64] |= (near[:, None] == samples[at : at + 64, :, None]).any(axis=2)
    return np.asarray(found.mean(axis=1))
