"""Stability, as a result."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from scorecheck.core.reporting import KEY, UNIT, columns, conclude, estimate_columns
from scorecheck.core.result import Chart, Column, Result, Row, Table, cells_of, columns_of
from scorecheck.features.stability import verdict
from scorecheck.features.stability.contests import Contest
from scorecheck.features.stability.profiles import ChoiceEffect, Claim, Profile
from scorecheck.features.stability.reruns import Rerun
from scorecheck.features.stability.stability import Stability
from scorecheck.features.stability.variance import Doubling, sources_in
from scorecheck.stats.ranks import places
from scorecheck.stats.spread import mean_over
from scorecheck.study import gate
from scorecheck.study.checks import flaws_table
from scorecheck.study.gaps import BETTER, UNDECIDED, VERDICTS, WORSE
from scorecheck.study.panel import CHOICES, Panel

METHOD = (
    "A model's estimate is the mean over items of each item's mean over variants, repeats averaged "
    "first. Its interval, and a pair's, add the variation between variants to that between items, "
    "as if the variants were a sample of those that could have been tried. sd divides by the "
    "number of variants, and sharpe is mean / (sd + 1). share is of the variants that alone give "
    "the verdict of their mean. Instability is tested within items, allowing for every model and "
    "pair."
)
AVERSIONS = (0.0, 0.5, 1.0, 1.5, 2.0)
_MEASURE = KEY[:2]
_MODEL = Column("model", "model", brief=True)
_PAIR = columns("model", "baseline", "candidate", brief=True)
_GAP = (*estimate_columns("difference"), Column("verdict", "verdict", brief=True))
_PREDICTED = Column("predicted", "flag")
_MODELS = (
    *estimate_columns("score"),
    Column("sd", "error"),
    *columns("score", "worst", "best", brief=True),
    Column("sharpe", "score"),
    Column("over", "label"),
    Column("variants", "count", brief=True),
    *columns("text", "worst_variant", "best_variant"),
    *columns("error", "range", "noise_range"),
    Column("p", "probability"),
    Column("unstable", "flag"),
    *columns("difference", "premium", "noise_premium"),
    Column("within_variance", "number"),
)
_PAIRS = (
    *_PAIR,
    *_MEASURE,
    *_GAP,
    *columns("difference", "as_run_low", "as_run_high"),
    Column("as_run_verdict", "verdict"),
    Column("variants", "count", brief=True),
    Column("share", "number", brief=True),
    *columns("count", "n_better", "n_worse", "n_undecided"),
    Column("p_varies", "probability"),
    Column("flipped_by", "text", brief=True),
    Column("worst_variant", "text"),
    UNIT,
)
_VARIANCE = (
    *_MEASURE,
    Column("source", "label", brief=True),
    *columns("number", "variance", "share", brief=True),
    Column("df", "count"),
    Column("mean_square", "number"),
)
_DROPS = (
    *columns("score", "original", "reworded", brief=True),
    *estimate_columns("difference"),
    Column("tau", "number"),
    Column("written_by", "label"),
)
_SPENDING = (*_MEASURE, Column("about", "label", brief=True), *columns_of(Doubling), UNIT)
_SHARPE = (
    Column("alpha", "number", brief=True),
    Column("sharpe", "score", brief=True),
    Column("rank", "rank", brief=True),
)
_CLAIMS = (
    *columns("score", "claimed", "estimate", "low", "high", brief=True),
    *columns("text", "status", "variant", brief=True),
    Column("nearest", "score"),
    *columns("count", "fitting", "variants"),
)


def report(facts: Stability) -> Result:
    headline, findings = verdict.summarise(facts)
    what = "this gap" if facts.contests and not facts.claims else "this score"
    headline, steps = conclude(what, headline, [verdict.next_step(facts)], facts.caveats)
    pair = {"label": "candidate", "against": "baseline"}
    return Result(
        analysis="stability",
        headline=headline,
        tables=_tables(facts),
        charts=(
            Chart("curve", "gaps", "The gap under each variant", pair),
            Chart("curve", "variants", "The score under each variant", {"label": "model"}),
        ),
        caveats=facts.caveats,
        findings=tuple(findings),
        next=steps,
        gate=gate.report(facts.gating) if facts.gating else None,
        method=METHOD,
        settings=facts.options.settings(**vars(facts.question), claimed={**facts.claimed} or None),
    )


def _tables(facts: Stability) -> dict[str, Table]:
    profiles, contests, focus = facts.profiles, facts.contests, facts.focus
    crossed = [each for each in profiles if len(each.panel.choices) > 1]
    choices = [_row(each, **own._asdict()) for each in crossed for own in each.choice_effects()]
    reruns = [_row(each.profile, **cells_of(each)) for each in facts.reruns]
    drops = [own.panel.whole.table_row(**own.gap.figures, **own._asdict()) for own in facts.drops]
    about = " against ".join(focus.pair[::-1]) if isinstance(focus, Contest) else focus.model
    spending = [focus.panel.whole.table_row(about=about, **d._asdict()) for d in facts.doublings]
    by_variant = (KEY[2], *estimate_columns("score"), *_choice_columns(facts.panels))
    by_gap = (*_PAIR, *KEY, *_GAP, *_choice_columns([each.panel for each in contests]), UNIT)
    tables = {
        "models": _by_model("Models", _MODELS, map(_model_row, profiles)),
        "pairs": Table.of("Pairs", _PAIRS, map(_pair_row, contests)),
        "variants": _by_model("Scores by variant", (*by_variant, _PREDICTED), _variant_rows(facts)),
        "gaps": Table.of("Gaps by variant", by_gap, _gap_rows(facts)),
        "choices": _by_model(
            "How far each choice moves a score", columns_of(ChoiceEffect), choices
        ),
        "variance": Table.of("Where the variance comes from", _VARIANCE, _variance_rows(facts)),
        "reruns": _by_model("Where a rerun would land", columns_of(Rerun), reruns),
        "paraphrases": _by_model("The drop from original to reworded questions", _DROPS, drops),
        "spending": Table.of("Where to spend the next requests", _SPENDING, spending),
        "sharpe": _by_model("Ranks as instability counts for more", _SHARPE, _sharpe_rows(facts)),
        "checks": flaws_table(facts.conclusions),
    }
    if facts.claims:
        tables["claims"] = _by_model("Claims", _CLAIMS, map(_claim_row, facts.claims))
    return tables


def _by_model(title: str, figures: Sequence[Column], rows: Iterable[Row]) -> Table:
    return Table.of(title, (_MODEL, *_MEASURE, *figures, UNIT), rows)


def _row(profile: Profile, /, **values: Any) -> Row:
    return profile.panel.whole.table_row(model=profile.model, **values)


def _choice_columns(panels: Sequence[Panel]) -> list[Column]:
    varied = {choice for panel in panels for choice in panel.choices} - {"variant"}
    return [Column(choice, "choice") for choice in CHOICES if choice in varied]


def _levels(own: Profile | Contest, variant: int) -> Row:
    chosen = {choice: levels[variant] for choice, levels in own.panel.choices.items()}
    return dict.fromkeys(CHOICES) | chosen | {"variant": own.panel.names[variant]}


def _model_row(own: Profile) -> Row:
    (worst, best), varied, several = own.extremes, len(own.outcomes) > 1, len(own.variants) > 1
    row = _row(own, estimate=own.estimate, se=own.se, low=own.low, high=own.high)
    row |= {"n": own.panel.whole.sample.n[own.index] or None, "variants": len(own.variants)}
    row |= {"worst": worst, "best": best, "range": abs(best - worst), "premium": own.premium}
    row |= {"noise_range": own.noise_range, "noise_premium": own.noise_premium}
    return row | {
        "sd": own.outcomes.std() if varied else None,
        "sharpe": own.sharpe(1),
        "over": "variants" if several else "repeats" if varied else None,
        "worst_variant": own.name(own.worst_first[0]) if several else None,
        "best_variant": own.name(own.worst_first[-1]) if several else None,
        "p": own.spread.p if own.spread else None,
        "unstable": own.unstable if own.spread else None,
        "within_variance": mean_over(own.panel.within[own.index].ravel(), 0).item(),
    }


def _pair_row(own: Contest) -> Row:
    return own.panel.whole.table_row(
        **own.general.at(0).figures,
        **{f"as_run_{name}": value for name, value in own.as_run.at(0).figures.items()},
        **{f"n_{VERDICTS[v]}": (own.each.verdicts == v).sum() for v in (BETTER, WORSE, UNDECIDED)},
        variants=len(own.variants),
        share=len(own.holds) / len(own.variants),
        p_varies=own.spread and own.spread.p,
        flipped_by=" ".join(own.culprit) if own.flips else None,
        worst_variant=own.panel.names[own.variants[own.adversity.argmax()]],
    )


def _variant_rows(facts: Stability) -> Iterator[Row]:
    for own in (each for each in facts.profiles if len(each.variants) > 1):
        for variant, value, low, high in zip(own.variants, own.values, *own.ends, strict=True):
            n = (own.panel.counts[own.index, variant] > 0).sum() or None
            row = _row(
                own, estimate=value, se=None, low=low, high=high, n=n, predicted=own.predicted
            )
            yield row | _levels(own, variant)


def _gap_rows(facts: Stability) -> Iterator[Row]:
    for own in (each for each in facts.contests if len(each.variants) > 1):
        for row, variant in enumerate(own.variants):
            yield own.panel.whole.table_row(**own.each.at(row).figures) | _levels(own, variant)


def _variance_rows(facts: Stability) -> Iterator[Row]:
    for panel in facts.panels:
        sources = sources_in(panel)
        total = np.nansum([each.variance for each in sources.values()]) or np.nan
        for name, each in sources.items():
            yield panel.whole.table_row(source=name, share=each.variance / total, **each._asdict())


def _sharpe_rows(facts: Stability) -> Iterator[Row]:
    for profiles in (own for own in facts.sweep.profiles.values() if own[1:]):
        for aversion in AVERSIONS:
            scores = np.array([profile.sharpe(aversion) for profile in profiles])
            for profile, score, rank in zip(profiles, scores, places(scores), strict=True):
                if not np.isnan(score):
                    yield _row(profile, alpha=aversion, sharpe=score, rank=rank)


def _claim_row(claim: Claim) -> Row:
    own, (low, high) = claim.profile, claim.profile.items_only
    named = claim.fitting and len(own.variants) > 1
    row = _row(own, **claim._asdict(), estimate=own.estimate, low=low, high=high)
    row |= {"variant": own.name(claim.nearest) if named else None, "variants": len(own.variants)}
    return row | {"nearest": own.values[claim.nearest]}
