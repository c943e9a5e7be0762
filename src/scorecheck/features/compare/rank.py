"""Which ranks could each model hold?"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.result import Chart, Column, Result, Table, ordered
from scorecheck.features.compare import overall
from scorecheck.features.compare.advice import settle_one
from scorecheck.features.compare.best_of import Chosen
from scorecheck.stats.ranks import places
from scorecheck.study import Study
from scorecheck.study.checks import Conclusions, flaws_table
from scorecheck.study.gaps import Gaps, rank_ranges
from scorecheck.study.leader import Lead, Leads, leader_table

METHOD = (
    "A model ranks below all that clearly beat it and above all that it clearly beats, by paired "
    "tests corrected for all {family:,} comparisons (Bonferroni). With probability {level}, every "
    "model's true rank lies in its range at once. low and high are each score's own interval. "
    "The leader need only beat each rival at the plain level (rank verification)."
)
_WIDER = "The ranges hold for all models at once, so they ask more than the test of the leader."
COLUMNS = (
    Column("model", "model", brief=True),
    *common.KEY,
    *common.estimate_columns("score"),
    Column("rank", "rank"),
    Column("rank_low", "rank", brief=True),
    Column("rank_high", "rank", brief=True),
    common.UNIT,
)


def rank(study: Study, gaps: Sequence[Gaps], leads: Leads, chosen: Chosen | None = None) -> Result:
    """``gaps`` are between every pair, and give the ranges."""
    conclusions = Conclusions.of(study, gaps, leader=False, also=leads.gaps)
    caveats, checks = conclusions.caveats, flaws_table(conclusions)
    chosen = chosen or Chosen()
    caveats = ordered([*caveats, *chosen.caveats])
    ranked = [_rows(study, each) for each in gaps]
    jointly = [[row["model"] for row in rows if row["rank_low"] == 1] for rows in ranked]
    leaders = [
        could if lead.unbeaten else [lead.model]
        for lead, could in zip(leads.measures, jointly, strict=True)
    ]
    findings = [*chosen.findings, *([] if leaders == jointly else [_WIDER])]
    deciding = leads.suites[:1] if leads.by_suite else leads.measures
    if leads.by_suite:
        headline = _over_a_suite(study, leads, leaders)
    elif len(deciding) == 1 and not deciding[0].unbeaten:
        headline = _clearly_first(study, deciding[0])
    elif all(np.isnan(lead.gaps.low).all() for lead in deciding):
        headline = "No clear leader: no error is known for these scores."
    else:
        headline = _headline(study, gaps, leaders)
    open_ = [lead for lead in deciding if lead.unbeaten][:1]
    advice = [settle_one(study, lead.gaps, lead.row) for lead in open_]
    headline, steps = common.conclude("this ranking", headline, advice, caveats)
    level = wording.percent(study.options.level)
    ranges = {"label": "model", "value": "rank", "low": "rank_low", "high": "rank_high"}
    return Result(
        analysis="rank",
        headline=headline,
        tables={
            "ranks": Table.of("Ranks", COLUMNS, (row for rows in ranked for row in rows)),
            "leader": leader_table(leads),
            **overall.scores_table(study),
            **chosen.tables,
            "checks": checks,
        },
        charts=(
            Chart("interval", "ranks", "The ranks that each model could hold", ranges),
            *chosen.charts,
        ),
        caveats=caveats,
        findings=tuple(findings),
        next=steps,
        method=METHOD.format(family=gaps[0].rule.family, level=level) + chosen.method,
        settings=study.options.settings(
            comparisons=gaps[0].rule.family, leading_table="overall" if leads.by_suite else "ranks"
        ),
    )


def _rows(study: Study, gaps: Gaps) -> list[Mapping[str, Any]]:
    cell = gaps.cell
    best, worst = rank_ranges(gaps)
    low, high = cell.interval(study.options.level)
    rows = cell.table_rows(
        model=cell.models,
        estimate=cell.summaries.estimate,
        se=cell.summaries.se,
        low=low,
        high=high,
        n=cell.summaries.n,
        rank=places(cell.merit),
        rank_low=best,
        rank_high=worst,
    )
    return [rows[index] for index in cell.best_first]


def _headline(study: Study, gaps: Sequence[Gaps], leaders: Sequence[list[str]]) -> str:
    def could_lead(model: str) -> bool:
        own = [
            model in first for first, g in zip(leaders, gaps, strict=True) if model in g.cell.models
        ]
        return bool(own) and all(own)

    ranked = {model for each in gaps for model in each.cell.models}
    always = [m for m in dict.fromkeys(m for each in leaders for m in each) if could_lead(m)]
    names = [study.short[model] for model in always]
    benchmark = gaps[0].cell.key.benchmark
    on = f" on {benchmark}" if benchmark else ""
    if len(gaps) > 1:
        even = all(set(always) <= set(each.cell.models) for each in gaps)
        on = f" on {common.every(len(gaps), 'measure')}" if even else " wherever it was ranked"
    if not always:
        return "The ranking depends on the measure: every model is clearly beaten on some."
    of = f" of {len(ranked)} models" if len({len(each.cell.models) for each in gaps}) == 1 else ""
    everywhere = all(always[0] in each.cell.models for each in gaps)
    if len(always) == 1 and everywhere:
        alone = sum(each == always for each in leaders)
        if alone == len(gaps):
            return f"{names[0]} is clearly first{of}{on}."
        return (
            f"No clear leader: only {names[0]} is never clearly beaten, but it is clearly first "
            f"on {alone or 'none'} of {len(gaps)} measures."
        )
    if not always[1:] or not any(set(always) <= set(each.cell.models) for each in gaps):
        firsts = [
            f"{study.short[first[0]]} is clearly first{study.on(each.cell)}"
            for first, each in zip(leaders, gaps, strict=True)
            if len(first) == 1
        ]
        found = wording.listing(firsts, 3) or "none has a clear leader"
        return f"The models ran different measures: {found}."
    if len(always) == len(ranked):
        which = "either model" if len(ranked) == 2 else f"any of the {len(ranked)} models"
        return f"No clear leader: {which} could be first{on}."
    return f"No clear leader: each of {wording.listing(names)} could be first{on}."


def _clearly_first(study: Study, lead: Lead, how: str = "") -> str:
    gaps, cell = lead.gaps, lead.gaps.cell
    on = f" on {cell.key.benchmark}{how}" if cell.key.benchmark else ""
    low, high = (end[0] for end in gaps.toward_better())
    size = wording.points(gaps.estimate[0], cell.fraction, high - low)
    ends = common.interval_words(low, high, cell.fraction, study.options.level, signed=False)
    return (
        f"{study.short[lead.model]} is clearly first of {len(cell.models)} models{on}, ahead of "
        f"{study.short[lead.rival]} by {size} ({ends.replace('% to', ' to').removesuffix('%')})."
    )


def _over_a_suite(study: Study, leads: Leads, leaders: Sequence[list[str]]) -> str:
    """``leaders`` are the models that could be first on each measure."""
    lead, how = leads.suites[0], overall.averaged(study.suites[0])
    if lead.unbeaten:
        rivals = wording.listing([study.short[model] for model in lead.unbeaten], 3)
        said = (
            f"No clear leader on {lead.gaps.cell.key.benchmark}{how}: {study.short[lead.model]} "
            f"scores best, but is not clearly ahead of {rivals}."
        )
    else:
        said = _clearly_first(study, lead, how)
    for other in study.suites[0].by_benchmark:
        if (first := other.models[other.best_first[0]]) != lead.model:
            said += f" With each benchmark counting equally, {study.short[first]} scores best."
    beaten = [
        study.describe(each.gaps.cell)
        for each, could in zip(leads.measures, leaders, strict=True)
        if lead.model in each.gaps.cell.models and lead.model not in could
    ]
    if beaten:
        said += f" {study.short[lead.model]} is clearly beaten on {wording.listing(beaten, 3)}."
    if lacking := [study.short[m] for m in study.models if m not in lead.gaps.cell.models]:
        said += f" The average leaves out {wording.listing(lacking, 3)}, for lack of some scores."
    return said
