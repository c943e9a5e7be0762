"""Facts about models, such as their size or developer, from any input that states them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from scorecheck.core.errors import NoResults
from scorecheck.data.schema import LABEL, RESPONSES, SCORES, Schema, text
from scorecheck.data.tables import Data, stack

# The usual names of each, without case or punctuation. The first that a table has is taken.
_USUAL = {
    "parameters": r"parameters|(n|num|model|total)?(params?|parameters|size)(in)?(b|bn|billions?)?",
    "developer": r"developer|submitter|org|organi[sz]ation|provider|creator|vendor|company|lab",
    "family": r"(model)?family",
    "parent": r"parent|basemodel",
    "released": r"released|(release|submission|launch|publication)date",
    "cutoff": r"(model|training|knowledge)?cutoff(date)?",
    "model_type": r"(model)?type",
}
# Numbers that stand beside a model's scores and are none of them.
_NOT_SCORES = re.compile(
    r"(^|[\W_])(price|pricing|cost|usd|params?|parameters|vram|throughput|hearts|likes|downloads)([\W_]|$)|[$❤]"
    r"|^(max[\W_])?context([\W_]?(window|length|size))?(\W+k\W*)?$"
    r"|tok(en)?s?[\W_](per[\W_])?s(ec(ond)?)?\W*$|(^|[\W_])speed([\W_]|$)",
    re.IGNORECASE,
)


def column_for(fact: str, columns: Sequence[str]) -> str | None:
    found = [c for c in columns if re.fullmatch(_USUAL[fact], re.sub(r"[\W_]", "", c.casefold()))]
    return fact if fact in columns else next(iter(found), None)


def is_fact(column: str) -> bool:
    return any(column_for(fact, [column]) for fact in _USUAL) or bool(_NOT_SCORES.search(column))


def with_facts(inputs: Sequence[Data]) -> list[Data]:
    """Add the columns of any table of models to the rows of those models, in every input."""
    models = stack([data.models for data in inputs])
    if models.is_empty():
        return list(inputs)
    if all(data.empty for data in inputs):
        raise NoResults("This describes models, and holds no scores.", "Pass it beside results.")
    models = models.group_by(text("model"), maintain_order=True).agg(
        pl.all().exclude("model").drop_nulls().first()
    )

    def joined(frame: pl.DataFrame, ours: Schema) -> pl.DataFrame:
        if frame.is_empty():
            return frame
        new = models.drop({*frame.columns, *ours} - {"model"}, strict=False).cast({"model": LABEL})
        return frame.join(new, on="model", how="left", maintain_order="left")

    notices = tuple(notice for data in inputs if data.empty for notice in data.notices)
    return [
        replace(
            data,
            responses=joined(data.responses, RESPONSES),
            scores=joined(data.scores, SCORES),
            models=models,
            notices=(*data.notices, *notices),
        )
        for data in inputs
        if not data.empty
    ]
