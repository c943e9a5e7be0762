"""A comparison's headline and next step."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from scorecheck.core import wording
from scorecheck.core.reporting import every, interval_words
from scorecheck.core.result import Caveat
from scorecheck.features.compare import overall
from scorecheck.features.compare.advice import settle
from scorecheck.features.compare.overall import Overall
from scorecheck.study import Study
from scorecheck.study.checks.settings import change_under_test
from scorecheck.study.gaps import BETTER, EQUIVALENT, UNDECIDED, WORSE, Gaps
from scorecheck.study.reruns import SEPARATE

ONE_RUN = "With one run a side, the luck of training seeds was not measured."
RELATIONS = {BETTER: "better than", WORSE: "worse than", EQUIVALENT: "equivalent to"}


def pairs_of(gaps: Sequence[Gaps]) -> list[tuple[str, str]]:
    return list(
        dict.fromkeys(
            (each.cell.models[a], each.cell.models[b])
            for each in gaps
            for a, b in zip(each.first.tolist(), each.second.tolist(), strict=True)
        )
    )


def one_run_a_side(gaps: Sequence[Gaps]) -> bool:
    """Whether no model was run more than once. The epochs of a harness are one run."""
    return not any(own.level == SEPARATE for each in gaps for own in each.cell.reruns.values())


def summarise(
    study: Study, gaps: Sequence[Gaps], suites: Sequence[Overall], caveats: Sequence[Caveat]
) -> tuple[str, list[str], list[str]]:
    """The headline, the findings that back it, and the next step."""
    pairs, findings, open_ = pairs_of(gaps), list[str](), gaps
    by_suite = overall.leads(study, [each.suite for each in suites])
    if by_suite:  # a loss comes first, and otherwise the largest suite
        suite = max(suites, key=lambda each: (each.main.verdicts == WORSE).all())
        by_suite = len(suite.main) == len(pairs)
    if by_suite and not gaps[0].rule.require:
        open_ = [suite.main]
    if len(pairs) > 1:
        headline = _many_pairs(study, gaps, pairs)
        if by_suite:
            findings.append(f"Benchmark by benchmark: {headline}")
            headline = f"On {suite.main.cell.key.benchmark}: "
            headline += _many_pairs(study, [suite.main], pairs)
    else:
        baseline, candidate = (study.short[model] for model in pairs[0])
        if by_suite:
            headline, findings = _over_a_suite(study, suite, gaps, baseline, candidate)
        elif len(gaps) == 1:
            headline = _one_gap(study, gaps[0], baseline, candidate)
        else:
            headline = _one_pair(study, gaps, baseline, candidate)
        findings += [
            _one_gap(study, each.main, baseline, candidate, overall.averaged(each.suite))
            for each in suites[:3]
            if not (by_suite and each is suite)
        ]
    if change := change_under_test(study, [(g.cell, (g.first, g.second)) for g in gaps]):
        headline = f"{headline} {change}"
    twins = [c.remedy for c in caveats if c.code == "duplicate_model" and len(pairs) == 1]
    return headline, findings, twins or settle(study, open_)


def _over_a_suite(
    study: Study, suite: Overall, gaps: Sequence[Gaps], baseline: str, candidate: str
) -> tuple[str, list[str]]:
    said = [_one_gap(study, suite.main, baseline, candidate, overall.averaged(suite.suite))]
    other = overall.other_average(study, suite)
    agreed = len({int(each.verdicts[0]) for each in suite.gaps.values()}) == 1
    said += ["" if agreed else other, overall.exceptions(study, suite, gaps, candidate)]
    return " ".join(filter(None, said)), [other] if agreed and other else []


def _one_gap(study: Study, gap: Gaps, baseline: str, candidate: str, how: str = "") -> str:
    """``how`` says how an average was taken."""
    cell, outcome, estimate = gap.cell, gap.verdicts[0], gap.estimate[0]
    low, high = gap.low[0], gap.high[0]
    if np.isnan(estimate):
        return f"Undecided: {candidate} and {baseline} share no scored item."
    on = f" on {cell.key.benchmark}{how}" if cell.key.benchmark else ""
    size = wording.points(estimate, cell.fraction, np.nan_to_num(high - low))
    interval = interval_words(low, high, cell.fraction, study.options.level, signed=True)
    if outcome == EQUIVALENT:
        margin = wording.points(gap.rule.margin or 0, cell.fraction)
        said = f"{candidate} is equivalent to {baseline}{on}, within {margin} ({interval})."
    elif outcome != UNDECIDED:
        lower = "" if cell.higher_is_better else "; lower is better"
        said = f"{candidate} is {RELATIONS[outcome]} {baseline}{on}, by {size} ({interval}{lower})."
    elif estimate == 0:
        return f"Undecided: {candidate} ties with {baseline}{on}, but could differ ({interval})."
    else:
        doubt = "but no error is known" if np.isnan(low) else f"which could be noise ({interval})"
        side = "above" if estimate > 0 else "below"
        said = f"Undecided: {candidate} scores {size} {side} {baseline}{on}, {doubt}."
    return f"{said} {rate_words(gap)}".rstrip()


def rate_words(gaps: Gaps, row: int = 0) -> str:
    """A sentence on the ratio of a rare harm's rates. Empty for any other measure."""
    ratio, low, high = (each[row] for each in gaps.rate_ratios)
    if np.isnan(low):
        return ""
    what = "the rate" if not gaps.cell.higher_is_better else "the failure rate"
    if np.isinf(ratio):
        return f"That is at least {low:.2g} times {what}." if low > 1 else ""
    ends = f"{low:.2g} or more" if np.isinf(high) else f"{low:.2g} to {high:.2g}"
    return f"That is {ratio:.2g} times {what} ({ends})."


def _one_pair(study: Study, gaps: Sequence[Gaps], baseline: str, candidate: str) -> str:
    places: dict[int, list[str]] = {}
    for gap in gaps:
        places.setdefault(int(gap.verdicts[0]), []).append(study.describe(gap.cell))
    measures = every(len(gaps), "measure")
    unknown = [study.describe(gap.cell) for gap in gaps if np.isnan(gap.low[0])]
    if unknown and set(places) == {UNDECIDED}:
        rest = ", and the other gaps could be noise" if len(unknown) < len(gaps) else ""
        where = wording.listing(unknown, 3)
        return f"Undecided: no error is known for {candidate} against {baseline} on {where}{rest}."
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
    if all(np.isnan(each.low).all() for each in gaps):
        return f"Undecided: no error is known for any of the {total:,} gaps between these models."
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
