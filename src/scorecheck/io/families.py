"""Known families of models, and the kin that `provenance lineage` found."""

import os
from contextlib import ExitStack
from typing import Any

from scorecheck.core.errors import InputError, UsageError, suggest
from scorecheck.core.result import Result
from scorecheck.data.model_details import column_for
from scorecheck.data.model_names import Kinship
from scorecheck.io.files.source import Source, spool
from scorecheck.io.question_rows import rows_of
from scorecheck.io.tabular import names


def read_families(source: Any) -> tuple[dict[str, str], str | None]:
    """Each model's family, and what any column ``label_source`` says of the labels."""
    if isinstance(source, dict):
        source = [{"model": model, "family": family} for model, family in source.items()]
    table = rows_of(source)
    model = next((name for name in table.columns if names.role(name) == "model"), None)
    family = column_for("family", table.columns)
    if not (model and family):
        cause = "A table of families needs columns model and family."
        raise InputError(cause, suggest("family" if model else "model", table.columns), table.label)
    found: dict[str, str] = {}
    for index, row in enumerate(table.rows):
        name, own = ("" if row.get(c) is None else str(row[c]).strip() for c in (model, family))
        if name and own and found.setdefault(name, own) != own:
            raise InputError(f"{name!r} has two families.", "Keep one.", table.at(index))
    sources = dict.fromkeys(str(r["label_source"]) for r in table.rows if r.get("label_source"))
    return found, "; ".join(sources) or None


def read_kinship(source: Any) -> Kinship:
    """Pairs of kin, from a result of `provenance lineage`, its JSON, or a table of families."""
    if source is None:
        return frozenset()
    if not isinstance(source, Result):
        saved = _saved(source)
        if saved is None:
            families = read_families(source)[0].items()
            return frozenset(
                frozenset((a, b)) for a, x in families for b, y in families if x == y and a != b
            )
        source = saved
    for result in (source, *source.sections):
        if result.analysis == "provenance lineage" and "pairs" in result.tables:
            rows = result.tables["pairs"]
            return frozenset(frozenset((r["model"], r["other"])) for r in rows if r["kin"])
    hint = "Save one with `scorecheck provenance lineage TEXTS -o lineage.json`."
    raise UsageError(f"This is a result of `{source.analysis}`, which holds no kinship.", hint)


def _saved(source: Any) -> Result | None:
    if not (isinstance(source, str | os.PathLike) and os.path.isfile(source)):  # noqa: PTH113
        return None
    with ExitStack() as scratch:
        file = Source(spool(source, scratch))
        if not file.has("schema", "analysis"):
            return None
        try:
            return Result.from_json(file.text())
        except InputError as error:
            raise InputError(error.cause, error.hint, source) from None
