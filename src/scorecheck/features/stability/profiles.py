"""Each model across the variants, and whether a figure that was claimed for it replicates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

import numpy as np

from scorecheck.core.errors import UsageError, suggest
from scorecheck.core.options import Options
from scorecheck.core.result import brief
from scorecheck.stats import Floats, Ints
from scorecheck.stats.intervals import t_quantile
from scorecheck.stats.sparse_grid import filled_in
from scorecheck.stats.spread import Spread, mean_over
from scorecheck.study.panel import Panel

SPARSE = 0.8  # a variant that covers less of the items than this has the rest predicted
TOO_WIDE = 0.2  # an interval wider than this fits almost any claim


class ChoiceEffect(NamedTuple):
    """How far one choice, such as the template, moves a score."""

    choice: Annotated[str, brief("label")]
    range: Annotated[float, brief("error")]
    worst_level: Annotated[str, brief("text")]
    best_level: Annotated[str, brief("text")]


@dataclass(frozen=True, eq=False)
class Profile:
    """One model's scores under the variants of a panel. A figure that is unknown is NaN."""

    panel: Panel
    index: int
    variants: Ints  # those that it has
    values: Floats  # its score under each
    ends: Floats  # their intervals: low, and high
    predicted: bool
    estimate: float
    items_only: tuple[float, float]  # the interval for just these variants
    low: float
    high: float
    spread: Spread | None
    noise_range: float  # from the worst variant to the best, as noise alone would make it
    noise_premium: float  # the same, from the mean to the best
    unstable: bool = False  # the score differs between variants by more than noise

    @property
    def model(self) -> str:
        return self.panel.models[self.index]

    @property
    def worst_first(self) -> Ints:
        return np.argsort(self.panel.sign * self.values, kind="stable")

    def name(self, place: int) -> str:
        return self.panel.names[int(self.variants[place])]

    @cached_property
    def outcomes(self) -> Floats:
        """The scores that the spread is over: of the variants or, with only one, of the repeats."""
        several = len(self.values) > 1
        return self.values if several else self.panel.runs(self.index, self.variants[0])

    @property
    def extremes(self) -> tuple[float, float]:
        """The worst of the outcomes, and the best."""
        if len(self.outcomes) < 2:
            return np.nan, np.nan
        worst, *_, best = np.sort(self.outcomes)[:: self.panel.sign]
        return worst, best

    @property
    def premium(self) -> float:
        """How far the best outcome lies from the mean."""
        return self.extremes[1] - self.estimate

    @property
    def se(self) -> float:
        by_variant = self.spread.real / len(self.values) if self.spread else 0
        return float(np.sqrt(self.panel.whole.sample.se[self.index] ** 2 + by_variant))

    def sharpe(self, aversion: float) -> float:
        """The score less a charge for its spread (Sakai et al., arXiv:2408.12263).

        It is NaN except for fractions that are to be high.
        """
        outcomes, whole = self.outcomes, self.panel.whole
        top = 1 if whole.fraction else 100 if 1 < outcomes.max(initial=0) <= 100 else np.nan
        if len(outcomes) < 2 or not whole.higher_is_better or outcomes.min() < 0:
            return np.nan
        return float(self.estimate / (aversion * outcomes.std() / top + 1))

    def choice_effects(self) -> Iterator[ChoiceEffect]:
        for choice in self.panel.choices:
            levels, means = self.panel.by_level(choice, self.values, self.variants)
            if len(levels) > 1:
                worst, *_, best = np.argsort(self.panel.sign * means).tolist()
                yield ChoiceEffect(choice, float(np.ptp(means)), levels[worst], levels[best])


def widened(estimate: float, low: float, high: float, widening: float) -> tuple[float, float]:
    """An interval, with ``widening`` added to the square of each half-width."""
    root = np.sqrt(widening)
    return estimate - np.hypot(estimate - low, root), estimate + np.hypot(high - estimate, root)


def profiles_of(panel: Panel, options: Options) -> list[Profile]:
    """The profile of each model that has a score, the best first."""
    shape = (len(panel.models), len(panel.cells))
    figures = np.full((3, *shape), np.nan)
    for variant, cell in enumerate(panel.cells):
        rows = [panel.models.index(model) for model in cell.models]
        figures[:, rows, variant] = cell.summaries.estimate, *cell.interval(options.level)
    item_ends = np.array(panel.whole.interval(options.level))
    found = [
        _profile(panel, index, figures[:, index], item_ends[:, index], options)
        for index in range(shape[0])
        if not np.isnan(figures[0, index]).all()
    ]
    return sorted(found, key=lambda profile: -panel.sign * profile.estimate)


def _profile(panel: Panel, index: int, figures: Floats, ends: Floats, options: Options) -> Profile:
    itemised = panel.counts[index].any(axis=1)
    variants = np.flatnonzero(itemised if itemised.any() else ~np.isnan(figures[0]))
    figures, predicted, spread, tail = figures[:, variants], False, None, options.alpha / 2
    if itemised.any():
        scores, estimate = panel.scores[index, variants], panel.whole.sample.estimate[index]
        spread, widening = panel.spread(scores, variants, tail)
        had = ~np.isnan(scores).all(axis=0)
        if predicted := bool((~np.isnan(scores[:, had])).mean(axis=1).min() < SPARSE):
            full = filled_in(scores[:, had], fraction=panel.whole.fraction)
            values = full @ panel.design.shares(had[None])[0, had]
            figures = np.array([values, np.fmin(figures[1], values), np.fmax(figures[2], values)])
    else:  # summaries: variants share their items, so that noise is not taken to average out
        estimate, *ends_given = mean_over(figures, 1)
        ends, size = np.array(ends_given), len(variants)
        t = float(t_quantile(size, tail))
        widening = t**2 * figures[0].var(ddof=1) / size if size > 1 else 0.0
    low, high = widened(estimate, ends[0], ends[1], widening)
    if panel.whole.fraction:
        low, high = np.clip([low, high], 0, 1)
    # Where variants were run on different items, those would add noise of their own.
    by_luck = spread.by_luck(options.rng()) if spread and not predicted else (np.nan, np.nan)
    return Profile(
        panel, index, variants, figures[0], figures[1:], predicted, float(estimate),
        (ends[0], ends[1]), low, high, spread, by_luck[0], panel.sign * by_luck[1],
    )  # fmt: skip


class Claim(NamedTuple):
    """A published figure, set against a model's scores."""

    profile: Profile
    claimed: float
    status: Literal["replicates", "variant_only", "not_replicated", "undecided"]
    fitting: int  # how many variants' intervals hold it
    nearest: int  # the place, among the profile's variants, of the one that fits best


def claims_on(profiles: Sequence[Profile], claimed: Mapping[str, float | str]) -> Iterator[Claim]:
    """Each benchmark's figure against each model. A benchmark that has no name takes any."""
    for name, figure in claimed.items():
        held = [each for each in profiles if each.panel.whole.key.benchmark in (name, None)]
        if not held:
            known = sorted({str(each.panel.whole.key.benchmark) for each in profiles})
            raise UsageError(f"There is no benchmark named {name!r}.", suggest(name, known))
        yield from (_claim(profile, figure) for profile in held)


def _claim(profile: Profile, given: float | str) -> Claim:
    fraction = profile.panel.whole.fraction
    claimed, (low, high) = _figure(given, fraction), profile.items_only
    fitting = (profile.ends[0] <= claimed) & (claimed <= profile.ends[1])
    nearest = int(np.lexsort((np.abs(profile.values - claimed), ~fitting))[0])
    claim = Claim(profile, claimed, "undecided", fitting.sum(), nearest)
    inside = low <= claimed <= high
    if np.isnan(low) or (inside and fraction and high - low > TOO_WIDE):
        return claim
    if inside:
        return claim._replace(status="replicates")
    return claim._replace(status="variant_only" if fitting.any() else "not_replicated")


def _figure(given: float | str, fraction: bool) -> float:
    text = str(given).strip()
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = np.nan
    value /= 100 if fraction and (value > 1 or text.endswith("%")) else 1
    if not np.isfinite(value) or (fraction and not 0 <= value <= 1):
        raise UsageError(f"{given!r} cannot be a score here.", "Write one such as 0.637 or 63.7%.")
    return value
