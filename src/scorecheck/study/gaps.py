"""Gaps between models in each cell, corrected together, and the verdicts that follow."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from scorecheck.core.errors import UsageError
from scorecheck.core.options import Require
from scorecheck.data.measures import names_for
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.dependence import run_effect
from scorecheck.stats.multiple import bonferroni
from scorecheck.stats.paired import (
    Tests,
    against_rare_values,
    against_run_effects,
    is_binary,
    is_fraction,
    paired_gaps,
)
from scorecheck.stats.power import Test, items_needed
from scorecheck.stats.resample import bootstrap_gaps
from scorecheck.stats.sample import Design, Sample, ratio
from scorecheck.stats.sequential import as_one_look, look_level, over_all_looks, sequential_gaps
from scorecheck.stats.unpaired import unpaired_gaps
from scorecheck.study.cell import SEPARATE, Cell

UNDECIDED, BETTER, WORSE, EQUIVALENT = range(4)
VERDICTS = ("undecided", "better", "worse", "equivalent")
RELATIONS = {BETTER: "better than", WORSE: "worse than", EQUIVALENT: "equivalent to"}
MOST_COMPARISONS = 500_000  # held at once: every pair of 1,000 models on one measure
NEGLIGIBLE = 0.01  # with no margin given, no test is sized for a gap below one point
OTHERS = ""  # among the measures' own rules, the name of the rule for all the rest
_TYPICAL_SIZE = 200  # of a test whose size is not given; repeated looks hardly depend on it
RARE_HARM, RARE_FAILURE = 0.1, 0.05  # rates, up to which a ratio says more than a gap
WELL_OUTSIDE = 1.5  # times the distance from a gap to the end of its interval
GOOD_PART = 0.25  # of the gap


class Requirement(TypedDict):
    """What a gate asks of one measure."""

    require: Require
    margin: float | None


@dataclass(frozen=True)
class Rule:
    """How gaps are judged. ``family`` is the number of comparisons made in all."""

    alpha: float
    family: int
    margin: float | None = None
    resamples: int | None = None
    seed: int = 0
    sequential: bool = False  # valid under repeated looks
    require: Require | None = None  # what a gate asks
    measures: Mapping[str, Requirement] = field(default_factory=dict)  # in its place, by name

    @property
    def analytic(self) -> Self:
        """The same rule with no bootstrap, for gaps that are tested again."""
        return replace(self, resamples=None)

    def on(self, cell: Cell) -> "Rule":
        """The rule for one measure. One that names its metric goes before its benchmark's."""
        names = (*names_for(cell.key[:2]), OTHERS)
        own = next((self.measures[name] for name in names if name in self.measures), None)
        return self if own is None else replace(self, **own)


class Gap(NamedTuple):
    """The candidate's score less the baseline's: one ``row`` of some ``gaps``."""

    gaps: "Gaps"
    row: int
    cell: Cell
    baseline: str
    candidate: str
    verdict: int
    estimate: float
    se: float
    low: float
    high: float
    n: float
    p: float
    p_adjusted: float

    @property
    def models(self) -> tuple[str, str]:
        return self.baseline, self.candidate

    @property
    def places(self) -> tuple[int, int]:
        """The places of its two models in its cell."""
        return int(self.gaps.first[self.row]), int(self.gaps.second[self.row])

    @property
    def decided(self) -> bool:
        return self.verdict != UNDECIDED

    @property
    def toward_better(self) -> tuple[float, float]:
        """The interval, turned so that positive favours the candidate."""
        return (self.low, self.high) if self.cell.higher_is_better else (-self.high, -self.low)

    @property
    def figures(self) -> dict[str, Any]:
        """Its fields, as the columns of a table."""
        return self._asdict() | {"verdict": VERDICTS[self.verdict]}


@dataclass(frozen=True)
class Gaps:
    """Second minus first, for some pairs of a cell's models."""

    cell: Cell
    rule: Rule
    first: Ints
    second: Ints
    paired: Bools
    estimate: Floats
    se: Floats
    low: Floats
    high: Floats
    n: Floats
    p: Floats
    p_adjusted: Floats
    variance: Floats
    ups: Floats
    downs: Floats
    units: Floats
    unseen_distance: Floats
    run_variance: Floats  # what whole runs add to ``variance``, which is over items

    def __len__(self) -> int:
        return len(self.first)

    def at(self, row: int) -> Gap:
        pair = self.cell.models[self.first[row]], self.cell.models[self.second[row]]
        figures = (float(getattr(self, name)[row]) for name in Gap._fields[6:])
        return Gap(self, row, self.cell, *pair, int(self.verdicts[row]), *figures)

    def toward_better(self) -> tuple[Floats, Floats]:
        """The intervals, turned so that positive favours the second."""
        return (self.low, self.high) if self.cell.higher_is_better else (-self.high, -self.low)

    @cached_property
    def verdicts(self) -> NDArray[np.int64]:
        low, high = self.toward_better()
        margin = self.rule.margin or 0.0
        within = (low > -margin) & (high < margin)
        return np.select([within, low > 0, high < 0], [EQUIVALENT, BETTER, WORSE], UNDECIDED)

    def not_worse(self) -> Bools:
        return self.toward_better()[0] > -(self.rule.margin or 0.0)

    @cached_property
    def passes(self) -> Bools:
        """Which gaps meet the gate's rule. With no gate, none does."""
        match self.rule.require:
            case "better":
                return np.asarray(self.verdicts == BETTER)
            case "not-worse":
                return self.not_worse()
            case "not-clearly-worse":
                unchanged = (self.n > 0) & (self.ups + self.downs == 0)  # it may have no interval
                return np.asarray((self.toward_better()[1] >= -(self.rule.margin or 0)) | unchanged)
        return np.zeros(len(self), dtype=bool)

    def distorted(self, shift: Floats | float) -> Bools:
        """Whether a shift takes each gap well outside its interval, and by a good part of it."""
        room = np.where(np.greater(shift, 0), self.high - self.estimate, self.estimate - self.low)
        size = np.abs(shift)
        return np.asarray((size > WELL_OUTSIDE * room) & (size > GOOD_PART * np.abs(self.estimate)))

    def moved(self, by: Floats | float) -> Self:
        changed = self.ups + np.not_equal(by, 0)  # a gap that moves has an item that changed
        low, high = self.low + by, self.high + by
        return replace(self, estimate=self.estimate + by, low=low, high=high, ups=changed)

    def take(self, rows: Ints) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _BY_PAIR})

    def where(self, chosen: Bools, other: Self) -> Self:
        """These figures in the chosen rows, and another's for the same pairs in the rest."""
        figures = {n: np.where(chosen, getattr(self, n), getattr(other, n)) for n in _FIGURES}
        return replace(self, **figures)

    @staticmethod
    def concat(parts: Sequence["Gaps"]) -> "Gaps":
        joined = {n: np.concatenate([getattr(each, n) for each in parts]) for n in _BY_PAIR}
        return replace(parts[0], **joined)  # type: ignore[arg-type]

    @cached_property
    def needed(self) -> Floats:
        """Items that would probably (80%) settle each undecided gap, if it is as observed.

        That would be a second look, so it is for the sequential test. It is NaN where whole runs
        differ so much that items alone would not do.
        """
        size = self._to_settle
        how = {"alpha": as_one_look(self.rule.alpha / self.rule.family), "power": 0.8}
        needed = np.full(len(self), np.nan)
        open_ = (self.verdicts == UNDECIDED) & ~np.isnan(self.se) & (self.n > 0)
        open_ &= np.isnan(self.runs_needed)
        guarded = ~np.isnan(self.unseen_distance)
        for rows in filter(np.any, (open_ & guarded, open_ & ~guarded)):
            test = Test(exact=self.cell.fraction)
            if guarded[rows].all():
                rare = self.cell.rare_fall(self.first[rows], self.second[rows])
                test = Test(
                    unseen_distance=self.unseen_distance[rows],
                    unit=self.n[rows] / self.units[rows],
                    rare=rare,
                )
            needed[rows] = items_needed((self.variance * self.n)[rows], size[rows], test, **how)
        return np.asarray(np.maximum(needed, self.n + 1))

    @property
    def cost(self) -> Floats:
        """The items that each gap needs; infinite if items are not what it needs."""
        return np.where(self.needed > 0, self.needed, np.inf)

    @cached_property
    def runs_needed(self) -> Floats:
        """Runs of each model at which their own luck would no longer hide an undecided gap.

        It is NaN where they are enough already.
        """
        if not self.cell.reruns:
            return np.full(len(self), np.nan)
        now = np.minimum(*(self.cell.run_spread.count[side] for side in (self.first, self.second)))
        alpha = as_one_look(self.rule.alpha / self.rule.family)
        variance = np.where(self.run_variance > 0, 2 * self.run_variance * now, np.nan)
        needed = 2 + items_needed(variance, self._to_settle, Test(), alpha=alpha, power=0.8)
        return np.where((self.verdicts == UNDECIDED) & (needed > now + 2), needed, np.nan)

    @property
    def _to_settle(self) -> Floats:
        size = np.abs(self.estimate)
        if margin := self.rule.margin:  # whichever is nearer: a real gap, or equivalence
            size = np.maximum(size, margin - size)
        elif self.cell.fraction:
            size = np.maximum(size, NEGLIGIBLE)
        return np.where(size > 0, size, np.nan)

    @cached_property
    def rate_ratios(self) -> tuple[Floats, Floats, Floats]:
        """For a rare harm or failure, the second model's rate over the first's, and its limits.

        The gap's limits are turned into ratios at the two models' mean rate, so the interval
        excludes 1 just when the gap's excludes 0. All three are NaN for any other measure.
        """
        cell = self.cell
        before, after = (1 - mean if cell.higher_is_better else mean for mean in self.means)
        counted = cell.measure.countable if not cell.itemised.any() else is_binary(cell.row_scores)
        rarest = RARE_FAILURE if cell.higher_is_better else RARE_HARM
        rare = (np.minimum(before, after) <= rarest) & (before + after > 0)
        rare &= cell.fraction and (counted or not cell.higher_is_better)
        low, high = self.toward_better()
        found = [
            np.maximum(ratio(before + after + rise, before + after - rise, np.inf), 0)
            for rise in (after - before, -high, -low)
        ]
        estimate, least, most = (np.where(rare & ~np.isnan(low), each, np.nan) for each in found)
        return estimate, least, most

    @cached_property
    def means(self) -> tuple[Floats, Floats]:
        """The two models' scores on the items that they share."""
        cell = self.cell
        first = cell.summaries.estimate[self.first]
        missing = np.isnan(cell.scores)
        for row in np.flatnonzero(self.paired & (self.n < cell.sample.n[self.first])):
            shared = ~(missing[self.first[row]] | missing[self.second[row]])
            shares = cell.design.shares(shared[None])[0]
            first[row] = ratio(shares[shared] @ cell.scores[self.first[row], shared], shares.sum())
        second = cell.summaries.estimate[self.second]
        whole = ~self.paired | (self.n == cell.sample.n[self.second])
        return first, np.where(whole, second, first + self.estimate)


_BY_PAIR = [each.name for each in fields(Gaps)][2:]
_FIGURES = _BY_PAIR[3:]


def pairs_of(gaps: Sequence[Gaps]) -> list[tuple[str, str]]:
    """The (baseline, candidate) pairs that some gaps are between, each once."""
    pairs = (
        (each.cell.models[a], each.cell.models[b])
        for each in gaps
        for a, b in zip(each.first.tolist(), each.second.tolist(), strict=True)
    )
    return [*dict.fromkeys(pairs)]


def one_run_a_side(gaps: Sequence[Gaps]) -> bool:
    """Whether no model was run more than once. The epochs of a harness are one run."""
    return not any(own.level == SEPARATE for each in gaps for own in each.cell.reruns.values())


def pairs_in(cell: Cell, pairs: Sequence[tuple[str, str]] | None) -> tuple[Ints, Ints]:
    """The given pairs that a cell holds, or all of its pairs."""
    if pairs is None:
        first, second = np.triu_indices(len(cell.models), 1)
        return first, second
    index = {model: position for position, model in enumerate(cell.models)}
    held = [(index[a], index[b]) for a, b in pairs if a in index and b in index]
    first, second = np.array(held, dtype=np.int64).reshape(-1, 2).T
    return first, second


def holds_a_pair(cell: Cell, pairs: Sequence[tuple[str, str]] | None) -> bool:
    return len(cell.models) > 1 if pairs is None else len(pairs_in(cell, pairs)[0]) > 0


def count_pairs(cells: Sequence[Cell]) -> int:
    return sum(math.comb(len(cell.models), 2) for cell in cells)


def all_gaps(
    cells: Sequence[Cell], pairs: Sequence[tuple[str, str]] | None, rule: Rule
) -> list[Gaps]:
    """The gaps of the given pairs, or of all, in every cell, corrected as one family."""
    chosen = [(cell, *pairs_in(cell, pairs)) for cell in cells]
    rule = replace(rule, family=sum(len(first) for _, first, _ in chosen))
    return [gaps_in(cell, first, second, rule) for cell, first, second in chosen if len(first)]


def gaps_in(
    cell: Cell, first: Ints, second: Ints, rule: Rule, design: Design | None = None
) -> Gaps:
    """Test the gaps between some of a cell's models, which are given by their places in it."""
    rule, design = rule.on(cell), design or cell.gap_design
    figures = {name: np.full(len(first), np.nan) for name in _FIGURES}
    paired = cell.itemised[first] & cell.itemised[second]
    equal = design.weights is None and not design.equal_strata
    betting = rule.sequential and paired.all() and equal and is_fraction(cell.scores)
    alpha, family = rule.alpha, rule.family
    if rule.sequential:
        n = float(np.nan_to_num(np.fmax.reduce(cell.summaries.n), nan=_TYPICAL_SIZE))
        alpha, family = look_level(alpha / family, max(n, 1)), 1

    def record(rows: Bools, *sources: object) -> None:
        for source in sources:
            for name in _FIGURES:
                if hasattr(source, name):
                    figures[name][rows] = getattr(source, name)

    if paired.any():
        a, b = first[paired], second[paired]
        if rule.resamples:
            sample, tests = _bootstrap(cell, a, b, design, rule)
        else:
            sample, tests = paired_gaps(cell.scores, a, b, design, alpha=alpha, family=family)
        if cell.scale.bounded and not (cell.binary and design.plain):
            fall, rise = cell.rare_fall(a, b), cell.rare_fall(b, a)
            draws = np.minimum.reduce([sample.n, *(cell.draws(design)[side] for side in (a, b))])
            tests = against_rare_values(tests, sample.estimate, draws, fall, rise, alpha, family)
        record(paired, sample, tests)
    if not paired.all():
        a, b, scores = first[~paired], second[~paired], cell.summaries
        record(~paired, _of_summaries(cell, a, b, alpha, family))
        figures["estimate"][~paired] = scores.estimate[b] - scores.estimate[a]
        figures["se"][~paired] = np.hypot(scores.se[a], scores.se[b])
        figures["variance"][~paired] = figures["se"][~paired] ** 2
        figures["n"][~paired] = np.minimum(scores.n[a], scores.n[b])
    gaps = _with_runs(Gaps(cell, rule, first, second, paired, **figures), alpha, family)
    if rule.sequential:
        p = over_all_looks(gaps.p, max(n, 1))
        gaps = replace(gaps, p=p, p_adjusted=bonferroni(p, rule.family))
    if betting:  # which is exact, and stands unless whole runs differ
        sample, tests = sequential_gaps(
            cell.scores, first, second, design, alpha=rule.alpha, family=rule.family
        )
        exact = {name: getattr(tests, name) for name in ("low", "high", "p", "p_adjusted")}
        gaps = gaps.where(gaps.run_variance > 0, replace(gaps, estimate=sample.estimate, **exact))
    return _within_scale(gaps)


def gaps_between(cell: Cell, scores: Floats, models: list[str], rule: Rule) -> Gaps:
    """Test other ``scores`` on a cell's items: each row of the second half against the first's."""
    rows = np.arange(len(scores) // 2)
    return gaps_in(replace(cell, scores=scores, models=models), rows, len(rows) + rows, rule)


def _of_summaries(cell: Cell, a: Ints, b: Ints, alpha: float, family: int) -> Tests:
    """Unpaired tests. Those of fractions are guarded against a rare value, as items would be."""
    scores = cell.summaries
    tests = unpaired_gaps(scores, a, b, alpha=alpha, family=family)
    if not cell.fraction or cell.measure.open_ended:
        return tests
    gap, n = scores.estimate[b] - scores.estimate[a], np.minimum(scores.n[a], scores.n[b])
    bare = np.isnan(scores.top[a] + scores.top[b]) & (n > 0)
    fall, rise = (
        np.maximum(scores.estimate[y], 1 - scores.estimate[x]) for x, y in ((a, b), (b, a))
    )
    guarded = against_rare_values(tests, gap, np.where(bare, n, 1), fall, rise, alpha, family)
    both = ((name, own, getattr(tests, name)) for name, own in vars(guarded).items())
    return Tests(**{name: np.where(bare, own, plain) for name, own, plain in both})


def _with_runs(gaps: Gaps, alpha: float, family: int) -> Gaps:
    """Allow for an effect of the whole run. Summaries with no error have that one alone."""
    if not gaps.cell.reruns:
        return replace(gaps, run_variance=np.zeros(len(gaps)))
    sides = [gaps.cell.run_spread.take(models) for models in (gaps.first, gaps.second)]
    effect = run_effect(*sides)
    alone = ~gaps.paired & np.isnan(gaps.low) & (effect.variance > 0)
    alone &= np.minimum(sides[0].count, sides[1].count) > 1
    low, high = (np.where(alone, gaps.estimate, end) for end in (gaps.low, gaps.high))
    p, adjusted, variance, se = (
        np.where(alone, 0.0, own) for own in (gaps.p, gaps.p_adjusted, gaps.variance, gaps.se)
    )
    tests = Tests(low, high, p, adjusted, gaps.unseen_distance)
    tests = against_run_effects(tests, gaps.estimate, variance, effect, alpha, family)
    se = np.sqrt(se**2 + effect.variance)
    return replace(gaps, **vars(tests), se=se, variance=variance, run_variance=effect.variance)


def _within_scale(gaps: Gaps) -> Gaps:
    """No gap is wider than its scale."""
    cell = gaps.cell
    if not (cell.fraction or (cell.scale.bounded and cell.itemised.all())):
        return gaps
    span = cell.scale.top - cell.scale.bottom
    return replace(gaps, low=np.clip(gaps.low, -span, span), high=np.clip(gaps.high, -span, span))


def _bootstrap(cell: Cell, a: Ints, b: Ints, design: Design, rule: Rule) -> tuple[Sample, Tests]:
    assert rule.resamples
    used, inverse = np.unique(np.concatenate([a, b]), return_inverse=True)
    missing = np.isnan(cell.scores[used])
    shared = ~missing.any(axis=0)
    if (missing.any(axis=0) != missing.all(axis=0)).any():
        raise UsageError(
            "The bootstrap needs every model to have a score on the same items.",
            "Leave out --resamples: the default test pairs whatever items two models share.",
        )
    least = int(np.ceil(10 * rule.family / len(a) / rule.alpha))
    if rule.resamples < least:
        raise UsageError(
            f"{rule.resamples} resamples are too few for this level and this many comparisons.",
            f"Use --resamples {max(least, 9999)}.",
        )
    return bootstrap_gaps(
        cell.scores[np.ix_(used, shared)],
        inverse[: len(a)],
        inverse[len(a) :],
        design.take(shared),
        alpha=rule.alpha,
        family=rule.family,
        resamples=rule.resamples,
        rng=np.random.default_rng(rule.seed),
    )
