"""Signs that a benchmark's scale has been misread."""

from collections.abc import Iterator
from shlex import quote

import numpy as np

from scorecheck.core.result import Caveat
from scorecheck.core.wording import listing
from scorecheck.features.boards.table import Board
from scorecheck.stats import Bools


def doubts(board: Board, used: Bools) -> Iterator[Caveat]:
    scores, labels = board.scores, np.array(board.labels)
    guessed = used & [not each.stated for each in board.benchmarks]
    low = guessed & (scores.top == 100) & (np.nanmax(scores.values, axis=1) <= 10)
    shares = guessed & (scores.top == 1) & (scores.top[used] == 100).any()
    for own, read, other in ((shares, 1, 100), (low, 100, 10)):
        if names := labels[own].tolist():
            message = f"No score on {listing(names, 3)} is above {min(read, other)}. That is read "
            message += f"as out of {read}."
            remedy = (
                f"Check the scale of {names[0]}: if it is out of {other}, add --full-marks "
                f"{quote(f'{board.benchmarks[own.argmax()].name}={other}')}."
            )
            yield Caveat("doubtful_scale", "warning", message, remedy, len(names))
            break
    for b in np.flatnonzero(guessed):
        if outside := outliers(board, int(b)):
            odd, own = outside[0], scores.values[b]
            inside = np.delete(own, outside)
            message = (
                f"{board.name(odd)} has {own[odd]:g} on {labels[b]}, where the others are between "
                f"{np.nanmin(inside):g} and {np.nanmax(inside):g}."
            )
            remedy = (
                f"Mend {board.name(odd)}'s score on {labels[b]}, or leave the cell empty. If it is "
                "right, add --accept out_of_range."
            )
            severity = board.options.severity("out_of_range")
            yield Caveat("out_of_range", severity, message, remedy, len(outside))
            return


def outliers(board: Board, b: int) -> list[int]:
    """The few models, if any, whose scores alone keep a benchmark from being out of 100."""
    own = board.scores.values[b]
    if board.benchmarks[b].measure.open_ended or not np.isnan(board.scores.top[b]):
        return []
    inside, outside = own[(own >= 0) & (own <= 100)], np.flatnonzero((own < 0) | (own > 100))
    if not 0 < len(outside) <= max(1, len(inside) // 20) < len(inside):
        return []
    far = np.abs(inside - own[outside[0]]).min() > np.ptp(inside) / 2
    return [int(m) for m in outside] if far else []
