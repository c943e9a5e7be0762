"""The probes' findings as a result."""

from collections.abc import Iterator, Sequence
from typing import Any

from scorecheck.core import wording
from scorecheck.core.reporting import KEY, UNIT, columns, estimate_columns, limits
from scorecheck.core.result import Chart, Column, Result, Table
from scorecheck.data.probes import NEEDS_CONTROLS
from scorecheck.features.contamination.findings import EVIDENCE, NO_EVIDENCE, UNCHECKED
from scorecheck.features.contamination.probe import checks
from scorecheck.features.contamination.probe.checks import names
from scorecheck.features.contamination.probe.items import TextScores
from scorecheck.features.contamination.probe.memorisation import Memorisation
from scorecheck.features.contamination.probe.outcomes import FEWEST, Obstacle, ProbeResult

METHOD = (
    "Min-K%, Min-K%++ and completion are AUROCs of items against controls, and count only where "
    "the lower limit is above what the text alone gives. Order is a t-test over shards of the "
    "published order against shuffles, and counts only if the texts show no order of their own. "
    "Verbatim is an exact test of unguessable endings against an allowance of 5%. Regenerated is "
    "the paired test of `compare`. Intervals allow for every test made (Bonferroni); p is "
    "one-sided and does not. `detectable` is the effect that would be found four times in five."
)
_MODEL = Column("model", "model", brief=True)
_NO_CELL = dict.fromkeys(("benchmark", "metric", "variant", "unit"))
_FINDING = Column("finding", "verdict", brief=True)
_PROBES = (
    _MODEL,
    Column("method", "label", brief=True),
    *columns("label", "benchmark", "metric", "variant"),
    _FINDING,
    Column("measure", "choice", brief=True),
    *limits("ability", "estimate"),
    Column("blind", "ability", brief=True, header="baseline"),
    Column("detectable", "ability", brief=True, header="can see"),
    *columns("probability", "p", "blind_p"),
    Column("tpr", "share", header="found at 5% false"),
    *columns("count", "n", "controls", "shards"),
    Column("reason", "text"),
)
_DROPS = (
    _MODEL,
    *KEY,
    Column("original", "score", brief=True),
    Column("regenerated", "score", brief=True, header="fresh"),
    Column("estimate", "difference", brief=True, header="drop"),
    *estimate_columns("difference")[1:],
    Column("p", "probability"),
    Column("detectable", "error", header="can see"),
    _FINDING,
    UNIT,
)
_SEPARATION = (_MODEL, Column("method", "label", brief=True), *limits("ability", "AUROC"))
_OBSTACLES = {
    Obstacle.NOT_COLLECTED: "Nothing was collected for it.",
    Obstacle.NO_CONTROLS: NEEDS_CONTROLS,
    Obstacle.NO_VOCABULARY: "It needs the whole vocabulary's probabilities, which an hf: model "
    "gives.",
    Obstacle.FEW_TEXTS: f"It needs {FEWEST} different items, and as many controls.",
    Obstacle.FEW_ENDINGS: f"It needs {FEWEST} items whose endings are too long and rare to be "
    "guessed.",
    Obstacle.FEW_SHARDS: f"It needs {FEWEST} shards, each in its published order and in another.",
    Obstacle.UNPAIRED: "It needs scores on both the originals and their copies.",
    Obstacle.NO_POWER: "There are too few items for any result to count.",
    Obstacle.NO_VARIATION: "Every shard gave the same figure.",
    Obstacle.EASY_CONTROLS: "It completes most controls exactly, so items can do little better.",
}


def report(facts: Memorisation) -> Result:
    tables = {
        "probes": Table.of("Probes", _PROBES, map(_row, facts.results)),
        "drops": Table.of(
            "From the originals to their fresh copies", _DROPS, map(_row, facts.drops)
        ),
        "separation": Table.of("Items against controls", _SEPARATION, _separation(facts.results)),
        "items": Table.of("Items and controls", TextScores, facts.texts),
    }
    if len(facts.drops) == len(facts.results):
        tables = {"drops": tables["drops"]} | tables
    title = "Telling items from controls (0.5 is chance)"
    charts = (
        Chart("interval", "separation", title, {"label": "model", "kind": "method"}),
        Chart("interval", "drops", "The drop", {"label": "model"}),
    )
    claim, lead = _claim(facts)
    return Result(
        analysis="contamination probe",
        headline=f"{claim} {_attributed(facts, lead)}",
        tables=tables,
        charts=tuple(chart for chart in charts if tables[chart.table]),
        caveats=facts.caveats,
        findings=tuple(_unchecked(facts, lead)),
        next=(_next(facts),),
        method=METHOD,
        settings=facts.options.settings(
            k=facts.k, tests=sum(bool(r.measure) for r in facts.results)
        ),
    )


def _row(own: ProbeResult) -> dict[str, Any]:
    measure = {**own.cell.key._asdict(), "unit": own.cell.unit} if own.cell else _NO_CELL
    return {**vars(own), **measure, "finding": own.finding, "reason": _reason(own)}


def _separation(results: Sequence[ProbeResult]) -> Iterator[ProbeResult]:
    areas = [each for each in results if each.measure == "AUROC"]
    for model in dict.fromkeys(each.model for each in areas):
        yield from (own := [each for each in areas if each.model == model])
        yield ProbeResult(model, "text only", estimate=own[0].blind)


def _reason(own: ProbeResult) -> str:
    (hits, n), controls, seen = own.replies, own.control_replies, own.detectable
    areas = f"AUROC {own.estimate:.2f}, where the text alone gives {own.blind:.2f}"
    wrote = f"It wrote {hits:,} of {wording.count(n, 'hidden ending')} word for word"
    match own.obstacle, own.measure:
        case Obstacle.UNLIKE_CONTROLS, _:
            return f"The controls are unlike the items: {areas}."
        case Obstacle.KNOWN_CONTROLS, _:
            too = f"it knows the controls too ({controls.hits:,} of {controls.n:,})"
            return f"{wrote}, but {too}, so they are no comparison."
        case Obstacle.EASY_CONTROLS, "share":
            return f"{wrote}, but also {controls.hits:,} of the controls' {controls.n:,}."
        case Obstacle.EMPTY_REPLIES, _:
            return f"{hits:,} of its {n:,} completions are empty."
        case Obstacle.STOCK_REPLIES, _:
            return (
                f"{hits:,} of its {n:,} completions of items are refusals, stock replies or empty."
            )
        case Obstacle.SORTED_ITEMS, _:
            return f"The items seem ordered by {own.sorted_by}, which any model could prefer."
        case Obstacle.NO_POWER, "drop":
            return "There are too few pairs for any drop to count."
        case Obstacle() as obstacle, _:
            return own.error or _OBSTACLES[obstacle]
        case _, "AUROC" if own.evidence:
            return f"It tells items from controls: {areas}."
        case _, "AUROC":
            as_when = f"as when {2 * seen - 1:.0%} of the items are memorised outright"
            return f"It would probably have seen an AUROC of {seen:.2f}, {as_when}."
        case _, "share":
            return (
                f"{wrote}." if own.evidence else f"{wrote}; {seen:.0%} would probably have shown."
            )
        case _, "nats" if own.evidence:
            return f"It prefers their published order, by {own.estimate:.2g} nats a shard."
        case _, "nats":
            return f"It would probably have seen {seen:.2g} nats a shard for the published order."
    fraction = bool(own.cell and own.cell.fraction)
    before, after = (wording.score(each, fraction) for each in (own.original, own.regenerated))
    scores = f"It scores {before} on {own.n:,} originals and {after} on their fresh copies"
    if own.evidence:
        return f"{scores}, a drop of {wording.points(own.estimate, fraction)}."
    return f"{scores}; a drop of {wording.points(seen, fraction)} would probably have shown."


def _lowered(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]


def _attributed(facts: Memorisation, own: ProbeResult) -> str:
    """Its reason, after its method, model and benchmark where there are several."""
    several = len({each.model for each in facts.results}) > 1
    whose = f" for {names(facts, [own])}" if several else ""
    if facts.study and own.cell and not (whose := whose + facts.study.on(own.cell)):
        return _reason(own)
    return f"By {own.method}{whose}, {_lowered(_reason(own))}"


def _claim(facts: Memorisation) -> tuple[str, ProbeResult]:
    """The headline's first sentence, and the result that it rests on."""

    def what(results: Sequence[ProbeResult]) -> str:
        dropped = all(each.cell for each in results)
        kind = "a drop on fresh copies for" if dropped else "memorised items in"
        return f"{kind} {names(facts, results)}"

    if found := facts.having(EVIDENCE):
        return f"Evidence of {what(found)}.", min(found, key=lambda each: (not each.cell, each.p))
    if known := facts.barred_by(Obstacle.KNOWN_CONTROLS):
        return f"Memorisation cannot be checked for {names(facts, known)}.", known[-1]
    if tested := facts.having(NO_EVIDENCE):
        return f"No evidence of {what(tested)}, at this power.", tested[0]
    lead = next((each for each in facts.results if each.measure), facts.results[0])
    return f"Memorisation cannot be checked for {names(facts, facts.results)}.", lead


def _unchecked(facts: Memorisation, lead: ProbeResult) -> Iterator[str]:
    """The methods that could not tell, but for those that have a caveat of their own."""
    methods: dict[str, dict[str, None]] = {}
    for each in facts.having(UNCHECKED):
        has_caveat = each.obstacle in (Obstacle.SORTED_ITEMS, Obstacle.KNOWN_CONTROLS)
        if each is not lead and not (has_caveat or each.unlike):
            methods.setdefault(_reason(each), {})[each.method] = None
    for reason, own in methods.items():
        yield f"Not checked by {wording.listing(list(own), 5)}: {_lowered(reason)}"


def _next(facts: Memorisation) -> str:
    if facts.having(EVIDENCE) and not facts.found(checks.harder_copies):
        return "Measure what it is worth: `scorecheck generate --originals`, then `run`."
    for each in (checks.harder_copies, checks.known_controls, checks.unlike_controls):
        if caveat := facts.found(each):
            return caveat.remedy
    if facts.barred_by(Obstacle.NO_CONTROLS):
        return "Add --unseen FILE, with items of the same kind that were never published."
    return "For a score that needs no such trust, run fresh items from `scorecheck generate`."
