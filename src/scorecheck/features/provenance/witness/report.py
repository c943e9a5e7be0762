"""What the witnesses can say of these texts, led by the most that the data supports."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scipy.special import stdtrit

from scorecheck.core import wording
from scorecheck.core.options import Options
from scorecheck.core.result import Caveat, Chart, Column, Result, Table, ordered
from scorecheck.data.surprisals import Surprisal
from scorecheck.features.provenance.witness import drift
from scorecheck.features.provenance.witness.dating import Calibration, lacking, month
from scorecheck.features.provenance.witness.phrases import phrases
from scorecheck.features.provenance.witness.testimony import Testimony, testimony

_METHOD = (
    "Surprisals are summed between the word boundaries that every tokeniser shares, and given in "
    "bits per UTF-8 byte. The gap is how much more surprised the older witness is; with three or "
    "more it is a regression on vintage and size. Its level reflects the models too, so only "
    "differences between bodies say anything of time. Intervals leave out one text, prompt or "
    "cluster at a time. Dates invert a line through the references (Fieller's interval), with "
    "errors from leaving out families. Phrases pass a false-discovery test once each witness is "
    "scaled to the same total surprise."
)
_BODIES = (
    Column("body", "text", brief=True),
    Column("reference", "flag"),
    Column("family", "text"),
    Column("date", "text", brief=True),
    Column("older", "number", brief=True, header="older, bits/byte"),
    Column("newer", "number", brief=True, header="newer, bits/byte"),
    Column("estimate", "difference", brief=True, header="gap, %"),
    Column("se", "error"),
    Column("low", "difference"),
    Column("high", "difference"),
    Column("in_words", "difference", header="gap in words alone, %"),
    Column("n", "count", header="texts"),
    Column("bytes", "count"),
    Column("unit", "unit"),
)
_WITNESSES = (
    Column("witness", "model", brief=True),
    Column("vintage", "text", brief=True),
    Column("parameters", "count", brief=True),
    Column("bits_per_byte", "number", brief=True, header="bits/byte"),
    Column("weight", "number"),
    Column("seal", "text"),
)
_STEPS = {
    "witnesses of two vintages": "To date text, add a --witness of like size from another year.",
    "dated reference texts": "Add --reference-texts FILE: like texts, dated, from 5 periods.",
}
_MORE = "Add references of the same kind that span more years, between the witnesses' vintages."


class Lead(NamedTuple):
    table: str
    headline: str
    step: str


def witness(rows: Sequence[Surprisal], options: Options, baseline: str | None = None) -> Result:
    heard, level = testimony(rows), options.level
    tables = {"bodies": _bodies(heard, level), "drift": drift.drift(heard, baseline, level)}
    caveats, findings, calibration = [*heard.caveats, *_lengths(heard)], [], None
    caveats += _layouts(tables["bodies"])
    if heard.weights is not None:
        if not lacking(heard):
            calibration = Calibration(heard, heard.weights, level)
            tables |= calibration.tables()
            caveats += calibration.caveats()
            findings.append(calibration.record())
        tables["phrases"] = phrases(heard, heard.weights, level)
        findings.append(_on_phrases(heard, tables["phrases"]))
    tables["witnesses"] = _witnesses(heard)
    lead = _lead(heard, tables, calibration, baseline)
    return Result(
        "provenance witness",
        lead.headline,
        {lead.table: tables[lead.table], **tables},
        tuple(_charts(heard, tables, lead)),
        ordered(caveats),
        tuple(findings),
        (lead.step,),
        method=_METHOD,
        settings={"level": level, "baseline": baseline},
    )


def _lead(
    heard: Testimony,
    tables: dict[str, Table],
    calibration: Calibration | None,
    baseline: str | None,
) -> Lead:
    drifts = bool(tables["drift"].rows)
    to_date = any(body.year is None or body.reference for body in heard.bodies)
    asked = baseline is not None or heard.weights is None or not (to_date or calibration)
    if drifts and asked:
        moved = any(row["verdict"] != drift.UNDECIDED for row in tables["drift"])
        step = (
            "Read a few texts of each: surprise moves with topic and layout, and is not quality."
            if moved
            else "To see a smaller change, add texts or raise --limit; the same prompts help most."
        )
        return Lead("drift", drift.said(tables["drift"]), step)
    if calibration is None:
        need = str(lacking(heard))
        table = "phrases" if len(heard.bodies) == 1 and tables.get("phrases") else "bodies"
        headline = f"No date can be given without {need}. {_leaning(heard, tables['bodies'])}"
        return Lead(table, headline, _STEPS.get(need, "Add references, or try a finer --period."))
    if calibration.subjects:
        step = "Check it against other records: a change of topic or layout moves the date too."
        dated = any(row["date"] for row in tables["dates"])
        return Lead("dates", calibration.said(tables["dates"]), step if dated else _MORE)
    if not calibration.usable:
        return Lead("bodies", f"Do not date such texts this way: {calibration.fault()}.", _MORE)
    line = calibration.line
    headline = (
        f"The witnesses tell older text from newer: their gap grows by {100 * line.slope:.2g}% a "
        f"year across {len(calibration.references)} bodies (p = {max(line.p, 1e-9):.1g})."
    )
    return Lead("bodies", headline, "To date others of this kind, give these as --reference-texts.")


def _leaning(heard: Testimony, bodies: Table) -> str:
    rows = [row for row in bodies if not row["reference"]] or bodies.rows
    short = wording.short_names(each.witness for each in heard.witnesses)
    older, newer = (short[heard.witnesses[index].witness] for index in (0, -1))
    if heard.weights is None:
        return f"To {older}, a byte of {rows[0]['body']} costs {rows[0]['older']:.2f} bits."
    if len(rows) == 1:
        return f"The gap between {older} and {newer} reflects the models as much as the text."
    low, *_, high = sorted(rows, key=lambda row: row["estimate"])
    if high["low"] <= low["high"]:
        return f"No body leans clearly more than another to {newer}, the newer witness."
    return f"{high['body']} leans most to {newer}, the newer witness, and {low['body']} least."


def _on_phrases(heard: Testimony, found: Table) -> str:
    short = wording.short_names(each.witness for each in heard.witnesses)
    older, newer = (
        f"{short[each.witness]} ({each.vintage})" for each in (heard.witnesses[i] for i in (0, -1))
    )
    if not found.rows:
        return f"No phrase surprises {older} more than {newer} beyond chance."
    listed = ", ".join(wording.excerpt(row["phrase"], 30) for row in found.rows[:5])
    return f"Surprising to {older}, and less so to {newer}: {listed}."


def _bodies(heard: Testimony, level: float) -> Table:
    rows = []
    for body in heard.bodies:
        *costs, _ = body.totals / body.totals[-1]
        row = {
            "body": body.name,
            "reference": body.reference,
            "family": body.family,
            "date": month(body.year),
            "older": costs[0],
            "n": len(body.units),
            "bytes": body.totals[-1],
        }
        if heard.weights is not None:
            gap, se = body.gap(heard.weights)
            half = float(stdtrit(body.df, (1 + level) / 2)) * se
            row |= drift.as_share(gap, se, half)
            row |= {"newer": costs[-1], "in_words": math.expm1(body.gap_in_words(heard.weights))}
        rows.append(row)
    return Table.of("Bodies of text", _BODIES, rows)


def _witnesses(heard: Testimony) -> Table:
    totals = sum(body.totals for body in heard.bodies)
    assert not isinstance(totals, int)
    rows = [
        each._asdict()
        | {
            "bits_per_byte": totals[index] / totals[-1],
            "weight": None if heard.weights is None else heard.weights[index],
        }
        for index, each in enumerate(heard.witnesses)
    ]
    return Table.of("Witnesses", _WITNESSES, rows)


def _lengths(heard: Testimony) -> Iterator[Caveat]:
    lengths = sorted((body.totals[-1] / len(body.texts), body.name) for body in heard.bodies)
    (least, shortest), (most, longest) = lengths[0], lengths[-1]
    if most > 2 * least:
        message = (
            f"The openings read from {longest} are {most / least:.1f} times as long as those from "
            f"{shortest}, and a text surprises less as it goes on."
        )
        yield Caveat("unequal_openings", "warning", message, "Collect again, lowering --max-words.")


def _layouts(bodies: Table) -> Iterator[Caveat]:
    gaps = [row for row in bodies if row["estimate"] is not None]
    names = [
        r["body"] for r in gaps if abs(math.log((1 + r["estimate"]) / (1 + r["in_words"]))) > 0.25
    ]
    if names:
        message = f"Much of the gap of {wording.listing(names)} is from layout, and not words."
        remedy = "Look for garbled texts, code or markup, and take them out."
        yield Caveat("gap_in_layout", "warning", message, remedy)


def _charts(heard: Testimony, tables: dict[str, Table], lead: Lead) -> Iterator[Chart]:
    if lead.table == "drift":
        fields = {"label": "body", "against": "baseline"}
        fields |= {"kind": "witness"} if len(heard.witnesses) > 1 else {}
        yield Chart("interval", "drift", "Change in bits per byte from the baseline", fields)
    if heard.weights is None:
        return
    title = "How much more surprised the older witness is"
    if sum(body.year is not None for body in heard.bodies) > 2:
        yield Chart("scatter", "bodies", title, {"x": "date", "y": "estimate"})
    if any(body.year is None for body in heard.bodies) and len(heard.bodies) > 1:
        yield Chart("interval", "bodies", f"{title}, body by body", {"label": "body"})
