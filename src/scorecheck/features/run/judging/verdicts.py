"""Asking a judge about each case, and reading its stored replies as verdicts."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from scorecheck.core.errors import InputError
from scorecheck.data.schema import TRUNCATING
from scorecheck.data.store import JUDGE, Store, Verdict
from scorecheck.features.run import ledger
from scorecheck.features.run.collector import Collector
from scorecheck.features.run.judging.cases import Case, cases_of, stored_answers
from scorecheck.features.run.planning.plan import Plan
from scorecheck.features.run.rescoring import works_in
from scorecheck.features.run.work import key_of
from scorecheck.models.dispatch import PendingRequest
from scorecheck.models.messages import Failure, Reply
from scorecheck.models.progress import Advance


def cases_in(store: Store, plan: Plan, run: str) -> Iterator[Case]:
    return cases_of(plan, list(works_in(store, plan, run)), stored_answers(store))


def hear(judge: Collector, plan: Plan, add_bar: Callable[[str, int], Advance]) -> None:
    """Ask for what the store lacks, and then record every verdict that it does not yet hold."""
    store, identity, label = judge.store, judge.backend.identity, judge.backend.spec.label

    def errands() -> Iterator[PendingRequest]:
        seen = set()
        for case in (case for case in cases_in(store, plan, judge.run) if case.brief):
            request = case.request(plan, identity)
            if (key := key_of(identity, request)) not in seen:
                seen.add(key)
                yield PendingRequest(key, request)

    lacking = sum(store.reply(judge.run, errand.key) is None for errand in errands())
    try:
        judge.ask(errands(), add_bar(label, lacking))
    finally:
        cases = cases_in(store, plan, judge.run)
        for old, new in _read(store, plan, label, identity, cases, judge.failed):
            if unheard(new):
                judge.short = True
            elif old is None or old.status == "error":
                store.put("verdicts", new, replace=True)
        store.commit()


def all_reread(store: Store, plan: Plan, run: str) -> Iterator[tuple[Verdict | None, Verdict]]:
    """For each planned verdict: the stored row, and the one that the stored replies give.

    Where there is no reply, the second is :func:`unheard`.
    """
    for spec in plan.judges:
        identity = ledger.identity_in(store, run, spec.label) or {"name": spec.name, "chat": False}
        yield from _read(store, plan, spec.label, identity, cases_in(store, plan, run), {})


def unheard(row: Verdict) -> bool:
    return row.verdict is None and row.status == "ok"


def _read(
    store: Store, plan: Plan, label: str, identity: Mapping[str, Any], cases: Iterable[Case],
    failed: Mapping[str, Failure],
) -> Iterator[tuple[Verdict | None, Verdict]]:  # fmt: skip
    for case in cases:
        row = case.blank._replace(judge=label.removeprefix(JUDGE))
        if case.brief is None:
            error = "The model's own request failed, so there was nothing to judge."
            row = row._replace(status="error", failure="no_answer", error=error)
        else:
            row = row._replace(request=key_of(identity, case.request(plan, identity)))
            if text := store.reply(row.run, row.request):
                with suppress(InputError):
                    reply = store.decode(text, Reply)
                    row = _decided(row, case.brief.verdict_in(reply), reply)
            elif failure := failed.get(row.request):
                error = f"The judge's request failed. {failure.message}"
                row = row._replace(status="error", failure="judge_failed", error=error)
        yield store.verdict(row), row


def _decided(row: Verdict, verdict: str | None, reply: Reply) -> Verdict:
    if verdict:
        return row._replace(verdict=verdict)
    error = f"The judge's reply has no verdict, and ends {(reply.text or '').strip()[-60:]!r}."
    if reply.finish_reason in TRUNCATING:
        error = "The judge's reply was cut off; see --judge-max-tokens."
    return row._replace(status="unparsed", failure="unusable_verdict", error=error)
