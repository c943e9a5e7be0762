"""A replay as a result: of the stored replies, or live."""

from dataclasses import replace

import numpy as np

from scorecheck.core import wording
from scorecheck.core.result import Chart, Result, Table
from scorecheck.features.compare.report import scores
from scorecheck.features.compare.scores import Scores
from scorecheck.features.run import checks, replays
from scorecheck.features.run.replays import Changed, ChangedTexts, Rescoring
from scorecheck.features.run.report import usage_sentence, usage_table
from scorecheck.study.checks import flaws_table

_VERIFY = "To check the whole store, run `scorecheck verify`."
_METHOD = (
    "Each estimate is the replay minus the original, paired by item, for each variant and for "
    "their mean. Intervals allow for all of the rows (Bonferroni). A result has replicated if no "
    "gap is clear, and that of the mean is known to within ten points."
)


def report(facts: Rescoring | replays.Replication) -> Result:
    if isinstance(facts, Rescoring):
        result = _reread_texts(facts) if facts.texts else _rescored(facts)
        if altered := facts.found(checks.altered):
            result = replace(result, headline=altered.message, next=(altered.remedy,))
        return replace(result, caveats=(*facts.caveats, *result.caveats))
    assert isinstance(facts, replays.TextReplication | replays.ScoreReplication)
    result = (
        _live_texts(facts) if isinstance(facts, replays.TextReplication) else _live_scores(facts)
    )
    findings = [f"As {facts.usage.run}, {usage_sentence(facts.usage)}"]
    if moves := [f"{c.model}'s {c.field} went from {c.before} to {c.after}" for c in facts.changes]:
        findings.insert(0, f"Since the first run, {wording.listing(moves)}.")
    tables = {**result.tables, "requests": usage_table(facts.usage)}
    return replace(result, tables=tables, findings=tuple(findings))


def _reread_texts(facts: Rescoring) -> Result:
    total = wording.count(Changed.among(facts.texts).n, "text")
    return Result(
        "replay",
        f"All {total} follow from the stored replies. The store holds no scores.",
        {"replay": Table.of("Stored texts against stored replies", ChangedTexts, facts.texts)},
        next=(_VERIFY,),
        method="Each stored reply is read again, and no model is asked.",
    )


def _rescored(facts: Rescoring) -> Result:
    verdicts, rescored = Changed.among(facts.verdicts), Changed.among(facts.scores)
    judged, total = wording.count(verdicts.n, "verdict"), wording.count(rescored.n, "score")
    on_verdicts = f"All {judged} follow from the judges' stored replies."
    if verdicts.changed:
        on_verdicts = (
            f"{verdicts.changed:,} of {judged} do not follow from the judges' stored replies."
        )
    table = {
        "verdicts": Table.of("Stored and reread verdicts", replays.ChangedVerdicts, facts.verdicts)
    }
    if facts.study is None:
        method = "Each judge's stored reply is read again, and no model is asked."
        return Result("replay", on_verdicts, table, next=(_VERIFY,), method=method)
    headline = f"All {total} follow from the stored replies."
    step = "To see whether the models still answer so, run `scorecheck replay --live`."
    if not facts.same_scorer:
        headline = f"This scorer would change {rescored.changed:,} of {total}."
        step = (
            "The store is as it was. A scorer chosen after seeing the replies is to be reported "
            "as such."
        )
    elif rescored.changed:
        changes = f"{rescored.changed:,} of {total}"
        headline = f"The marker was corrected since this run, which changes {changes}."
        step = "The store keeps its marks. Report these scores, as corrected."
    result = scores.report(Scores.of(facts.study))
    tables = {
        "replay": Table.of("Stored and rescored", replays.ChangedScores, facts.scores),
        **result.tables,
    }
    findings = result.findings
    if facts.verdicts:  # whichever of the two does not head the result is a finding
        verdicts_lead = verdicts.changed and not (facts.same_scorer and rescored.changed)
        findings, tables = (headline if verdicts_lead else on_verdicts, *findings), tables | table
    return replace(
        result,
        analysis="replay",
        headline=headline,
        tables=tables,
        # The question here is whether the scores follow from the replies, whatever they are worth.
        caveats=tuple(caveat.milder() for caveat in result.caveats),
        findings=findings,
        next=(step,),
        method=f"Each stored reply is scored again, and no model is asked. {result.method}",
    )


def _live_texts(facts: replays.TextReplication) -> Result:
    changed, both = Changed.among(facts.texts)
    headline = f"The texts replicated exactly: all {both:,} are the same."
    step = f"Both runs are in the store; select one with --where replay={facts.usage.run}."
    if changed:
        headline = f"{changed:,} of {both:,} texts differ from the first run's."
        step = (
            "Sampling and rounding can do that with the same model. To test for another model, "
            f"use `scorecheck provenance attribute`. {step}"
        )
    elif both < facts.originals:
        covered = f"the replay covers {both:,} of {facts.originals:,} texts"
        headline, step = f"Undecided: {covered}, and none differs.", "Run it again to go on."
    return Result(
        "replay",
        headline,
        {"replay": Table.of("The replay against the original", ChangedTexts, facts.texts)},
        next=(step,),
        method="Each prompt is asked again with the same seed, and the texts are compared whole.",
        settings={"live": True},
    )


def _live_scores(facts: replays.ScoreReplication) -> Result:
    headline, step = _conclusion(facts)
    return Result(
        analysis="replay",
        headline=headline,
        tables={
            "replay": Table.of("The replay against the original", replays.ReplayGap, facts.gaps),
            "checks": flaws_table(facts.conclusions),
        },
        charts=(Chart("interval", "replay", "Replay minus original", {"label": "model"}),),
        caveats=facts.caveats,
        next=(step,),
        method=_METHOD,
        settings=facts.options.settings(live=True),
    )


def _conclusion(facts: replays.ScoreReplication) -> tuple[str, str]:
    """The headline, and the next step."""
    rows, overall = facts.gaps, facts.overall
    kept = "Both runs are in the store; select one with --where replay=NAME."
    for row in (row for row in rows if row.gap.low > 0 or row.gap.high < 0):
        name = wording.short_names(each.model for each in rows)[row.model]
        under = f" under {row.key.variant!r}" if row.part_of else ""
        before, after = (
            wording.score(s, row.unit == "fraction") for s in (row.original, row.replay)
        )
        return (
            f"The result did not replicate: {name} went from {before} to {after}{under}, which is "
            "more than noise.",
            f"Report both, and check whether the model or its server changed. {kept}",
        )
    statuses = {row.status for row in overall}
    if statuses == {"identical"}:
        return "The result replicated exactly: every item has the same score.", kept
    widest = np.max([[-row.gap.low, row.gap.high] for row in overall] or np.nan)
    enough = replays.LEAST_COVER * max((row.gap.n for row in rows), default=0)
    if np.isnan(widest) or any(row.gap.n < enough for row in overall):
        return "Undecided: the replay covers too few of the items.", "Run it again to go on."
    size = wording.points(widest, overall[0].unit == "fraction")
    if "undecided" in statuses:
        headline = f"Undecided: no score clearly moved, but one could have by {size}."
        return headline, f"Replay more items. {kept}"
    return f"The result replicated: no score moved by more than noise, or by over {size}.", kept
