"""Is the candidate better than the baseline?"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.result import Chart, Column, Result, Table, ordered
from scorecheck.features.compare import movement, overall, verdict
from scorecheck.features.compare.best_of import Chosen
from scorecheck.features.compare.outcomes import outcomes
from scorecheck.study import Study, gate
from scorecheck.study.checks import Conclusions, flaws_table
from scorecheck.study.comparison import ComparisonOptions
from scorecheck.study.gaps import (
    BETTER,
    VERDICTS,
    WORSE,
    Gaps,
)

METHOD = (
    "Each estimate is candidate minus baseline, on the items that both answered, matched by id and "
    "content. 0/1 scores get McNemar's exact test and the interval that matches it; others get a "
    "paired t-test, guarded against values not yet seen; summaries get an unpaired test. Clusters "
    "and the effect of a whole run are allowed for where the data suggest them. {correction}"
)
SEQUENTIAL = (
    "Each estimate is candidate minus baseline, on the items that both answered. Intervals and "
    "p-values come from a betting confidence sequence, and stay valid however often "
    "they are looked "
    "at, if items are added in random order. Any clusters count equally. {correction}"
)
COLUMNS = (
    Column("baseline", "model", brief=True),
    Column("candidate", "model", brief=True),
    *common.KEY,
    Column("baseline_score", "score", brief=True, names="baseline"),
    Column("candidate_score", "score", brief=True, names="candidate"),
    *common.estimate_columns("difference"),
    Column("p", "probability"),
    Column("p_adjusted", "probability"),
    Column("verdict", "verdict", brief=True),
    Column("n_needed", "count"),
    *common.columns("number", "ratio", "ratio_low", "ratio_high"),
    Column("n_up", "count"),
    Column("n_down", "count"),
    Column("paired", "flag"),
    common.UNIT,
)


def compare(
    study: Study, gaps: Sequence[Gaps], question: ComparisonOptions, chosen: Chosen | None = None
) -> Result:
    baselines = [baseline for baseline, _ in verdict.pairs_of(gaps)]
    if len(study.inputs) == 2 and not (question.baseline or question.candidate):
        baselines = study.inputs[0]
    pairs = verdict.pairs_of(gaps)
    suites = overall.overall_gaps(study, pairs, gaps[0].rule)
    conclusions = Conclusions.of(
        study, gaps, baselines=baselines, also=[each.main for each in suites]
    )
    caveats, checks = conclusions.caveats, flaws_table(conclusions)
    chosen = chosen or Chosen()
    caveats = ordered([*caveats, *chosen.caveats])
    rows = [row for each in gaps for row in _rows(each)]
    if len(gaps) > 10:  # too many to read through: the clearest first
        rows.sort(key=lambda row: row["p"] if row["p"] >= 0 else 2)
    headline, backing, advice = verdict.summarise(study, gaps, suites, caveats)
    what = "this gap" if len(pairs) == 1 else "these gaps"
    headline, steps = common.conclude(what, headline, advice, caveats)
    tables, findings = movement.describe(study, gaps)
    family, sequential = gaps[0].rule.family, gaps[0].rule.sequential
    findings = [
        *["The intervals allow for repeated looks."] * sequential,
        *chosen.findings,
        *backing,
        *findings,
    ]
    if len(pairs) == 1 and len(gaps) > 1:
        findings += _rare_harms(study, gaps)
    if verdict.one_run_a_side(gaps):
        findings.append(verdict.ONE_RUN)
    tables = {**overall.gaps_table(suites), **tables, **outcomes(study), **chosen.tables}
    how = (
        f"max-t over {question.resamples:,} bootstrap resamples"
        if question.resamples
        else "Bonferroni"
    )
    correction = f"Intervals, p_adjusted and verdicts allow for all {family:,} comparisons ({how})."
    pooled = gate.averages(study, [each.cell for each in gaps], pairs, gaps[0].rule)
    pair = {"label": "candidate", "against": "baseline"}
    charts = [Chart("interval", "comparisons", "Gaps and their intervals", pair)]
    if len(pairs) > 2:
        charts.insert(0, Chart("heatmap", "comparisons", "Each model against each other", pair))
    if "subjects" in tables and len(pairs) == 1:
        charts.append(Chart("interval", "subjects", "Gaps by subject", {"label": "subject"}))
    return Result(
        analysis="compare",
        headline=headline,
        tables={"comparisons": Table.of("Comparisons", COLUMNS, rows), **tables, "checks": checks},
        charts=(*charts, *chosen.charts),
        caveats=caveats,
        findings=tuple(findings),
        next=steps,
        gate=gate.judge(study, [*gaps, *pooled], question.require, caveats),
        method=(SEQUENTIAL if sequential else METHOD)
        .format(correction=correction if family > 1 or question.resamples else "")
        .strip()
        + (overall.METHOD if suites else "")
        + chosen.method,
        settings=study.options.settings(
            **vars(question) | {"sequential": sequential}, comparisons=family
        ),
    )


def _rare_harms(study: Study, gaps: Sequence[Gaps]) -> list[str]:
    """One pair's ratios, where a rare harm clearly moved."""
    said = []
    for each in (each for each in gaps if each.verdicts[0] in (BETTER, WORSE)):
        if words := verdict.rate_words(each):
            before, after = (wording.score(mean[0], True) for mean in each.means)
            said.append(f"On {study.describe(each.cell)}, {before} became {after}. {words}")
    return said[:2]


def _rows(gaps: Gaps) -> list[Mapping[str, Any]]:
    """The pairs among the best models come first."""
    models, place = np.array(gaps.cell.models, dtype=object), np.argsort(gaps.cell.best_first)
    order = np.lexsort(np.sort([place[gaps.first], place[gaps.second]], axis=0))
    rows = gaps.cell.table_rows(
        baseline=models[gaps.first],
        candidate=models[gaps.second],
        baseline_score=gaps.means[0],
        candidate_score=gaps.means[1],
        **{name: getattr(gaps, name) for name in ("estimate", "se", "low", "high", "n", "p")},
        p_adjusted=gaps.p_adjusted,
        verdict=np.array(VERDICTS)[gaps.verdicts],
        n_needed=gaps.needed,
        **dict(zip(("ratio", "ratio_low", "ratio_high"), gaps.rate_ratios, strict=True)),
        n_up=gaps.ups,
        n_down=gaps.downs,
        paired=gaps.paired & (gaps.n > 0),
    )
    return [rows[index] for index in order]
