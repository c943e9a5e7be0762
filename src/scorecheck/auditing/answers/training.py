"""Was the test available in training?"""

from scorecheck.auditing.answers.answer import Answer, Priority
from scorecheck.auditing.case import Case
from scorecheck.auditing.checks import contamination, leak_explains, upper_bound
from scorecheck.features.contamination.dates.published import published


def answer(case: Case) -> Answer:
    commands, found = case.request.commands, case.leakage
    if found is None:
        return Answer("not_applicable", "No model's score on a test is at stake here.")
    search = commands.audit(items=commands.questions, corpus="TRAINING_DATA")
    if found.state == "evidence":
        fresh = commands.run(case.contenders, "fresh", items="FRESH_QUESTIONS")
        for caveat in case.warned(leak_explains):
            return Answer.of(caveat, fresh)
        known = bool(case.study and found.models and found.models <= {*case.study.models})
        priority = (
            Priority.ASIDE
            if known and case.deciding and case.deciding.isdisjoint(found.models)
            else Priority.FAULT
        )
        return Answer.of(contamination(found.account, found.step or ""), fresh, priority)
    if found.state == "safe":
        cells = case.study.top if case.study and case.request.exposure.private else ()
        named = [str(cell.key.benchmark) for cell in cells if published(cell.key.benchmark, {})]
        return Answer(
            "ok", found.account + "".join(f" Yet {n} names a public test." for n in named[:1])
        )
    if found.state == "public":
        step = "The test was public, so treat the scores as upper bounds, or try fresh items."
        return Answer("concern", found.account, search, step, Priority.DOUBT, upper_bound.code)
    if not case.inputs:
        step = "Keep the questions private, or search the training data for them with --corpus."
        return Answer.unknown("Nothing shows that these were kept out of training.", search, step)
    exposure, cells = case.request.exposure, case.study.top if case.study else ()
    dated = any("released" in cell.rows for cell in cells) or (
        cells and all(published(cell.key.benchmark, exposure.published) for cell in cells)
    )
    missing = {} if exposure.cutoffs else {"cutoff": "MODEL=YYYY-MM"}
    missing |= {} if dated else {"published": "YYYY-MM"}
    return Answer.unknown(
        f"Nothing shows that it was kept out. {found.account}",
        commands.audit(**missing) if missing and case.study else search,
        "Treat the scores as upper bounds, or add --cutoff, --corpus or --private.",
    )
