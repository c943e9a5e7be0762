"""Gaps across the variants: between each pair of models, and between a question's wordings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from scorecheck.features.stability.profiles import Profile, widened
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.ranks import kendall_tau
from scorecheck.stats.spread import Spread, mean_over
from scorecheck.study.gaps import BETTER, WORSE, Gap, Gaps, Rule, gaps_between
from scorecheck.study.panel import CHOICES, Panel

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
    def gap(self) -> Gap:
        """The general gap, in the cell that holds every variant's replies."""
        first, second = np.array([[self.baseline.index], [self.candidate.index]])
        return replace(self.general, cell=self.panel.whole, first=first, second=second).at(0)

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
    scores, cell = scores[:, variants], replace(panel.whole, reported={})

    as_run = gaps_between(cell, mean_over(scores, 1), [p.model for p in pair], rule)
    spread, widening = panel.spread(scores[1] - scores[0], variants, rule.alpha / rule.family / 2)
    ends = np.array(widened(as_run.estimate[0], as_run.low[0], as_run.high[0], widening))
    ends = np.clip(ends, -1, 1) if panel.whole.fraction else ends
    se = np.sqrt(as_run.se**2 + (spread.real / len(variants) if spread else 0))
    general = replace(as_run, low=ends[:1], high=ends[1:], se=se)
    names = [profile.model for profile in pair for _ in variants]
    each = gaps_between(cell, np.concatenate(scores), names, rule)
    return Contest(panel, *pair, variants, each, as_run, general, spread)


class Drop(NamedTuple):
    """One model's score on the original questions, less that on their paraphrases."""

    panel: Panel
    model: str
    gap: Gap
    original: float
    reworded: float
    tau: float | None  # between the models' rankings on the two
    written_by: str | None


def _reworded(panel: Panel) -> Bools:
    """Which variants are paraphrases: by a column ``paraphrase``, or else by their names."""
    if levels := panel.choices.get("paraphrase"):
        return np.array([x.lower() not in ("original", "0", "none", "false", "no") for x in levels])
    return np.array([bool(re.search("(?i)paraphras|reword|rephras", name)) for name in panel.names])


def drops_in(panel: Panel, alpha: float) -> list[Drop]:
    reworded = _reworded(panel)
    if reworded.all() or not reworded.any():
        return []
    sides = np.array([mean_over(panel.scores[:, kind], 1) for kind in (reworded, ~reworded)])
    sides[:, np.isnan(sides).any(axis=0)] = np.nan
    models = np.flatnonzero(~np.isnan(sides[0]).all(axis=1))
    if not (size := len(models)):
        return []
    names = [panel.models[index] for index in models]
    cell, rows = replace(panel.whole, reported={}), panel.whole.rows
    gaps = gaps_between(cell, np.concatenate(sides[:, models]), names * 2, Rule(alpha, size))
    writers = rows["written_by"].drop_nulls().unique().to_list() if "written_by" in rows else []
    written_by, (after, before) = ", ".join(sorted(map(str, writers))) or None, gaps.means
    tau = kendall_tau(after, before) if size > 2 else None
    return [
        Drop(panel, name, gaps.at(row), before[row], after[row], tau, written_by)
        for row, name in enumerate(names)
    ]
