"""What a plan would cost, and what a run did cost."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from scorecheck.core import wording
from scorecheck.core.result import Caveat, Column, Result, Table
from scorecheck.data.items import Materials, Paraphrase
from scorecheck.data.store import ORIGINAL, Store
from scorecheck.features.run import ledger, paraphrases
from scorecheck.features.run.grid import settings_of
from scorecheck.features.run.judging.cases import Case, cases_of, stored_answers
from scorecheck.features.run.planning.document import Document
from scorecheck.features.run.planning.plan import Plan
from scorecheck.features.run.work import Task, Work, key_of
from scorecheck.models.backend import Backend
from scorecheck.models.messages import Reply, Request

USUAL_STEPS = 8


def _counts(*names: str) -> list[Column]:
    return [
        Column("model", "model", brief=True),
        *(Column(name, "count", brief=True) for name in names),
    ]


def _scope(plan: Plan) -> str:
    variants = sum(len(setting.variants) for setting in settings_of(plan))
    parts = ((len(plan.models), "model"), (plan.items.count or 0, "item"), (variants, "variant"))
    judges = [wording.count(len(plan.judges), "judge")] * bool(plan.judges)
    return wording.listing([*(wording.count(number, noun) for number, noun in parts), *judges])


def _variants(plan: Plan) -> Table:
    rows = [
        {"variant": setting.name_of(rule), "repeats": plan.grid.repeats if repeated else 1}
        for setting in settings_of(plan)
        for rule in setting.variants
        for repeated in [setting.generates and not setting.template.preset]
    ]
    return Table.of(
        "Variants",
        [Column("variant", "text", brief=True), Column("repeats", "count", brief=True)],
        rows,
    )


def described_plan(frozen: Document, written: str, caveats: Sequence[Caveat]) -> Result:
    plan, decision = frozen.plan, frozen.plan.decision
    primary = "the mean over all variants" if decision.primary == "all" else repr(decision.primary)
    rule = (
        f", and the candidate must be {decision.require.replace('-', ' ')}"
        if decision.require
        else ""
    )
    aim = f"The primary metric is {decision.metric}, as {primary}{rule}."
    findings = ["It collects texts, and scores nothing." if plan.texts_only else aim]
    findings.append(f"Plan {frozen.hash}")
    unpinned = [
        spec.label
        for spec in (*plan.models, *plan.judges)
        if spec.provider == "hf" and not spec.revision
    ]
    if unpinned:
        message = (
            f"No revision is fixed for {wording.listing(unpinned)}; the store will record the "
            "one that runs."
        )
        caveats = [*caveats, Caveat("unpinned", "note", message, "Fix one with hf:NAME@REVISION.")]
    step = "Save it with --output plan.toml."
    if written:
        step = (
            "Publish the plan or its hash now: a hash shows when a plan was made only if it was "
            f"published first. Then: scorecheck run {written} --store DIR"
        )
        step += " --trust-plan" * ('"python:' in frozen.text or "key_env" in frozen.text)
    return Result(
        analysis="plan",
        headline=f"{'Froze' if written else 'This is'} a plan for {_scope(plan)}.",
        tables={"variants": _variants(plan)},
        caveats=tuple(caveats),
        findings=tuple(findings),
        next=(step,),
        method="The hash is SHA-256 of the plan's values, which include hashes of the items.",
        settings={"hash": frozen.hash, "toml": frozen.text},
    )


def _tally(
    backend: Backend, requests: Any, store: Store | None
) -> tuple[dict[str, Any], Request | None]:
    row, seen, first = Counter[str](), set(), None
    for request in requests:
        if (key := key_of(backend.identity, request)) in seen:
            continue
        seen.add(key)
        first = first or (request if request.prompt or request.messages else None)
        if store and store.reply(ORIGINAL, key):
            row["stored"] += 1
            continue
        tokens, fits = backend.tokens_in(request)
        row.update(
            requests=1,
            input_tokens=round(tokens),
            output_tokens=request.max_tokens or backend.served,
            too_long=not fits,
        )
    price = backend.spec.price
    cost = price and (row["input_tokens"] * price[0] + row["output_tokens"] * price[1]) / 1e6
    names = ("requests", "stored", "input_tokens", "output_tokens", "too_long")
    return {"model": backend.spec.label, "cost": cost} | {
        name: int(row[name]) for name in names
    }, first


def _likely_cases(plan: Plan, works: Sequence[Work], store: Store | None) -> Iterator[Case]:
    """An answer that is not in the store is taken to use half of its tokens."""

    def answer(task: Task) -> Reply:
        with suppress(LookupError):
            if store and (reply := stored_answers(store)(task)):
                return reply
        step = " word" * ((plan.grid.max_tokens or 0) // (2 * USUAL_STEPS))
        return Reply(text="\n".join([task.keys["reply"][:8] + step] * USUAL_STEPS))

    return cases_of(plan, works, answer)


def dry_run(
    plan: Plan,
    materials: Materials,
    backends: Sequence[Backend],
    store: Store | None,
    caveats: Sequence[Caveat],
) -> Result:
    usable, rows, sample = dict(ledger.rewordings(store, plan, materials)[0]), [], None
    helpers, works = len(backends) - len(plan.judges), []
    for writer in backends[len(plan.models) : helpers]:
        numbered = [
            (item, n) for item in materials.items for n in range(1, plan.grid.paraphrases + 1)
        ]
        asked = (
            paraphrases.request_for(*each, plan.seed, chat=writer.identity["chat"])
            for each in numbered
        )
        rows.append(_tally(writer, asked, store)[0])
        if rows[0]["requests"]:  # those still to be written are taken to be like the original
            usable = {
                (i.id, n): Paraphrase(i.id, i.question + " " * n) for i, n in numbered
            } | usable
    for backend in backends[: len(plan.models)]:
        work = Work(
            plan,
            materials,
            usable,
            run=ORIGINAL,
            model=backend.spec.label,
            identity=backend.identity,
        )
        tasks = work.tasks(range(len(work.items))[: plan.items.limit])  # for an adaptive test
        row, first = _tally(backend, (r for task in tasks for r in task.requests.values()), store)
        rows.append(row)
        works.append(work)
        sample = sample or first
    for judge in backends[helpers:]:
        cases = _likely_cases(plan, works, store)
        rows.append(_tally(judge, (case.request(plan, judge.identity) for case in cases), store)[0])
    total = {name: sum(row[name] or 0 for row in rows) for name in rows[0] if name != "model"}
    if total["too_long"]:
        message = (
            f"{wording.count(total['too_long'], 'prompt')} will not fit, and will be "
            "recorded as failed."
        )
        caveats = [
            Caveat("too_long", "warning", message, "Use fewer shots.", total["too_long"]),
            *caveats,
        ]
    cost = f", costing at most about {total['cost']:,.2f}" if total["cost"] else ""
    findings = [
        f"That is for {_scope(plan)}."
        + " It may stop sooner." * bool(plan.decision.until_decided or plan.items.adaptive)
    ]
    if plan.judging and plan.judges:
        findings.append(
            "The judges' part is an estimate: an answer still to come is taken to be unlike any "
            "other, and half as long as it may be"
            + f", in {USUAL_STEPS} steps" * ("steps" in plan.judging.modes)
            + "."
        )
    if not all(backend.spec.local for backend in backends):
        findings.append("Without a tokenizer, a token is taken as four characters.")
    if sample:
        prompt = sample.prompt or str(sample.messages[-1].get("content"))
        findings.append(f"The first prompt ends: {prompt[-200:]!r}")
    columns = _counts("requests", "stored", "input_tokens", "output_tokens")
    columns += [Column("too_long", "count"), Column("cost", "number", brief=True)]
    return Result(
        analysis="run",
        headline=f"This would send {wording.count(total['requests'], 'request')}, with about "
        f"{total['input_tokens']:,} tokens in and at most {total['output_tokens']:,} "
        f"out{cost}. Nothing was sent.",
        tables={"requests": Table.of("Requests", columns, rows), "variants": _variants(plan)},
        caveats=tuple(caveats),
        findings=tuple(findings),
        next=("Leave out --dry-run to run it; --max-requests caps it, retries included.",),
        method="Every request is built, and those already in the store are left out.",
        settings={"dry_run": True},
    )


def spent(store: Store, run: str, attempt: Mapping[str, Any]) -> tuple[Table, str]:
    """The whole run's requests, and a sentence on this attempt's."""
    fields = ("input_tokens", "output_tokens", "cost", "latency")
    sums = ", ".join(f"sum(json_extract(reply, '$.{name}'))" for name in fields)
    found = store.sql(
        f"SELECT model, count(*), sum(attempt = ?), {sums} FROM replies "
        "WHERE run = ? AND json_valid(reply) GROUP BY model",
        (attempt["number"], run),
    )
    rows = [dict(zip(("model", "replies", "new", *fields), row, strict=True)) for row in found]
    for row in rows:
        row["failures"] = store.count("failures", run=run, model=row["model"])
        row["latency"] = row["latency"] and row["latency"] / row["replies"]
    total = {name: sum(row[name] or 0 for row in rows) for name in ("replies", "new", *fields)}
    said = f"{total['replies']:,} replies are in {store.path} ({total['new']:,} new)"
    if tokens := total["input_tokens"] + total["output_tokens"]:
        said += f", from {tokens:,.0f} tokens" + f" that cost {total['cost']:,.4g}" * bool(
            total["cost"]
        )
    said += f"; {attempt['reason']}." if attempt["reason"] else "."
    own = any('"name":"python:' in row["identity"] for row in store.rows("models", run=run))
    if own and total["new"] < total["replies"]:
        said += " If code that your function calls has changed since, use a new --store."
    columns = _counts("replies", "new", "failures", "input_tokens", "output_tokens")
    return Table.of(
        "Requests", [*columns, Column("cost", "number"), Column("latency", "number")], rows
    ), said
