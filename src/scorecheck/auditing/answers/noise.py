"""Is it noise?"""

from dataclasses import replace

from scorecheck.auditing.answers.answer import Answer, Priority
from scorecheck.auditing.case import Case, Claim
from scorecheck.core import wording
from scorecheck.core.reporting import interval_words
from scorecheck.features.compare.advice import cost, settle_one
from scorecheck.features.compare.verdict import ONE_RUN, one_run_a_side

CODES = ("cluster_sensitive", "few_clusters", "few_items", "few_votes", "assumed_error")
MORE_VOTES = "Collect more votes of each kind that has no clear leader."


def answer(case: Case) -> Answer:
    match case.lead.analysis:
        case _ if case.claims:
            return _of_gaps(case)
        case "scores" | "stability":
            return _of_scores(case)
        case "arena":
            return _of_ratings(case)
        case "decide":
            return _of_board(case)
        case "judges" if case.rows("judges", "judges")[0]["labelled"]:
            return Answer("ok", case.lead.headline)
    return Answer("not_applicable", "There is no score or gap here to be uncertain about.")


def _no_error(case: Case) -> Answer:
    return Answer.unknown(
        "With no items, count or standard error, the uncertainty is unknown.",
        case.request.commands.audit(column={"n": "COLUMN"}),
        "Supply per-item results, or each score's `n` or `se`.",
    )


def _undecided(evidence: str, command: str, step: str) -> Answer:
    return Answer("concern", evidence, command, step, Priority.UNDECIDED, "undecided")


def _in_words(case: Case, claim: Claim) -> str:
    assert case.study
    gaps, row, study = claim.gaps, claim.row, case.study
    baseline, candidate = (study.short[model] for model in claim.models)
    gap, low, high = gaps.estimate[row], gaps.low[row], gaps.high[row]
    if case.pairs is None and gap < 0:
        baseline, candidate, gap, low, high = candidate, baseline, -gap, -high, -low
    fraction, on = gaps.cell.fraction, study.on(gaps.cell) * (len(case.claims) > 1)
    size = wording.figure(gap, fraction, signed=True, like=high - low) + " points" * fraction
    ends = interval_words(low, high, fraction, study.options.level, signed=True)
    return f"{candidate} against {baseline}{on}: {size} ({ends})."


def _shown_not_worse(claim: Claim) -> bool:
    return claim.gaps.rule.require == "not-worse" and bool(claim.gaps.passes[claim.row])


def _of_gaps(case: Case) -> Answer:
    assert case.study
    commands, question, claims = case.request.commands, case.request.question, case.claims
    open_ = [c for c in claims if not (c.decided or _shown_not_worse(c))]
    if known := [claim for claim in open_ if claim.known]:
        leading = [claim for claim in known if any(claim.gaps is each for each in case.overall[:1])]
        claim = min(leading or known, key=lambda c: cost(c.gaps, c.row))
        what = f"{len(known):,} of {len(claims):,} gaps" if claims[1:] else "The gap"
        gap = question.margin or max(abs(claim.gaps.estimate[claim.row]), 0.01)
        pair = dict(zip(("baseline", "candidate"), claim.models, strict=True))
        if case.lead.analysis == "stability" and not case.lead.blocked:
            step = case.lead.next[0]
        else:
            step = settle_one(case.study, claim.gaps, claim.row)
        found = _undecided(
            f"{what} could be noise. {_in_words(case, claim)}",
            commands.of("power", gap=float(f"{gap:.2g}"), **pair),
            step,
        )
        # Where most gaps are settled, and no gate waits on the rest, they will change no decision.
        aside = not (leading or question.require) and 2 * len(known) < len(claims)
        return replace(found, priority=Priority.ASIDE) if aside else found
    if open_:
        return _no_error(case)
    for caveat in case.caveats("cluster_sensitive", "few_clusters"):
        command = commands.audit(cluster=case.study.options.cluster or "subject")
        command = command if caveat.code == "cluster_sensitive" else commands.of("power")
        return Answer.of(caveat, command, Priority.DOUBT)
    closest = max(claims, key=lambda claim: claim.gaps.p[claim.row])
    what = f"All {len(claims):,} gaps are" if claims[1:] else "The gap is"
    seeds = f" {ONE_RUN}" if one_run_a_side(case.gaps) else ""
    return Answer("ok", f"{what} settled. {_in_words(case, closest)}{seeds}")


def _of_scores(case: Case) -> Answer:
    rows = [row for row in case.rows("scores", "scores") if not row["group"]]
    if any(row["low"] is None for row in rows):
        return _no_error(case)
    if case.contenders > 1:
        return Answer.unknown(
            "The models could not be compared, so no gap between them is known.",
            case.request.commands.run(2, "shared"),
            "Run the models on the same items.",
        )
    for caveat in case.caveats("few_items", "few_clusters"):
        return Answer.of(caveat, case.request.commands.of("power"), Priority.UNDECIDED)
    widest = max(rows, key=lambda row: row["high"] - row["low"])
    half = wording.points((widest["high"] - widest["low"]) / 2, widest["unit"] == "fraction")
    return Answer("ok", f"{'Each' if rows[1:] else 'The'} score is known to within {half}.")


def _of_ratings(case: Case) -> Answer:
    leads = case.leads
    if not (open_ := [row for row in leads if row["verdict"] != "better"]):
        row = leads[0]
        gap = f"{row['estimate']:.0f} points, and at least {row['low']:.0f}"
        said = f"{row['model']} beats every rival: {row['runner_up']} by {gap}."
        return Answer("ok", f"{said} Each other set has a clear leader too." if leads[1:] else said)
    row, step = open_[0], case.lead.next[0]
    under = f" in {len(open_)} of {len(leads)} sets of verdicts" if leads[1:] else ""
    evidence = f"No leader is clear{under}: {row['model']} may not be above {row['runner_up']}."
    if row is not leads[0] or case.lead.blocked:
        step = MORE_VOTES
    commands = case.request.commands
    more = replace(commands, inputs=[*commands.inputs, "MORE_VOTES"])
    return _undecided(evidence, more.audit(), step)


def _of_board(case: Case) -> Answer:
    from scorecheck.features.boards.fit import MOSTLY

    rows, commands = case.rows("decide", "choices"), case.request.commands
    if (tied := sum(bool(row["tied"]) for row in rows)) > 1:
        evidence = f"{tied:,} of {len(rows):,} models could be the best."
        return _undecided(evidence, commands.run(2, "leaders"), case.lead.next[0])
    if rows[1:] and (rows[0]["p_best"] is None or rows[0]["predicted_share"] > MOSTLY):
        evidence = "The leader is clear only by scores that were predicted, not measured."
        return Answer.unknown(evidence, commands.run(2, "leaders"), case.lead.next[0])
    if any(caveat.code == "assumed_error" for caveat in case.result.caveats):
        return Answer.unknown(
            "The leader is clear only by an assumed error: some scores have no `n` or `se`.",
            commands.audit(column={"n": "COLUMN"}),
            "Add each score's `n` or `se`.",
        )
    return Answer("ok", "The leader is clear of the rest.")
