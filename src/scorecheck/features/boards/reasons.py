"""Why the choice is not the model with the highest plain average, and what weights would do."""

import numpy as np

from scorecheck.core import wording
from scorecheck.core.reporting import columns
from scorecheck.core.result import Column, Table
from scorecheck.data.model_details import is_fact
from scorecheck.features.boards.fit import Fit
from scorecheck.features.boards.stats import decisions
from scorecheck.features.boards.table import Board
from scorecheck.stats import Floats, Ints
from scorecheck.stats.sample import ratio

STEADY = "No change in any one weight changes the choice."


def plain_average(board: Board) -> Floats:
    """Out of 100, over whatever each model reports on benchmarks that have full marks."""
    scores = board.scores
    counts = ~np.isnan(scores.top) & [not is_fact(each.name) for each in board.benchmarks]
    points = np.nan_to_num(scores.points[counts])
    return ratio(points.sum(axis=0), scores.seen[counts].sum(axis=0), np.nan)


def head_to_head(fit: Fit, among: Ints) -> list[str]:
    """The first two, on the scores that count and that both report."""
    if len(among) < 2:
        return []
    board, (one, other) = fit.board, among[:2]
    gaps = board.scores.sign * (board.scores.values[:, one] - board.scores.values[:, other])
    gaps = gaps[fit.utility.used & ~np.isnan(gaps)]
    if not len(gaps):
        return [f"{board.name(one)} and {board.name(other)} share no benchmark that counts."]
    return [
        f"On the {wording.count(len(gaps), 'benchmark')} that both report, {board.name(one)} is "
        f"ahead of {board.name(other)} on {(gaps > 0).sum():,} and behind on {(gaps < 0).sum():,}."
    ]


def against_the_average(fit: Fit, among: Ints) -> list[str]:
    """``among`` is best first."""
    board, average = fit.board, np.nan_to_num(plain_average(fit.board), nan=-1)
    chosen, rival = among[0], among[average[among].argmax()]
    if average[rival] <= average[chosen] or average[chosen] < 0:
        return []
    said = [*_older(fit, rival), *_missing(fit, rival, chosen)] or _weaker(fit, rival, chosen)
    return [
        f"{board.name(rival)} has the highest plain average ({average[rival]:.1f} against "
        f"{average[chosen]:.1f}), but {', and '.join(said)}."
    ]


def _older(fit: Fit, model: int) -> list[str]:
    board, seen = fit.board, fit.board.scores.seen[:, model]
    bases = np.array([each.base for each in board.benchmarks])
    pairs = [
        (int(old), int(new.argmax()))
        for old in np.flatnonzero(seen & ~board.current & ~fit.utility.used)
        for new in [(bases == bases[old]) & board.current]
        if new.any() and not seen[new].any()
    ]
    if not pairs:
        return []
    old, new = max(pairs, key=lambda pair: fit.utility.weight[pair[1]])
    level = fit.posterior.true[:, [old, new]].mean(axis=2) / board.scores.top[[old, new]]
    ease = 100 * board.scores.sign[new] * (level[:, 0] - level[:, 1])
    if (ease > 0).mean() < 0.9 or board.scores.seen[[old, new]].any(axis=0).sum() < 4:
        return [f"its {bases[old]} score is on an older version ({board.labels[old]})"]
    return [
        f"its {bases[old]} score is on an older, easier version (models score {ease.mean():.0f} "
        f"points better on {board.labels[old]})"
    ]


def _missing(fit: Fit, model: int, chosen: int) -> list[str]:
    board, seen = fit.board, fit.board.scores.seen
    has = {each.base for each, own in zip(board.benchmarks, seen[:, model], strict=True) if own}
    holes = [b for b in np.flatnonzero(fit.utility.used) if board.benchmarks[b].base not in has]
    holes.sort(key=lambda b: (not seen[b, chosen], -fit.utility.weight[b]))
    if len(holes) != 1:
        return [
            f"it has no score on {wording.listing([board.labels[b] for b in holes], 3)}"
        ] * bool(holes)
    draws, fraction = fit.posterior.true[:, holes[0], model], board.benchmarks[holes[0]].top == 1
    low, high = fit.ends(draws)
    ends = " to ".join(wording.score(end, fraction, high - low) for end in (low, high))
    return [f"it has no {board.labels[holes[0]]} score (predicted {ends})"]


def _weaker(fit: Fit, model: int, chosen: int) -> list[str]:
    utility, true = fit.utility, fit.posterior.mean
    loss = utility.weight * utility.slope * (true[:, chosen] - true[:, model])
    reported = utility.merit(np.where(fit.board.scores.seen, fit.board.scores.values, true))
    if reported[model] > reported[chosen]:
        return ["its lead is within the noise, and the estimates allow for that"]
    worst = loss.argmax()
    behind = f"behind on {fit.board.labels[worst]}, which counts for more here"
    if fit.board.scores.seen[worst, chosen]:
        return [f"it is {behind}"]
    return [f"it is only predicted to be {behind}: {fit.board.name(chosen)} has no score there"]


def weights(fit: Fit, among: Ints) -> tuple[Table, list[str]]:
    """How far each weight can move, with the others in proportion, before another model leads."""
    board, utility, true = fit.board, fit.utility, fit.posterior.mean[:, among]
    rows = []
    for name, own in utility.asked.items() if len(utility.asked) > 1 else ():
        rest = np.maximum(utility.weight - own, 0)
        parts = [utility.merit(true, each / each.sum()) for each in (own, rest)]
        low, high, below, above = decisions.weight_range(parts[0], parts[1], 0)
        rows.append(
            {"benchmark": name, "weight": own.sum(), "least": low, "most": high}
            | {
                side: board.models[among[m]] if m >= 0 else None
                for side, m in (("leader_below", below), ("leader_above", above))
            }
        )
    shown = (
        Column("benchmark", "label"),
        *columns("share", "weight", "least", "most"),
        Column("leader_below", "model"),
        Column("leader_above", "model"),
    )
    table = Table.of("The weights between which the choice stands", shown, rows)
    moves = [
        (abs(row[end] - row["weight"]), row["benchmark"], row["weight"], row[end], row[side])
        for row in table
        for end, side in (("least", "leader_below"), ("most", "leader_above"))
        if row[side] and 0.005 < row[end] < 0.995
    ]
    if not moves:
        return table, [STEADY] if rows and len(among) > 1 else []
    _, name, now, then, rival = min(moves)
    digits = int(abs(now - then) < 0.02)
    return table, [
        f"{board.short[rival]} leads if the weight on {name} goes from {now:.{digits}%} to "
        f"{'over' if then > now else 'under'} {then:.{digits}%}."
    ]
