"""A store against its plan: what is missing, what was not planned, and what was altered."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress

from scorecheck.core import wording
from scorecheck.core.errors import ScorecheckError
from scorecheck.core.result import Caveat, Column, Gate, Result, Severity, Table
from scorecheck.data.items import fingerprint_all
from scorecheck.data.store import JUDGE, ORIGINAL, Store, Verdict, checksum
from scorecheck.data.store.schema import SEALED
from scorecheck.features.run import adaptive, ledger, stopping
from scorecheck.features.run.judging.verdicts import all_reread, unheard
from scorecheck.features.run.planning.document import Document
from scorecheck.features.run.planning.plan import Plan
from scorecheck.features.run.rescoring import rescored, works_in
from scorecheck.features.run.scorers import scorer_for
from scorecheck.features.run.scorers.judgement import Scorer
from scorecheck.features.run.work import Work
from scorecheck.models.functions import Functions
from scorecheck.models.messages import is_own_failure

METHOD = (
    "Every request is built again from the plan and the stored items, and every reply is scored "
    "again. Each row is checked against its checksum. Checksums catch edits, not a forger who "
    "computes them anew: against that, only a hash or digest that was published first helps."
)
_KINDS: dict[str, tuple[Severity, str]] = {
    "altered": ("blocker", "Get an untouched copy, or run the plan again into a new store."),
    "missing": ("warning", "Run the plan into this store again: only what is missing is asked."),
    "unplanned": ("warning", "Report these apart, as exploratory."),
}


class _Problems:
    def __init__(self) -> None:
        self.counts = Counter[tuple[str, str, str | None]]()
        self.examples: dict[tuple[str, str, str | None], list[str]] = defaultdict(list)

    def add(self, kind: str, what: str, example: str, model: str | None = None) -> None:
        self.counts[key := (kind, what, model)] += 1
        if len(self.examples[key]) < 3:
            self.examples[key].append(example)


def _place(run: str, item: str, template: str, variant: str, repeat: int) -> str:
    parts = [
        f"item {item}",
        variant,
        template,
        f"repeat {repeat}" * bool(repeat),
        run * (run != ORIGINAL),
    ]
    return ", ".join(filter(None, map(str, parts)))


def _check_seals(store: Store, problems: _Problems) -> str:
    """Returns a digest of everything in the store."""
    whole = hashlib.sha256()
    for table in SEALED:
        seals = []
        for row in store.rows(table):
            *values, seal = row.values()
            seals.append(checksum(values))
            if seals[-1] != seal:
                name = next(f"{n} {row[n]}" for n in ("item", "key", "number", "model") if n in row)
                problems.add("altered", f"edited {table}", name, row.get("model"))
        whole.update(f"{table}{sorted(seals)}".encode())
    for row in store.rows("materials"):
        whole.update(str(row["content"]).encode())
    attempts = {row["number"]: row for row in store.rows("attempts")}
    (last,) = store.sql("SELECT coalesce(max(attempt), 0) FROM replies").fetchone()
    for number in range(1, min(max([last, *attempts]), 10**5) + 1):
        if number not in attempts:
            problems.add("altered", "removed attempts", f"attempt {number}")
        for table in ("replies", "failures") if number in attempts else ():
            if attempts[number][table] not in (None, held := store.count(table, attempt=number)):
                said = f"attempt {number} had {attempts[number][table]}, and has {held}"
                problems.add("altered", f"added or removed {table}", said)
    return f"sha256:{whole.hexdigest()}"


def _reference(
    store: Store, published: Document | None, problems: _Problems
) -> tuple[Plan, str, bool]:
    """The plan to hold the store to, its hash, and whether it was frozen before the run."""
    rows, plans = list(store.rows("plans", superseded=0)), ledger.plans_in(store)
    own, materials = ledger.whole_plan(store), store.materials()
    for row, each in zip(rows, plans, strict=True):
        if each.hash != row["hash"]:
            problems.add("altered", "plans unlike their hash", f"plan {row['number']}")

    def other_materials(plan: Plan) -> list[str]:
        held = vars(materials) | {"items": materials.items[: plan.items.count]}
        return [k for k, sha in plan.items.sha256.items() if fingerprint_all(held[k]) != sha]

    for kind in other_materials(own):
        problems.add("altered", f"{kind} unlike the plan's", "their hash differs")
    if published is None:
        return (plans[0].plan if rows[0]["frozen"] else own), plans[0].hash, bool(rows[0]["frozen"])
    if not published.frozen:
        problems.add("altered", "plans unlike their hash", "the plan that was given")
    differing = published.plan.differences(own) + [
        f"the {k}" for k in other_materials(published.plan)
    ]
    specs = {spec.label: spec for spec in (*own.models, *own.judges)}
    named = (*published.plan.models, *published.plan.judges)
    changed = [f"model {s.label}" for s in named if specs.get(s.label, s) != s]
    changed += [
        f"decision.{name}"
        for name, value in published.plan.decision
        if value != getattr(own.decision, name)
    ]
    for field in dict.fromkeys(differing + changed):
        problems.add("altered", "settings unlike the given plan's", field)
    return (own if differing else published.plan), published.hash, True


def _extent(store: Store, plan: Plan, work: Work) -> Sequence[int]:
    """The items that were to be run: all, those up to the verdict, or an adaptive test's."""
    if plan.items.adaptive and (banks := store.materials().banks):

        def was_run(position: int) -> bool:
            return (
                store.count("results", run=work.run, model=work.model, item=work.items[position].id)
                > 0
            )

        return adaptive.path_of(store, work, banks[0], was_run)
    if plan.decision.until_decided:
        tally = stopping.Tally(store, work.run, plan)
        for block in stopping.looks(work.items):
            tally.add([work.items[position] for position in block])
            if tally.decided():
                return range(block.stop)
    return range(len(work.items))


def _check_verdicts(
    store: Store, plan: Plan, run: str, problems: _Problems, keys: set[str], extra: set[str]
) -> int:
    """Returns how many were planned. Adds to the planned ``keys`` and the ``extra`` models."""

    def add(kind: str, what: str, row: Verdict) -> None:
        about = wording.listing([row.model, row.other]) + f", step {row.step}" * bool(row.step)
        problems.add(kind, what, f"{about}, {_place(run, *row[5:9])}", JUDGE + row.judge)

    planned = set()
    for old, new in all_reread(store, plan, run):
        planned.add(new[:10])
        keys.add(new.request)
        if old is None or old.status == "error":
            add("missing", "failed verdicts" if old else "verdicts never obtained", new)
        elif old != new:
            what = "verdicts with no reply" if unheard(new) else "verdicts unlike their reply's"
            add("altered", what, new)
    for row in (row for row in store.verdicts() if row.run == run and row[:10] not in planned):
        add("unplanned", "verdicts", row)
        extra.add(JUDGE + row.judge)
    return len(planned)


def _check_run(
    store: Store, plan: Plan, run: str, scorer: Scorer | None, problems: _Problems, frozen: bool
) -> int:
    """Returns the number of planned results."""
    planned, keys = set(), set[str]()
    for work in works_in(store, plan, run):
        # A model added with more items does not oblige the earlier ones to run them.
        counts = [
            each.plan.items.count or 0
            for each in ledger.plans_in(store)
            if work.model in (spec.label for spec in each.plan.models)
        ]
        owed = {item.id for item in work.items[: None if frozen else max(counts, default=None)]}
        for task in work.tasks(_extent(store, plan, work)):
            keys.update(task.keys.values())
            for old, new in rescored(store, task, scorer) if scorer else ():
                if old and old.status != "error" and old != new:
                    what = "scores unlike their reply's" if new else "scores with no reply"
                    problems.add("altered", what, _place(run, *old[2:6]), work.model)
            for rule in task.setting.variants:
                row = store.result(key := task.blank(rule)[:6])
                if row is None and task.shown.item.id not in owed:
                    continue
                planned.add(key)
                failed = (
                    row and row.status == "error" and not is_own_failure(row.failure, row.error)
                )
                if row is None or failed:
                    what = "failed results" if row else "results never obtained"
                    problems.add("missing", what, _place(run, *key[2:]), work.model)
    found = store.sql(
        "SELECT run, model, item, template, variant, repeat FROM results WHERE run = ?", (run,)
    )
    extra = set()
    for key in (key for key in found if key not in planned):
        problems.add("unplanned", "results", _place(run, *key[2:]), key[1])
        extra.add(key[1])
    judged = _check_verdicts(store, plan, run, problems, keys, extra)
    writer = plan.grid.paraphraser and plan.grid.paraphraser.label
    for key, model in store.sql("SELECT key, model FROM replies WHERE run = ?", (run,)):
        if key not in keys and model not in (*extra, writer):
            problems.add("unplanned", "replies", f"key {key}", model)
    return len(planned) + judged


def verify(store: Store, published: Document | None, functions: Functions) -> Result:
    problems, findings, planned = _Problems(), [], 0
    digest, plan_hash, frozen = _check_seals(store, problems), None, False
    scorer = None
    try:
        plan, plan_hash, frozen = _reference(store, published, problems)
        with suppress(ScorecheckError):
            scorer = scorer_for(plan.scoring, functions)
        if scorer is None:
            findings.append(
                "The scorer is the user's own, and was not run again; see --trust-plan."
            )
        planned = sum(
            _check_run(store, plan, run, scorer, problems, frozen)
            for run in store.runs() or [ORIGINAL]
        )
    except ScorecheckError as error:
        problems.add("altered", "unreadable records", error.cause)

    attempts = [row | {"attempt": row["number"]} for row in store.rows("attempts")]
    tally = Counter(str(row["status"]).replace("running", "running or killed") for row in attempts)
    told = wording.listing([f"{number} {status}" for status, number in tally.items()], 6)
    failed = wording.count(store.count("failures"), "failed request")
    findings.append(f"{wording.count(len(attempts), 'attempt')} ({told or 'none'}), with {failed}.")
    if not frozen:
        plans = store.count("plans", superseded=0)
        grew = f", and grew over {plans} commands" * (plans > 1)
        findings.append(f"The plan was made with the run{grew}, so it is no pre-registration.")
    findings += [f"Plan {plan_hash}"] * bool(plan_hash) + [f"Store {digest}"]
    return _result(
        problems,
        planned,
        findings,
        attempts,
        {"plan": plan_hash, "digest": digest, "frozen": frozen, "rescored": bool(scorer)},
    )


def _result(
    problems: _Problems, planned: int, findings: list[str], attempts: list[dict[str, object]],
    settings: dict[str, object],
) -> Result:  # fmt: skip
    rows, caveats = [], []
    for kind, (severity, remedy) in _KINDS.items():
        keys, totals = [key for key in problems.counts if key[0] == kind], Counter[str]()
        for key in keys:
            totals[key[1]] += problems.counts[key]
            own = dict(zip(("kind", "what", "model"), key, strict=True))
            rows.append(own | {"count": problems.counts[key], "example": problems.examples[key][0]})
        if keys:
            said = wording.listing([f"{what} ({number:,})" for what, number in totals.items()])
            examples = tuple(example for key in keys for example in problems.examples[key])[:9]
            models = tuple(dict.fromkeys(key[2] for key in keys if key[2]))
            message = f"{kind.title()}: {said}."
            caveats.append(
                Caveat(kind, severity, message, remedy, totals.total(), examples, models)
            )
    headline = (
        f"The store holds all {planned:,} planned results, nothing else, and nothing altered."
    )
    step = (
        "Publish the store's digest with your results. A plan's hash dates it only if it was "
        "published first."
    )
    if caveats:
        headline, step = (
            f"The store does not match its plan. {caveats[0].message}",
            caveats[0].remedy,
        )
    columns = [Column(name, "text", brief=True) for name in ("kind", "what")]
    columns += [
        Column("model", "model", brief=True),
        Column("count", "count", brief=True),
        Column("example", "text", brief=True),
    ]
    about = [Column("attempt", "count", brief=True), Column("run", "label", brief=True)]
    about += [Column(name, "text", brief=True) for name in ("status", "started")]
    about += [Column(name, "count", brief=True) for name in ("replies", "failures")]
    about += [Column(name, "text") for name in ("ended", "reason", "plan")]
    codes = wording.listing([caveat.code for caveat in caveats])
    return Result(
        analysis="verify",
        headline=headline,
        tables={
            "problems": Table.of("Problems", columns, rows),
            "attempts": Table.of("Attempts", about, attempts),
        },
        caveats=tuple(caveats),
        findings=tuple(findings),
        next=(step,),
        gate=Gate("verify", not caveats, f"Something is {codes}." if caveats else "It matches."),
        method=METHOD,
        settings=settings,
    )
