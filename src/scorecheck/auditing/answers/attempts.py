"""How many attempts produced it?"""

from scorecheck.auditing.answers.answer import Answer, Priority
from scorecheck.auditing.case import Case
from scorecheck.auditing.records import Records
from scorecheck.auditing.tries import names, siblings, uncounted
from scorecheck.core import wording

CODES = ("best_of", "mixed_attempts", "unplanned", "missing")


def answer(case: Case) -> Answer:
    commands, tries = case.request.commands, case.request.tries
    if case.lead.analysis not in ("scores", "compare", "rank", "stability", "arena", "decide"):
        return Answer("not_applicable", "No model's score was picked from others here.")
    fresh = commands.run(case.contenders, "fresh", items="FRESH_QUESTIONS")
    for caveat in case.caveats("best_of"):
        return Answer.of(caveat, fresh)
    for caveat in case.caveats("mixed_attempts"):
        return Answer.of(caveat, commands.of("decide", where={"attempts": "1"}))
    for caveat in case.caveats("unplanned", "missing"):
        return Answer.of(caveat, commands.plain("verify"), Priority.DOUBT)
    if tries and (left_out := uncounted(case)):
        evidence = f"The stated attempts say nothing of {names(case, left_out)}."
        step = f"Say how many attempts {names(case, left_out)} had: --best-of N."
        return Answer.unknown(evidence, commands.audit(best_of="N"), step)
    if tries and tries.single and (here := siblings(case)):
        evidence = f"One attempt is declared, but the inputs hold {len(here)} that are named alike."
        step = "Count every checkpoint that was scored on these items."
        return Answer(
            "concern", evidence, commands.audit(best_of="N"), step, Priority.DOUBT, "best_of"
        )
    if tries and tries.single:
        return Answer("ok", "One, by the author's word.")
    rows = case.result.tables.get("selection") or case.rows("arena", "selection")
    if tries and (known := [row for row in rows if row["given"] != "nothing"]):
        row = max(known, key=lambda row: row["penalty"])
        size = wording.points(row["penalty"], row.get("unit") == "fraction")
        bound = "up to " * (row["given"] != "all the tries")
        evidence = f"The best of {row['tries']:,}, which flatters it by {bound}{size}."
        if case.claims or case.lead.analysis == "arena":
            return Answer("ok", f"{evidence} That does not change the verdict.")
        step = "Quote the corrected score, or test the winner on fresh items."
        return Answer("concern", evidence, fresh, step, Priority.DOUBT, "best_of")
    if tries:
        evidence = "It is the best of several tries, and these scores were not corrected for that."
        step = "Test the winner alone, on items that played no part in choosing it."
        return Answer("concern", evidence, fresh, step, Priority.DOUBT, "best_of")
    if Records.of(case).planned:
        return Answer("ok", "A frozen plan named every model and variant, and all are here.")
    evidence = "Logs cannot show the checkpoints and prompts that were tried and left out."
    if here := siblings(case):
        evidence = f"At least the {len(here)} that are here. {evidence}"
    return Answer.unknown(
        evidence,
        commands.audit(best_of="N"),
        "Say how many checkpoints or prompts were tried: --best-of N.",
    )
