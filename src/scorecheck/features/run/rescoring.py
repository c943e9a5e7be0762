"""Scoring a store's replies again, with no model."""

from collections.abc import Iterator
from contextlib import suppress

from scorecheck.core.errors import InputError
from scorecheck.data.store import Scored, Store
from scorecheck.features.run import ledger
from scorecheck.features.run.planning.plan import Plan
from scorecheck.features.run.scorers.judgement import Scorer
from scorecheck.features.run.work import Task, Work, score
from scorecheck.models.backend import Outcome
from scorecheck.models.messages import Failure, Reply

_ABSENT = Failure("absent", "The reply is not in the store.")


def works_in(store: Store, plan: Plan, run: str) -> Iterator[Work]:
    """For a model that was never started, as if it took plain prompts."""
    materials = store.materials()
    usable, _ = ledger.rewordings(store, plan, materials)
    for spec in plan.models:
        identity = ledger.identity_in(store, run, spec.label) or {"name": spec.name, "chat": False}
        yield Work(plan, materials, usable, run=run, model=spec.label, identity=identity)


def rescored(
    store: Store, task: Task, scorer: Scorer
) -> Iterator[tuple[Scored | None, Scored | None]]:
    """For each rule: the stored row, and the one that the stored replies give."""
    outcomes: dict[str, Outcome] = dict.fromkeys(task.keys, _ABSENT)
    for role, key in task.keys.items():
        if text := store.reply(task.work.run, key):
            with suppress(InputError):
                reply = store.decode(text, Reply)
                if len(reply.logprobs) == len(task.requests[role].continuations):
                    outcomes[role] = reply
    for row in score(task, outcomes, scorer):
        yield store.result(row[:6]), None if row.error == _ABSENT.message else row


def all_rescored(
    store: Store, plan: Plan, scorer: Scorer
) -> Iterator[tuple[Scored | None, Scored | None]]:
    for run in store.runs():
        for work in works_in(store, plan, run):
            for task in work.tasks():
                yield from rescored(store, task, scorer)
