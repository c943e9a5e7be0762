"""The texts among an audit's inputs, and what provenance can say of them."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scorecheck.core import wording
from scorecheck.core.errors import InputError
from scorecheck.core.options import where_of
from scorecheck.core.result import Result
from scorecheck.io.folders import walk

_TABLES = (".csv", ".tsv", ".parquet", ".jsonl", ".xlsx")
_MOST_FILES = 40  # a larger folder is taken to hold logs, unless all of it is texts
_SHARED = ("partial", "level", "seed")
_WHAT_ELSE = (
    "For a verdict on scores, add the results, or name their column with --column score=NAME. "
    "For a family tree, add three or more models' answers to the same prompts."
)


@dataclass
class InputKinds:
    texts: list[Any] = field(default_factory=list)
    dated: list[Any] = field(default_factory=list)  # documents by year, or their word counts
    rest: list[Any] = field(default_factory=list)
    families: list[Any] = field(default_factory=list)  # which are among the rest too

    @property
    def files(self) -> frozenset[Path]:
        return frozenset(each for each in (*self.texts, *self.dated) if isinstance(each, Path))


def by_kind(inputs: Sequence[Any], column: Mapping[str, str]) -> InputKinds:
    """A folder stays among the rest, though some of its tables hold texts."""
    found = InputKinds()
    for given in inputs:
        if "score" in column or "winner" in column or _is_log(given) or not _place(given, found):
            found.rest.append(given)
    return found


def _is_log(given: Any) -> bool:
    """Quickly, and only for the common cases: an audit of logs should not wait for the others."""
    if not (isinstance(given, str | os.PathLike) and Path(given).is_dir()):
        return given == "-" if isinstance(given, str) else False
    return all(
        path.suffix not in _TABLES or path.name.startswith(("samples_", "details_"))
        for path in walk(Path(given))
    )


def _place(given: Any, found: InputKinds) -> bool:
    from scorecheck.io.kinds import holds_families, is_folder, kind_of

    if (kind := kind_of(given)) in ("texts", "dated"):
        (found.texts if kind == "texts" else found.dated).append(given)
        return True
    if is_folder(given):
        tables = [path for path in walk(Path(given)) if path.suffix in _TABLES]
        for path in tables if len(tables) <= _MOST_FILES else ():
            _place(path, found)
    elif holds_families(given):
        found.families.append(given)
    return False


def examined(
    found: InputKinds, options: Mapping[str, Any], *, alone: bool
) -> tuple[list[Result], dict[str, str]]:
    """The results, and why others were skipped. Beside results, --column and --where are theirs."""
    if not (found.texts or found.dated):
        return [], {}
    from scorecheck.features.provenance.collapse.command import provenance_collapse
    from scorecheck.features.provenance.lineage.command import provenance_lineage
    from scorecheck.features.provenance.vocabulary.command import provenance_vocabulary
    from scorecheck.io.texts import read_texts

    names = (*_SHARED, "column", "where") if alone else _SHARED
    how: dict[str, Any] = {name: options[name] for name in names if options.get(name) is not None}
    analyses: list[tuple[str, Callable[[], Result]]] = []
    summary = "These tables of dated words hold no scores, and allow no bound on model text."
    if found.texts:
        frame = read_texts(found.texts, how.get("column", {}), where_of(how))
        shared: dict[str, Any] = {name: how[name] for name in how if name in _SHARED[1:]}
        families = next(iter(found.families), None)
        analyses.append(("lineage", lambda: provenance_lineage(frame, families=families, **shared)))
        if "generation" in frame:
            analyses.append(("collapse", lambda: provenance_collapse(frame, **shared)))
        models = frame["model"].n_unique() if "model" in frame else 0
        whose = f" of {wording.count(models, 'model')}" if models else ""
        summary = f"There is nothing to believe or doubt yet: {wording.count(len(frame), 'text')}"
        summary += f"{whose}, and no score."
    for each in found.dated:  # tables of counts cannot be pooled with one another
        analyses.append(("vocabulary", lambda each=each: provenance_vocabulary(each, **how)))  # type: ignore[misc]
    results, skipped = [], {}
    for name, analysis in analyses:
        try:
            results.append(analysis())
        except InputError as error:
            skipped[f"provenance {name}"] = f"{error.cause} {error.hint}".strip()
    if alone and not results:
        findings = tuple(f"Skipped {name}. {why}" for name, why in skipped.items())
        results.append(Result("provenance", summary, findings=findings, next=(_WHAT_ELSE,)))
    return results, skipped
