"""Running a plan into a store, from wherever the last attempt stopped."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from itertools import islice
from typing import Any

from scorecheck.core.errors import UsageError
from scorecheck.data.store import ORIGINAL, Store
from scorecheck.data.tables import Notice
from scorecheck.features.run import adaptive, ledger, paraphrases, stopping
from scorecheck.features.run.collector import Collector
from scorecheck.features.run.judging import verdicts
from scorecheck.features.run.planning.plan import ModelSpec, Plan
from scorecheck.features.run.scorers import scorer_for
from scorecheck.features.run.work import Work, key_of
from scorecheck.models import backend_for, progress
from scorecheck.models.backend import Backend, Execution
from scorecheck.models.dispatch import PendingRequest
from scorecheck.models.functions import Functions
from scorecheck.models.watermarks.key import CHECK, check_for


def open_backend(spec: ModelSpec, execution: Execution, functions: Functions) -> Backend:
    function = functions.for_model(spec.name)
    if not execution.scheduler:
        return backend_for(spec, execution, function)
    from scorecheck.models.cluster import Clustered

    return Clustered(spec, execution, function)


def check_trust(plan: Plan, functions: Functions, given: str | None = None) -> None:
    """A stranger's plan must not be able to run code, or to send a key where it likes."""
    from scorecheck.models.connection import is_loopback

    for name in (str(plan.scoring.scorer), *(spec.name for spec in (*plan.models, *plan.judges))):
        functions.for_model(name)
    for spec in plan.everyone:
        elsewhere = spec.base_url not in (None, given and given.rstrip("/")) and not is_loopback(
            str(spec.base_url)
        )
        if (elsewhere or spec.key_env) and not functions.trusted:
            raise UsageError(
                f"The plan would send {spec.key_env or 'your API key'} and its prompts to "
                f"{spec.base_url or spec.name}.",
                "If you trust it, add --trust-plan.",
            )


def execute(
    store: Store, plan: Plan, plan_hash: str, run: str, execution: Execution, functions: Functions
) -> dict[str, Any]:
    """One attempt, whose row is returned."""
    how = {name: value for name, value in asdict(execution).items() if value is not None}
    if key := how.pop("key", None):
        how[CHECK] = check_for(store, key)
    with ExitStack() as stack:
        ending = stack.enter_context(ledger.attempt(store, run, plan_hash, how))
        runner = _Runner(store, plan, run, execution, functions, ending["number"], stack)
        ending |= runner.run_all(stack.enter_context(progress.showing()))
    return ending


class _Runner:
    def __init__(
        self, store: Store, plan: Plan, run: str, execution: Execution, functions: Functions,
        attempt: int, stack: ExitStack,
    ) -> None:  # fmt: skip
        self.store, self.plan, self.run, self.execution = store, plan, run, execution
        self.scorer = scorer_for(plan.scoring, functions)
        self.materials = store.materials()
        self.collectors: list[Collector] = []
        # A replay reuses the paraphrases, so that it asks the same questions.
        for spec in plan.everyone if run == ORIGINAL else [*plan.models, *plan.judges]:
            backend = open_backend(spec, execution, functions)
            self.collectors.append(collector := Collector(store, backend, run, attempt))
            stack.callback(self._release, collector)
            self._record(collector, "incomplete")

    def _record(self, collector: Collector, status: str) -> None:
        backend = collector.backend
        facts, notices = backend.facts()
        for notice in notices:
            self.store.note(self.run, backend.spec.label, notice)
        ledger.enrol(self.store, self.run, self.plan, backend.spec, backend.identity, status, facts)

    @staticmethod
    def _release(collector: Collector) -> None:
        collector.dispatcher.close()
        collector.backend.close()

    def _allow(self, collector: Collector, sharers: int) -> Collector:
        """Each model that is still to run gets an equal part of what ``--max-requests`` leaves."""
        if (cap := self.execution.max_requests) is not None:
            left = cap - sum(each.dispatcher.sent for each in self.collectors)
            collector.dispatcher.allowance = collector.dispatcher.sent - (-left // sharers)
        return collector

    def run_all(self, add_bar: Callable[[str, int], progress.Advance]) -> dict[str, Any]:
        plan, tested = self.plan, self.collectors[: len(self.plan.models)]
        helpers = len(self.collectors) - len(plan.judges)
        for writer in self.collectors[len(tested) : helpers]:
            self._reword(writer)
        usable, refused = ledger.rewordings(self.store, plan, self.materials)
        ledger.note_rewordings(self.store, self.run, usable, refused)
        works = [
            Work(
                plan,
                self.materials,
                usable,
                run=self.run,
                model=c.backend.spec.label,
                identity=c.backend.identity,
            )
            for c in tested
        ]
        pairs, items = list(zip(tested, works, strict=True)), works[0].items
        if plan.items.adaptive:
            return self._adapt(pairs, add_bar)
        for collector, work in pairs:  # find out what each server can do before spending on any
            if collector.backend.served:
                self._allow(collector, len(pairs)).collect(
                    islice(work.tasks(), 1), self.scorer, lambda: None
                )
                collector.short = False
        bars = [add_bar(work.model, work.size()) for work in works]
        # Items of one subject share their examples, and so a prefix.
        blocks: Sequence[Sequence[int]] = [
            sorted(range(len(items)), key=lambda i: items[i].subject or "")
        ]
        if plan.decision.until_decided:
            blocks = list(stopping.looks(items))
        elif self.execution.max_requests is not None:  # what is done must not be one subject
            blocks = [range(len(items))]
        tally, reason = stopping.Tally(self.store, self.run, plan), None
        for block in blocks:
            for index, (collector, work) in enumerate(pairs):
                self._allow(collector, len(pairs) - index).collect(
                    work.tasks(block), self.scorer, bars[index]
                )
                if not plan.decision.until_decided:
                    self._finish(collector)  # its memory is free before the next is loaded
            if any(collector.short for collector in tested):
                reason = self._capped
                break
            if plan.decision.until_decided:
                tally.add([items[position] for position in block])
                if tally.decided():
                    reason = f"the verdict was in after {block[-1] + 1:,} of {len(items):,} items"
                    break
        self._judge(self.collectors[helpers:], add_bar)
        short = any(collector.short for collector in self.collectors)
        reason = reason or (self._capped if short else None)
        for collector in tested if plan.decision.until_decided else ():
            collector.short = short
            self._finish(collector)
        return {"status": "stopped" if short else "finished", "reason": reason}

    def _judge(
        self, judges: Sequence[Collector], add_bar: Callable[[str, int], progress.Advance]
    ) -> None:
        """Every answer in the store, so that a model added later meets the earlier ones."""
        unanswered = any(collector.short for collector in self.collectors)
        for index, judge in enumerate(judges):
            whole = ledger.whole_plan(self.store)
            verdicts.hear(self._allow(judge, len(judges) - index), whole, add_bar)
            judge.short |= unanswered
            self._finish(judge)

    def _adapt(
        self,
        pairs: Sequence[tuple[Collector, Work]],
        add_bar: Callable[[str, int], progress.Advance],
    ) -> dict[str, Any]:
        for index, (collector, work) in enumerate(pairs):
            advance = add_bar(work.model, self.plan.items.limit or len(work.items))
            self._allow(collector, len(pairs) - index)

            def run_item(
                position: int,
                own: Collector = collector,
                work: Work = work,
                advance: progress.Advance = advance,
            ) -> bool:
                own.collect(work.tasks([position]), self.scorer, lambda: None)
                advance()
                return not own.short

            adaptive.path_of(self.store, work, self.materials.banks[0], run_item)
            self._finish(collector)
        if any(collector.short for collector in self.collectors):
            return {"status": "stopped", "reason": self._capped}
        return {"status": "finished", "reason": None}

    @property
    def _capped(self) -> str:
        return f"--max-requests {self.execution.max_requests} was reached"

    def _reword(self, writer: Collector) -> None:
        identity, plan = writer.backend.identity, self.plan
        requests = (
            paraphrases.request_for(item, number, plan.seed, chat=identity["chat"])
            for item in self.materials.items[: plan.items.count]
            for number in range(1, plan.grid.paraphrases + 1)
        )
        self._allow(writer, 1).ask(
            PendingRequest(key_of(identity, each), each) for each in requests
        )
        self._finish(writer)

    def _finish(self, collector: Collector) -> None:
        label = collector.backend.spec.label
        builds = self.store.sql(
            "SELECT DISTINCT json_extract(reply, '$.served_by') FROM replies "
            "WHERE run = ? AND model = ? AND json_valid(reply) ORDER BY 1",
            (self.run, label),
        )
        if len(names := [name for (name,) in builds if name]) > 1:
            message = f"{label}'s replies came from {len(names)} builds: {', '.join(names[:3])}."
            remedy = "If the model changed during the run, name a dated version and run again."
            self.store.note(self.run, label, Notice("several_builds", message, remedy))
        self._record(collector, "incomplete" if collector.short else "success")
        self._release(collector)
