"""Each model's score under a judge, and what gold labels make of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from scorecheck.core import wording
from scorecheck.core.options import Options
from scorecheck.core.reporting import UNIT, columns
from scorecheck.core.result import Caveat, Column, Table
from scorecheck.features.judges.biases import name_of
from scorecheck.features.judges.measures import KEY, Row
from scorecheck.stats import Floats, Ints, correction
from scorecheck.stats.contrasts import Estimate, effect, mean
from scorecheck.stats.correction import FEWEST_LABELS
from scorecheck.study.judgements.labelling import Chosen
from scorecheck.study.judgements.verdicts import Verdicts, by_unit


def _effective(values: Floats, cluster: Ints) -> correction.Rate:
    """A share, and as many independent cases as would give its clustered error."""
    clustered, plain = (mean(values, own, span=0) for own in (cluster, np.arange(len(values))))
    loss = (clustered.se / plain.se) ** 2 if clustered.se > plain.se > 0 else 1.0
    return clustered.value, np.count_nonzero(~np.isnan(values)) / loss


@dataclass
class Scores:
    """Of one judge. ``raw`` and ``powered`` are by model."""

    key: Row
    rows: list[Row] = field(default_factory=list)
    labels: list[Row] = field(default_factory=list)
    raw: dict[str, Estimate] = field(default_factory=dict)
    powered: dict[str, Estimate] = field(default_factory=dict)
    gaps: list[Row] = field(default_factory=list)  # from the judge's leader to each other model
    complete: bool = False  # whether every answer has a label
    uneven: bool = False  # whether its error rates differ between models


def scores_of(key: Row, own: Verdicts, options: Options, chosen: Chosen | None) -> Scores:
    units, found, alpha = by_unit(own), Scores(key), options.alpha
    if units.is_empty():
        return found
    key = key | {"unit": "raw" if own.graded else "fraction"}
    said, gold = units["said"].to_numpy(), units["gold"].to_numpy()
    cluster = units["cluster"].rank("dense").cast(pl.Int64).to_numpy() - 1
    names, model = np.unique(units["model"].to_numpy(), return_inverse=True)
    labelled, rates = ~np.isnan(gold), None
    found.complete = bool(labelled.all())
    transfers = own.kind == "single" and not own.graded and (not chosen or chosen.by == "truth")
    if transfers and (gold == 0).any() and (gold == 1).any():
        rates = [
            _effective(np.where(gold == v, 1 - np.abs(said - v), np.nan), cluster) for v in (0, 1)
        ]
        cut = (gold == 1).astype(int)
        least = min(
            np.nan_to_num(effect(said - gold, model == m, cut, cluster).p(), nan=1)
            for m in range(len(names))
        )
        if least <= alpha / len(names):
            rates, found.uneven = None, True
    ends = (-np.inf, np.inf) if own.graded else (0, 1)
    for m, name in enumerate(names):
        mine = model == m
        f, y, c = said[mine], gold[mine], cluster[mine]
        found.raw[name] = mean(f, c, span=own.span)
        n, labels = len(f), int(labelled[mine].sum())
        row = {**key, "model": name, "observed": f.mean(), "n": n, "labelled": labels}
        row["others"] = bool(labelled[~mine].any())
        if labels >= FEWEST_LABELS and (labels == n or not chosen):
            powered = correction.prediction_powered(f, y, c, own.span)
            found.powered[name] = estimate = powered.estimate
            limits = (
                estimate.interval(alpha)
                if own.graded
                else correction.share_interval(estimate, alpha)
            )
            figures = np.clip([estimate.value, *limits], *ends)
            method = "gold alone" if labels == n else "prediction-powered"
            found.rows.append(row | _figures(method, figures))
            found.labels += [row | _worth(powered, labels, n, alpha)] * (labels < n)
        if rates and labels < n:
            passed = _effective(f[np.isnan(y)], c[np.isnan(y)])
            if adjusted := correction.rogan_gladen(passed, rates[0], rates[1], alpha):
                found.rows.append(row | _figures("rogan-gladen", adjusted))
    found.rows.sort(key=lambda row: (row["method"], -row["estimate"]))
    if own.kind == "single":
        found.gaps = [key | row for row in _gaps(found, units, alpha, graded=own.graded)]
    return found


def _gaps(found: Scores, units: pl.DataFrame, alpha: float, *, graded: bool) -> Iterator[Row]:
    """The judge's leader against each other model: on shared items, or else on all of each's."""
    leader, *others = sorted(found.raw, key=lambda name: -found.raw[name].value)
    if leader not in found.powered:
        return
    items = (
        units.drop_nulls("item")
        .group_by("model", "benchmark", "item", maintain_order=True)
        .agg(pl.mean("said", "gold"), pl.first("cluster"))
    )
    for other in (name for name in others if name in found.powered):
        both = items.filter(model=other).join(
            items.filter(model=leader), ["benchmark", "item"], nulls_equal=True
        )
        said, gold = (both.select(name, f"{name}_right").to_numpy().T for name in ("said", "gold"))
        if gap := correction.corrected_gap(said, gold, both["cluster"].to_numpy(), graded=graded):
            observed = float(np.mean(said[1] - said[0]))
        else:
            gap = found.powered[leader] - found.powered[other]
            observed = found.raw[leader].value - found.raw[other].value
        row = {"model": leader, "other": other, "observed": observed, "estimate": gap.value}
        yield row | dict(zip(("low", "high"), gap.interval(alpha), strict=True))


def _figures(method: str, values: Sequence[float] | Floats) -> Row:
    return {"method": method, **dict(zip(("estimate", "low", "high"), values, strict=True))}


def _worth(powered: correction.Powered, labels: int, n: int, alpha: float) -> Row:
    now = powered.estimate.interval(alpha)[1] - powered.estimate.value
    wanted = correction.labels_worth_having(labels, n, powered.explained)
    here, then, best = (correction.margin(k, n, powered.explained) for k in (labels, wanted, n))
    return {
        "worth": 1 / here**2,
        "more": wanted - labels,
        "half_width": now,
        "half_width_then": now * then / here,
        "half_width_best": now * best / here,
    }


def caveats(everyone: Sequence[Scores], options: Options) -> Iterator[Caveat]:
    if uneven := [name_of(each.key) for each in everyone if each.uneven and not each.complete]:
        message = f"The error rates of {wording.listing(uneven, 3)} differ between models, "
        message += "so Rogan-Gladen is left out."
        yield Caveat("uneven_errors", "note", message, "Label ten or more answers of each model.")
    rows = (row for each in everyone for row in each.rows)
    if bare := sorted({r["model"] for r in rows if r["labelled"] < FEWEST_LABELS and r["others"]}):
        yield Caveat(
            "borrowed_rates",
            "warning",
            f"With too few labels of its own, {wording.listing(bare, 3)} is corrected by the "
            "judge's error rates on other models. If it fools the judge more, that goes unseen.",
            "Label ten or more random answers of each model.",
            models=tuple(bare),
        )
    wrong = []
    for each in everyone:
        if len(each.powered) < 2:
            continue
        leader = max(each.raw, key=lambda name: each.raw[name].value)
        rival = max(each.powered, key=lambda name: each.powered[name].value)
        if leader in each.powered and rival != leader:
            p = (each.powered[rival] - each.powered[leader]).p() / 2
            if p <= options.alpha / (len(each.powered) - 1) / len(everyone):
                wrong.append(
                    f"{name_of(each.key)} puts {leader} first, but gold labels put {rival} above it"
                )
    if wrong:
        yield Caveat(
            "judge_misleads",
            options.severity("judge_misleads", blocks=len(wrong) == len(everyone)),
            f"{wording.listing(wrong, 2)}.",
            "Use the scores in table `corrected`, or another judge.",
            len(wrong),
        )


def self_gaps(everyone: Sequence[Scores], related: Sequence[tuple[Scores, str]]) -> list[Row]:
    """A model's score under itself, less its mean under the other judges."""
    rows = []
    for own, model in related:
        others = [
            each.raw[model].value
            for each in everyone
            if each is not own and model in each.raw and each.key["variant"] == own.key["variant"]
        ]
        if others:
            mine, theirs = own.raw[model].value, np.mean(others)
            row = {**own.key, "model": model, "own": mine, "others": theirs, "gap": mine - theirs}
            rows.append(
                row | {"gold_score": own.powered[model].value if model in own.powered else None}
            )
    return rows


def tables(everyone: Sequence[Scores], gaps: Sequence[Row]) -> dict[str, Table]:
    model = Column("model", "model", brief=True)
    scores = (
        model,
        *KEY,
        Column("method", "label", brief=True),
        Column("observed", "score", brief=True, header="judged"),
        Column("estimate", "score", brief=True, header="corrected"),
        *columns("score", "low", "high", brief=True),
        *columns("count", "n", "labelled"),
        UNIT,
    )
    between = (
        model,
        Column("other", "model", brief=True),
        *KEY,
        Column("observed", "difference", brief=True, header="judged"),
        Column("estimate", "difference", brief=True, header="corrected"),
        *columns("difference", "low", "high", brief=True),
        UNIT,
    )
    labels = (
        model,
        *KEY,
        Column("labelled", "count"),
        Column("worth", "count", header="with the judge, worth"),
        Column("half_width", "error", header="margin"),
        Column("more", "count", header="more worth buying"),
        Column("half_width_then", "error", header="margin then"),
        Column("half_width_best", "error", header="with all labelled"),
        UNIT,
    )
    own = (
        model,
        *KEY,
        *columns("score", "own", "others", "gold_score"),
        Column("gap", "difference", header="gap in points"),
        UNIT,
    )
    return {
        "corrected": Table.of(
            "Scores corrected with gold labels", scores, [r for each in everyone for r in each.rows]
        ),
        "corrected_gaps": Table.of(
            "The judge's leader against each other model, corrected with gold labels",
            between,
            [r for each in everyone for r in each.gaps],
        ),
        "labels": Table.of(
            "What more labels would buy", labels, [r for e in everyone for r in e.labels]
        ),
        "self_gaps": Table.of(
            "A model under itself and under others; noise alone moves this", own, gaps
        ),
    }
