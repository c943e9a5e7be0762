"""The ranks that each model could hold, as a result."""

from functools import partial

import numpy as np

from scorecheck.core import wording
from scorecheck.core.reporting import KEY, UNIT, columns, conclude, estimate_columns, every
from scorecheck.core.result import Chart, Column, Result, Row, Table
from scorecheck.features.compare.rank import Ranking
from scorecheck.features.compare.report import shared
from scorecheck.features.compare.scores import scores_in
from scorecheck.study import Study, selection
from scorecheck.study.checks import flaws_table
from scorecheck.study.leader import Lead
from scorecheck.study.suites import Suite

METHOD = (
    "A model ranks below all that clearly beat it and above all that it clearly beats, by paired "
    "tests corrected for all {family:,} comparisons (Bonferroni). With probability {level}, every "
    "model's true rank lies in its range at once. low and high are each score's own interval. "
    "The leader need only beat each rival at the plain level (rank verification)."
)
_WIDER = "The ranges hold for all models at once, so they ask more than the test of the leader."
_RANKS = (
    shared.MODEL,
    *KEY,
    *estimate_columns("score"),
    Column("rank", "rank"),
    *columns("rank", "rank_low", "rank_high", brief=True),
    UNIT,
)
_LEADER = (
    *columns("model", "model", "runner_up", brief=True),
    *KEY,
    *estimate_columns("difference"),
    Column("p", "probability"),
    Column("verdict", "verdict", brief=True),
    UNIT,
)


def report(facts: Ranking) -> Result:
    study, leads, winners = facts.study, facts.leads, facts.selection.winners
    family, level = facts.gaps[0].rule.family, facts.options.level
    findings = shared.winner_findings(winners)
    if facts.could_lead != facts.ranged_first:
        findings.append(_WIDER)
    open_ = [lead.closest for lead in leads.deciding if lead.unbeaten]
    advice = [shared.how_to_settle(study, open_[0])] if open_ else []
    headline, steps = conclude("this ranking", _headline(facts), advice, facts.caveats)
    rows = [shared.score_row(each.score) | each._asdict() for own in facts.ranks for each in own]
    leaders = map(_leader_row, (*leads.suites, *leads.measures))
    ranges = {"label": "model", "value": "rank", "low": "rank_low", "high": "rank_high"}
    method = METHOD.format(family=family, level=wording.percent(level))
    return Result(
        analysis="rank",
        headline=headline,
        tables={
            "ranks": Table.of("Ranks", _RANKS, rows),
            "leader": Table.of("The leader", _LEADER, leaders),
            **shared.overall_table(study, partial(scores_in, level=level)),
            **shared.winner_tables(winners),
            "checks": flaws_table(facts.conclusions),
        },
        charts=(
            Chart("interval", "ranks", "The ranks that each model could hold", ranges),
            *selection.charts(shared.winner_rows(winners)[1]),
        ),
        caveats=facts.caveats,
        findings=tuple(findings),
        next=steps,
        method=f"{method} {selection.METHOD}" if winners else method,
        settings=facts.options.settings(
            comparisons=family, leading_table="overall" if leads.by_suite else "ranks"
        ),
    )


def _leader_row(lead: Lead) -> Row:
    gap, verdict = lead.closest, "undecided" if lead.unbeaten else "better"
    row = gap.cell.table_row(**gap.figures, model=lead.model, runner_up=gap.baseline)
    return row | {"verdict": verdict}


def _headline(facts: Ranking) -> str:
    deciding = facts.leads.deciding
    if facts.leads.by_suite:
        return _over_a_suite(facts, facts.leads.by_suite)
    if len(deciding) == 1 and not deciding[0].unbeaten:
        return _clearly_first(facts.study, deciding[0])
    if all(np.isnan(lead.gaps.low).all() for lead in deciding):
        return "No clear leader: no error is known for these scores."
    return _by_measure(facts)


def _by_measure(facts: Ranking) -> str:
    study, cells = facts.study, [each.cell for each in facts.gaps]
    leaders = dict(zip(cells, facts.could_lead, strict=True))
    ranked = {model for cell in cells for model in cell.models}
    always = [  # never clearly beaten
        model
        for model in dict.fromkeys(model for first in leaders.values() for model in first)
        if all(model in first for cell, first in leaders.items() if model in cell.models)
    ]
    if not always:
        return "The ranking depends on the measure: every model is clearly beaten on some."
    names, met = [study.short[m] for m in always], [{*always} <= {*c.models} for c in cells]
    on = f" on {cells[0].key.benchmark}" if cells[0].key.benchmark else ""
    if len(cells) > 1:
        on = f" on {every(len(cells), 'measure')}" if all(met) else " wherever it was ranked"
    of = f" of {len(ranked)} models" if len({len(cell.models) for cell in cells}) == 1 else ""
    if len(always) == 1 and all(met):
        alone = sum(first == always for first in leaders.values())
        if alone == len(cells):
            return f"{names[0]} is clearly first{of}{on}."
        return (
            f"No clear leader: only {names[0]} is never clearly beaten, but it is clearly first "
            f"on {alone or 'none'} of {len(cells)} measures."
        )
    if not always[1:] or not any(met):
        firsts = [
            f"{study.short[first[0]]} is clearly first{study.on(cell)}"
            for cell, first in leaders.items()
            if len(first) == 1
        ]
        found = wording.listing(firsts, 3) or "none has a clear leader"
        return f"The models ran different measures: {found}."
    if len(always) == len(ranked):
        which = "either model" if len(ranked) == 2 else f"any of the {len(ranked)} models"
        return f"No clear leader: {which} could be first{on}."
    return f"No clear leader: each of {wording.listing(names)} could be first{on}."


def _clearly_first(study: Study, lead: Lead, how: str = "") -> str:
    gap, cell = lead.closest, lead.gaps.cell
    on = f" on {cell.key.benchmark}{how}" if cell.key.benchmark else ""
    size = wording.points(gap.estimate, cell.fraction, width := gap.high - gap.low)
    ends = " to ".join(wording.figure(end, cell.fraction, like=width) for end in gap.toward_better)
    return (
        f"{study.short[lead.model]} is clearly first of {len(cell.models)} models{on}, ahead of "
        f"{study.short[gap.baseline]} by {size} ({wording.percent(study.options.level)} interval "
        f"{ends})."
    )


def _over_a_suite(facts: Ranking, suite: Suite) -> str:
    study, lead, how = facts.study, facts.leads.suites[0], shared.averaged(suite)
    name = study.short[lead.model]
    if lead.unbeaten:
        rivals = wording.listing([study.short[model] for model in lead.unbeaten], 3)
        words = f"No clear leader on {suite.main.key.benchmark}{how}: {name} scores best, but is "
        words += f"not clearly ahead of {rivals}."
    else:
        words = _clearly_first(study, lead, how)
    if other := suite.other_leader:
        words += f" With each benchmark counting equally, {study.short[other]} scores best."
    beaten = [
        study.describe(each.cell)
        for each, could in zip(facts.gaps, facts.could_lead, strict=True)
        if lead.model in each.cell.models and lead.model not in could
    ]
    if beaten:
        words += f" {name} is clearly beaten on {wording.listing(beaten, 3)}."
    if lacking := [study.short[model] for model in study.models if model not in suite.main.models]:
        words += f" The average leaves out {wording.listing(lacking, 3)}, for lack of some scores."
    return words
