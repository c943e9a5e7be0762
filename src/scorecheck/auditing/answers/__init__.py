"""The seven questions that every audit answers, and the steps that follow from them."""

from collections.abc import Callable, Mapping

from scorecheck.auditing.answers import artefact, attempts, choices, judging, noise, training
from scorecheck.auditing.answers.answer import Answer, Priority
from scorecheck.auditing.case import Case
from scorecheck.core.result import Column, Table

MOST_STEPS = 3
QUESTIONS: Mapping[str, tuple[str, Callable[[Case], Answer]]] = {
    "artefact": ("Is it an artefact?", artefact.answer),
    "noise": ("Is it noise?", noise.answer),
    "choices": ("Does it survive other choices?", choices.answer),
    "training": ("Was the test available in training?", training.answer),
    "judges": ("Is the judges' independence measured?", judging.independence),
    "attempts": ("How many attempts produced it?", attempts.answer),
    "dissent": ("Is dissent adjudicated?", judging.dissent),
}
CODES = frozenset(
    code for part in (artefact, noise, choices, training, judging, attempts) for code in part.CODES
)
_COLUMNS = (
    Column("question", "text", brief=True),
    Column("status", "verdict", brief=True),
    Column("evidence", "text", brief=True),
    Column("next", "command", brief=True),
    Column("key", "text"),
    Column("code", "text"),
    Column("priority", "rank"),
)


def answered(case: Case) -> tuple[Table, tuple[str, ...]]:
    """The table, and the next steps. Equal stakes keep the order of the questions."""
    answers = {key: ask(case) for key, (_, ask) in QUESTIONS.items()}
    urgent = sorted((k for k in answers if answers[k].priority), key=lambda k: -answers[k].priority)
    rows = [
        {"question": QUESTIONS[key][0], "key": key, "next": each.command, **vars(each)}
        | {"priority": urgent.index(key) + 1 if key in urgent else None}
        for key, each in answers.items()
    ]
    if case.result.blocked:  # the gap that these two measure is not the real one
        urgent = [key for key in urgent if key not in ("noise", "choices")]
    steps = [step for key in urgent if (step := answers[key].step)]
    # Without a score, the leading section knows best what its own reader should do.
    own = case.lead.next if not steps or answers["attempts"].status == "not_applicable" else ()
    pressing = sum(answers[key].priority > Priority.UNKNOWN for key in urgent)
    steps = [*steps[:pressing], *own, *steps[pressing:]]
    return Table.of("The questions", _COLUMNS, rows), tuple(dict.fromkeys(steps))[:MOST_STEPS]
