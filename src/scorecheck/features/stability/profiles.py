"""Each model across the variants."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scorecheck.core import reporting as common
from scorecheck.core.options import Options
from scorecheck.core.result import Column, Table
from scorecheck.features.stability.panel import CHOICES, Panel
from scorecheck.stats import Floats, Ints
from scorecheck.stats.intervals import t_quantile
from scorecheck.stats.ranks import places
from scorecheck.stats.sparse_grid import filled_in
from scorecheck.stats.spread import Spread, mean_over

SPARSE = 0.8  # a variant that covers less of the items than this has the rest predicted
AVERSIONS = (0.0, 0.5, 1.0, 1.5, 2.0)
KEY = (Column("benchmark", "label", brief=True), Column("metric", "label", brief=True))
MODEL = Column("model", "model", brief=True)


@dataclass
class Profile:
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
    unstable: bool = False

    @property
    def model(self) -> str:
        return self.panel.models[self.index]

    @property
    def worst_first(self) -> Ints:
        return np.argsort(self.panel.sign * self.values, kind="stable")

    def name(self, place: int) -> str:
        return self.panel.names[int(self.variants[place])]

    @property
    def outcomes(self) -> Floats:
        """What the spread is over: variants or, with only one, repeats."""
        return (
            self.values if len(self.values) > 1 else self.panel.runs(self.index, self.variants[0])
        )


def widened(estimate: float, low: float, high: float, widening: float) -> tuple[float, float]:
    root = np.sqrt(widening)
    return estimate - np.hypot(estimate - low, root), estimate + np.hypot(high - estimate, root)


def profiles_of(panel: Panel, options: Options) -> list[Profile]:
    """The best first."""
    shape = (len(panel.models), len(panel.cells))
    figures = np.full((3, *shape), np.nan)
    for variant, cell in enumerate(panel.cells):
        rows = [panel.models.index(model) for model in cell.models]
        figures[:, rows, variant] = cell.summaries.estimate, *cell.interval(options.level)
    item_ends = np.array(panel.whole.interval(options.level))
    found = [
        _profile(panel, index, figures[:, index], item_ends[:, index], options.alpha / 2)
        for index in range(shape[0])
        if not np.isnan(figures[0, index]).all()
    ]
    return sorted(found, key=lambda profile: -panel.sign * profile.estimate)


def _profile(panel: Panel, index: int, figures: Floats, ends: Floats, tail: float) -> Profile:
    itemised = panel.counts[index].any(axis=1)
    variants = np.flatnonzero(itemised if itemised.any() else ~np.isnan(figures[0]))
    figures, predicted, spread = figures[:, variants], False, None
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
    return Profile(
        panel, index, variants, figures[0], figures[1:], predicted, float(estimate),
        (ends[0], ends[1]), low, high, spread,
    )  # fmt: skip


def _sharpe(profile: Profile, aversion: float) -> float:
    """Defined for fractions that are to be high (Sakai et al., arXiv:2408.12263)."""
    outcomes, whole = profile.outcomes, profile.panel.whole
    top = 1 if whole.fraction else 100 if 1 < outcomes.max(initial=0) <= 100 else np.nan
    if len(outcomes) < 2 or not whole.higher_is_better or outcomes.min() < 0:
        return np.nan
    return float(profile.estimate / (aversion * outcomes.std() / top + 1))


def _row(profile: Profile, options: Options) -> dict[str, Any]:
    panel, index, outcomes = profile.panel, profile.index, profile.outcomes
    sample, within = panel.whole.sample, panel.within[index]
    row: dict[str, Any] = panel.key | {
        "model": profile.model,
        "estimate": profile.estimate,
        "se": np.sqrt(
            sample.se[index] ** 2 + (profile.spread.real / len(outcomes) if profile.spread else 0)
        ),
        "low": profile.low,
        "high": profile.high,
        "n": sample.n[index] or None,
        "variants": len(profile.variants),
        "within_variance": mean_over(within.ravel(), 0).item(),
    }
    if len(outcomes) > 1:
        worst, best = np.sort(outcomes)[[0, -1]][:: panel.sign]
        row |= {"sd": outcomes.std(), "worst": worst, "best": best, "sharpe": _sharpe(profile, 1)}
        row |= {"premium": best - profile.estimate, "range": abs(best - worst), "over": "repeats"}
    if len(profile.variants) > 1:
        order = profile.worst_first
        row |= {"worst_variant": profile.name(order[0]), "best_variant": profile.name(order[-1])}
        row |= {"over": "variants"}
    if profile.spread:
        row |= {"p": profile.spread.p, "unstable": profile.unstable}
    if profile.spread and not profile.predicted:  # different items would add noise of their own
        by_luck = profile.spread.by_luck(options.rng())
        row |= {"noise_range": by_luck[0], "noise_premium": panel.sign * by_luck[1]}
    return row


def models_table(profiles: Sequence[Profile], options: Options) -> Table:
    columns = [
        MODEL,
        *KEY,
        *common.estimate_columns("score"),
        Column("sd", "error"),
        Column("worst", "score", brief=True),
        Column("best", "score", brief=True),
        Column("sharpe", "score"),
        Column("over", "label"),
        Column("variants", "count", brief=True),
        Column("worst_variant", "text"),
        Column("best_variant", "text"),
        Column("range", "error"),
        Column("noise_range", "error"),
        Column("p", "probability"),
        Column("unstable", "flag"),
        Column("premium", "difference"),
        Column("noise_premium", "difference"),
        Column("within_variance", "number"),
        common.UNIT,
    ]
    return Table.of("Models", columns, [_row(profile, options) for profile in profiles])


def choice_columns(panels: Sequence[Panel]) -> list[Column]:
    varied = {choice for panel in panels for choice in panel.choices} - {"variant"}
    return [Column(choice, "choice") for choice in CHOICES if choice in varied]


def levels_of(panel: Panel, variant: int) -> dict[str, str]:
    own = {choice: levels[variant] for choice, levels in panel.choices.items()}
    return own | {"variant": panel.names[variant]}


def variants_table(profiles: Sequence[Profile]) -> Table:
    rows = [
        profile.panel.key
        | levels_of(profile.panel, variant)
        | {"model": profile.model, "estimate": value, "low": low, "high": high}
        | {"n": (profile.panel.counts[profile.index, variant] > 0).sum() or None}
        | {"predicted": profile.predicted}
        for profile in profiles
        if len(profile.variants) > 1
        for variant, value, low, high in zip(
            profile.variants, profile.values, *profile.ends, strict=True
        )
    ]
    columns = [
        MODEL,
        *common.KEY,
        *common.estimate_columns("score"),
        *choice_columns([profile.panel for profile in profiles]),
        Column("predicted", "flag"),
        common.UNIT,
    ]
    return Table.of("Scores by variant", columns, rows)


def _choices(profile: Profile) -> Iterator[dict[str, Any]]:
    for choice in profile.panel.choices:
        levels, means = profile.panel.by_level(choice, profile.values, profile.variants)
        if len(levels) > 1:
            worst, *_, best = np.argsort(profile.panel.sign * means).tolist()
            yield profile.panel.key | {
                "model": profile.model,
                "choice": choice,
                "range": np.ptp(means),
                "worst_level": levels[worst],
                "best_level": levels[best],
            }


def choices_table(profiles: Sequence[Profile]) -> Table:
    columns = [
        MODEL,
        *KEY,
        Column("choice", "label", brief=True),
        Column("range", "error", brief=True),
    ]
    columns += [Column(name, "text", brief=True) for name in ("worst_level", "best_level")]
    rows = [row for each in profiles if len(each.panel.choices) > 1 for row in _choices(each)]
    return Table.of("How far each choice moves a score", [*columns, common.UNIT], rows)


def sharpe_table(groups: Sequence[Sequence[Profile]]) -> Table:
    rows = []
    for profiles in (each for each in groups if len(each) > 1):
        for aversion in AVERSIONS:
            scores = np.array([_sharpe(profile, aversion) for profile in profiles])
            rows += [
                profile.panel.key
                | {"model": profile.model, "alpha": aversion, "sharpe": score}
                | {"rank": rank}
                for profile, score, rank in zip(profiles, scores, places(scores), strict=True)
                if not np.isnan(score)
            ]
    columns = [
        MODEL,
        *KEY,
        Column("alpha", "number", brief=True),
        Column("sharpe", "score", brief=True),
    ]
    title = "Ranks as instability counts for more"
    return Table.of(title, [*columns, Column("rank", "rank", brief=True), common.UNIT], rows)
