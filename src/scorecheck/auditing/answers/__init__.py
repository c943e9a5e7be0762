"""The seven questions that every audit answers."""

from collections.abc import Callable, Mapping

from scorecheck.auditing.answers import artefact, attempts, choices, judging, noise, training
from scorecheck.auditing.answers.answer import Answer, Priority
from scorecheck.auditing.case import Case
from scorecheck.core.checks import Question

QUESTIONS: Mapping[Question, Callable[[Case], Answer]] = {
    Question.ARTEFACT: artefact.answer,
    Question.NOISE: noise.answer,
    Question.CHOICES: choices.answer,
    Question.TRAINING: training.answer,
    Question.JUDGES: judging.independence,
    Question.ATTEMPTS: attempts.answer,
    Question.DISSENT: judging.dissent,
}


def answers_of(case: Case) -> dict[Question, Answer]:
    return {question: _earned(case, question, ask(case)) for question, ask in QUESTIONS.items()}


def _earned(case: Case, question: Question, answer: Answer) -> Answer:
    """An all-clear stands only if its required checks could look, and no plug-in objects."""
    details = case.request.commands.audit(details=True)
    own = (each.check for each in case.outcomes.values() if each.check.question is question)
    if answer.status != "concern":
        for caveat in case.warned(*(check for check in own if check.is_plugin)):
            return Answer.of(caveat, details, Priority.DOUBT)
    lacking = [each.lacking for each in case.required(question) if each.lacking]
    if answer.status != "ok" or not lacking:
        return answer
    step = f"Give the audit what it lacks. {lacking[0]}"
    return Answer.unknown(lacking[0], details, step)
