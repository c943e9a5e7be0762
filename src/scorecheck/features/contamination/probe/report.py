"""The probes' findings as a result."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.result import Caveat, Chart, Column, Result, Table, ordered
from scorecheck.features.contamination.findings import EVIDENCE, NO_EVIDENCE, UNCHECKED
from scorecheck.features.contamination.probe.outcomes import Row

METHOD = (
    "Min-K%, Min-K%++ and completion are AUROCs of items against controls, and count only where "
    "the lower limit is above what the text alone gives. Order is a t-test over shards of the "
    "published order against shuffles, and counts only if the texts show no order of their own. "
    "Verbatim is an exact test of unguessable endings against an allowance of 5%. Regenerated is "
    "the paired test of `compare`. Intervals allow for every test made (Bonferroni); p is "
    "one-sided and does not. `detectable` is the effect that would be found four times in five."
)
_MODEL = Column("model", "model", brief=True)
_FINDING = Column("finding", "verdict", brief=True)
_PROBES = (
    _MODEL,
    Column("method", "label", brief=True),
    *common.columns("label", "benchmark", "metric", "variant"),
    _FINDING,
    Column("measure", "choice", brief=True),
    Column("estimate", "ability", brief=True, header="estimate"),
    *common.columns("ability", "low", "high", brief=True),
    Column("blind", "ability", brief=True, header="baseline"),
    Column("detectable", "ability", brief=True, header="can see"),
    *common.columns("probability", "p", "blind_p"),
    Column("tpr", "share", header="found at 5% false"),
    *common.columns("count", "n", "controls", "shards"),
    Column("reason", "text"),
)
_DROPS = (
    _MODEL,
    *common.KEY,
    Column("original", "score", brief=True),
    Column("regenerated", "score", brief=True, header="fresh"),
    Column("estimate", "difference", brief=True, header="drop"),
    *common.estimate_columns("difference")[1:],
    Column("p", "probability"),
    Column("detectable", "error", header="can see"),
    _FINDING,
    common.UNIT,
)
_SEPARATION = (
    _MODEL,
    Column("method", "label", brief=True),
    Column("estimate", "ability", brief=True, header="AUROC"),
    *common.columns("ability", "low", "high", brief=True),
)
_ITEMS = (
    _MODEL,
    Column("item", "label", brief=True),
    Column("control", "flag"),
    *common.columns("number", "min_k", "min_k_plus"),
    Column("recalled", "share"),
    Column("verbatim", "flag"),
    *common.columns("text", "hidden", "output"),
)
_MEASURE = "Measure what it is worth: `scorecheck generate --originals`, then `run`."


def reported(
    rows: list[Row], items: list[Row], caveats: Sequence[Caveat], settings: Mapping[str, Any]
) -> Result:
    dropped = [row for row in rows if row["method"] == "regenerated"]
    tables = {
        "probes": Table.of("Probes", _PROBES, rows),
        "drops": Table.of("From the originals to their fresh copies", _DROPS, dropped),
        "separation": Table.of("Items against controls", _SEPARATION, _separation(rows)),
        "items": Table.of("Items and controls", _ITEMS, items),
    }
    if len(dropped) == len(rows):
        tables = {"drops": tables["drops"]} | tables
    titles = {"separation": "Telling items from controls (0.5 is chance)", "drops": "The drop"}
    fields = {"separation": {"label": "model", "kind": "method"}, "drops": {"label": "model"}}
    short = wording.short_names({row["model"] for row in rows})
    headline, lead = _headline(rows, short)
    own = list(_caveats(rows, short))
    return Result(
        "contamination probe",
        headline,
        tables,
        tuple(Chart("interval", n, titles[n], fields[n]) for n in titles if tables[n].rows),
        ordered([*own, *caveats]),
        tuple(_unchecked(rows, lead)),
        (_next(rows, own),),
        method=METHOD,
        settings=settings,
    )


def _separation(rows: Sequence[Row]) -> Iterator[Row]:
    areas = [row for row in rows if row.get("measure") == "AUROC"]
    for model in dict.fromkeys(row["model"] for row in areas):
        yield from (own := [row for row in areas if row["model"] == model])
        yield {"model": model, "method": "text only", "estimate": own[0]["blind"]}


def _having(rows: Sequence[Row], finding: str) -> list[Row]:
    return [row for row in rows if row["finding"] == finding]


def _names(rows: Sequence[Row], short: Mapping[str, str]) -> str:
    return wording.listing(list(dict.fromkeys(short[row["model"]] for row in rows)))


def _what(rows: Sequence[Row], short: Mapping[str, str]) -> str:
    dropped = all(row["method"] == "regenerated" for row in rows)
    what = "a drop on fresh copies for" if dropped else "memorised items in"
    return f"{what} {_names(rows, short)}"


def _said(row: Row, short: Mapping[str, str]) -> str:
    whose = f" for {short[row['model']]}" * (len(short) > 1) + row.get("where", "")
    by = "" if row["method"] == "regenerated" and not whose else f"By {row['method']}{whose}, "
    return str(by + row["reason"][0].lower() + row["reason"][1:] if by else row["reason"])


def _headline(rows: Sequence[Row], short: Mapping[str, str]) -> tuple[str, Row]:
    if found := _having(rows, EVIDENCE):
        lead = min(found, key=lambda row: (row["method"] != "regenerated", row["p"]))
        return f"Evidence of {_what(found, short)}. {_said(lead, short)}", lead
    if known := [row for row in rows if row.get("known_controls")]:
        claim = f"Memorisation cannot be checked for {_names(known, short)}."
        return f"{claim} {_said(known[-1], short)}", known[-1]
    if tested := _having(rows, NO_EVIDENCE):
        claim = f"No evidence of {_what(tested, short)}, at this power."
        return f"{claim} {_said(tested[0], short)}", tested[0]
    lead = next((row for row in rows if "estimate" in row), rows[0])
    claim = f"Memorisation cannot be checked for {_names(rows, short)}."
    return f"{claim} {_said(lead, short)}", lead


def _unchecked(rows: Sequence[Row], lead: Row) -> Iterator[str]:
    """Those with figures have a caveat of their own."""
    methods: dict[str, dict[str, None]] = {}
    for row in _having(rows, UNCHECKED):
        if row is not lead and not any(map(row.get, ("unlike", "sorted", "known_controls"))):
            methods.setdefault(row["reason"], {})[row["method"]] = None
    for reason, names in methods.items():
        yield f"Not checked by {wording.listing(list(names), 5)}: {reason[0].lower()}{reason[1:]}"


def _caveats(rows: Sequence[Row], short: Mapping[str, str]) -> Iterator[Caveat]:
    def whose(found: Sequence[Row]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(row["model"] for row in found))

    if found := _having(rows, EVIDENCE):
        methods = wording.listing(list(dict.fromkeys(row["method"] for row in found)), 6)
        message = f"{_names(found, short)} may have memorised these items ({methods})."
        remedy = "Treat the score as an upper bound, and report one on fresh items beside it."
        yield Caveat("memorised", "warning", message, remedy, models=whose(found))
    if dropped := [row for row in found if row["method"] == "regenerated"]:
        message = "Copies that are harder than their originals would also give a drop."
        remedy = "Run a model that is older than the originals: it should show no drop."
        yield Caveat("harder_copies", "note", message, remedy, models=whose(dropped))
    if unlike := [row for row in rows if row.get("unlike")]:
        message = (
            "The text alone tells items from controls "
            f"(AUROC {max(row['blind'] for row in unlike):.2f}), so any model might."
        )
        remedy = "Use controls from the same source, time and topics, such as a held-back split."
        yield Caveat("unlike_controls", "warning", message, remedy, models=whose(unlike))
    if known := [row for row in rows if row.get("known_controls")]:
        message = f"{_names(known, short)} can recite controls, so has probably seen them."
        remedy = "Treat the score as an upper bound, and use controls that were never published."
        yield Caveat("known_controls", "warning", message, remedy, models=whose(known))
    if in_order := [row for row in rows if row.get("sorted")]:
        remedy = "If the file is sorted by topic, name that column: --column subject=NAME."
        yield Caveat("sorted_items", "note", in_order[0]["reason"], remedy, models=whose(in_order))
    if not found:
        message = "This clears no model: light, reworded or long-past exposure escapes every probe."
        remedy = "Only items that are private, or newer than the model, rule it out."
        yield Caveat("not_cleared", "note", message, remedy)


def _next(rows: Sequence[Row], caveats: Sequence[Caveat]) -> str:
    remedies = {caveat.code: caveat.remedy for caveat in caveats}
    if "memorised" in remedies:
        return remedies.get("harder_copies", _MEASURE)
    if remedy := remedies.get("known_controls") or remedies.get("unlike_controls"):
        return remedy
    if any("--unseen" in row["reason"] for row in rows):
        return "Add --unseen FILE, with items of the same kind that were never published."
    return "For a score that needs no such trust, run fresh items from `scorecheck generate`."
