"""What a report of this evaluation should state, and who vouches for each point."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, Self

from scorecheck.auditing.case import Case
from scorecheck.core import wording
from scorecheck.features.arena.arena import Arena
from scorecheck.features.compare.scores import Scores
from scorecheck.features.run.checks import altered, missing, unplanned
from scorecheck.features.run.verification import Verification
from scorecheck.features.stability.stability import Stability
from scorecheck.io.checks import cut_off, not_submitted
from scorecheck.study.checks.coverage import not_compared
from scorecheck.study.checks.missing import incomplete_run
from scorecheck.study.checks.size import single_run

# A point that the inputs contradict is missing whatever is declared.
Found = tuple[Literal["verified", "declared", "missing", "contradicted", "not_applicable"], str]
_LOG_PROMPTS = {
    "scorecheck",
    "lm-eval",
    "Inspect",
    "HELM",
    "lighteval",
    "promptfoo",
    "OpenAI evals",
}


class Point(NamedTuple):
    item: str
    status: str
    evidence: str
    key: str


class Stores(NamedTuple):
    """What run stores can prove. There are none unless everything that was read came from one."""

    verified: Sequence[Verification]
    selected: bool  # whether options kept only a part of them

    @classmethod
    def of(cls, case: Case) -> Self:
        harnesses = {name for data in case.inputs for name in data.runs["harness"]}
        held = (each.facts for each in case.request.stores or () if harnesses == {"scorecheck"})
        return cls([each for each in held if isinstance(each, Verification)], case.request.selected)

    @property
    def intact(self) -> bool:
        return bool(self.verified) and not any(each.altered for each in self.verified)

    @property
    def preregistered(self) -> bool:
        return self.intact and all(each.frozen and not each.unplanned for each in self.verified)

    @property
    def whole(self) -> bool:
        return self.intact and not self.selected and not any(own.missing for own in self.verified)

    @property
    def planned(self) -> bool:
        return self.preregistered and self.whole


def _preregistered(case: Case, stores: Stores) -> Found:
    if stores.preregistered:
        plans = wording.listing([str(each.plan_hash) for each in stores.verified])
        account = f"The store matches a plan that was frozen before it ran: {plans}."
        return "verified", f"{account} Only publishing that hash first proves its date."
    for caveat in case.warned(altered, unplanned):
        return "contradicted", caveat.message
    if stores.verified:
        return "missing", "The plan was made with the run. Freeze one first, next time."
    return "missing", "Nothing shows a protocol that was fixed before the run."


def _prompts(case: Case, stores: Stores) -> Found:
    harnesses = {name for data in case.inputs for name in data.runs["harness"]}
    logged = case.study and all(cell.replies.all() for cell in case.study.top)
    logged = logged and not any(data.converted for data in case.inputs)
    if "prompts" in case.request.statements:
        return "missing", ""
    if case.request.exposure.private:
        return "not_applicable", "The test is declared private."
    if stores.verified or (logged and harnesses and harnesses <= _LOG_PROMPTS):
        return "verified", "The logs hold the prompts as sent. Publish the logs with the results."
    return "missing", "The inputs do not hold the prompts as they were sent."


def _attempts(case: Case, stores: Stores) -> Found:
    cells, stated = case.study.top if case.study else (), case.request.attempts
    variants = wording.count(len({cell.key.variant for cell in cells}) or 1, "variant")
    if stores.planned and not stated:
        starts = sum(len(each.attempts) for each in stores.verified)
        return (
            "verified",
            f"The frozen plan has {variants}, run in {wording.count(starts, 'start')}.",
        )
    if stated:
        counts = [f"{n:,} for {model}" if model else f"{n:,}" for model, n in stated.counts.items()]
        account = wording.listing([*counts, *stated.patterns], 6)
        return "declared", f"Attempts: {account}. The inputs hold {variants}."
    return "missing", f"The inputs hold {variants}; how many attempts were left out is not stated."


def _complete(case: Case, stores: Stores) -> Found:
    for caveat in case.warned(missing, incomplete_run, cut_off, not_compared, not_submitted):
        return "contradicted", caveat.message
    if stores.whole:
        return "verified", "The store holds every result that its plan names."
    if stores.selected:
        return "missing", "--where or --metric selected part of the inputs."
    return "missing", "With no plan, results that were left out cannot be seen."


def _settings(case: Case, stores: Stores) -> Found:
    runs = [run for cell in case.study.top for run in cell.runs.values()] if case.study else []
    versions = {
        (harness, version)
        for data in case.inputs
        for harness, version in data.runs.select("harness", "version").rows()
    }
    seeded = bool(stores.verified) or all(
        run.recorded.sampled is False or run.recorded.seed is not None for run in runs
    )
    recorded = {
        "the harness's version": versions and all(version for _, version in versions),
        "the settings": stores.verified or (runs and all(run.settings for run in runs)),
        "a seed for sampling": seeded,
    }
    lacking = [what for what, known in recorded.items() if not known]
    if lacking:
        return "missing", f"The inputs do not record {wording.listing(lacking)}."
    named = wording.listing(sorted(f"{harness} {version}" for harness, version in versions))
    return "verified", f"Recorded by {named}: the settings, and the seed of any sampling."


def _contamination(case: Case, stores: Stores) -> Found:
    if (found := case.leakage) is None:
        return "not_applicable", "There is no model's score on a test."
    if found.checked:
        return "verified", found.account
    if found.state == "safe":
        return "declared", found.account
    return "missing", "No check for contamination could be made of these inputs."


def _variation(case: Case, stores: Stores) -> Found:
    if isinstance(case.lead, Arena):
        return "missing", "The ratings have intervals, but there is no second run."
    scores, stability = case.get(Scores), case.get(Stability)
    lows = (
        [each.low for cell in scores.study.cells for each in scores.scores[cell]] if scores else []
    )
    if not lows or not case.study or any(map(math.isnan, lows)):
        return "missing", "Not every score has a measured uncertainty."
    if stability and stability.reruns:
        every = {(cell.key.benchmark, model) for cell in case.study.top for model in cell.models}
        rerun = (each.profile for each in stability.reruns)
        if {(each.panel.whole.key.benchmark, each.model) for each in rerun} >= every:
            return "verified", "Every score has an interval, and repeats show how runs vary."
        return "missing", "Every score has an interval, but only some were measured again."
    runs = [run for cell in case.study.top for run in cell.runs.values()]
    local = all(run.recorded.precision for run in runs)
    if local and not case.found(single_run):
        return "verified", "Every score has an interval. Local weights ran without sampling."
    return "missing", "Every score has an interval, but each item was run only once."


def _replayable(case: Case, stores: Stores) -> Found:
    for caveat in case.warned(altered):
        return "contradicted", caveat.message
    if not stores.verified:
        return "missing", "These inputs are not a run store, which holds all that a rerun needs."
    if not all(each.rescored for each in stores.verified):
        return "missing", "The store has a scorer of its own, which was not run again."
    if corrected := sum(each.corrected for each in stores.verified):
        scores = wording.count(corrected, "score")
        return "missing", f"The marker was corrected since the run, which would change {scores}."
    digests = wording.listing([each.digest for each in stores.verified])
    return "verified", f"Every stored reply was scored again, alike. Store {digests}."


ITEMS: Mapping[str, tuple[str, Callable[[Case, Stores], Found]]] = {
    "preregistered": ("protocol pre-registered", _preregistered),
    "prompts": ("prompts published", _prompts),
    "attempts": ("variants and attempts counted", _attempts),
    "complete": ("the whole planned set shown", _complete),
    "settings": ("seeds, settings and versions recorded", _settings),
    "contamination": ("contamination checked", _contamination),
    "variation": ("uncertainty and variation across runs given", _variation),
    "replayable": ("replayable", _replayable),
}


def checklist(case: Case) -> Iterator[Point]:
    stores, evaluated = Stores.of(case), any(not data.empty for data in case.inputs)
    for key, (item, look) in ITEMS.items():
        status, evidence = "not_applicable", "These inputs hold no evaluation."
        if evaluated:
            status, evidence = look(case, stores)
        statement = case.request.statements.get(key)
        if status == "contradicted":
            status = "missing"
            evidence = f"Declared, but the inputs differ. {evidence}" if statement else evidence
        elif statement and status == "missing":
            status, evidence = "declared", statement
        yield Point(item, status, evidence, key)
