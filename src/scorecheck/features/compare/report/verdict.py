"""A comparison's headline, and the findings that back it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from scorecheck.core import wording
from scorecheck.core.reporting import every, gap_words, interval_words
from scorecheck.features.compare.compare import Comparison, SuiteGaps
from scorecheck.features.compare.report.shared import averaged
from scorecheck.study import Study
from scorecheck.study.checks.settings import change_under_test
from scorecheck.study.gaps import (
    BETTER,
    EQUIVALENT,
    RELATIONS,
    UNDECIDED,
    VERDICTS,
    WORSE,
    Gap,
    Gaps,
)


def summarise(facts: Comparison) -> tuple[str, list[str]]:
    """The headline, and the findings that back it."""
    study, gaps, leading, findings = facts.study, facts.gaps, facts.by_suite, []
    if len(facts.pairs) > 1:
        headline = _many_pairs(study, gaps, facts.pairs)
        if leading:
            findings.append(f"Benchmark by benchmark: {headline}")
            headline = _many_pairs(study, [leading.main], facts.pairs)
            headline = f"On {leading.main.cell.key.benchmark}: {headline}"
    else:
        if leading:
            headline, findings = _over_a_suite(study, leading, [each.at(0) for each in gaps])
        elif len(gaps) == 1:
            headline = _one_gap(study, gaps[0].at(0))
        else:
            headline = _one_pair(study, [each.at(0) for each in gaps])
        others = (each for each in facts.suites[:3] if each is not leading)
        findings += [_one_gap(study, each.main.at(0), averaged(each.suite)) for each in others]
    change = change_under_test(study, [(each.cell, (each.first, each.second)) for each in gaps])
    return f"{headline} {change}".rstrip(), findings


def _over_a_suite(study: Study, suite: SuiteGaps, gaps: Sequence[Gap]) -> tuple[str, list[str]]:
    """One pair's headline and findings, where an average leads. ``gaps`` are on every measure."""
    sentences, findings = [_one_gap(study, suite.main.at(0), averaged(suite.suite))], list[str]()
    if suite.suite.by_benchmark:
        gap = suite.gaps["benchmarks"].at(0)
        figures = gap.estimate, gap.low, gap.high
        size = gap_words(figures, study.options.level, fraction=gap.cell.fraction)
        (sentences if suite.disagree[0] else findings).append(
            f"With each benchmark counting equally, the gap is {size}: {VERDICTS[gap.verdict]}."
        )
    return " ".join([*sentences, _exceptions(study, suite, gaps)]).rstrip(), findings


def _exceptions(study: Study, suite: SuiteGaps, gaps: Sequence[Gap]) -> str:
    """A sentence on where one pair's gaps go against their average. Empty if none does."""

    def named(chosen: Sequence[Gap]) -> str:
        places = [
            study.describe(gap.cell, wording.figure(gap.estimate, gap.cell.fraction, signed=True))
            for gap in sorted(chosen, key=lambda gap: gap.p)
        ]
        return wording.listing(places, 3)

    average = suite.main.at(0)
    clear = [
        f"{VERDICTS[way]} on {named(own)}"
        for way in (WORSE, BETTER)
        if way != average.verdict and (own := [gap for gap in gaps if gap.verdict == way])
    ]
    if clear:
        return f"But {study.short[average.candidate]} is clearly {', and '.join(clear)}."
    leaning = [g for g in gaps if g.cell in suite.suite.parts and g.estimate * average.estimate < 0]
    if average.verdict not in (BETTER, WORSE) or not leaning:
        return ""
    which = named(leaning) if len(leaning) <= 2 else f"{len(leaning)} of them"
    return f"It goes the other way on {which}, though not clearly."


def _one_gap(study: Study, gap: Gap, how: str = "") -> str:
    """A sentence on one gap. ``how`` says how an average was taken."""
    cell, baseline, candidate = gap.cell, study.short[gap.baseline], study.short[gap.candidate]
    if np.isnan(gap.estimate):
        return f"Undecided: {candidate} and {baseline} share no scored item."
    on = f" on {cell.key.benchmark}{how}" if cell.key.benchmark else ""
    size = wording.points(gap.estimate, cell.fraction, np.nan_to_num(gap.high - gap.low))
    ends = interval_words(gap.low, gap.high, cell.fraction, study.options.level, signed=True)
    if gap.verdict == EQUIVALENT:
        margin = wording.points(gap.gaps.rule.margin or 0, cell.fraction)
        words = f"{candidate} is equivalent to {baseline}{on}, within {margin} ({ends})."
    elif gap.verdict != UNDECIDED:
        lower = "" if cell.higher_is_better else "; lower is better"
        relation = RELATIONS[gap.verdict]
        words = f"{candidate} is {relation} {baseline}{on}, by {size} ({ends}{lower})."
    elif gap.estimate == 0:
        return f"Undecided: {candidate} ties with {baseline}{on}, but could differ ({ends})."
    else:
        doubt = "but no error is known" if np.isnan(gap.low) else f"which could be noise ({ends})"
        side = "above" if gap.estimate > 0 else "below"
        words = f"Undecided: {candidate} scores {size} {side} {baseline}{on}, {doubt}."
    return f"{words} {rate_words(gap.gaps)}".rstrip()


def rate_words(gaps: Gaps) -> str:
    """A sentence on the ratio of one pair's rates of a rare harm. Empty for any other measure."""
    ratio, low, high = (each[0] for each in gaps.rate_ratios)
    if np.isnan(low):
        return ""
    what = "the rate" if not gaps.cell.higher_is_better else "the failure rate"
    if np.isinf(ratio):
        return f"That is at least {low:.2g} times {what}." if low > 1 else ""
    ends = f"{low:.2g} or more" if np.isinf(high) else f"{low:.2g} to {high:.2g}"
    return f"That is {ratio:.2g} times {what} ({ends})."


def _one_pair(study: Study, gaps: Sequence[Gap]) -> str:
    """A sentence on one pair's gaps on several measures."""
    baseline, candidate = study.short[gaps[0].baseline], study.short[gaps[0].candidate]
    places: dict[int, list[str]] = {}
    for gap in gaps:
        places.setdefault(gap.verdict, []).append(study.describe(gap.cell))
    measures = every(len(gaps), "measure")
    unknown = [study.describe(gap.cell) for gap in gaps if np.isnan(gap.low)]
    if unknown and set(places) == {UNDECIDED}:
        rest = ", and the other gaps could be noise" if len(unknown) < len(gaps) else ""
        where = wording.listing(unknown, 3)
        return f"Undecided: no error is known for {candidate} against {baseline} on {where}{rest}."
    if set(places) == {UNDECIDED}:
        return (
            f"Undecided: on {measures}, the gap between {candidate} and {baseline} could be noise."
        )
    if len(places) == 1:
        margin = wording.points(gaps[0].gaps.rule.margin or 0, gaps[0].cell.fraction)
        within = f", within {margin}" if EQUIVALENT in places else ""
        return f"{candidate} is {RELATIONS[next(iter(places))]} {baseline} on {measures}{within}."
    parts: list[str] = []
    for outcome in (BETTER, WORSE, EQUIVALENT, UNDECIDED):
        if named := places.get(outcome):
            where = wording.listing(named) if len(gaps) <= 4 else str(len(named))
            if parts:
                parts.append(f"{VERDICTS[outcome]} on {where}")
            else:
                of = f" of {len(gaps)} measures" if len(gaps) > 4 else ""
                parts.append(f"{candidate} is {RELATIONS[outcome]} {baseline} on {where}{of}")
    return "; ".join(parts) + "."


def _many_pairs(study: Study, gaps: Sequence[Gaps], pairs: Sequence[tuple[str, str]]) -> str:
    tally = Counter(int(outcome) for each in gaps for outcome in each.verdicts)
    total, decided = tally.total(), tally[BETTER] + tally[WORSE]
    if all(np.isnan(each.low).all() for each in gaps):
        return f"Undecided: no error is known for any of the {total:,} gaps between these models."
    if tally[UNDECIDED] == total:
        return f"Undecided: all {total:,} gaps between these models could be noise."
    rest = [f"{tally[kind]:,} {VERDICTS[kind]}" for kind in (EQUIVALENT, UNDECIDED) if tally[kind]]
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
