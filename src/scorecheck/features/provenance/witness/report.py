"""What the witnesses can say of these texts, led by the most that the data supports."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from scorecheck.core import wording
from scorecheck.core.reporting import UNIT, columns
from scorecheck.core.result import Chart, Column, Result, Table
from scorecheck.features.provenance.witness import dating
from scorecheck.features.provenance.witness.alignment import Aligned
from scorecheck.features.provenance.witness.analysis import UNDECIDED, Drift, Witnessed
from scorecheck.features.provenance.witness.dating import BodyDate, Calibration

_METHOD = (
    "Surprisals are summed between the word boundaries that every tokeniser shares, and given in "
    "bits per UTF-8 byte. The gap is how much more surprised the older witness is; with three or "
    "more it is a regression on vintage and size. Its level reflects the models too, so only "
    "differences between bodies say anything of time. Intervals leave out one text, prompt or "
    "cluster at a time. Dates invert a line through the references (Fieller's interval), with "
    "errors from leaving out families. Phrases pass a false-discovery test once each witness is "
    "scaled to the same total surprise."
)
_BODY, _TEXTS = Column("body", "text", brief=True), Column("n", "count", header="texts")
_BITS = Column("bits_per_byte", "number", brief=True, header="bits/byte")
_ENDS = (Column("se", "error"), *columns("difference", "low", "high"))
_OLDER_NEWER = [Column(n, "number", True, header=f"{n}, bits/byte") for n in ("older", "newer")]
_BODIES = (
    _BODY,
    Column("reference", "flag"),
    Column("family", "text"),
    Column("date", "text", brief=True),
    *_OLDER_NEWER,
    Column("estimate", "change", brief=True, header="gap, %"),
    *_ENDS,
    Column("in_words", "change", header="gap in words alone, %"),
    _TEXTS,
    Column("bytes", "count"),
    UNIT,
)
_DRIFT = (
    Column("witness", "model", brief=True),
    _BODY,
    Column("baseline", "label", brief=True),
    _BITS,
    Column("baseline_bits_per_byte", "number", header="baseline, bits/byte"),
    Column("estimate", "change", brief=True, header="change, %"),
    *_ENDS,
    Column("p", "probability"),
    Column("verdict", "verdict", brief=True),
    _TEXTS,
    Column("paired", "count"),
    UNIT,
)
_DATES = (
    _BODY,
    Column("date", "text", brief=True, header="best guess"),
    *columns("text", "earliest", "latest", brief=True),
    Column("verdict", "verdict", brief=True),
    Column("stated", "text", brief=True),
    Column("n", "count", brief=True, header="texts"),
)
_CALIBRATION = (
    *columns("count", "bodies", "families", brief=True),
    Column("slope", "number", header="log gap a year"),
    Column("se", "number"),
    Column("p", "probability", brief=True),
    Column("error", "number", brief=True, header="error, years"),
    Column("guess", "number", brief=True, header="by guessing"),
    Column("coverage", "share", brief=True),
    Column("bounded", "share"),
    Column("usable", "flag", brief=True),
)
_PHRASES = (
    Column("phrase", "text", brief=True),
    Column("estimate", "difference", brief=True, header="extra bits"),
    *_ENDS,
    Column("p", "probability"),
    *_OLDER_NEWER,
    Column("n", "count", brief=True, header="texts"),
)
_WITNESSES = (
    Column("witness", "model", brief=True),
    Column("vintage", "text", brief=True),
    Column("parameters", "count", brief=True),
    _BITS,
    Column("weight", "number"),
    Column("seal", "text"),
)
_MORE = "Add references of the same kind that span more years, between the witnesses' vintages."


class Lead(NamedTuple):
    table: str
    headline: str
    step: str


def report(facts: Witnessed) -> Result:
    drifts = ({**d._asdict(), **d.excess._asdict(), "unit": "fraction"} for d in facts.drifts)
    tables = {
        "bodies": Table.of("Bodies of text", _BODIES, _bodies(facts), sparse=True),
        "drift": Table.of("Drift in surprise (the intervals hold jointly)", _DRIFT, drifts),
    }
    if facts.calibration:
        tables |= _calibration_tables(facts.calibration)
    if facts.gaps:
        tables["phrases"] = Table.of(
            "Phrases that surprise the older witness", _PHRASES, facts.phrases
        )
    tables["witnesses"] = Table.of("Witnesses", _WITNESSES, _witnesses(facts.aligned))
    lead = _lead(facts)
    return Result(
        analysis="provenance witness",
        headline=lead.headline,
        tables={lead.table: tables[lead.table], **tables},
        charts=tuple(_charts(facts.aligned, lead)),
        caveats=facts.caveats,
        findings=tuple(_findings(facts)),
        next=(lead.step,),
        method=_METHOD,
        settings={"level": facts.options.level, "baseline": facts.baseline},
    )


def _month(year: float | None, *, yearly: bool = False) -> str | None:
    """
    >>> _month(2019.125), _month(2019.125, yearly=True), _month(-math.inf)
    ('2019-02', '2019', None)
    """
    if year is None or math.isinf(year):
        return None
    return f"{math.floor(year):04}-{math.floor(year % 1 * 12) + 1:02}"[: 4 if yearly else 7]


def _bodies(facts: Witnessed) -> Iterator[dict[str, Any]]:
    gaps = {gap.body: gap for gap in facts.gaps}
    for body in facts.aligned.bodies:
        row: dict[str, Any] = {
            "body": body.name,
            "reference": body.reference,
            "family": body.family,
        }
        row |= {"date": _month(body.year), "n": len(body.units), "bytes": body.totals[-1]}
        if gap := gaps.get(body):
            row |= {"newer": body.bits_per_byte[-1], "in_words": gap.in_words, "unit": "fraction"}
            row |= gap.excess._asdict()
        yield row | {"older": body.bits_per_byte[0]}


def _witnesses(aligned: Aligned) -> Iterator[dict[str, Any]]:
    totals = np.sum([body.totals for body in aligned.bodies], axis=0)
    for index, each in enumerate(aligned.witnesses):
        weight = None if aligned.weights is None else aligned.weights[index]
        yield each._asdict() | {"bits_per_byte": totals[index] / totals[-1], "weight": weight}


def _calibration_tables(own: Calibration) -> dict[str, Table]:
    def row(each: BodyDate) -> dict[str, Any]:
        years = zip(
            ("stated", "date", "earliest", "latest"),
            (each.body.year, *(each.dated or ())),
            strict=False,
        )
        about = {"body": each.body.name, "verdict": each.verdict, "n": len(each.body.units)}
        return about | {name: _month(year, yearly=own.yearly) for name, year in years}

    trial, line = own.trial, own.line
    summary = {
        "bodies": len(own.references), "families": own.families, "slope": line.slope,
        "se": line.se, "p": line.p, "error": trial.error, "guess": trial.guess,
        "coverage": trial.covered.mean() if trial.bounded.any() else None,
        "bounded": trial.bounded.mean(), "usable": own.usable,
    }  # fmt: skip
    return {
        "dates": Table.of("Dates", _DATES, map(row, own.dates), sparse=True),
        "calibration": Table.of("How well the references are dated", _CALIBRATION, [summary]),
        "held_out": Table.of(
            "Each reference, dated by other families", _DATES, map(row, own.held_out), sparse=True
        ),
    }


def _lead(facts: Witnessed) -> Lead:
    aligned, own, level = facts.aligned, facts.calibration, facts.options.level
    to_date = own or any(body.year is None or body.reference for body in aligned.bodies)
    if facts.drifts and (facts.baseline is not None or not facts.gaps or not to_date):
        return _drift_lead(facts.drifts)
    if own is None:
        need, step = _lacking(aligned)
        table = "phrases" if len(aligned.bodies) == 1 and facts.phrases else "bodies"
        return Lead(table, f"No date can be given without {need}. {_leaning(facts)}", step)
    if not own.usable:
        fault = "the witnesses date the references no better than chance"
        if own.line.slope < 0 and own.line.p < 1 - level:
            fault = "the witnesses put the references in the wrong order"
        if own.dates:
            return Lead("dates", f"These texts cannot be dated: {fault}.", _MORE)
        return Lead("bodies", f"Do not date such texts this way: {fault}.", _MORE)
    if own.dates:
        step = "Check it against other records: a change of topic or layout moves the date too."
        return Lead("dates", _when(own, level), step if any(e.dated for e in own.dates) else _MORE)
    headline = (
        f"The witnesses tell older text from newer: their gap grows by {100 * own.line.slope:.2g}% "
        f"a year across {len(own.references)} bodies (p = {max(own.line.p, 1e-9):.1g})."
    )
    return Lead("bodies", headline, "To date others of this kind, give these as --reference-texts.")


def _drift_lead(drifts: Sequence[Drift]) -> Lead:
    """The clearest change, or the most that the latest body may have moved."""
    moved = [each for each in drifts if each.verdict != UNDECIDED]
    own = min(moved, key=lambda each: each.p) if moved else drifts[-1]
    witness = wording.short_names(each.witness for each in drifts)[own.witness]
    ends = f"{own.excess.low:+.1%} to {own.excess.high:+.1%}"
    if not moved:
        return Lead(
            "drift",
            f"No drift is shown: to {witness}, the change in surprise from {own.baseline} to "
            f"{own.body} could be anything from {ends}.",
            "To see a smaller change, add texts or raise --limit; the same prompts help most.",
        )
    some, every = (len({each.body for each in rows}) for rows in (moved, drifts))
    count = f"{some} of {every} bodies {'differs' if some == 1 else 'differ'} from the baseline"
    return Lead(
        "drift",
        f"{count if every > 1 else 'The text has drifted'}: to {witness}, {own.body} is "
        f"{abs(own.excess.estimate):.1%} {own.verdict} than {own.baseline} ({ends}).",
        "Read a few texts of each: surprise moves with topic and layout, and is not quality.",
    )


def _lacking(aligned: Aligned) -> tuple[str, str]:
    """What a calibration needs and does not have, and how to get it."""
    if aligned.weights is None:
        step = "To date text, add a --witness of like size from another year."
        return "witnesses of two vintages", step
    if not (families := len(set(dating.families_of(dating.references_of(aligned))))):
        step = "Add --reference-texts FILE: like texts, dated, from 5 periods."
        return "dated reference texts", step
    need = "references of several dates"
    if families < dating.FEWEST_FAMILIES:
        need = f"dated references from {dating.FEWEST_FAMILIES} periods or families, not {families}"
    return need, "Add references, or try a finer --period."


def _oldest_and_newest(aligned: Aligned) -> tuple[str, str]:
    short = wording.short_names(each.witness for each in aligned.witnesses)
    return short[aligned.witnesses[0].witness], short[aligned.witnesses[-1].witness]


def _leaning(facts: Witnessed) -> str:
    subjects, (older, newer) = facts.aligned.subjects, _oldest_and_newest(facts.aligned)
    if not facts.gaps:
        first = subjects[0]
        return f"To {older}, a byte of {first.name} costs {first.bits_per_byte[0]:.2f} bits."
    if len(subjects) == 1:
        return f"The gap between {older} and {newer} reflects the models as much as the text."
    gaps = (gap for gap in facts.gaps if gap.body in subjects)
    least, *_, most = sorted(gaps, key=lambda gap: gap.excess.estimate)
    if most.excess.low <= least.excess.high:
        return f"No body leans clearly more than another to {newer}, the newer witness."
    return (
        f"{most.body.name} leans most to {newer}, the newer witness, and {least.body.name} least."
    )


def _when(own: Calibration, level: float) -> str:
    span = " to ".join(str(_month(y, yearly=own.yearly)) for y in (own.line.first, own.line.last))
    dated = [each for each in own.dates if each.dated]
    (body, verdict, interval), bodies = (dated or own.dates)[0], len(own.dates)
    name = "This body of text" if body.name in ("texts", "undated") else body.name
    if interval is None:
        if bodies > 1:
            return f"None of the {bodies} bodies can be placed within {span}."
        if verdict == dating.OUTSIDE:
            return f"{name} is unlike the references: from outside {span}, or of another kind."
        return f"{name} could be from any time that the references cover, {span}."
    earliest, latest = (_month(end, yearly=own.yearly) for end in (interval.low, interval.high))
    when = earliest if earliest == latest else f"between {earliest} and {latest}"
    if not (earliest and latest):
        when = f"{earliest} or later" if earliest else f"{latest} or earlier"
    count = f"{len(dated)} of {bodies} bodies can be dated. " if bodies > 1 else ""
    return (
        f"{count}{name} reads like text from {when} ({wording.percent(level)} interval), if it is "
        "of the same kind as the references."
    )


def _findings(facts: Witnessed) -> Iterator[str]:
    if facts.calibration:
        trial = facts.calibration.trial
        intervals = (
            f"; {trial.covered.sum()} of {len(trial.covered)} intervals hold the date, and "
            f"{(~trial.bounded).sum()} rule out nothing"
        )
        yield (
            f"Held-out references are dated {trial.error:.2g} years off on average, against "
            f"{trial.guess:.2g} by guessing{intervals if facts.calibration.usable else ''}."
        )
    if facts.gaps:
        (older, newer), witnesses = _oldest_and_newest(facts.aligned), facts.aligned.witnesses
        older, newer = f"{older} ({witnesses[0].vintage})", f"{newer} ({witnesses[-1].vintage})"
        if listed := ", ".join(wording.excerpt(each.phrase, 30) for each in facts.phrases[:5]):
            yield f"Surprising to {older}, and less so to {newer}: {listed}."
        else:
            yield f"No phrase surprises {older} more than {newer} beyond chance."


def _charts(aligned: Aligned, lead: Lead) -> Iterator[Chart]:
    if lead.table == "drift":
        fields = {"label": "body", "against": "baseline"}
        fields |= {"kind": "witness"} if len(aligned.witnesses) > 1 else {}
        yield Chart("interval", "drift", "Change in bits per byte from the baseline", fields)
    if aligned.weights is None:
        return
    title, years = "How much more surprised the older witness is", [b.year for b in aligned.bodies]
    if len(years) - years.count(None) > 2:
        yield Chart("scatter", "bodies", title, {"x": "date", "y": "estimate"})
    if None in years and len(years) > 1:
        yield Chart("interval", "bodies", f"{title}, body by body", {"label": "body"})
