"""The texts among an audit's inputs, and what provenance can say of them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scorecheck.auditing.case import Section
from scorecheck.core import wording
from scorecheck.core.errors import InputError
from scorecheck.core.options import noting, options_of, where_of
from scorecheck.core.result import Result
from scorecheck.features.provenance.facts import Provenance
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
    """Sort the inputs. A folder stays among the rest, even if some of its tables hold texts."""
    found = InputKinds()
    for given in inputs:
        if "score" in column or "winner" in column or _is_log(given) or not _place(given, found):
            found.rest.append(given)
    return found


def _is_log(given: Any) -> bool:
    """Whether it is plainly a folder of logs. It goes by names alone, so that it is quick."""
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


def text_sections(
    found: InputKinds, options: Mapping[str, Any], *, alone: bool
) -> tuple[list[Section], dict[str, str]]:
    """The analyses, and why others were skipped.

    Unless the texts are ``alone``, --column and --where are meant for the results beside them.
    """
    if not (found.texts or found.dated):
        return [], {}
    from scorecheck.features.provenance.collapse.generations import across_generations
    from scorecheck.features.provenance.collapse.report import report as collapse_report
    from scorecheck.features.provenance.lineage.lineage import lineage
    from scorecheck.features.provenance.lineage.report import report as lineage_report
    from scorecheck.features.provenance.vocabulary.excess import excess_vocabulary
    from scorecheck.features.provenance.vocabulary.report import report as vocabulary_report
    from scorecheck.io.texts import read_texts

    names = (*_SHARED, "column", "where") if alone else _SHARED
    how = {name: options[name] for name in names if options.get(name) is not None}
    sections, skipped, shared = list[Section](), dict[str, str](), options_of(how)

    @contextmanager
    def attempting(name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            skipped[f"provenance {name}"] = f"{error.cause} {error.hint}".strip()

    summary = "These tables of dated words hold no scores, and allow no bound on model text."
    if found.texts:
        partial = bool(how.get("partial"))
        frame = read_texts(found.texts, how.get("column", {}), where_of(how), partial=partial)
        with attempting("lineage"):
            kin = lineage(frame, shared, next(iter(found.families), None))
            sections.append(Section(kin, lineage_report(kin)))
        if "generation" in frame:
            with attempting("collapse"):
                generations = across_generations(frame, None, shared)
                sections.append(Section(generations, collapse_report(generations)))
        models = frame["model"].n_unique() if "model" in frame else 0
        whose = f" of {wording.count(models, 'model')}" if models else ""
        summary = f"There is nothing to believe or doubt yet: {wording.count(len(frame), 'text')}"
        summary += f"{whose}, and no score."
    for each in found.dated:  # tables of counts cannot be pooled with one another
        with attempting("vocabulary"):
            excess = excess_vocabulary([each], how)
            sections.append(Section(excess, noting(vocabulary_report(excess), how)))
    if alone and not sections:
        findings = tuple(f"Skipped {name}. {why}" for name, why in skipped.items())
        nothing = Result("provenance", summary, findings=findings, next=(_WHAT_ELSE,))
        sections.append(Section(Provenance(options=shared), nothing))
    return sections, skipped
