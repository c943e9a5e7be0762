"""How far judges can be trusted, as a result."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from scorecheck.core import wording
from scorecheck.core.reporting import UNIT, columns, conclude, gap_words, interval_words
from scorecheck.core.result import Chart, Column, Result, Row, Table
from scorecheck.features.judges.biases import Bias
from scorecheck.features.judges.checks import no_gold
from scorecheck.features.judges.corrected import Scores
from scorecheck.features.judges.judges import Judges
from scorecheck.features.judges.measures import Judge, Performance
from scorecheck.features.judges.panel import Worth
from scorecheck.stats.intervals import Interval
from scorecheck.study.judgements import labelling
from scorecheck.study.judgements.verdicts import UNNAMED

METHOD = (
    "Accuracy is agreement with the gold labels over both orders; an unusable reply is not right. "
    "Intervals are clustered by item. A bias is an answer's chance with a trait less that without "
    "it, at equal quality; its verdicts hold for all tests at once. A panel's best member is "
    "chosen on other items. Prediction-powered scores need labels drawn at random, and "
    "Rogan-Gladen needs error rates that are the same for every model."
)
_KEY = columns("label", "judge", "variant", brief=True)
_MODEL, _VARIANT = Column("model", "model", brief=True), _KEY[1]
_BRIEF = ("accuracy", "consistency", "picks_first", "sensitivity", "specificity", "stability")
_JUDGES = (
    *_KEY,
    Column("kind", "text"),
    *(
        Column(name + end, "share", brief=name + end in _BRIEF)
        for name in (*_BRIEF, "accuracy_decided", "picks_longer", "gold_picks_longer", "passes")
        for end in ("", "_low", "_high")
    ),
    Column("chance", "share"),
    Column("correlation", "correlation", brief=True),
    Column("leniency", "number", brief=True),
    Column("n", "count", brief=True, header="verdicts"),
    *columns("count", "labelled", "unusable"),
    UNIT,
)
_BIASES = (
    *_KEY,
    Column("bias", "label", brief=True),
    *columns("difference", "estimate", "low", "high", brief=True),
    *columns("error", "se", "at_least"),
    Column("p", "probability"),
    Column("verdict", "text", brief=True),
    Column("held_fixed", "text"),
    UNIT,
)
_WORTH = (
    Column("error_correlation", "correlation", brief=True),
    *columns("correlation", "error_correlation_low", "error_correlation_high"),
    Column("effective_judges", "number", brief=True),
    *columns("number", "effective_judges_low", "effective_judges_high"),
    Column("majority", "share", brief=True),
    Column("best", "share", brief=True, header="best alone"),
    Column("best_member", "text"),
    *columns("difference", "gain", "gain_low", "gain_high"),
    Column("agreement", "share"),
    Column("n", "count", header="cases"),
    Column("labelled", "count"),
    UNIT,
)
_PANEL = (
    *columns("label", "variant", "task", "month", brief=True),
    Column("judges", "count", brief=True),
    *_WORTH,
    *columns("text", "members", "most_independent"),
    Column("its_error_correlation", "correlation"),
    Column("its_majority", "share"),
)
_PAIRS = (
    *columns("text", "judge", "other"),
    _VARIANT,
    Column("error_correlation", "correlation"),
    Column("agreement", "share"),
    UNIT,
)
_CORRECTED = (
    _MODEL,
    *_KEY,
    Column("method", "label", brief=True),
    Column("observed", "score", brief=True, header="judged"),
    Column("estimate", "score", brief=True, header="corrected"),
    *columns("score", "low", "high", brief=True),
    *columns("count", "n", "labelled"),
    UNIT,
)
_GAPS = (
    *columns("model", "model", "other", brief=True),
    *_KEY,
    Column("observed", "difference", brief=True, header="judged"),
    Column("estimate", "difference", brief=True, header="corrected"),
    *columns("difference", "low", "high", brief=True),
    UNIT,
)
_LABELS = (
    _MODEL,
    *_KEY,
    Column("labelled", "count"),
    Column("worth", "count", header="with the judge, worth"),
    Column("half_width", "error", header="margin"),
    Column("more", "count", header="more worth buying"),
    Column("half_width_then", "error", header="margin then"),
    Column("half_width_best", "error", header="with all labelled"),
    UNIT,
)
_SELF_GAPS = (
    _MODEL,
    *_KEY,
    *columns("score", "own", "others", "gold_score"),
    Column("gap", "difference", header="gap in points"),
    UNIT,
)


def report(facts: Judges) -> Result:
    best = next(each for each in facts.scores if each.judge == facts.performances[0].judge)
    headline, steps = conclude("this judge", _headline(facts), [_step(facts, best)], facts.caveats)
    charts = []
    if facts.biases:
        charts.append(Chart("interval", "biases", "Biases", {"label": "judge", "kind": "bias"}))
    if any(row.method != "gold alone" for each in facts.scores for row in each.corrected):
        roles = {"label": "model", "kind": "method"}
        charts.append(Chart("interval", "corrected", "Corrected scores", roles))
    return Result(
        analysis="judges",
        headline=headline,
        tables=_tables(facts),
        charts=tuple(charts),
        caveats=facts.caveats,
        findings=(*_of_panel(facts), *_of_correction(best, facts.options.level)),
        next=steps,
        method=METHOD,
        settings=facts.options.settings(panel_size=facts.panel_size),
    )


def _tables(facts: Judges) -> dict[str, Table]:
    def of_scores(records: Callable[[Scores], Sequence[Any]]) -> Iterator[Row]:
        for own in facts.scores:
            yield from (_key(own.judge, own.unit) | each._asdict() for each in records(own))

    judges = [_spread(each) | _key(each.judge, "fraction") for each in facts.performances]
    biases = [_bias(each, facts.options.alpha) for each in facts.biases]
    return {
        "judges": Table.of("Judges", _JUDGES, judges),
        "biases": Table.of("What each judge favours, with quality held fixed", _BIASES, biases),
        "panel": Table.of("The judges as a panel", _PANEL, map(_panel, facts.panels)),
        "panels": Table.of(
            "Smaller panels, the most independent first",
            (Column("members", "text"), _VARIANT, *_WORTH),
            map(_panel, facts.smaller_panels),
        ),
        "judge_pairs": Table.of("Two judges at a time", _PAIRS, facts.pairs),
        "corrected": Table.of(
            "Scores corrected with gold labels", _CORRECTED, of_scores(lambda own: own.corrected)
        ),
        "corrected_gaps": Table.of(
            "The judge's leader against each other model, corrected with gold labels",
            _GAPS,
            of_scores(lambda own: own.gaps),
        ),
        "labels": Table.of(
            "What more labels would buy", _LABELS, of_scores(lambda own: own.label_values)
        ),
        "self_gaps": Table.of(
            "A model under itself and under others; noise alone moves this",
            _SELF_GAPS,
            of_scores(lambda own: own.self_gaps),
        ),
    }


def _key(judge: Judge, unit: str) -> Row:
    return {"judge": judge.name, "variant": judge.variant, "unit": unit}


def _spread(record: Performance | Worth) -> Row:
    """A record's fields, with each interval as the columns NAME, NAME_low and NAME_high."""
    row = dict(vars(record))
    for name, value in vars(record).items():
        if value is None or isinstance(value, Interval):
            row[name], row[f"{name}_low"], row[f"{name}_high"] = value or (None, None, None)
    return row


def _bias(bias: Bias, alpha: float) -> Row:
    leaning, (low, high) = bias.leaning, bias.leaning.interval(alpha)
    row = bias._asdict() | _key(bias.judge, bias.unit) | {"bias": bias.trait, "p": leaning.p()}
    return row | {"estimate": leaning.value, "se": leaning.se, "low": low, "high": high}


def _panel(panel: Worth) -> Row:
    row = _spread(panel) | {"members": ", ".join(panel.members), "judges": len(panel.members)}
    row |= {"its_majority": None, "its_error_correlation": None}
    if best := panel.most_independent:
        row |= {"most_independent": ", ".join(best.members), "its_majority": best.majority}
        row["its_error_correlation"] = best.error_correlation.estimate
    return row | {"unit": "fraction"}


def _headline(facts: Judges) -> str:
    best, set_ups, judges = facts.performances[0], len(facts.performances), len(facts.names)
    varied = any(each.judge.variant != best.judge.variant for each in facts.performances)
    name = str(best.judge) if varied else best.judge.name
    opening = name[0].upper() + name[1:] if best.judge.name == UNNAMED else name
    biased = [each for each in facts.biases if each.verdict == "biased"]
    if own := best.accuracy:
        ends = interval_words(own.low, own.high, True, facts.options.level, signed=False)
        claim = f"{opening} agrees with the gold labels {own.estimate:.1%} of the time ({ends})"
        if judges > 1:
            claim += f", the most of {judges:,} judges"
        if set_ups > judges > 1:
            claim += f" in {set_ups:,} set-ups"
        if level := facts.level_with_best:
            rivals = wording.count(level, "other set-up" if set_ups > judges else "other")
            claim += f", but not clearly more than {rivals}"
        biased = [b for b in biased if b.judge == best.judge and b.held_fixed != "both orders"]
    elif best.correlation is not None:
        claim = f"{opening}'s scores correlate {best.correlation:.2f} with the gold labels"
    else:
        why = (
            "The gold labels are not a random sample, so"
            if facts.chosen
            else "Without gold labels,"
        )
        who = "these judges are" if set_ups > 1 else f"{name} is"
        claim = f"{why} how often {who} right cannot be known"
    if facts.chosen and best.labelled:
        claim += ", on cases that are not a random sample"
    return f"{claim}. {biased[0]}." if biased else f"{claim}."


def _of_panel(facts: Judges) -> Iterator[str]:
    if not (panel := facts.panel):
        return
    under = f" under {panel.variant}" if panel.variant else ""
    if panel.best_member is None:
        if panel.measured:
            yield f"Their errors correlate {panel.error_correlation.estimate:.2f}{under}."
        else:
            yield f"Two judges give the same verdict {panel.agreement:.0%} of the time{under}."
        return
    how = "beats" if panel.gain.low > 0 else "trails" if panel.gain.high < 0 else "is level with"
    yield (
        f"The vote of {len(panel.members)} judges{under} ({panel.majority:.1%}) {how} its best "
        f"member, as chosen on other items ({panel.best:.1%}, mostly {panel.best_member})."
    )
    if len(own := [each for each in facts.smaller_panels if each.variant == panel.variant]) > 1:
        wins, members = sum(each.gain.estimate > 0 for each in own), ", ".join(own[0].members)
        yield (
            f"A vote beats its best member in {wins:,} of {len(own):,} panels of "
            f"{facts.panel_size}. The most independent: {members}."
        )


def _of_correction(best: Scores, level: float) -> Iterator[str]:
    fraction = best.unit == "fraction"
    if own := next((each for each in best.corrected if each.method != "gold alone"), None):
        ends = interval_words(own.low, own.high, fraction, level, signed=False)
        score, judged = (wording.score(each, fraction) for each in (own.estimate, own.observed))
        yield (
            f"Corrected with gold labels, {own.model} scores {score} ({ends}), where {best.judge} "
            f"gives it {judged}."
        )
    for gap in best.gaps[:1]:
        size = gap_words((gap.estimate, gap.low, gap.high), level, fraction=fraction)
        yield f"Corrected, {gap.model} against {gap.other} is {size}."


def _step(facts: Judges, best: Scores) -> str:
    first, fraction = facts.performances[0], best.unit == "fraction"
    if facts.chosen:
        return labelling.REMEDY
    if more := sum(each.more for each in best.label_values):
        own = max(best.label_values, key=lambda each: each.half_width)
        now, then = (
            wording.points(each, fraction) for each in (own.half_width, own.half_width_then)
        )
        return (
            f"About {wording.about(more)} more random labels are worth buying: {own.model}'s "
            f"margin would fall from {now} to {then}."
        )
    if not first.labelled and (caveat := facts.found(no_gold)):
        return caveat.remedy
    if first.kind == "pair" and not first.consistency:
        return "Judge each pair in both orders, as `scorecheck run --judging pairs` does."
    return "This holds for answers like these. Label a fresh sample when the task or judge changes."
