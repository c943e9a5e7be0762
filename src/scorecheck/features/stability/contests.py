"""Each pair of models across the variants: the verdict, how often it holds, and what flips it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from scorecheck.features.stability.panel import CHOICES, Panel
from scorecheck.features.stability.profiles import Profile, widened
from scorecheck.stats import Floats, Ints
from scorecheck.stats.spread import Spread, mean_over
from scorecheck.study.gaps import BETTER, WORSE, Gaps, Rule, gaps_in

MOST_MODELS = 25  # beyond this, only the leader is set against each of the others
Pair = tuple[Profile, Profile]  # the baseline, and the candidate


@dataclass(frozen=True, eq=False)
class Contest:
    """One pair's gap under the variants that both models have."""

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
    def pair(self) -> tuple[str, str]:
        return self.baseline.model, self.candidate.model

    @property
    def holds(self) -> Ints:
        """The places of the variants that alone give the verdict of their mean."""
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
    """The named pairs; or else all, with the better model as candidate and the top pair first."""
    held = {p.model: p for p in profiles if p.panel.counts[p.index].any()}
    if named is not None:
        return [(held[a], held[b]) for a, b in named if a in held and b in held]
    pairs = [(worse, better) for better, worse in combinations(held.values(), 2)]
    return pairs if len(held) <= MOST_MODELS else pairs[: len(held) - 1]


def contest_of(pair: Pair, rule: Rule) -> Contest | None:
    """A pair's contest, on the variants and items that both have. None if there are none."""
    panel = pair[0].panel
    scores = panel.scores[[pair[0].index, pair[1].index]]
    scores[:, np.isnan(scores).any(axis=0)] = np.nan
    variants = np.flatnonzero(~np.isnan(scores[0]).all(axis=1))
    if not len(variants):
        return None
    scores = scores[:, variants]

    def gaps(rows: Floats) -> Gaps:
        """The gaps between the first half of the rows and the second."""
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
