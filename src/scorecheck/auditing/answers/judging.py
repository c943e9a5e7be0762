"""Is the judges' independence measured, and is their dissent adjudicated?"""

import re
from dataclasses import replace

import numpy as np

from scorecheck.auditing.answers.answer import Answer, Priority
from scorecheck.auditing.case import Case
from scorecheck.auditing.confirming import doubt_of
from scorecheck.core import wording
from scorecheck.core.errors import InputError
from scorecheck.core.result import Caveat

_FAULTS = (
    "self_bias", "family_bias", "length_bias", "position_bias", "correlated_judges",
    "judge_misleads", "judge_at_chance",
)  # fmt: skip
CODES = (*_FAULTS, "judged_by_kin", "possible_bias", "no_gold", "labels_not_random")
_JUDGED = re.compile(r"(?i)model.?graded|judge|rubric|g.?eval|win.?rate|factuality")
_ENOUGH = 30  # checked splits, which give a rate to about 15 points
_NO_JUDGE = Answer("not_applicable", "No judge is named in these results.")


def _unnamed(case: Case) -> str | None:
    """A metric that a judge seems to have given, though the log does not say which."""
    for cell in case.study.top if case.study else ():
        graded = any(run.settings.get("model_graded") for run in cell.runs.values())
        if graded or _JUDGED.search(cell.key.metric or ""):
            return cell.key.metric or "The score"
    return None


def _second_judge(case: Case) -> str:
    return case.request.commands.run(case.contenders, "panel", judge=["JUDGE", "OTHER_JUDGE"])


def _faults(case: Case) -> list[Caveat]:
    """With any shared error that the labels show, though it is too slight for a warning."""
    found = case.caveats(*_FAULTS)
    for row in case.rows("judges", "panel")[:1]:
        if (row["error_correlation_low"] or 0) > 0 and not case.caveats("correlated_judges"):
            message = f"The errors of these {row['judges']} judges correlate "
            message += f"{row['error_correlation']:.2f}, so they are worth "
            message += f"{row['effective_judges']:.1f} independent ones."
            remedy = "Do not take agreement as proof. Check some verdicts with `adjudicate`."
            found.append(Caveat("correlated_judges", "note", message, remedy))
    return sorted(found, key=lambda c: (c.severity != "blocker", _FAULTS.index(c.code)))


def independence(case: Case) -> Answer:
    commands, judges = case.request.commands, case.rows("judges", "judges")
    if not judges and (metric := _unnamed(case)):
        evidence = f"{metric} seems to come from a judge, whose verdicts have no gold labels here."
        step = "Label 100 random answers, to measure the judge."
        return Answer.unknown(
            evidence, commands.of("judges", column={"true_score": "COLUMN"}), step
        )
    if not judges:
        return _NO_JUDGE
    doubt = doubt_of(case)
    # Any judge that errs shrinks a gap. That is no fault in a verdict that the labels confirm.
    stands = not doubt and any(claim.decided for claim in case.claims)
    if not any(caveat.severity == "blocker" for caveat in _faults(case)):
        for caveat in case.caveats("labels_not_random"):
            found = Answer.of(caveat, commands.of("judges"))
            return replace(found, code="unconfirmed") if doubt else found
    for caveat in _faults(case):
        if caveat.code == "judge_misleads" and caveat.severity != "blocker" and stands:
            continue
        if caveat.code == "correlated_judges":
            slight = caveat.severity == "note" and all(claim.decided for claim in case.claims)
            command = commands.of("adjudicate", export="checks.xlsx")
            if not (slight and doubt):
                return Answer.of(caveat, command, Priority.DOUBT if slight else Priority.FAULT)
            continue
        return Answer.of(caveat, commands.of("judges"))
    if doubt:
        step = "Label more random answers, until the corrected gap is settled too."
        return Answer("concern", doubt, commands.of("judges"), step, Priority.FAULT, "unconfirmed")
    for caveat in case.caveats("judged_by_kin", "possible_bias"):
        return Answer.of(caveat, commands.of("judges"), Priority.DOUBT)
    names, panel = {row["judge"] for row in judges}, case.rows("judges", "panel")
    measured = panel and panel[0]["effective_judges"] is not None
    if min(row["labelled"] for row in judges) < _ENOUGH or (len(names) > 1 and not measured):
        column = "gold" if judges[0]["kind"] == "pair" else "true_score"
        return Answer.unknown(
            "With too few gold labels, biases and errors that judges share cannot be measured.",
            commands.of("judges", column={column: "COLUMN"}),
            f"Label 100 random verdicts, in a column named {column}.",
        )
    evidence = "Against the gold labels, no bias is shown."
    for caveat in case.caveats("judge_misleads"):
        evidence = f"{caveat.message} The verdict stands all the same."
    if measured:
        row = panel[0]
        low, high = (row[f"effective_judges_{end}"] for end in ("low", "high"))
        ends = f" ({low:.1f} to {high:.1f})" if low is not None and high is not None else ""
        evidence += f" The {row['judges']} judges are worth {row['effective_judges']:.1f}{ends}"
        evidence += " independent ones."
    return Answer("ok", evidence)


def dissent(case: Case) -> Answer:
    command = case.request.commands.of("adjudicate", export="checks.xlsx")
    step = "Check where the judges split with `scorecheck adjudicate`, and add it as --evidence."
    if done := case.section("adjudicate"):
        for caveat in (caveat for caveat in done.caveats if caveat.severity == "blocker"):
            return Answer.of(caveat.milder(), command, Priority.DOUBT)
        splits = [row for row in done.tables["strata"] if row["stratum"] != "unanimous"]
        split, checked = (sum(row[name] for row in splits) for name in ("units", "checked"))
        evidence = f"An oracle checked {checked:,} of the {wording.count(split, 'split')}."
        if checked < min(split, _ENOUGH):
            step = f"Have at least {min(split, _ENOUGH)} of the splits checked."
            return Answer("concern", evidence, command, step, Priority.DOUBT, "unchecked_dissent")
        return Answer("ok", f"{evidence} {done.headline}")
    if not case.section("judges") and not _unnamed(case):
        return _NO_JUDGE
    heard, split, settled = _splits(case) if case.section("judges") else (0, 0, 0)
    if not heard:
        evidence = "No answer has verdicts from two judges, so dissent cannot show."
        return Answer.unknown(evidence, _second_judge(case), "Add a judge from another family.")
    if not split:
        return Answer("ok", f"The judges agree on all {heard:,} cases, so there is no dissent.")
    evidence = f"The judges split on {split:,} of {heard:,} cases, and {settled:,} of those "
    evidence += f"{'has' if settled == 1 else 'have'} a gold label."
    if settled >= min(split, _ENOUGH):
        return Answer("ok", evidence)
    return Answer("concern", evidence, command, step, Priority.DOUBT, "unchecked_dissent")


def _splits(case: Case) -> tuple[int, int, int]:
    """How many cases had several judges, were split, and were split and have a label."""
    from scorecheck.features.adjudication.judged_units import JudgedUnits
    from scorecheck.features.adjudication.sampling import UNANIMOUS
    from scorecheck.study.judgements.verdicts import verdicts_in

    totals = np.zeros(3, dtype=int)
    for verdicts in verdicts_in(case.inputs, case.request.options):
        try:
            docket = JudgedUnits.of(verdicts)
        except InputError:  # verdicts that name no item cannot be matched
            continue
        judges = docket.votes.unique(["unit", "judge"])["unit"].to_numpy()
        heard = np.bincount(judges, minlength=len(docket)) > 1
        split = heard & (docket["stratum"] != UNANIMOUS)
        totals += [heard.sum(), split.sum(), (split & ~np.isnan(docket["gold"])).sum()]
    return int(totals[0]), int(totals[1]), int(totals[2])
