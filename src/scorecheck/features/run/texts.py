"""Runs that only collect texts: what one holds, and what a replay of it shows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from scorecheck.core import wording
from scorecheck.core.errors import InputError
from scorecheck.core.result import Caveat, Column, Result, Table
from scorecheck.data.store import ORIGINAL, Scored, Store
from scorecheck.features.run import ledger
from scorecheck.features.run.planning.plan import Plan

BRIEF = 16  # with no more tokens than this, replies are meant to be cut short
_MODEL, _TEXTS = Column("model", "model", brief=True), Column("texts", "count", brief=True)


def _by_model(store: Store, run: str) -> dict[str, list[Scored]]:
    found = defaultdict(list)
    for row in store.sql("SELECT * FROM results WHERE run = ? ORDER BY model", (run,)):
        scored = Scored(*row[:-1])
        found[scored.model].append(scored)
    return found


def need_texts(store: Store, run: str, attempt: Mapping[str, Any]) -> None:
    errors = Counter(row["error"] for row in store.rows("results", run=run))
    if not errors:
        cause = f"There is no text yet: {attempt['reason']}."
        raise InputError(cause, "Run again to go on.", store.path)
    if None not in errors:
        cause = f"Every request failed, so there is no text. {errors.most_common(1)[0][0]}"
        raise InputError(cause, "Mend that, and run again.", store.path)


def collected(store: Store) -> Result:
    plan, results, rows = ledger.whole_plan(store), _by_model(store, ORIGINAL), list[Any]()
    for model, own in results.items():
        texts = [row.output for row in own if row.output is not None]
        mark = (ledger.identity_in(store, ORIGINAL, model) or {}).get("watermark")
        rows.append(
            {
                "model": model,
                "texts": len(texts),
                "distinct": len({(row.item, row.output) for row in own if row.output is not None}),
                "characters": sum(map(len, texts)) / len(texts) if texts else None,
                "empty": sum(not text.strip() for text in texts),
                "truncated": sum(row.status == "truncated" for row in own),
                "failed": len(own) - len(texts),
                "watermark": mark and mark["seeding_scheme"],
            }
        )
    columns = [_MODEL, _TEXTS, Column("distinct", "count")]
    columns += [Column("characters", "number", brief=True, header="mean characters")]
    columns += [Column(name, "count", brief=True) for name in ("empty", "truncated", "failed")]
    prompts = {row.item for own in results.values() for row in own if row.output is not None}
    caveats = tuple(_caveats(store, plan, rows, results))
    step = f"Compare models with `scorecheck provenance lineage {store.path}`, or export the texts"
    if any(row["watermark"] for row in rows):
        step = f"Check the mark with `scorecheck provenance watermark {store.path}`, or export them"
    step += " with `scorecheck convert`."
    if any(caveat.code in ("errors", "incomplete_run") for caveat in caveats):
        step = "Run the same command again: only what is missing is asked."
    return Result(
        analysis="run",
        headline=f"Collected {wording.count(sum(row['texts'] for row in rows), 'text')} from "
        f"{wording.count(sum(row['texts'] > 0 for row in rows), 'model')} on "
        f"{wording.count(len(prompts), 'prompt')}. Nothing was scored.",
        tables={"texts": Table.of("Texts", [*columns, Column("watermark", "text", True)], rows)},
        caveats=caveats,
        next=(step,),
        method="Each prompt is put to each model, and the reply is kept as it came.",
    )


def _caveats(
    store: Store, plan: Plan, rows: Sequence[Mapping[str, Any]], results: Mapping[str, list[Scored]]
) -> Iterator[Caveat]:
    def some(name: str, share: float) -> tuple[int, str]:
        among = [row for row in rows if row[name] > share * row["texts"]]
        return sum(row[name] for row in among), wording.listing([row["model"] for row in among])

    if stopped := [row["model"] for row in store.rows("models", run=ORIGINAL, status="incomplete")]:
        message = f"Not every prompt was put to {wording.listing(stopped)}."
        yield Caveat("incomplete_run", "warning", message, "Run again to go on.")
    number, whose = some("failed", 0)
    if number:
        error = next(row.error for own in results.values() for row in own if row.error)
        message = f"{wording.count(number, 'request')} to {whose} failed. The first: {error}"
        yield Caveat("errors", "warning", message, "Run again to ask for them.", number)
    brief = (plan.grid.max_tokens or 0) <= BRIEF
    number, whose = some("empty", 0.5 if brief else 0.05)
    if number:
        message = f"{number:,} of the texts from {whose} are empty."
        yield Caveat("empty_replies", "warning", message, "Check --stop and --no-chat.", number)
    number, whose = some("truncated", 0.5)
    if number and not brief:
        message = f"Most texts from {whose} were cut at {plan.grid.max_tokens:,} tokens."
        yield Caveat("truncated", "note", message, "For whole ones, raise --max-tokens.", number)
    if plan.grid.repeats > 1 and not any(plan.grid.temperatures):
        message = "With no temperature, the repeats of a prompt may be copies of one text."
        yield Caveat("unsampled", "note", message, "Add --temperature 1, in a new --store.")
    for spec in (spec for spec in plan.models if spec.chat is False):
        if (ledger.identity_in(store, ORIGINAL, spec.label) or {}).get("chat"):
            message = f"{spec.label} takes only chats, so it answered the prompts as messages."
            remedy = "Do not compare its texts with other models' continuations."
            yield Caveat("chat_only", "warning", message, remedy)
    for row in store.rows("notes", run=ORIGINAL):
        yield Caveat(
            row["code"], "warning" if row["serious"] else "note", row["message"], row["remedy"]
        )


def reread(pairs: Iterable[tuple[Scored | None, Scored | None]]) -> Result:
    """Whether each stored text is its stored reply's."""
    texts, changed = Counter[str](), Counter[str]()
    for old, new in pairs:
        if old and old.status != "error":
            texts[old.model] += 1
            changed[old.model] += new is None or old.output != new.output
    total = wording.count(texts.total(), "text")
    said = f"All {total} follow from the stored replies. The store holds no scores."
    step, caveats = "To check the whole store, run `scorecheck verify`.", []
    if not texts:
        raise InputError("This store holds no texts yet.", "Run the same command again to go on.")
    if changed.total():
        said = f"{changed.total():,} of {total} do not follow from the stored replies."
        step = "Run `scorecheck verify` to see whether the store was altered."
        caveats = [Caveat("altered", "blocker", said, step, changed.total())]
    rows = [{"model": model, "texts": n, "changed": changed[model]} for model, n in texts.items()]
    columns = [_MODEL, _TEXTS, Column("changed", "count", brief=True)]
    return Result(
        "replay",
        said,
        {"replay": Table.of("Stored texts against stored replies", columns, rows)},
        caveats=tuple(caveats),
        next=(step,),
        method="Each stored reply is read again, and no model is asked.",
    )


def replicated(store: Store, run: str) -> Result:
    """How many texts of a live replay are the original's, word for word."""
    first, rows = _by_model(store, ORIGINAL), list[Any]()
    again = {row[1:6]: row.output for own in _by_model(store, run).values() for row in own}
    for model, own in first.items():
        pairs = [(row.output, again.get(row[1:6])) for row in own if row.output is not None]
        pairs = [pair for pair in pairs if pair[1] is not None]
        rows.append({"model": model, "texts": len(pairs), "changed": sum(a != b for a, b in pairs)})
    both, changed = (sum(row[name] for row in rows) for name in ("texts", "changed"))
    whole = sum(row.output is not None for own in first.values() for row in own)
    said = f"The texts replicated exactly: all {both:,} are the same."
    step = f"Both runs are in the store; select one with --where replay={run}."
    if changed:
        said = f"{changed:,} of {both:,} texts differ from the first run's."
        step = (
            "Sampling and rounding can do that with the same model. To test for another model, "
            f"use `scorecheck provenance attribute`. {step}"
        )
    elif both < whole:
        said = f"Undecided: the replay covers {both:,} of {whole:,} texts, and none differs."
        step = "Run it again to go on."
    columns = [_MODEL, _TEXTS, Column("changed", "count", brief=True)]
    return Result(
        "replay",
        said,
        {"replay": Table.of("The replay against the original", columns, rows)},
        next=(step,),
        method="Each prompt is asked again with the same seed, and the texts are compared whole.",
        settings={"live": True},
    )
