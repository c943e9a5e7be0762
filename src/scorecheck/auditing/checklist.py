"""What a report of this evaluation should state, and who vouches for each point."""

from collections.abc import Callable, Mapping
from typing import Literal

from scorecheck.auditing.case import Case
from scorecheck.auditing.records import Records
from scorecheck.core import wording
from scorecheck.core.result import Column, Table

# A point that the inputs contradict is missing whatever is declared.
Found = tuple[Literal["verified", "declared", "missing", "contradicted", "not_applicable"], str]
_LOG_PROMPTS = (
    "scorecheck",
    "lm-eval",
    "Inspect",
    "HELM",
    "lighteval",
    "promptfoo",
    "OpenAI evals",
)
_COLUMNS = (
    Column("item", "text", brief=True),
    Column("status", "verdict", brief=True),
    Column("evidence", "text", brief=True),
    Column("key", "text"),
)


def _preregistered(case: Case, records: Records) -> Found:
    if records.frozen and records.lacks("unplanned"):
        plans = wording.listing([str(check.settings["plan"]) for check in records.checks])
        said = f"The store matches a plan that was frozen before it ran: {plans}."
        return "verified", f"{said} Only publishing that hash first proves its date."
    for caveat in case.caveats("altered", "unplanned"):
        return "contradicted", caveat.message
    if records.checks:
        return "missing", "The plan was made with the run. Freeze one first, next time."
    return "missing", "Nothing shows a protocol that was fixed before the run."


def _prompts(case: Case, records: Records) -> Found:
    harnesses = {name for data in case.inputs for name in data.runs["harness"]}
    logged = case.study and all(cell.replies.all() for cell in case.study.top)
    logged = logged and not any(data.converted for data in case.inputs)
    if "prompts" in case.request.statements:
        return "missing", ""
    if case.request.exposure.private:
        return "not_applicable", "The test is declared private."
    if records.checks or (logged and harnesses and harnesses <= set(_LOG_PROMPTS)):
        return "verified", "The logs hold the prompts as sent. Publish the logs with the results."
    return "missing", "The inputs do not hold the prompts as they were sent."


def _attempts(case: Case, records: Records) -> Found:
    cells, tries = case.study.top if case.study else (), case.request.tries
    variants = wording.count(len({cell.key.variant for cell in cells}) or 1, "variant")
    if records.planned and not tries:
        starts = sum(len(check.tables["attempts"]) for check in records.checks)
        return (
            "verified",
            f"The frozen plan has {variants}, run in {wording.count(starts, 'start')}.",
        )
    if tries:
        counts = [f"{n:,}{f' for {model}' * bool(model)}" for model, n in tries.counts.items()]
        said = wording.listing([*counts, *tries.patterns], 6)
        return "declared", f"Attempts: {said}. The inputs hold {variants}."
    return "missing", f"The inputs hold {variants}; how many attempts were left out is not stated."


def _complete(case: Case, records: Records) -> Found:
    codes = ("missing", "incomplete_run", "cut_off", "not_compared", "not_submitted")
    for caveat in case.caveats(*codes):
        return "contradicted", caveat.message
    if records.whole:
        return "verified", "The store holds every result that its plan names."
    if records.selected:
        return "missing", "--where or --metric selected part of the inputs."
    return "missing", "With no plan, results that were left out cannot be seen."


def _settings(case: Case, records: Records) -> Found:
    runs = [run for cell in case.study.top for run in cell.runs.values()] if case.study else []
    versions = {
        (harness, version)
        for data in case.inputs
        for harness, version in data.runs.select("harness", "version").rows()
    }
    seeded = bool(records.checks) or all(
        run.settings.get("sampled") is False or "seed" in run.settings for run in runs
    )
    lacking = [
        *["the harness's version"] * (not versions or not all(v for _, v in versions)),
        *["the settings"] * (not records.checks and not (runs and all(r.settings for r in runs))),
        *["a seed for sampling"] * (not seeded),
    ]
    if lacking:
        return "missing", f"The inputs do not record {wording.listing(lacking)}."
    named = wording.listing(sorted(f"{harness} {version}" for harness, version in versions))
    return "verified", f"Recorded by {named}: the settings, and the seed of any sampling."


def _contamination(case: Case, records: Records) -> Found:
    if (found := case.leakage) is None:
        return "not_applicable", "There is no model's score on a test."
    if found.checked:
        return "verified", found.said
    if found.state == "safe":
        return "declared", found.said
    return "missing", "No check for contamination could be made of these inputs."


def _variation(case: Case, records: Records) -> Found:
    if case.lead.analysis == "arena":
        return "missing", "The ratings have intervals, but there is no second run."
    rows = case.rows("scores", "scores")
    if not rows or not case.study or any(row["low"] is None for row in rows):
        return "missing", "Not every score has a measured uncertainty."
    if reruns := case.rows("stability", "reruns"):
        every = {(cell.key.benchmark, model) for cell in case.study.top for model in cell.models}
        if {(row["benchmark"], row["model"]) for row in reruns} >= every:
            return "verified", "Every score has an interval, and repeats show how runs vary."
        return "missing", "Every score has an interval, but only some were measured again."
    runs = [run for cell in case.study.top for run in cell.runs.values()]
    sampled = any(caveat.code == "single_run" for caveat in case.result.caveats)
    greedy = not sampled and all(run.settings.get("precision") for run in runs)  # local weights
    if greedy:
        return "verified", "Every score has an interval. Local weights ran without sampling."
    return "missing", "Every score has an interval, but each item was run only once."


def _replayable(case: Case, records: Records) -> Found:
    for caveat in case.caveats("altered"):
        return "contradicted", caveat.message
    if not records.checks:
        return "missing", "These inputs are not a run store, which holds all that a rerun needs."
    if not all(check.settings["rescored"] for check in records.checks):
        return "missing", "The store has a scorer of its own, which was not run again."
    digests = wording.listing([str(check.settings["digest"]) for check in records.checks])
    return "verified", f"Every stored reply was scored again, alike. Store {digests}."


ITEMS: Mapping[str, tuple[str, Callable[[Case, Records], Found]]] = {
    "preregistered": ("protocol pre-registered", _preregistered),
    "prompts": ("prompts published", _prompts),
    "attempts": ("variants and attempts counted", _attempts),
    "complete": ("the whole planned set shown", _complete),
    "settings": ("seeds, settings and versions recorded", _settings),
    "contamination": ("contamination checked", _contamination),
    "variation": ("uncertainty and variation across runs given", _variation),
    "replayable": ("replayable", _replayable),
}


def checklist(case: Case) -> Table:
    records, rows = Records.of(case), []
    evaluated = any(not data.empty for data in case.inputs)
    for key, (item, look) in ITEMS.items():
        status, evidence = "not_applicable", "These inputs hold no evaluation."
        if evaluated:
            status, evidence = look(case, records)
        said = case.request.statements.get(key)
        if status == "contradicted":
            status, evidence = (
                "missing",
                "Declared, but the inputs differ. " * bool(said) + evidence,
            )
        elif said and status == "missing":
            status, evidence = "declared", said
        rows.append({"item": item, "status": status, "evidence": evidence, "key": key})
    return Table.of("Checklist for reporting", _COLUMNS, rows)
