"""The places in a stream of letters that are worth lining up with an item."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scorecheck.analyses.contamination.overlap.index import SAMPLES, Index
from scorecheck.stats import Bools, Ints

SUPPORT = 0.2  # the share of a part's seeds that must be hit
_FEW, _AROUND = 4, 384  # hits that a stock phrase can give; letters searched for more on each side


def candidates(index: Index, text: bytes, edges: Ints) -> Iterator[tuple[int, int, int, int]]:
    """A part, a place in it and in the text, and the document. A part's surest come first."""
    theirs, ours = index.seeds.hits(text)
    parts = index.part_of[ours].astype(np.int64)
    ours = ours - index.starts[parts]
    lines = (parts << 40) + theirs - ours  # one copy's seeds lie close together on this
    documents = np.searchsorted(edges, theirs + 8, "right") - 1
    lines += documents << 7
    order = np.argsort(lines)
    first = np.flatnonzero(np.diff(lines[order], prepend=-(2**50)) > 48)
    sizes = np.diff(first, append=len(order))
    middle = order[first + sizes // 2]
    sure = index.sure_hits[parts[middle]]
    kept = sizes >= np.minimum(SUPPORT * sure, 16 + sure / 50)
    items = index.item_of[parts[middle]]
    # A whole question always goes on, and so does a whole option if the rest may be out of sight.
    whole = (sizes >= sure) & ((parts[middle] < index.questions) | (index.lengths[items] > _AROUND))
    weak = np.flatnonzero(kept & (sizes <= _FEW) & ~whole)
    kept[weak] = _borne_out(index, text, theirs[middle[weak]], items[weak])
    chosen, sizes = middle[kept], sizes[kept]
    chosen = chosen[np.lexsort((theirs[chosen], -sizes, parts[chosen]))]
    columns = (parts[chosen], ours[chosen] + 8, theirs[chosen] + 8, documents[chosen])
    return zip(*(column.tolist() for column in columns), strict=True)


def _borne_out(index: Index, text: bytes, places: Ints, items: Ints) -> Bools:
    """Whether most samples of the question stand nearby, or some, with those of the options."""
    padded = bytes(_AROUND) + text + bytes(_AROUND + 4)
    windows = sliding_window_view(np.ndarray(len(padded) - 3, "<u4", padded, 0, (1,)), 2 * _AROUND)
    found = np.zeros((len(places), 2 * SAMPLES), bool)
    for at in range(0, len(places), 64):
        near, samples = windows[places[at : at + 64]], index.samples[items[at : at + 64]]
        found[at : at + 64] = (near[:, None] == samples[..., None]).any(axis=2) | (samples == 0)
    question, options = found[:, :SAMPLES].mean(axis=1), found[:, SAMPLES:].mean(axis=1)
    alone = index.alone[index.asks[items]]
    return np.asarray((alone & (question >= 0.75)) | ((question >= 0.35) & (options >= 0.5)))
