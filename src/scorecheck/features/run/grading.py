"""From replies to scored rows: as they come, or again from a store with no model."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from scorecheck.core.errors import InputError
from scorecheck.data.schema import TRUNCATING
from scorecheck.data.store import UNSCORED, Scored, Store
from scorecheck.features.run import grid, ledger
from scorecheck.features.run.corrections import is_correction
from scorecheck.features.run.planning.plan import Plan
from scorecheck.features.run.prompts import Shown
from scorecheck.features.run.scorers import answers
from scorecheck.features.run.scorers.answers import Grade, Scorer
from scorecheck.features.run.work import Task
from scorecheck.models.backend import Outcome
from scorecheck.models.functions import described
from scorecheck.models.messages import Failure, Reply, Request

_ABSENT = Failure("absent", "The reply is not in the store.")
OUTSIDE_TOP = -100.0
# Which of a prompt's requests each rule of likelihood reads. It is charged for the first.
_ROLES = {"letter": ["letters"], "text": ["texts"], "length": ["texts"], "pmi": ["texts", "alone"]}


def _option_scores(
    rule: str,
    shown: Shown,
    requests: Mapping[str, Request],
    replies: Mapping[str, Reply],
    top: int | None,
) -> Sequence[float | None]:
    """What the rule maximises, for each option as shown. None is outside a server's top list."""
    size = len(shown.choices)
    if rule == "letter":
        reply = replies["letters"]
        ranks = reply.ranks or [1] * size
        return [
            OUTSIDE_TOP if top and (value is None or rank > top) else value
            for value, rank in zip(reply.logprobs[:size], ranks, strict=False)
        ]
    summed = [value or 0.0 for value in replies["texts"].logprobs[-size:]]
    if rule == "length":  # by characters, as lm-eval's acc_norm
        return [value / len(text) for value, text in zip(summed, shown.choices, strict=True)]
    if rule == "pmi":
        alone = dict(zip(requests["alone"].continuations, replies["alone"].logprobs, strict=True))
        texts = requests["texts"].continuations[-size:]
        return [value - (alone[text] or 0.0) for value, text in zip(summed, texts, strict=True)]
    return summed


def score(task: Task, outcomes: Mapping[str, Reply | Failure], scorer: Scorer) -> Iterator[Scored]:
    """A row for each rule. A failure's text never reaches a scorer."""
    shown = task.shown
    gold = shown.key if isinstance(shown.key, str | None) else json.dumps(shown.key)
    for rule in task.setting.variants:
        roles = _ROLES.get(rule, ["reply"])
        row = task.blank(rule)._replace(gold=gold, request=task.keys[roles[0]])
        replies = {role: reply for role in roles if isinstance(reply := outcomes[role], Reply)}
        if failed := [each for role in roles if isinstance(each := outcomes[role], Failure)]:
            yield row._replace(status="error", failure=failed[0].kind, error=failed[0].message)
            continue
        reply = replies[roles[0]]
        counted = [n for n in (reply.input_tokens, reply.output_tokens) if n is not None]
        row = row._replace(
            tokens=sum(counted) if counted else None,
            cost=reply.cost,
            latency=reply.latency,
            shortened=reply.shortened,
        )
        if task.setting.generates:
            yield _written(row, task, reply, scorer)
        else:
            top = task.setting.template.top
            yield _likeliest(row, shown, _option_scores(rule, shown, task.requests, replies, top))


def _likeliest(row: Scored, shown: Shown, scores: Sequence[float | None]) -> Scored:
    """An option outside a server's top list is unknown, but less likely than any inside it."""
    row = row._replace(choice_logprobs=json.dumps(list(scores)))
    known = sorted((value for value in scores if value is not None), reverse=True)
    if not known:
        error = "No option is among the likeliest tokens that the server lists."
        return row._replace(status="error", failure="outside_top", error=error)
    picked = list(scores).index(known[0])
    tied = known[0] == OUTSIDE_TOP or len(set(shown.choices)) < len(shown.choices)
    margin = known[0] - known[1] if known[1:] and not tied else None
    return row._replace(
        score=float(picked == shown.gold), answer=shown.labels[picked], margin=margin
    )


def _written(row: Scored, task: Task, reply: Reply, scorer: Scorer) -> Scored:
    template, text, scoring = task.setting.template, reply.text or "", task.work.plan.scoring
    # One token is all that such a preset wants, so it was not cut short.
    ending = None if template.one_token else reply.finish_reason
    row = row._replace(output=text, finish_reason=ending)
    cut = ending in TRUNCATING
    refused = "refusal" if reply.finish_reason in ("refusal", "content_filter") else None
    answered = bool(text.strip() or reply.tool_calls)
    status = "truncated" if cut else "ok" if answered else "empty"
    if row.metric == UNSCORED:
        return row._replace(status=status, failure=refused)
    if not answered:
        return row._replace(score=0.0, status=status, failure=refused)
    if template.one_token:
        scorer = answers.exact_letter
    elif scoring.scorer == "choice" and not grid.shows_options(template):
        scorer = partial(answers.prose, labelled=False)
    try:
        grade = scorer(task.shown, reply, row.rule == "lenient")
    except Exception as error:  # a schema whose reference leads nowhere, say
        grade = Grade(None, error=f"The scorer raised {described(error)}")
    if grade.score is None:
        return row._replace(status="error", failure="scorer_error", error=grade.error)
    if cut and scoring.scorer in ("choice", "number") and _answered_first(task, reply, scorer):
        row, cut = row._replace(finish_reason="length_after_answer"), False
    named = next((name for name, rule in scoring.failures.items() if re.search(rule, text)), None)
    return row._replace(
        score=0.0 if named else float(grade.score),
        status="truncated" if cut else "unparsed" if grade.unparsed and not named else "ok",
        failure=named or refused or grade.failure,
        answer=grade.answer,
    )


def _answered_first(task: Task, reply: Reply, scorer: Scorer) -> bool:
    """Whether the lines that were finished state an answer, so that only chatter was lost."""
    finished = (reply.text or "").strip().rpartition("\n")[0]
    return not scorer(task.shown, Reply(text=finished), False).unparsed


class Regraded(NamedTuple):
    """One result as it is stored, and as the stored replies give it. Either may be absent."""

    stored: Scored | None
    again: Scored | None
    corrected: bool = False  # they differ, and that is the marker's doing

    @property
    def moved(self) -> bool:
        """Whether the correction changes the score."""
        return bool(
            self.corrected and self.stored and self.again and self.stored.score != self.again.score
        )


def regraded(store: Store, task: Task, scorer: Scorer) -> Iterator[Regraded]:
    outcomes: dict[str, Outcome] = dict.fromkeys(task.keys, _ABSENT)
    for role, key in task.keys.items():
        if text := store.reply(task.work.run, key):
            with suppress(InputError):
                reply = store.decode(text, Reply)
                if len(reply.logprobs) == len(task.requests[role].continuations):
                    outcomes[role] = reply
    for row in score(task, outcomes, scorer):
        old = store.result(row)
        if row.error == _ABSENT.message:
            yield Regraded(old, None)
        elif old and row.failure == answers.TOO_SLOW and old.output == row.output:
            yield Regraded(old, old)  # a faster machine marked it
        else:
            yield Regraded(
                old, row, bool(old and old != row and is_correction(store, task, old, row))
            )


def all_regraded(store: Store, plan: Plan, scorer: Scorer) -> Iterator[Regraded]:
    for run in store.runs():
        for work in ledger.works_in(store, plan, run):
            for task in work.tasks():
                yield from regraded(store, task, scorer)
