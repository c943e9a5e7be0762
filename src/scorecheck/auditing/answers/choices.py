"""Does it survive other choices?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from scorecheck.auditing.answers.answer import Answer, Priority
from scorecheck.auditing.answers.noise import MORE_VOTES
from scorecheck.auditing.case import Case
from scorecheck.core import wording
from scorecheck.study.gaps import UNDECIDED

if TYPE_CHECKING:
    from scorecheck.features.stability.contests import Contest

CODES = ("verdict_flips", "unstable", "length_matters", "different_variants", "sampled_grid")
_REPORT = "Report the verdict under every variant, or fix one in a plan before running."


def answer(case: Case) -> Answer:
    if case.lead.analysis == "decide":
        return _of_board(case)
    if case.lead.analysis == "arena":
        return _of_ratings(case)
    if case.study is None:
        return Answer("not_applicable", "There is no score here that a prompt could change.")
    commands = case.request.commands
    named = {name: commands.own.get(name) for name in ("baseline", "candidate", "margin")}
    command = commands.of("stability", **named)
    deciding = {frozenset(claim.models) for claim in case.claims}
    contests = [
        each
        for each in case.contests
        if frozenset((each.baseline.model, each.candidate.model)) in deciding
        and len(each.variants) > 1
    ]
    if contests:
        found = _of_contests(case, contests, command)
        return _partly(case, found, {each.panel.whole.key.benchmark for each in contests})
    varied = [row for row in case.rows("stability", "models") if row["variants"] > 1]
    if not varied or case.claims:
        return _untried(case, "Each item was put in one way only, to the models that decide.")
    for caveat in case.caveats("unstable"):
        return Answer.of(caveat, command)
    if case.caveats("summary_only") or not any(c.itemised.any() for c in case.study.top):
        return _untried(case, "Summaries cannot tell the spread between variants from noise.")
    if case.caveats("few_items"):
        return _untried(case, "There are too few items to tell whether the variants differ.")
    most = max(row["variants"] for row in varied)
    found = Answer("ok", f"The {most} variants differ by no more than noise could explain.")
    return _partly(case, found, {row["benchmark"] for row in varied})


def _partly(case: Case, found: Answer, varied: set[str | None]) -> Answer:
    """What holds on the benchmarks that were put in several ways says nothing of the others."""
    assert case.study
    cells = [each.cell for each in case.gaps] or case.study.top
    rest = sorted(map(str, {cell.key.benchmark for cell in cells} - varied))
    if found.status != "ok" or not rest:
        return found
    return _untried(
        case, f"{found.evidence} But one way only was tried on {wording.listing(rest)}."
    )


def _untried(case: Case, evidence: str) -> Answer:
    return Answer.unknown(
        evidence,
        case.request.commands.run(case.contenders, "variants", template="all"),
        "Try other prompts: give `scorecheck run` your items and --template all.",
    )


def _of_contests(case: Case, contests: Sequence["Contest"], command: str) -> Answer:
    assert case.study
    for each in sorted(contests, key=lambda each: (not each.reverses, not each.flips)):
        baseline, candidate = (case.study.short[p.model] for p in (each.baseline, each.candidate))
        pair, size = f"{candidate} against {baseline}", len(each.variants)
        # Judges read the same replies, so which is right is a question for gold labels.
        fault = Priority.DOUBT if "judge" in each.panel.choices else Priority.FAULT
        if each.flips:
            evidence = f"The verdict on {pair} changes with {' '.join(each.culprit)}."
            return Answer("concern", evidence, command, _REPORT, fault, "verdict_flips")
        if each.as_run.verdicts[0] != each.general.verdicts[0]:
            evidence = f"The verdict on {pair} holds over these {size} {each.panel.noun}s, which "
            evidence += "differ enough that it may not for others."
            priority = fault if each.unstable else Priority.DOUBT
            step = f"Add more {each.panel.noun}s, or fix the one that matches your use."
            return Answer("concern", evidence, command, step, priority, "unstable")
        if each.as_run.verdicts[0] == UNDECIDED and len(each.holds) < size:
            evidence = f"{size - len(each.holds)} of {size} {each.panel.noun}s alone would give a "
            evidence += f"verdict on {pair}, which their mean does not."
            return Answer("concern", evidence, command, _REPORT, fault, "verdict_flips")
    size, noun = len(contests[0].variants), contests[0].panel.noun
    if all(each.as_run.verdicts[0] == UNDECIDED for each in contests) and not any(
        case.request.question.require and each.general.not_worse()[0] for each in contests
    ):
        evidence = f"There is no verdict yet to survive, under any of the {size} {noun}s."
        return Answer.unknown(
            evidence, command, "Once the gap is settled, look at the variants again."
        )
    if any(each.unstable for each in contests):
        return Answer("ok", f"The gap differs between the {size} {noun}s; its verdict does not.")
    return Answer("ok", f"Across the {size} {noun}s tried, the gap differs by no more than noise.")


def _of_ratings(case: Case) -> Answer:
    from scorecheck.features.arena.leader import DEPENDS
    from scorecheck.study.judgements.ballots import GOLD

    commands = case.request.commands
    for caveat in case.caveats("length_matters"):
        step = "Rate them at equal lengths: `scorecheck arena --control length`."
        return replace(Answer.of(caveat, commands.of("arena", control="length")), step=step)
    leads = case.leads
    if case.lead.headline.startswith(DEPENDS):
        evidence = f"The {len(leads)} sets of verdicts disagree on which model is first."
        step = "Decide which judge to believe: check some verdicts against gold labels."
        if any(row["judge"] == GOLD for row in leads):
            step = "Go by the gold labels, not by a judge: see table `gold_ratings` in --details."
        return Answer(
            "concern", evidence, commands.of("judges"), step, Priority.FAULT, "verdict_flips"
        )
    if leads[1:] and all(
        (r["model"], r["verdict"]) == (leads[0]["model"], "better") for r in leads
    ):
        return Answer("ok", f"One model is clearly first in all {len(leads)} sets of verdicts.")
    if leads[1:]:
        evidence = (
            f"The {len(leads)} sets of verdicts neither agree nor clearly differ on a leader."
        )
        return Answer.unknown(evidence, commands.of("judges"), MORE_VOTES)
    return Answer.unknown(
        f"No other judge or prompt has rated {leads[0]['model']}.",
        commands.run(2, "second-judge", judge="JUDGE", judging="pairs"),
        "Have a second judge rate the same pairs.",
    )


def _of_board(case: Case) -> Answer:
    from scorecheck.features.boards.fit import MOSTLY

    commands, rows = case.request.commands, case.rows("decide", "weights")
    # Halving or doubling one benchmark's weight is as defensible as equal weights.
    moves = [
        (row["benchmark"], row[f"leader_{side}"], verb)
        for row in rows
        for side, verb, factor in (("below", "Halving", 0.5), ("above", "Doubling", 2))
        for weight in [factor * row["weight"] / (1 + (factor - 1) * row["weight"])]
        if row[f"leader_{side}"] and not row["least"] <= weight <= row["most"]
    ]
    for benchmark, rival, verb in moves:
        name = wording.short_names([rival])[rival]
        # A benchmark that is not named gets no weight, so all are named.
        weights = {row["benchmark"]: 1.0 for row in rows}
        weights[benchmark] = 2 if verb == "Doubling" else 0.5
        return Answer(
            "concern",
            f"{verb} the weight on {benchmark} puts {name} first.",
            commands.of("decide", weight={key: f"{value:g}" for key, value in weights.items()}),
            "Weigh the benchmarks by your own use: give `scorecheck decide` a --weight NAME=W for "
            "each that counts.",
            Priority.UNDECIDED,
            "verdict_flips",
        )
    if case.rows("decide", "choices")[0]["predicted_share"] > MOSTLY:
        return _untried(case, "Other weights would be tried on predictions, not on measurements.")
    weighed = "The leader survives halving or doubling any one weight. " * bool(rows)
    found = _untried(case, f"{weighed}A table of scores cannot show what other prompts would do.")
    step = "Give your own weights and limits to `scorecheck decide`, as --weight and --max."
    return replace(found, step=step) if rows else found
