"""Signs that a benchmark's scale has been misread."""

from collections.abc import Iterator

import numpy as np

from scorecheck.analyses.boards.table import Board
from scorecheck.result import Caveat
from scorecheck.stats import Bools
from scorecheck.wording import listing


def doubts(board: Board, used: Bools) -> Iterator[Caveat]:
    scores, labels = board.scores, np.array(board.labels)
    guessed = used & [not each.stated for each in board.benchmarks]
    low = guessed & (scores.top == 100) & (np.nanmax(scores.values, axis=1) <= 10)
    shares = guessed & (scores.top == 1) & (scores.top[used] == 100).any()
    for own, read, other in ((shares, 1, 100), (low, 100, 10)):
        if names := labels[own].tolist():
            message = f"No score on {listing(names, 3)} is above {min(read, other)}. That is read "
            message += f"as out of {read}."
            remedy = f"If not, add --full-marks {names[0]}={other}."
            yield Caveat("doubtful_scale", "warning", message, remedy, len(names))
            break
    for b in np.flatnonzero(guessed & np.isnan(scores.top)):
        own = scores.values[b]
        inside, outside = own[(own >= 0) & (own <= 100)], np.flatnonzero((own < 0) | (own > 100))
        if board.benchmarks[b].measure.open_ended or not 0 < len(outside) <= max(
            1, len(inside) // 20
        ) < len(inside):
            continue
        odd = outside[0]
        if np.abs(inside - own[odd]).min() > np.ptp(inside) / 2:
            message = (
                f"{board.name(odd)} has {own[odd]:g} on {labels[b]}, where the others are between "
                f"{inside.min():g} and {inside.max():g}."
            )
            remedy = "Mend it, or leave the cell empty. If it is right, add --accept out_of_range."
            severity = board.options.severity("out_of_range")
            yield Caveat("out_of_range", severity, message, remedy, len(outside))
            return
