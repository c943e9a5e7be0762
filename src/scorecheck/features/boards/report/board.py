"""The overview of a leaderboard, as a result."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scorecheck.core.reporting import UNIT, columns, conclude
from scorecheck.core.result import Chart, Column, Result, Table
from scorecheck.core.wording import count, listing
from scorecheck.features.boards.changes import SHARE, Changes
from scorecheck.features.boards.ecosystem import FittedRange, Practices
from scorecheck.features.boards.fit import MOSTLY
from scorecheck.features.boards.overview import MOST_PEERS, PEERS, ROOM, Overview, Sizes
from scorecheck.features.boards.standing import Attempts
from scorecheck.features.boards.stats.frontier import CONTENDERS
from scorecheck.features.boards.stats.practices import GENES, PROMPT_SD, PROMPTS
from scorecheck.features.boards.thresholds import PileUps

_MODEL, _BENCHMARK = Column("model", "model"), Column("benchmark", "label")
_ENTRIES, _N = Column("entries", "count"), Column("n", "count", header="entries")
_BEST_AND_MEDIAN = (*columns("score", "best", "median"), UNIT)
_PRACTICES = {
    "cherry_picking": "prompt cherry-picking",
    "selective_reporting": "selective reporting",
    "inflation": "inflation",
}
_CHANGES = {"rescoring": "{} was rescored in place", "scale shift": "the whole scale of {} moved"}


class Part(NamedTuple):
    """What one look at a board adds to the result."""

    tables: dict[str, Table]
    findings: Sequence[str] = ()
    method: str = ""
    charts: Sequence[Chart] = ()
    alerts: Sequence[str] = ()  # clauses for the headline
    step: str = ""


def report(facts: Overview) -> Result:
    every = (
        facts.practices and _practices(facts.practices),
        _saturation(facts),
        facts.changes and _changes(facts, facts.changes),
        facts.sizes and _sizes(facts, facts.sizes),
        _thresholds(facts.pile_ups),
        Part({"attempts": attempts_table(facts.attempts)}),
        _omissions(facts),
        _submitters(facts) if facts.submitters else None,
    )
    parts = [part for part in every if part]
    tables = {name: table for part in parts for name, table in part.tables.items()}
    headline, findings = _on_leader(facts), [each for part in parts for each in part.findings]
    if facts.alert:
        alerts = [alert for part in parts for alert in part.alerts]
        headline = f"Take care: {listing(alerts, 3)}. {headline}"
    if facts.practices:
        headline, findings = _on_practices(facts.practices), [headline, *findings]
    elif facts.changes and facts.changes.in_place:
        tables = {"changes": tables["changes"], **tables}
    usual = "To choose a model by your own weights, run `scorecheck decide`."
    steps = [part.step for part in parts if part.step] or [usual]
    headline, next_steps = conclude("this board", headline, steps, facts.caveats)
    return Result(
        analysis="board",
        headline=headline,
        tables=tables,
        charts=tuple(chart for part in parts for chart in part.charts),
        caveats=facts.caveats,
        findings=tuple(findings),
        next=next_steps,
        method=" ".join(part.method for part in parts if part.method),
        settings=facts.options.settings(thresholds=facts.pile_ups.thresholds.tolist()),
    )


def _on_leader(facts: Overview) -> str:
    board, tied = facts.board, facts.lead.n_tied
    leads = f"{board.short[facts.lead.leader]} leads {len(board.models):,} entries"
    if board.contest:
        leads += f" on {board.contest}"
    if (share := facts.predicted_share) > MOSTLY:
        leads += f", but {share:.0%} of its average is predicted, not measured"
    elif tied is not None:
        leads += f", tied with {count(tied - 1, 'other')}" if tied > 1 else ", clear of the rest"
    return f"{leads}."


def attempts_table(attempts: Attempts) -> Table:
    shown = (Column("attempts", "label"), _ENTRIES, Column("leader", "model"), *_BEST_AND_MEDIAN)
    return Table.of("Entries by the attempts that they had", shown, attempts.groups.values())


def _practices(own: Practices) -> Part:
    quantity, fields = Column("quantity", "text"), (*GENES, "inflation", "loss")
    fit = (Column("estimate", "score", header="best fit"), *columns("score", "low", "high"), UNIT)
    fits = (dict(zip(fields, row, strict=True)) for row in own.fits)
    tables = {
        "practices": Table.of(
            "Simulated prevalences, and inflation in points",
            (quantity, *fit, Column("identified", "flag")),
            own.estimates,
        ),
        "fits": Table.of("The near-optimal fits", columns("number", *fields), fits),
        "recovery": Table.of(
            "The same fit on simulated boards with planted practices",
            (Column("board", "count"), quantity, Column("planted", "score"), *fit),
            own.recovery,
        ),
    }
    method = (
        "Practices are a simulation, fitted by genetic algorithm to seven summary statistics. "
        f"Honest averages follow size. Cherry-pickers report the best of {PROMPTS} prompts that "
        f"differ by {PROMPT_SD:g} points, which is an assumption. Selective reporters drop their "
        "worst benchmark. Near-optimal fits are those that the statistics' errors cannot reject."
    )
    return Part(tables, method=method)


def _on_practices(own: Practices) -> str:
    def with_range(each: FittedRange) -> str:
        if each.unit == "fraction":
            return f"{_PRACTICES[each.quantity]} of {each.low:.0%} to {each.high:.0%}"
        return f"{_PRACTICES[each.quantity]} of {each.low:.1f} to {each.high:.1f} points"

    text = ""
    if unknown := [_PRACTICES[each.quantity] for each in own.estimates if not each.identified]:
        text += f"This board cannot identify {listing(unknown).replace(' and ', ' or ')}. "
    if known := [with_range(each) for each in own.estimates if each.identified]:
        text += f"The simulation fits it with {listing(known)}. "
    return f"{text}The figures describe a simulated ecosystem, and say nothing of any submitter."


def _saturation(facts: Overview) -> Part:
    shown = (
        Column("benchmark", "label", brief=True),
        Column("leader", "model", brief=True),
        Column("best", "score", brief=True),
        Column("room", "number", brief=True, header="room left"),
        Column("n_tied", "count", brief=True, header="tied at the top"),
        _ENTRIES,
        Column("saturated", "flag"),
        UNIT,
    )
    full = [top.benchmark for top in facts.tops if top.saturated]
    return Part(
        {"saturation": Table.of("The top of each benchmark", shown, facts.tops)},
        [f"Within {ROOM:g} points of full marks: {listing(full, 3)}."] if full else [],
        "An entry is tied if its gap to the leader is within the two entries' errors, taken as "
        f"independent. A benchmark is saturated if its leader is within {ROOM:g} points of full "
        "marks.",
    )


def _changes(facts: Overview, own: Changes) -> Part:
    change = (
        *columns("text", "benchmark", "kind", "previous", "date", brief=True),
        *columns("count", "changed", "shared", brief=True),
        Column("mean", "difference", brief=True),
        UNIT,
    )
    score, rank = Column("score", "score"), Column("rank", "rank", header="rank then")
    gone = (_MODEL, Column("last_listed", "text"), score, rank, Column("maybe_now", "model"), UNIT)
    new = Column("new", "flag", header="arrived later")
    drift = (_MODEL, Column("first_listed", "text"), new, rank, Column("drift", "difference"), UNIT)
    levels = (*columns("text", "date", "of"), score, UNIT)
    title = "Each entry's drift against the others; a gain is positive"
    tables = {
        "changes": Table.of("Scores that changed in place", change, own.in_place),
        "edits": Table.of("Changes to a few scores, as from reruns", change, own.edits),
        "delisted": Table.of("Entries that are no longer listed", gone, own.delisted),
        "drift": Table.of(title, drift, own.drift),
        "frontier": Table.of("The best and the median entry on each date", levels, own.frontier),
    }
    dates: dict[str, list[str]] = {}
    for each in sorted(own.in_place, key=lambda each: each.kind != "rescoring"):
        dates.setdefault(_CHANGES[each.kind].format(each.benchmark), []).append(each.date)
    findings = []
    if own.delisted:
        text = f"{count(len(own.delisted), 'entry is', 'entries are')} no longer listed"
        if renamed := sum(bool(each.maybe_now) for each in own.delisted):
            text += f"; {renamed:,} of them may have been renamed"
        findings.append(f"{text}.")
    if len(moves := own.drift_of_new_leaders) >= 5:
        middle = float(np.median(moves))
        findings.append(
            f"Of the entries that arrived in the top {CONTENDERS} and have moved since, "
            f"{sum(move < 0 for move in moves):,} of {len(moves):,} lost ground. The median "
            f"{'lost' if middle < 0 else 'gained'} {facts.utility.points(middle)}."
        )
    method = (
        f"A rescoring is a change beyond rounding in {SHARE:.0%} or more of the scores on two "
        "consecutive dates. Ratings move all the time, so for them only a shift of the whole scale "
        "is listed. Drift is an entry's change since it was first listed, less what all entries "
        "did."
    )
    roles = {"x": "date", "y": "score", "label": "of"}
    chart = Chart("line", "frontier", "The board over time", roles)
    alerts = [f"{what} (by {listing(when)})" for what, when in dates.items()]
    step = "Compare scores from one date only: those copied earlier are out of date."
    return Part(tables, findings, method, [chart], alerts, step if alerts else "")


def _sizes(facts: Overview, sizes: Sizes) -> Part:
    cluster, own = facts.standing.submitter_column, sizes.scaling
    scaling = (
        _N,
        Column("r", "correlation", header="r"),
        *columns("correlation", "low", "high"),
        Column("clusters", "count", header=cluster and f"{cluster}s"),
        Column("per_doubling", "difference"),
        Column("unknown_size", "count"),
        UNIT,
    )
    ends = columns("number", "smallest", "largest")
    quartiles = (Column("quartile", "count"), *ends, _N, Column("mean", "score"), UNIT)
    entries = (
        Column("model", "model", brief=True),
        Column("parameters", "number", brief=True, header="billions"),
        Column("average", "score", brief=True),
        Column("excess", "difference", brief=True, header="above its size"),
        Column("far_above", "flag", brief=True),
        Column("place", "text"),
        UNIT,
    )
    title = "The average by size, in billions of parameters"
    tables = {
        "scaling": Table.of("Log size against the average", scaling, [own]),
        "quartiles": Table.of(title, quartiles, sizes.quartiles),
        "sizes": Table.of("Entries against their size", entries, sizes.entries),
    }
    text = f"Over {own.n:,} entries of known size, r between log size and score is {own.r:.3f}"
    text += f" ({own.low:.2f} to {own.high:.2f})." if np.isfinite(own.low) else "."
    if far := [facts.board.short[each.model] for each in sizes.entries if each.far_above]:
        text += (
            f" Far above their size: {len(far):,}, led by {far[0]}. Good training does that too."
        )
    method = (
        "Scaling is Pearson's r between log size and the average, with a jackknife interval that "
        "leaves out one submitter at a time. An entry is far above its size at twice the root mean "
        "square of the residuals above the line."
    )
    roles = {"x": "parameters", "y": "average", "colour": "place"}
    return Part(tables, [text], method, [Chart("scatter", "sizes", "Score by size", roles)])


def _thresholds(own: PileUps) -> Part:
    counts = (Column("window", "number"), *columns("count", "below", "above"))
    p = Column("p", "probability")
    pooled = (
        _BENCHMARK,
        *counts,
        Column("excess", "number", header="over expected"),
        Column("placebo_spread", "number"),
        p,
        Column("p_adjusted", "probability", header="corrected"),
        Column("verdict", "text"),
    )
    single = (_BENCHMARK, Column("threshold", "number"), *counts, Column("expected", "number"), p)
    title = "Scores just below and above the thresholds"
    if own.sized_only:
        title += " (entries of known size)"
    tables = {
        "thresholds": Table.of(title, pooled, own.windows),
        "each_threshold": Table.of("Each threshold alone, uncorrected", single, own.singles),
    }
    if not own.tested:
        text = "Too few scores lie near a threshold to test for a pile-up."
        return Part(tables, [text] if own.windows else [])
    method = (
        "The threshold test sets the counts in two narrow windows about each threshold against the "
        "local slope, in whole steps where scores are discrete. Its variance is scaled up to that "
        "seen at placebo thresholds, and it is corrected for every threshold, window and benchmark "
        "tried. The counts below and above are naive: a falling density alone makes them differ."
    )
    if not own.piled:
        weak = ", though with so few scores only a large one would show" if own.weak else ""
        return Part(tables, [f"No pile-up shows just above the thresholds{weak}."], method)
    worst = next(each for each in own.singles if each.benchmark in own.piled)
    text = (
        f"On {worst.benchmark}, {worst.above:,.0f} scores lie just above {worst.threshold:g} where "
        f"{worst.expected:,.0f} are expected. Near-copies, rounding and choosing what to submit "
        "can each do that."
    )
    alert = f"scores pile up just above a threshold on {listing(own.piled, 3)}"
    step = f"See whose scores lie just above {worst.threshold:g} on {worst.benchmark}."
    return Part(tables, [text], method, alerts=[alert], step=step)


def _omissions(facts: Overview) -> Part:
    reporting = Column("reporting", "count", header="peers that report it")
    shown = (_MODEL, _BENCHMARK, Column("version", "label"), reporting, Column("peers", "count"))
    title = "Benchmarks that an entry's peers report and it does not"
    tables = {"omissions": Table.of(title, shown, facts.omissions)}
    if not facts.omissions:
        return Part(tables)
    entries = count(len({each.model for each in facts.omissions}), "entry lacks", "entries lack")
    return Part(
        tables,
        [f"{entries} a benchmark that most peers report. The table cannot say why."],
        f"An entry's peers are the {PEERS} of other submitters that are nearest in rank and "
        f"release date. It omits a benchmark that {MOST_PEERS:.0%} of them report and it has in no "
        "version.",
    )


def _submitters(facts: Overview) -> Part:
    shown = (Column("submitter", "label"), _ENTRIES, Column("share", "share"), *_BEST_AND_MEDIAN)
    tables = {"submitters": Table.of("Entries by submitter", shown, facts.submitters)}
    counts = [each.entries for each in facts.submitters]
    text = (
        f"Its {len(counts):,} submitters have a median of {np.median(counts):g} entries and at "
        f"most {counts[0]:,}. The best of many tries flatters a submitter."
    )
    return Part(tables, [text] if counts[0] >= max(5, 3 * np.median(counts)) else [])
