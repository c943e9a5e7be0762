"""What a store holds of a run that only collects texts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, NamedTuple

from scorecheck.core.checks import Facts, merged
from scorecheck.core.options import Options
from scorecheck.core.result import brief, detail
from scorecheck.data.saved import StoredNotice
from scorecheck.data.store import ORIGINAL, Scored, Store
from scorecheck.features.run import ledger
from scorecheck.features.run.planning.plan import Plan


class ModelTexts(NamedTuple):
    model: Annotated[str, brief("model")]
    texts: Annotated[int, brief("count")]
    distinct: Annotated[int, detail("count")]
    characters: Annotated[float | None, brief("number", "mean characters")]
    empty: Annotated[int, brief("count")]
    truncated: Annotated[int, brief("count")]
    failed: Annotated[int, brief("count")]
    watermark: Annotated[str | None, brief("text")]  # its seeding scheme


@dataclass(frozen=True, eq=False)
class CollectedTexts(Facts):
    needs: ClassVar[str] = "a store of unscored texts"

    store: Path
    plan: Plan
    models: list[ModelTexts]
    prompts: int
    first_error: str | None
    unfinished: list[str]  # models
    chat_only: list[str]  # models that were to take plain prompts, and cannot


def collected_texts(store: Store) -> CollectedTexts:
    plan, results = ledger.whole_plan(store), store.results(run=ORIGINAL)
    notices = [
        StoredNotice(row["code"], row["message"], row["remedy"], row["serious"]).caveat
        for row in store.rows("notes", run=ORIGINAL)
    ]
    plain = (spec for spec in plan.models if spec.chat is False)
    return CollectedTexts(
        store.path,
        plan,
        [_counted(store, model, results) for model in sorted({row.model for row in results})],
        prompts=len({row.item for row in results if row.output is not None}),
        first_error=next((row.error for row in results if row.error), None),
        unfinished=[r["model"] for r in store.rows("models", run=ORIGINAL, status="incomplete")],
        chat_only=[s.label for s in plain if ledger.known_identity(store, ORIGINAL, s)["chat"]],
        options=Options(),
        notices=merged(notices),
    )


def _counted(store: Store, model: str, results: list[Scored]) -> ModelTexts:
    own = [row for row in results if row.model == model]
    texts = [row.output for row in own if row.output is not None]
    mark = (ledger.identity_in(store, ORIGINAL, model) or {}).get("watermark")
    return ModelTexts(
        model,
        len(texts),
        distinct=len({(row.item, row.output) for row in own if row.output is not None}),
        characters=sum(map(len, texts)) / len(texts) if texts else None,
        empty=sum(not text.strip() for text in texts),
        truncated=sum(row.status == "truncated" for row in own),
        failed=len(own) - len(texts),
        watermark=mark and mark["seeding_scheme"],
    )
