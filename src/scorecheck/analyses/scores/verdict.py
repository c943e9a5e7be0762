"""A comparison's headline and next step."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from scorecheck import wording
from scorecheck.analyses.artefacts.settings import change_under_test
from scorecheck.analyses.scores.common import every, interval_words
from scorecheck.analyses.study import Study
from scorecheck.analyses.study.gaps import BETTER, EQUIVALENT, NEGLIGIBLE, UNDECIDED, WORSE, Gaps
from scorecheck.result import Caveat

RELATIONS = {BETTER: "better than", WORSE: "worse than", EQUIVALENT: "equivalent to"}


def pairs_of(gaps: Sequence[Gaps]) -> list[tuple[str, str]]:
    return list(
        dict.fromkeys(
            (each.cell.models[a], each.cell.models[b])
            for each in gaps
            for a, b in zip(each.first.tolist(), each.second.tolist(), strict=True)
        )
    )


def summarise(
    study: Study, gaps: Sequence[Gaps], caveats: Sequence[Caveat]
) -> tuple[str, list[str]]:
    pairs = pairs_of(gaps)
    if len(pairs) > 1:
        headline = _many_pairs(study, gaps, pairs)
    else:
        baseline, candidate = (study.short[model] for model in pairs[0])
        describe = _one_gap if len(gaps) == 1 else _one_pair
        headline = describe(study, gaps, baseline, candidate)
    if change := change_under_test(study, [(g.cell, (g.first, g.second)) for g in gaps]):
        headline = f"{headline} {change}"
    twins = [c.remedy for c in caveats if c.code == "duplicate_model" and len(pairs) == 1]
    return headline, twins or settle(study, gaps)


def _one_gap(study: Study, gaps: Sequence[Gaps], baseline: str, candidate: str) -> str:
    (gap,) = gaps
    cell, outcome, estimate = gap.cell, gap.verdicts[0], gap.estimate[0]
    low, high = gap.low[0], gap.high[0]
    if np.isnan(estimate):
        return f"Undecided: {candidate} and {baseline} share no scored item."
    on = f" on {cell.key.benchmark}" if cell.key.benchmark else ""
    size = wording.points(estimate, cell.fraction, np.nan_to_num(high - low))
    interval = interval_words(low, high, cell.fraction, study.options.level, signed=True)
    if outcome == EQUIVALENT:
        margin = wording.points(gap.rule.margin or 0, cell.fraction)
        return f"{candidate} is equivalent to {baseline}{on}, within {margin} ({interval})."
    if outcome != UNDECIDED:
        lower = "; lower is better" * (not cell.higher_is_better)
        return f"{candidate} is {RELATIONS[outcome]} {baseline}{on}, by {size} ({interval}{lower})."
    if estimate == 0:
        return f"Undecided: {candidate} ties with {baseline}{on}, but could differ ({interval})."
    side = "above" if estimate > 0 else "below"
    return (
        f"Undecided: {candidate} scores {size} {side} {baseline}{on}, which could be noise "
        f"({interval})."
    )


def _one_pair(study: Study, gaps: Sequence[Gaps], baseline: str, candidate: str) -> str:
    places: dict[int, list[str]] = {}
    for gap in gaps:
        places.setdefault(int(gap.verdicts[0]), []).append(study.describe(gap.cell))
    measures = every(len(gaps), "measure")
    if set(places) == {UNDECIDED}:
        return (
            f"Undecided: on {measures}, the gap between {candidate} and {baseline} could be noise."
        )
    if len(places) == 1:
        margin = wording.points(gaps[0].rule.margin or 0, gaps[0].cell.fraction)
        within = f", within {margin}" * (EQUIVALENT in places)
        return f"{candidate} is {RELATIONS[next(iter(places))]} {baseline} on {measures}{within}."
    parts: list[str] = []
    for outcome in (BETTER, WORSE, EQUIVALENT, UNDECIDED):
        if named := places.get(outcome):
            where = wording.listing(named) if len(gaps) <= 4 else str(len(named))
            if parts:
                parts.append(f"{RELATIONS.get(outcome, 'undecided').split()[0]} on {where}")
            else:
                of = f" of {len(gaps)} measures" * (len(gaps) > 4)
                parts.append(f"{candidate} is {RELATIONS[outcome]} {baseline} on {where}{of}")
    return "; ".join(parts) + "."


def _many_pairs(study: Study, gaps: Sequence[Gaps], pairs: Sequence[tuple[str, str]]) -> str:
    tally = Counter(int(outcome) for each in gaps for outcome in each.verdicts)
    total, decided = tally.total(), tally[BETTER] + tally[WORSE]
    if tally[UNDECIDED] == total:
        return f"Undecided: all {total:,} gaps between these models could be noise."
    rest = [
        f"{tally[k]:,} {w}"
        for k, w in ((EQUIVALENT, "equivalent"), (UNDECIDED, "undecided"))
        if tally[k]
    ]
    baselines, candidates = (set(side) for side in zip(*pairs, strict=True))
    if not baselines & candidates:
        counts = [f"{tally[BETTER]:,} better", f"{tally[WORSE]:,} worse", *rest]
        against = study.short[pairs[0][0]] if len(baselines) == 1 else "their baselines"
        who = study.short[pairs[0][1]] if len(candidates) == 1 else "The candidates"
        return f"{who} against {against}, in {total:,} comparisons: {wording.listing(counts)}."
    summary = f"{decided:,} of {total:,} comparisons have a clear winner"
    summary += f" ({', '.join(rest)})." if rest else "."
    wins: Counter[str] = Counter()
    for each in gaps:
        winners = [*each.second[each.verdicts == BETTER], *each.first[each.verdicts == WORSE]]
        wins.update(each.cell.models[index] for index in winners)
    for model, won in wins.most_common(1):
        if won == (len(study.models) - 1) * len(gaps):
            return f"{study.short[model]} is better than every other model. {summary}"
        if won == sum(len(each.cell.models) - 1 for each in gaps if model in each.cell.models):
            return f"{study.short[model]} wins every comparison that it is in. {summary}"
    return f"No model is clearly the best. {summary}"


def settle(study: Study, gaps: Sequence[Gaps]) -> list[str]:
    """What would settle the undecided gaps: for several, the one that is cheapest to settle."""
    waiting = [
        (each.needed[row], position, int(row))
        for position, each in enumerate(gaps)
        for row in np.flatnonzero(each.needed > 0)
    ]
    if not waiting:
        open_ = [each for each in gaps if (each.verdicts == UNDECIDED).any()]
        if open_ and open_[0].paired.any():
            units = "items" if open_[0].cell.design.clusters is None else "clusters"
            return [f"To settle it, run both models on many more {units}."]
        return ["To settle it, supply per-item results."] * bool(open_)
    _, position, row = min(waiting)
    return [settle_one(study, gaps[position], row, nearest=len(waiting) > 1)]


def settle_one(study: Study, gaps: Gaps, row: int, *, nearest: bool = False) -> str:
    cell = gaps.cell
    what = "it"
    if len(study.models) > 2:
        first, second = (study.short[cell.models[i]] for i in (gaps.first[row], gaps.second[row]))
        what = f"{second} against {first}"
    what += study.on(cell) + ", the nearest to a verdict" * nearest
    items = "items, in clusters like these," if cell.design.clusters is not None else "items"
    size = f"About {wording.about(gaps.needed[row])} {items}"
    now = f"this test has {gaps.n[row]:,.0f}"
    if gaps.rule.margin:
        return f"{size} would probably settle {what}; {now}."
    if cell.fraction and abs(gaps.estimate[row]) < NEGLIGIBLE:
        return (
            f"{size} would probably settle {what} if the true gap is one point; {now}. "
            "If a small gap would not matter, give `scorecheck compare` a --margin."
        )
    return f"{size} would probably settle {what}, if the gap is as large as it looks; {now}."
