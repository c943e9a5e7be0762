"""The public functions that run models, and that check what was run."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import msgspec

from scorecheck import auditing
from scorecheck.auditing.command_lines import Commands
from scorecheck.core import wording
from scorecheck.core.errors import InputError, UsageError
from scorecheck.core.options import GoldAs, Options, Place, Require, known
from scorecheck.core.output import writing
from scorecheck.core.result import Result
from scorecheck.data import store as stores
from scorecheck.data.banks.bank import Bank
from scorecheck.data.items import Materials
from scorecheck.features.banks.banked import banked
from scorecheck.features.run import accounts, ledger, rescoring, runner, texts, verifying
from scorecheck.features.run.judging import review
from scorecheck.features.run.planning import document
from scorecheck.features.run.planning.assembly import planned
from scorecheck.features.run.planning.draft import listed
from scorecheck.features.run.planning.plan import NO_SCORER, Plan
from scorecheck.features.run.replication import replication
from scorecheck.features.run.rescored import rescored
from scorecheck.features.run.scorers import check_items, scorer_for
from scorecheck.io import ReadOptions
from scorecheck.io.harnesses.run_store import tables_of
from scorecheck.io.inputs import read_inputs
from scorecheck.models import backend_for
from scorecheck.models.backend import Execution
from scorecheck.models.functions import Functions
from scorecheck.models.watermarks.key import check_for, key_from
from scorecheck.study import prepare
from scorecheck.study.comparison import ComparisonOptions

Model = str | Callable[..., Any]


class EndpointOptions(TypedDict, total=False):
    """Where each model is, and how it is spoken to."""

    base_url: str | Sequence[str]
    key_env: str | Sequence[str]
    request_field: Mapping[str, Any]
    chat: bool
    dtype: Literal["float32", "float16", "bfloat16"]


class Design(EndpointOptions, total=False):
    """What goes into a plan. Each is also a flag; see docs/running.md."""

    items: Any  # a path, "hf:NAME", a frame, or a list of dictionaries
    model: Model | Sequence[Model] | Mapping[str, Model]
    limit: int
    shuffle: bool
    column: Mapping[str, str]
    where: Mapping[str, object]
    gold_as: GoldAs
    benchmark: str
    bank: Place
    adaptive: bool
    precision: float
    price: Any  # (input, output) for a million tokens, or a list with one for each model
    scorer: str | Callable[..., Any]
    pattern: str
    schema: Any
    failure: Mapping[str, str]
    judge: Model | Sequence[Model] | Mapping[str, Model]
    judging: str | Sequence[str]  # single, pairs or steps
    rubric: Place  # its text, or a file
    judge_max_tokens: int
    template: Any
    preset: str | Sequence[str]
    rule: str | Sequence[str]
    orders: int
    examples: Any
    shots: int | Sequence[int]
    draws: int
    temperature: float | Sequence[float]
    top_p: float
    max_tokens: int
    stop: str | Sequence[str]
    repeats: int
    pilot: int
    paraphrases: Any
    paraphraser: Model
    paraphrase_count: int
    budget: int
    seed: int
    metric: str
    primary: str
    baseline: str
    candidate: str
    level: float
    margin: float
    require: Require
    until_decided: bool
    watermark: bool
    seeding_scheme: Literal["lefthash", "selfhash"]
    context_width: int
    greenlist_ratio: float
    bias: float


class Sending(TypedDict, total=False):
    """How requests are made. None of these is part of a plan."""

    concurrency: int
    retries: int
    timeout: float
    max_requests: int
    batch_tokens: int
    device: str
    scheduler: str
    trust_remote_code: bool


class Executing(Sending, total=False):
    trust_plan: bool
    watermark_key: int | str
    watermark_key_file: Place


class Running(Design, Executing, total=False):
    pass


def plan(
    draft: Place | None = None, *, output: Place | None = None, **design: Unpack[Design]
) -> Result:
    """Fill in a plan's defaults, hash its items, and write it to ``output`` as frozen TOML.

    ``draft`` is a plan written by hand, in place of the options. No model is contacted.
    """
    known(design, Design)
    made = planned(draft, design, Functions(trusted=False), refreeze=True, beside=output)
    if output is not None:
        path = Path(output)
        if path.suffix != ".toml":
            raise UsageError("A plan is written as TOML.", "End the name with .toml.", path)
        if path.is_file() and not _may_replace(path, made.document.hash):
            cause = "A plan that is frozen, or another file, is already here."
            raise UsageError(cause, "Choose another name.", path)
        with writing([path]) as (file,):
            file.write_text(made.document.text, encoding="utf-8")
    return accounts.described_plan(made.document, os.fspath(output or ""), made.caveats)


def _may_replace(path: Path, plan_hash: str) -> bool:
    try:
        old = document.read(path)
    except InputError:
        return False
    return not old.frozen or old.hash == plan_hash


def run(
    plan: Place | None = None,
    *,
    store: Place | None = None,
    dry_run: bool = False,
    accept: str | Sequence[str] = (),
    **options: Unpack[Running],
) -> Result:
    """Run a plan file, or ``items`` and ``model``, into ``store``, and return the audit.

    Calling it again asks only for what the store lacks. ``dry_run`` counts requests and tokens.
    With ``scorer="none"`` and no judge it only collects texts, which table ``texts`` counts.
    """
    known(options, Running)
    execution, functions = (
        execution_of(options),
        Functions(trusted=plan is None or bool(options.get("trust_plan"))),
    )
    if store is None and not dry_run:
        raise UsageError("There is no --store.", "Name a folder to keep the replies in.")
    design = {name: value for name, value in options.items() if name in Design.__annotations__}
    made = planned(plan, design, functions)
    settled = made.document.plan
    if dry_run:
        with ExitStack() as stack:
            kept = None
            if store is not None and stores.file_of(Path(store)).is_file():
                kept = stack.enter_context(stores.reading(Path(store)))
                if kept.count("replies"):
                    ledger.check_fits(kept, settled, made.materials)
            backends = [
                stack.enter_context(
                    closing(backend_for(spec, execution, functions.for_model(spec.name)))
                )
                for spec in settled.everyone
            ]
            return accounts.dry_run(settled, made.materials, backends, kept, made.caveats)
    assert store is not None
    runner.check_trust(settled, functions)
    execution = _keyed(execution, settled, options)
    with stores.writing(Path(store)) as opened:
        if execution.key:
            check_for(opened, execution.key)
        ledger.admit(opened, made.document, made.materials, frozen=made.frozen)
        attempt = runner.execute(
            opened, settled, made.document.hash, stores.ORIGINAL, execution, functions
        )
        requests, said = accounts.spent(opened, stores.ORIGINAL, attempt)
        unscored = ledger.whole_plan(opened).texts_only
        (texts.need_texts if unscored else _need_scores)(opened, stores.ORIGINAL, attempt)
        result = texts.collected(opened) if unscored else None
    result = result or _decide(Path(store), settled, made.materials, tuple(listed(accept)))
    return replace(
        result,
        tables={**result.tables, "requests": requests},
        caveats=(*result.caveats, *made.caveats),
        findings=(*result.findings, said),
        settings={**result.settings, "plan": made.document.hash, "store": os.fspath(store)},
    )


def execution_of(options: Mapping[str, Any]) -> Execution:
    return Execution(
        **{f.name: options[f.name] for f in fields(Execution) if options.get(f.name) is not None}
    )


def _keyed(execution: Execution, plan: Plan, options: Mapping[str, Any]) -> Execution:
    if plan.watermarked:
        return replace(execution, key=key_from(options))
    if any(options.get(name) is not None for name in ("watermark_key", "watermark_key_file")):
        raise UsageError("There is a key, and no watermark.", "Add --watermark, or leave it out.")
    return execution


def _need_scores(store: stores.Store, run: str, attempt: Mapping[str, Any]) -> None:
    if store.sql("SELECT 1 FROM results WHERE run = ? AND score IS NOT NULL", (run,)).fetchone():
        return
    verdicts = [row for row in store.verdicts() if row.run == run and row.kind != "steps"]
    if any(row.verdict for row in verdicts):
        return
    faults = Counter(row.error for row in verdicts if row.failure != "no_answer")
    for error, _ in faults.most_common(1):
        cause = f"No judge gave a usable verdict, so there is no score. {error}"
        hint = "The answers are kept: mend that, or run again with another --judge."
        raise InputError(cause, hint, store.path)
    errors = Counter(row["error"] for row in store.rows("results", run=run))
    for error, _ in errors.most_common(1) if None not in errors else ():
        cause = f"Every request failed, so there is no score. {error}"
        raise InputError(cause, "Mend that, and run again.", store.path)
    raise InputError(
        f"There is no score yet: {attempt['reason'] or 'no two answers could be compared'}.",
        "Run again to go on.",
        store.path,
    )


def _decide(store: Path, plan: Plan, materials: Materials, accept: tuple[str, ...]) -> Result:
    """The audit of a run, led by the plan's own decision rule."""
    decision = plan.decision
    inputs = read_inputs([store], {"where": {"replay": stores.ORIGINAL}})
    options = Options(level=decision.level, seed=plan.seed, accept=accept)
    for text in materials.banks:
        return banked(prepare(inputs, options), msgspec.json.decode(text, type=Bank))
    present = set(inputs[0].responses["model"].unique()) if inputs[0].responses.height else set()
    named = [decision.baseline, decision.candidate]
    if not set(filter(None, named)) <= present:
        named = [None, None]
    elif len(present) > len(plan.models):  # an earlier command's models are not left out
        named = [decision.baseline if decision.require else None, None]
    question = ComparisonOptions(named[0], named[1], decision.margin, decision.require)
    commands = Commands([store], own={"baseline": named[0], "candidate": named[1]})
    request = auditing.Request(options, question, commands, decision.primary, records=None)
    return auditing.audit(inputs, request)


def verify(store: Place, *, plan: Place | None = None, trust_plan: bool = False) -> Result:
    """What is missing, unplanned or altered: table ``problems``. The ``gate`` passes with none.

    ``plan`` is the plan as it was published, to use in place of the store's own copy.
    """
    published = None if plan is None else document.read(Path(plan))
    if published and published.claimed is None:
        raise UsageError(
            "This plan was never frozen.", "Give the one from `scorecheck plan`.", plan
        )
    with stores.reading(Path(store)) as opened:
        return verifying.verify(opened, published, Functions(trusted=trust_plan))


def replay(
    store: Place,
    *,
    live: bool = False,
    scorer: str | Callable[..., Any] | None = None,
    pattern: str | None = None,
    model: Callable[..., Any] | Sequence[Callable[..., Any]] | None = None,
    base_url: str | None = None,
    **options: Unpack[Executing],
) -> Result:
    """Score the stored replies again, with no model; table ``replay``. The store is not changed.

    ``scorer`` or ``pattern`` shows what another way of scoring would give. With ``live``, the plan
    is run again, kept beside the first run and compared with it. ``model`` hands over the
    functions that it ran (judges too), and ``base_url`` says where its server is now.
    """
    known(options, Executing)
    execution, functions = execution_of(options), Functions(trusted=bool(options.get("trust_plan")))
    with stores.reading(Path(store)) as opened:
        first = ledger.whole_plan(opened)
        for function in listed(model):
            functions.add(function)
        settled = _rescoring(first, functions, scorer, pattern)
        if not live:
            return _offline(opened, first, settled, functions)
    if settled != first:
        raise UsageError(
            "A live replay keeps the plan's scorer.", "Leave out --scorer and --pattern."
        )
    metric = first.decision.metric if first.scoring.scorer != NO_SCORER else stores.JUDGED
    if metric == stores.JUDGED and first.judging and "single" not in first.judging.modes:
        hint = "Run the plan into a new --store, and compare the ratings."
        raise UsageError("A live replay compares scores, and this store has only votes.", hint)
    if base_url:
        settled = _moved(first, base_url)
    runner.check_trust(settled, functions, given=base_url)
    execution = _keyed(execution, settled, options)
    with stores.writing(Path(store)) as opened:
        name = ledger.next_replay(opened)
        attempt = runner.execute(
            opened, settled, ledger.plans_in(opened)[-1].hash, name, execution, functions
        )
        requests, said = accounts.spent(opened, name, attempt)
        (texts.need_texts if first.texts_only else _need_scores)(opened, name, attempt)
        changes = ledger.changes(opened, name)
        result = texts.replicated(opened, name) if first.texts_only else None
    result = result or _replication(store, first, name, metric)
    findings = (
        *[f"Since the first run, {wording.listing(changes)}."] * bool(changes),
        f"As {name}, {said}",
    )
    return replace(result, tables={**result.tables, "requests": requests}, findings=findings)


def _replication(store: Place, first: Plan, name: str, metric: str) -> Result:
    study = prepare(
        read_inputs([store], {"where": {"replay": [stores.ORIGINAL, name]}, "metric": metric}),
        Options(level=first.decision.level),
    )
    runs = {run.id: contender for cell in study.top for contender, run in cell.runs.items()}
    twins = [
        (m.label, runs.get(f"{m.label}/{stores.ORIGINAL}", ""), runs.get(f"{m.label}/{name}", ""))
        for m in first.models
    ]
    return replication(study, twins)


def _moved(plan: Plan, base_url: str) -> Plan:
    """A judge moves only if it was on a tested model's server."""
    content = plan.model_dump()
    old = {(m.provider, m.base_url) for m in plan.models if m.provider in ("openai", "anthropic")}
    for model in (*content["models"], *(content["judging"] or {}).get("judges", ())):
        if (model["name"].partition(":")[0], model["base_url"]) in old:
            model["base_url"] = base_url
    return document.validated(content)


def _rescoring(plan: Plan, functions: Functions, scorer: Any, pattern: str | None) -> Plan:
    name = functions.add(scorer) if callable(scorer) else scorer or ("regex" if pattern else None)
    if name is None:
        return plan
    if NO_SCORER in (name, plan.scoring.scorer) and name != plan.scoring.scorer:
        cause = "Only a scorer that graded the replies can be swapped for another."
        raise UsageError(cause, "Leave out --scorer and --pattern, or run into a new --store.")
    scoring = plan.scoring.model_dump() | {
        "scorer": name,
        "pattern": pattern or plan.scoring.pattern,
    }
    changed = document.validated(plan.model_dump() | {"scoring": scoring})
    if name.startswith("python:") and name not in functions.known:  # the user named it just now
        functions.known[name] = Functions(trusted=True).get(name)
    return changed


def _offline(store: stores.Store, plan: Plan, rescored_as: Plan, functions: Functions) -> Result:
    """The prompts are the first plan's, which its own scorer helped to word."""
    check_items(rescored_as, store.materials().items)
    rows = rescoring.all_rescored(store, plan, scorer_for(rescored_as.scoring, functions))
    if plan.texts_only:
        return texts.reread(rows)
    # A request that failed has no reply to score, and stays as it was.
    kept = (new or old for old, new in rows if new or (old and old.status == "error"))
    reread = review.reread(store, plan)
    again = tables_of(store, filter(None, kept), ReadOptions(), reread.verdicts)
    stored = tables_of(
        store,
        (stores.Scored(*row[:-1]) for row in store.sql("SELECT * FROM results")),
        ReadOptions(),
    )
    options = Options(level=plan.decision.level)
    same = rescored_as == plan
    scored = None
    if stored.responses.height:
        scored = rescored(prepare([stored], options), prepare([again], options), same_scorer=same)
    return review.reported(reread, scored)
