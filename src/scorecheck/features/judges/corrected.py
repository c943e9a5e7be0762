"""Each model's score under a judge, and what gold labels make of it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal, NamedTuple

import numpy as np
import polars as pl

from scorecheck.core.reporting import UNIT, limits
from scorecheck.core.result import brief, detail
from scorecheck.features.judges.measures import Judge, JudgeKey
from scorecheck.stats import Floats, Ints, correction
from scorecheck.stats.contrasts import Estimate, effect, mean
from scorecheck.stats.intervals import Interval
from scorecheck.study.checks.judgements import Kin
from scorecheck.study.judgements.labelling import Chosen
from scorecheck.study.judgements.verdicts import Verdicts, by_unit

Method = Literal["gold alone", "prediction-powered", "rogan-gladen"]


class Corrected(NamedTuple):
    model: Annotated[str, brief("model")]
    judge: JudgeKey
    method: Annotated[Method, brief("label")]
    observed: Annotated[float, brief("score", "judged")]
    score: Annotated[Interval, limits("score", "corrected")]
    n: Annotated[int, detail("count")]
    labelled: Annotated[int, detail("count")]
    unit: Annotated[str, UNIT]


class CorrectedGap(NamedTuple):
    model: Annotated[str, brief("model")]
    other: Annotated[str, brief("model")]
    judge: JudgeKey
    observed: Annotated[float, brief("difference", "judged")]
    gap: Annotated[Interval, limits("difference", "corrected")]
    unit: Annotated[str, UNIT]


class LabelValue(NamedTuple):
    """What one model's labels are worth with the judge, and what ``more`` would buy."""

    model: Annotated[str, brief("model")]
    judge: JudgeKey
    labelled: Annotated[int, detail("count")]
    worth: Annotated[float, detail("count", "with the judge, worth")]
    half_width: Annotated[float, detail("error", "margin")]
    more: Annotated[int, detail("count", "more worth buying")]
    half_width_then: Annotated[float, detail("error", "margin then")]
    half_width_best: Annotated[float, detail("error", "with all labelled")]
    unit: Annotated[str, UNIT]


class SelfGap(NamedTuple):
    """A model's score under itself, and its mean under the other judges."""

    model: Annotated[str, brief("model")]
    judge: JudgeKey
    own: Annotated[float, detail("score")]
    others: Annotated[float, detail("score")]
    gold_score: Annotated[float, detail("score")]
    gap: Annotated[float, detail("difference", "gap in points")]
    unit: Annotated[str, UNIT]


class JudgedScores(NamedTuple):
    """The models' scores under one judge."""

    judge: Judge
    unit: str
    judged: Mapping[str, Estimate]
    powered: Mapping[str, Estimate]  # prediction-powered, of the models with labels enough
    corrected: list[Corrected]
    label_values: list[LabelValue]
    gaps: list[CorrectedGap]  # from the judge's leader to each other model
    labelled: int
    complete: bool  # whether every answer has a label
    uneven: bool | None  # whether its error rates differ between models, if that was tested
    self_gaps: Sequence[SelfGap] = ()


def scores_of(judge: Judge, own: Verdicts, alpha: float, chosen: Chosen | None) -> JudgedScores:
    units = by_unit(own)
    verdict, gold = units["verdict"].to_numpy(), units["gold"].to_numpy()
    cluster = units["cluster"].rank("dense").cast(pl.Int64).to_numpy() - 1
    names, model = np.unique(units["model"].to_numpy(), return_inverse=True)
    labelled, rates, uneven = ~np.isnan(gold), [], None
    transfers = own.kind == "single" and not own.graded and (not chosen or chosen.by == "truth")
    if transfers and (gold == 0).any() and (gold == 1).any():
        truth = (gold == 1).astype(int)
        tests = [effect(verdict - gold, model == m, truth, cluster).p() for m in range(len(names))]
        if not np.isnan(tests).all():
            uneven = bool(np.nanmin(tests) <= alpha / len(names))
        if not uneven:
            right = (np.where(gold == v, 1 - np.abs(verdict - v), np.nan) for v in (0, 1))
            rates = [_effective_rate(each, cluster) for each in right]
    ends, unit = (-np.inf, np.inf) if own.graded else (0, 1), own.score_unit
    judged, powered, corrected, values = {}, {}, [], []
    for m, name in enumerate(names):
        f, y, c = verdict[model == m], gold[model == m], cluster[model == m]
        judged[name] = mean(f, c, span=own.span)
        n, labels = len(f), int(labelled[model == m].sum())
        scores: dict[Method, Sequence[float]] = {}
        if labels >= correction.FEWEST_LABELS and (labels == n or not chosen):
            fit = correction.prediction_powered(f, y, c, own.span)
            powered[name] = score = fit.estimate
            bounds = (
                score.interval(alpha) if own.graded else correction.share_interval(score, alpha)
            )
            method: Method = "gold alone" if labels == n else "prediction-powered"
            scores[method] = np.clip([score.value, *bounds], *ends).tolist()
            if labels < n:
                values.append(LabelValue(name, judge, *_label_value(fit, labels, n, alpha), unit))
        if rates and labels < n:
            passed = _effective_rate(f[np.isnan(y)], c[np.isnan(y)])
            if adjusted := correction.rogan_gladen(passed, rates[0], rates[1], alpha):
                scores["rogan-gladen"] = adjusted
        corrected += [
            Corrected(name, judge, method, f.mean(), Interval(*score), n, labels, unit)
            for method, score in scores.items()
        ]
    corrected.sort(key=lambda each: (each.method, -each.score.estimate))
    found = JudgedScores(
        judge, unit, judged, powered, corrected, values, [],
        int(labelled.sum()), bool(labelled.all()), uneven,
    )  # fmt: skip
    if own.kind == "single" and powered:
        return found._replace(gaps=[*_gaps(found, units, alpha, graded=own.graded)])
    return found


def _effective_rate(values: Floats, cluster: Ints) -> correction.Rate:
    """A share, and as many independent cases as would give its clustered error."""
    clustered, plain = (mean(values, own, span=0) for own in (cluster, np.arange(len(values))))
    loss = (clustered.se / plain.se) ** 2 if clustered.se > plain.se > 0 else 1.0
    return clustered.value, np.count_nonzero(~np.isnan(values)) / loss


def _label_value(
    fit: correction.Powered, labels: int, n: int, alpha: float
) -> tuple[int, float, float, int, float, float]:
    """The figures of a :class:`LabelValue`."""
    width = fit.estimate.interval(alpha)[1] - fit.estimate.value
    wanted = correction.labels_worth_having(labels, n, fit.explained)
    now, then, best = (correction.margin(k, n, fit.explained) for k in (labels, wanted, n))
    return labels, 1 / now**2, width, wanted - labels, width * then / now, width * best / now


def _gaps(
    found: JudgedScores, units: pl.DataFrame, alpha: float, *, graded: bool
) -> Iterator[CorrectedGap]:
    """The judge's leader against each other model: on shared items, or else on all of each's."""
    leader, *others = sorted(found.judged, key=lambda name: -found.judged[name].value)
    if leader not in found.powered:
        return
    items = (
        units.drop_nulls("item")
        .group_by("model", "benchmark", "item", maintain_order=True)
        .agg(pl.mean("verdict", "gold"), pl.first("cluster"))
    )
    for other in (name for name in others if name in found.powered):
        both = items.filter(model=other).join(
            items.filter(model=leader), ["benchmark", "item"], nulls_equal=True
        )
        marks, gold = (
            both.select(name, f"{name}_right").to_numpy().T for name in ("verdict", "gold")
        )
        if gap := correction.corrected_gap(marks, gold, both["cluster"].to_numpy(), graded=graded):
            observed = float(np.mean(marks[1] - marks[0]))
        else:
            gap = found.powered[leader] - found.powered[other]
            observed = found.judged[leader].value - found.judged[other].value
        interval = Interval(gap.value, *gap.interval(alpha))
        yield CorrectedGap(leader, other, found.judge, observed, interval, found.unit)


def with_self_gaps(own: JudgedScores, everyone: Sequence[JudgedScores], kin: Kin) -> JudgedScores:
    peers = [
        each for each in everyone if each is not own and each.judge.variant == own.judge.variant
    ]
    gaps = []
    for model, score in own.judged.items():
        others = [each.judged[model].value for each in peers if model in each.judged]
        if others and kin.between(own.judge.name, model) == "self":
            usual, gold = float(np.mean(others)), float(own.powered.get(model, np.nan))
            figures = score.value, usual, gold, score.value - usual
            gaps.append(SelfGap(model, own.judge, *figures, own.unit))
    return own._replace(self_gaps=gaps)
