"""Is it an artefact?"""

import polars as pl

from scorecheck.auditing.answers.answer import Answer, Priority
from scorecheck.auditing.case import Case
from scorecheck.core import wording
from scorecheck.core.result import Caveat

OF_ITEMS = ("key_mismatch", "wrong_keys", "broken_items", "giveaway", "lopsided_key")
# Short of blocking, these have been shown not to change the verdict.
_WEIGHED = ("errors", "empty_replies", "truncated", "unparsed")
_OTHERS = (
    "instrument_changed", "chosen_items", "different_items", "summary_mismatch", "one_choice",
    "at_chance", "floor",
    "settings_differ", "duplicate_model", "cut_off", "incomplete_run", "unreadable_scores",
    "not_compared", "denominator", "out_of_range", "mixed_scales", "doubtful_scale", "mixed_units",
    "assumed_direction", "doubtful_direction",
    "conflicting_scores", "disconnected", "unusable_verdicts", "no_verdict",
    "spoilt_answers", "altered", "several_builds", "duplicate_items",
)  # fmt: skip
CODES = (*_WEIGHED, *OF_ITEMS, *_OTHERS)
ELSEWHERE = ("judge_misleads", "best_of", "leak_explains")  # blockers of the other questions


def answer(case: Case) -> Answer:
    commands = case.request.commands
    blockers = [
        c for c in case.result.caveats if c.severity == "blocker" and c.code not in ELSEWHERE
    ]
    deciding = {model for claim in case.claims for model in claim.models}

    def aside(caveat: Caveat) -> bool:
        return bool(deciding and caveat.models) and deciding.isdisjoint(caveat.models)

    for caveat in (*blockers, *sorted(case.caveats(*OF_ITEMS, *_OTHERS), key=aside)):
        if caveat.code in (*OF_ITEMS, "duplicate_items"):
            sheet = commands.of("items", items=commands.own.get("items"), export="review.xlsx")
            # Wrong keys also hide a real gap, and more items with such keys would not cure that.
            hides = caveat.code != "duplicate_items" and not all(c.decided for c in case.claims)
            return Answer.of(caveat, sheet, Priority.FAULT if hides else Priority.DOUBT)
        priority = Priority.ASIDE if aside(caveat) else Priority.DOUBT
        return Answer.of(caveat, commands.audit(details=True), priority)
    if case.study and any(cell.rows.height for cell in case.study.top):
        return _of_replies(case)
    if any(data.votes.height for data in case.inputs):
        return _of_votes(case)
    if any(data.scores.height for data in case.inputs):
        return _unseen(case, "There are only summary scores")
    if case.lead.analysis == "items":
        step = "Run five or more models on the questions, and audit the results."
        return Answer.unknown(case.lead.headline, commands.run(1, "pilot"), step)
    return Answer("not_applicable", "There is no score here.")


def _unseen(case: Case, why: str) -> Answer:
    return Answer.unknown(
        f"{why}, so empty, cut-off or misread replies would not show.",
        case.request.commands.run(case.contenders, "replies"),
        "Try the leaders on your own items: a table of scores cannot show a broken run."
        if case.lead.analysis == "decide"
        else "Pass the harness's logs with their samples, so that the replies can be checked.",
    )


def _of_replies(case: Case) -> Answer:
    assert case.study
    deciding = {model for claim in case.claims for model in claim.models} or {*case.study.models}
    held, seen = set[tuple[str | None, str]](), set[tuple[str | None, str]]()
    for cell in case.study.top:
        held |= {(cell.key.benchmark, model) for model in cell.models if model in deciding}
        for name in ("output", "answer"):
            counts = cell.count(cell.where(pl.col(name).is_not_null(), name))
            seen |= {(cell.key.benchmark, m) for m, n in zip(cell.models, counts, strict=True) if n}
    if unseen := sorted(held - seen, key=str):
        names = [f"{case.study.short[model]}{f' on {on}' * bool(on)}" for on, model in unseen]
        whose = f" of {wording.listing(names, 3)}" * bool(seen)
        return _unseen(case, f"There are no replies{whose}, only scores")
    lost = [caveat for caveat in case.result.caveats if caveat.code in _WEIGHED]
    evidence = "No reply is empty, failed or unread, and no model is shown to be guessing."
    for own in (caveat for caveat in case.result.caveats if caveat.code == "own_failures"):
        evidence = f"{own.message} They count, and no other reply is empty, failed or unread."
    if lost:
        evidence = f"{lost[0].message} That is too few to change the verdict."
        if lost[0].code in case.request.options.accept or case.lead.analysis == "stability":
            return Answer.of(lost[0], case.request.commands.audit(details=True), Priority.DOUBT)
    items = case.section("items")
    keyed = items and not {"few_models", "no_answers"} & {c.code for c in items.caveats}
    unkeyed = "The keys were not checked: that takes the answers of five unrelated models."
    return Answer("ok", f"{evidence} {items.headline if items and keyed else unkeyed}")


def _of_votes(case: Case) -> Answer:
    votes = [data.votes for data in case.inputs if data.votes.height]
    sizes = [own[side] for own in votes for side in ("length_a", "length_b") if side in own]
    total, empty = sum(s.count() for s in sizes), sum(int((s == 0).sum()) for s in sizes)
    commands = case.request.commands
    if not total:
        return Answer.unknown(
            "The votes are usable, but the answers are not here: empty ones would not show.",
            commands.audit(column={"length_a": "COLUMN_A", "length_b": "COLUMN_B"}),
            "Add the answers' lengths, as columns length_a and length_b.",
        )
    evidence = f"{empty:,} of the {total:,} answers that were judged are empty."
    if empty > 0.02 * total:
        step = "Find out why answers are empty: they lose whatever the model could do."
        command = commands.of("arena", control="length")
        return Answer("concern", evidence, command, step, Priority.DOUBT, "empty_replies")
    return Answer("ok", f"The votes are usable. {evidence}")
