"""Each pair of models across the variants: the verdict, how often it holds, and what flips it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from scorecheck.core import reporting as common
from scorecheck.core.result import Column, Table
from scorecheck.features.stability.panel import CHOICES, Panel
from scorecheck.features.stability.profiles import KEY, Profile, choice_columns, levels_of, widened
from scorecheck.stats import Floats, Ints
from scorecheck.stats.spread import Spread, mean_over
from scorecheck.study.gaps import BETTER, UNDECIDED, VERDICTS, WORSE, Gaps, Rule, gaps_in

MOST_MODELS = 25  # beyond this, only the leader is set against each of the others
Pair = tuple[Profile, Profile]  # the baseline, and the candidate


@dataclass
class Contest:
    panel: Panel
    baseline: Profile
    candidate: Profile
    variants: Ints
    each: Gaps  # under each variant, as someone who ran only that would find
    as_run: Gaps  # in the mean of these variants
    general: Gaps  # the same, allowing for variants not tried
    spread: Spread | None
    unstable: bool = False  # the gap differs between variants by more than noise

    @property
    def holds(self) -> Ints:
        return np.flatnonzero(self.each.verdicts == self.as_run.verdicts[0])

    @property
    def flips(self) -> bool:
        return self.unstable and len(self.holds) < len(self.variants)

    @property
    def reverses(self) -> bool:
        """Whether one variant shows a winner, and another leans clearly or really the other way."""
        return self.unstable and {BETTER, WORSE} <= set(self.each.verdicts.tolist())

    @property
    def adversity(self) -> Floats:
        """How far each variant pulls against the verdict; with none, away from it."""
        gaps = self.each.estimate
        if self.as_run.verdicts[0] in (BETTER, WORSE):
            return np.asarray(-np.sign(self.as_run.estimate[0]) * gaps)
        differing = np.where(self.each.verdicts != self.as_run.verdicts[0], np.abs(gaps), 0)
        return np.asarray(np.sign(gaps[differing.argmax()]) * gaps)

    @property
    def culprit(self) -> tuple[str, str]:
        """The choice that moves the gap most, and its most adverse level."""
        choice, levels, means = self.panel.main_choice(self.adversity, self.variants)
        return CHOICES[choice], levels[int(means.argmax())]


def pairs_among(profiles: Sequence[Profile], named: Sequence[tuple[str, str]] | None) -> list[Pair]:
    """Unless they are named, the better model is the candidate and the top pair comes first."""
    held = {p.model: p for p in profiles if p.panel.counts[p.index].any()}
    if named is not None:
        return [(held[a], held[b]) for a, b in named if a in held and b in held]
    pairs = [(worse, better) for better, worse in combinations(held.values(), 2)]
    return pairs if len(held) <= MOST_MODELS else pairs[: len(held) - 1]


def contest_of(pair: Pair, rule: Rule) -> Contest | None:
    """On the cells that both models have."""
    panel = pair[0].panel
    scores = panel.scores[[pair[0].index, pair[1].index]]
    scores[:, np.isnan(scores).any(axis=0)] = np.nan
    variants = np.flatnonzero(~np.isnan(scores[0]).all(axis=1))
    if not len(variants):
        return None
    scores = scores[:, variants]

    def gaps(rows: Floats) -> Gaps:
        """Between the first half of the rows and the second."""
        half = len(rows) // 2
        names = [profile.model for profile in pair for _ in range(half)]
        cell = replace(panel.whole, scores=rows, models=names, reported={})
        return gaps_in(cell, np.arange(half), half + np.arange(half), rule)

    as_run = gaps(mean_over(scores, 1))
    spread, widening = panel.spread(scores[1] - scores[0], variants, rule.alpha / rule.family / 2)
    ends = np.array(widened(as_run.estimate[0], as_run.low[0], as_run.high[0], widening))
    ends = np.clip(ends, -1, 1) if panel.whole.fraction else ends
    se = np.sqrt(as_run.se**2 + (spread.real / len(variants) if spread else 0))
    general = replace(as_run, low=ends[:1], high=ends[1:], se=se)
    return Contest(panel, *pair, variants, gaps(np.concatenate(scores)), as_run, general, spread)


def _about(contest: Contest) -> dict[str, Any]:
    return contest.panel.key | {
        "baseline": contest.baseline.model,
        "candidate": contest.candidate.model,
    }


def _figures(gaps: Gaps, row: int = 0) -> dict[str, Any]:
    figures = {name: getattr(gaps, name)[row] for name in ("estimate", "se", "low", "high", "n")}
    return figures | {"verdict": VERDICTS[gaps.verdicts[row]]}


_PAIR = (Column("baseline", "model", brief=True), Column("candidate", "model", brief=True))
_VERDICT = Column("verdict", "verdict", brief=True)


def pairs_table(contests: Sequence[Contest]) -> Table:
    rows = [
        _about(each)
        | _figures(each.general)
        | {f"as_run_{name}": value for name, value in _figures(each.as_run).items()}
        | {f"n_{VERDICTS[v]}": (each.each.verdicts == v).sum() for v in (BETTER, WORSE, UNDECIDED)}
        | {
            "variants": len(each.variants),
            "share": len(each.holds) / len(each.variants),
            "p_varies": each.spread and each.spread.p,
            "flipped_by": " ".join(each.culprit) if each.flips else None,
            "worst_variant": each.panel.names[each.variants[each.adversity.argmax()]],
        }
        for each in contests
    ]
    columns = [
        *_PAIR,
        *KEY,
        *common.estimate_columns("difference"),
        _VERDICT,
        Column("as_run_low", "difference"),
        Column("as_run_high", "difference"),
        Column("as_run_verdict", "verdict"),
        Column("variants", "count", brief=True),
        Column("share", "number", brief=True),
        *(Column(f"n_{name}", "count") for name in ("better", "worse", "undecided")),
        Column("p_varies", "probability"),
        Column("flipped_by", "text", brief=True),
        Column("worst_variant", "text"),
        common.UNIT,
    ]
    return Table.of("Pairs", columns, rows)


def gaps_table(contests: Sequence[Contest]) -> Table:
    rows = [
        _about(each) | levels_of(each.panel, variant) | _figures(each.each, row)
        for each in contests
        if len(each.variants) > 1
        for row, variant in enumerate(each.variants)
    ]
    columns = [*_PAIR, *common.KEY, *common.estimate_columns("difference"), _VERDICT]
    columns += choice_columns([each.panel for each in contests])
    return Table.of("Gaps by variant", [*columns, common.UNIT], rows)
