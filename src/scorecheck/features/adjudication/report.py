"""An adjudication, as a result."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from scorecheck.core import wording
from scorecheck.core.reporting import UNIT, columns, conclude, interval_words, restyled
from scorecheck.core.result import Chart, Column, Result, Row, Table
from scorecheck.features.adjudication.adjudication import Adjudication
from scorecheck.features.adjudication.estimates import (
    AdjudicatedScore,
    CheckedSample,
    Curve,
    Rates,
    Stratum,
)
from scorecheck.features.adjudication.judged_units import STRATA, JudgedUnits
from scorecheck.features.adjudication.sampling import UNANIMOUS
from scorecheck.stats import Ints

METHOD = (
    "Each judge has one vote. Close splits, lopsided splits and unanimous verdicts are sampled at "
    "random, splits first. A score is the majority's, plus the change that the oracle made in each "
    "stratum, scaled up to its size. The interval allows for errors that the sample missed, for "
    "any outcome of unresolved checks, and for the choice of items. The oracle is taken to be "
    "right."
)
_RATES = (
    *columns("text", "rate", "of"),
    Column("estimate", "score", header="share"),
    *columns("score", "low", "high"),
    Column("seen", "number"),
    Column("n", "count", header="checked"),
    Column("units", "count", header="in all"),
    UNIT,
)
_WHICH = (
    Column("item", "text"),
    *columns("model", "model", "other"),
    *columns("label", "benchmark", "variant"),
)
_MINORITY = (*_WHICH, *columns("text", "judge", "said", "majority", "oracle", "outcome", "check"))
_CHECKS = (*_WHICH, *columns("text", "stratum", "majority", "oracle", "outcome", "note", "check"))
_CURVE = (
    Column("method", "label"),
    Column("calls", "count", header="oracle calls"),
    Column("accuracy", "share"),
    Column("n", "count", header="with gold"),
)
_SCORES_TITLE = "Scores after adjudication"
_CURVE_TITLE = "Accuracy against oracle calls, with gold as the oracle"


def report(facts: Adjudication) -> Result:
    sample, judged = facts.sample, facts.sample.judged
    scores = restyled(
        Table.of(_SCORES_TITLE, AdjudicatedScore, facts.scores), "n", header=f"{judged.noun}s"
    )
    charts = [Chart("interval", "scores", _SCORES_TITLE, {"label": "model"})]
    if facts.curve:
        roles = {"x": "calls", "y": "accuracy", "label": "method"}
        charts.append(Chart("line", "curve", _CURVE_TITLE, roles))
    step = _step(facts)
    headline, steps = conclude("these scores", _headline(facts), [step], facts.caveats)
    return Result(
        analysis="adjudicate",
        headline=headline,
        tables={
            "scores": restyled(scores, "estimate", header="win rate") if judged.pairs else scores,
            "rates": Table.of("How the panel fared", _RATES, _rates(facts.rates)),
            "strata": Table.of("What was checked", Stratum, facts.strata),
            "minority": Table.of("Every minority finding", _MINORITY, _minority(sample)),
            "checks": Table.of("The checks, in the order drawn", _CHECKS, _checks(sample)),
            "curve": Table.of(_CURVE_TITLE, _CURVE, _curve(facts.curve) if facts.curve else ()),
        },
        charts=tuple(charts),
        caveats=facts.caveats,
        findings=tuple(_findings(facts)),
        next=(step,) if facts.sheet else steps,
        method=METHOD,
        settings=facts.options.settings(
            budget=facts.budget, oracle=facts.oracle, timeout=facts.timeout, resume=facts.resume
        ),
    )


def _rates(rates: Rates) -> Iterator[Row]:
    for name, of, rate in (
        ("minority right", "splits with a majority", rates.minority_right),
        ("unanimous and wrong", "unanimous verdicts", rates.unanimous_and_wrong),
        ("all wrong", "everything judged", rates.all_wrong),
        ("majority wrong", "everything judged", rates.majority_wrong),
    ):
        yield {"rate": name, "of": of, "unit": "fraction", **rate._asdict()}


def _curve(curve: Curve) -> Iterator[Row]:
    lines = {"split verdicts first": curve.splits_first, "random checking": curve.at_random}
    lines["majority vote"] = np.full(len(curve.calls), curve.majority)
    if best := curve.best_judge:
        lines[f"{best[0]} alone"] = np.full(len(curve.calls), best[1])
    for method, line in lines.items():
        for calls, accuracy in zip(curve.calls, line, strict=True):
            yield {"method": method, "calls": calls, "accuracy": accuracy, "n": curve.n}


def _in_words(judged: JudgedUnits, verdict: float, unit: Row) -> str | None:
    if np.isnan(verdict):
        return None
    if judged.pairs:
        return str({1.0: unit["model"], 0.0: unit["other"]}.get(verdict, "tie"))
    return {1.0: "pass", 0.0: "fail"}.get(verdict if judged.fraction else np.nan, f"{verdict:.4g}")


def _units(sample: CheckedSample, index: Ints) -> Iterator[Row]:
    """Units, with the majority's and the oracle's verdicts in words."""
    judged, naming = sample.judged, (column.name for column in _WHICH)
    units = judged.rows(index, *naming, "check", "majority", "undecided", "stratum")
    for unit, truth in zip(units, sample.truth[index].tolist(), strict=True):
        yield unit | {
            "majority": None if unit["undecided"] else _in_words(judged, unit["majority"], unit),
            "oracle": _in_words(judged, truth, unit),
            "stratum": STRATA[unit["stratum"]],
        }


def _minority(sample: CheckedSample) -> list[Row]:
    """Each dissenting vote, and every vote in a dead heat. Those that proved right come first."""
    judged = sample.judged
    votes = judged.votes.filter(pl.col("dissent") | judged.units["undecided"][judged.votes["unit"]])
    unit, verdict = votes["unit"].to_numpy(), votes["verdict"].to_numpy()
    right = judged.agree(verdict, sample.truth[unit])
    outcomes = ("right", "unresolved", "unchecked", "wrong")
    outcome = np.select([right, sample.resolved[unit], sample.sent[unit]], [0, 3, 1], 2)
    rows = [
        row | {"judge": judge, "said": _in_words(judged, own, row), "outcome": outcomes[number]}
        for row, judge, own, number in zip(
            _units(sample, unit), votes["judge"], verdict.tolist(), outcome, strict=True
        )
    ]
    return [rows[index] for index in outcome.argsort(kind="stable")]


def _checks(sample: CheckedSample) -> Iterator[Row]:
    judged, index = sample.judged, np.array(list(sample.checks), dtype=int)
    cases = [~sample.resolved, judged["undecided"], judged.agree(judged["majority"], sample.truth)]
    outcome = np.select(cases, ["unresolved", "decided", "upheld"], "overturned")
    for unit, row in zip(index, _units(sample, index), strict=True):
        yield row | {"outcome": str(outcome[unit]), "note": sample.checks[unit].note or None}


def _headline(facts: Adjudication) -> str:
    judged, scores, checked = facts.sample.judged, facts.scores, int(facts.sample.resolved.sum())
    total = wording.count(len(judged), judged.noun)
    if not checked:
        split = (judged["stratum"] != UNANIMOUS).sum()
        return f"The judges split on {split:,} of {total}, and nothing is checked yet."
    # Picking a score by its checks would favour the luckiest, whose interval covers less often.
    best = max(scores, key=lambda each: (each.majority, each.n, each.model or ""))
    name = wording.short_names(judged.models).get(best.model, "the model")
    name = f"the judges' favourite, {name}," if len(judged.models) > 1 else name
    benchmark = best.benchmark if any(each.benchmark != best.benchmark for each in scores) else None
    variant = best.variant if any(each.variant != best.variant for each in scores) else None
    where = f" on {wording.variant_name((benchmark, variant))}" if benchmark or variant else ""
    ours, theirs = (
        wording.score(each, judged.fraction, best.high - best.low)
        for each in (best.estimate, best.majority)
    )
    ends = interval_words(best.low, best.high, judged.fraction, facts.options.level, signed=False)
    verb = "wins" if judged.pairs else "scores"
    by_vote = "as" if ours == theirs else f"against {theirs}"
    return (
        f"With {checked:,} of {total} checked, {name} {verb} {ours}{where} ({ends}), {by_vote} by "
        f"majority vote.{_rivals(facts, best)}"
    )


def _rivals(facts: Adjudication, best: AdjudicatedScore) -> str:
    """A sentence on the rivals whose intervals lie above the favourite's, or else meet it."""
    short, key = wording.short_names(facts.sample.judged.models), (best.benchmark, best.variant)
    rivals = [s for s in facts.scores if s is not best and (s.benchmark, s.variant) == key]
    if above := [short[each.model] for each in rivals if each.low > best.high]:
        return f" The checks put {wording.listing(above, 3)} clearly above it."
    if near := [short[each.model] for each in rivals if each.high >= best.low]:
        return f" Whether it is ahead of {wording.listing(near, 3)} is undecided."
    return ""


def _findings(facts: Adjudication) -> Iterator[str]:
    for what, of, rate in (
        ("The minority was right", "splits with a majority", facts.rates.minority_right),
        ("All were wrong together", "unanimous verdicts", facts.rates.unanimous_and_wrong),
    ):
        scaled = ""
        if not np.isnan(rate.estimate) and rate.n < rate.units:
            ends = interval_words(rate.low, rate.high, True, facts.options.level, signed=False)
            scaled = f": about {rate.estimate:.0%} of all {rate.units:,} ({ends})"
            if not rate.seen:
                scaled = f", which still allows up to {rate.high:.0%} of all {rate.units:,}"
        if rate.n:
            yield f"{what} in {rate.seen:,.0f} of {rate.n:,} checked {of}{scaled}."
    if reused := sum(check.reused for check in facts.sample.checks.values()):
        yield f"Reused {wording.count(reused, 'check')} from the checks file."
    if curve := facts.curve:
        at, hindsight = curve.calls.tolist().index(calls := min(facts.budget, curve.n)), ""
        if (best := curve.best_judge) and best[1] > curve.majority:
            hindsight = f" In hindsight, {best[0]} alone gets {best[1]:.1%}."
        yield (
            f"On the {curve.n:,} with gold labels, majority vote gets {curve.majority:.1%} right; "
            f"with {wording.count(calls, 'check')}, expect {curve.splits_first[at]:.1%} "
            f"(at random, {curve.at_random[at]:.1%}).{hindsight}"
        )


def _step(facts: Adjudication) -> str:
    sample, budget, size = facts.sample, facts.budget, len(facts.sample.judged)
    if (sheet := facts.sheet) and not sheet.rows:
        return f"Every check is settled, so {sheet.path} was not written. Raise --budget for more."
    if sheet:
        step = f"Label the {wording.count(sheet.rows, 'row')} of {sheet.path} "
        step += f"({sheet.scale.wanted}), and pass it with --labels."
        if sheet.cut_texts:
            step += f" Texts too long for a cell were cut ({sheet.cut_texts:,}); CSV keeps them."
        return step
    if not sample.checks:
        return "Give a command or function as --oracle, or write a sheet with --export checks.csv."
    if not sample.resolved[sample.sent].all():
        return "Settle the unresolved checks: run again, or --export them for a person."
    from_checks = sum(each.these_high - each.these_low for each in facts.scores)
    if budget < size and from_checks > sum(each.high - each.low for each in facts.scores) / 2:
        return f"--budget {min(2 * budget, size)} extends this sample, and narrows the intervals."
    return "Read the minority findings in --details. More items would now help more than checks."
