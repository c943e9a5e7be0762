"""Results that were made apart, and given as --evidence.

Their facts are gone, so this is the one place where the audit reads facts back from a result's
tables, and models from the names that it showed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from scorecheck.auditing.case import Section
from scorecheck.core import wording
from scorecheck.core.checks import Facts
from scorecheck.core.errors import InputError, UsageError
from scorecheck.core.options import Options
from scorecheck.core.result import Result
from scorecheck.data import Data
from scorecheck.data.items import Item
from scorecheck.data.model_names import Kinship
from scorecheck.features.contamination.findings import Contamination, Verdict
from scorecheck.features.contamination.overlap import checks as overlap_checks
from scorecheck.features.provenance.facts import Provenance
from scorecheck.io.families import read_kinship

_WEIGHED = ("adjudicate", "contamination", "provenance")


_INFLATION = {"contamination reference": "estimate", "contamination dates": "inflation"}


@dataclass(frozen=True, eq=False)
class SavedProvenance(Provenance):
    """A result of `provenance`, read back from its tables."""

    saved: Result

    @property
    def kinship(self) -> Kinship:
        of_lineage = self.saved.analysis == "provenance lineage"
        return read_kinship(self.saved if of_lineage else None)


@dataclass(frozen=True, eq=False)
class Adjudicated(Facts):
    """What a result of `adjudicate` holds for an audit."""

    needs: ClassVar[str] = "a result of `adjudicate`"

    splits: int
    checked: int


@dataclass(frozen=True, eq=False)
class SavedContamination(Contamination):
    """A result of `contamination`, read back from its tables."""

    needs: ClassVar[str] = "a result of `contamination`"

    saved: Result

    def findings(self) -> Iterator[tuple[str | None, Verdict]]:
        rows = (row for table in self.saved.tables.values() for row in table)
        return ((row.get("model"), row["finding"]) for row in rows if "finding" in row)

    @property
    def partial(self) -> bool:
        return self.found(overlap_checks.partial_scan) is not None

    @property
    def leaked(self) -> list[str]:
        if self.saved.analysis != "contamination overlap":
            return []
        return [row["item"] for row in self.saved.tables["items"] if row["flagged"]]

    @property
    def inflations(self) -> dict[tuple[str | None, str], float]:
        if not (column := _INFLATION.get(self.saved.analysis)):
            return {}
        flagged = (row for row in self.saved.tables["models"] if row["flagged"])
        return {(row["benchmark"], row["model"]): row[column] for row in flagged}


def _section_of(result: Result, options: Options) -> Section:
    """A finished result as a section, with its facts read back from its stored form."""
    known: dict[str, Any] = {"options": options, "notices": result.caveats}
    match result.analysis.split():
        case ["contamination", _]:
            return Section(SavedContamination(result, **known), result)
        case ["adjudicate"]:
            rows = [row for row in result.tables["strata"] if row["stratum"] != "unanimous"]
            splits, checked = (sum(row[name] for row in rows) for name in ("units", "checked"))
            return Section(Adjudicated(splits, checked, **known), result)
    return Section(SavedProvenance(result, **known), result)


def saved_sections(
    given: Sequence[Any], results: Sequence[Data], questions: Sequence[Item], options: Options
) -> Iterator[Section]:
    """Results that were made apart. Each must be about these inputs."""
    for each in given:
        where = "" if isinstance(each, Result) else each
        result = each if isinstance(each, Result) else _opened(each)
        if not result.analysis.startswith(_WEIGHED):
            cause = f"This is a result of `{result.analysis}`, which is no evidence of this kind."
            raise UsageError(cause, f"Pass one of {wording.listing(_WEIGHED)}.", where)
        # Texts are rightly on other prompts than the test.
        of_texts = result.analysis.startswith("provenance")
        for kind in ("model",) if of_texts else ("model", "benchmark", "item", "judge"):
            theirs, ours = _named_in(result, kind), _named_by(results, questions, kind)
            least = len(theirs) / 2 if kind == "item" else 0
            if theirs and ours and len(theirs & ours) <= least:
                cause = f"This result is about other {kind}s, such as {min(theirs - ours)!r}."
                raise InputError(cause, "Pass one that was made from these inputs.", where)
        yield _section_of(result, options)


def _named_in(result: Result, kind: str) -> set[str]:
    names = {
        row[column.name]
        for table in result.tables.values()
        for column in table.columns
        if kind in (column.name, column.meaning)
        for row in table
    }
    return _matchable(names, kind)


def _named_by(results: Sequence[Data], questions: Sequence[Item], kind: str) -> set[str]:
    frames = [frame for data in results for frame in (data.responses, data.scores, data.votes)]
    columns = [f[n] for f in frames for n in (kind, f"{kind}_a", f"{kind}_b") if n in f]
    names = {name for column in columns for name in column.unique()}
    if kind == "benchmark":
        names |= {name for data in results for name in data.groups["group"]}
    return _matchable(names or {item.id for item in questions if kind == "item"}, kind)


def _matchable(names: set[Any], kind: str) -> set[str]:
    """A model without its publisher or run, and a judge without its way of asking.

    A saved result holds only the names that it showed, so those are all that can be matched.
    """
    own = {str(name) for name in names - {None}}
    if kind == "model":
        return {name.split(" (")[0].rsplit("/", 1)[-1].removeprefix("hf:") for name in own}
    return {name.split("/")[0] for name in own} if kind == "judge" else own


def _opened(path: Any) -> Result:
    try:
        return Result.from_json(Path(path).read_bytes())
    except (OSError, TypeError) as error:
        cause = f"This cannot be read ({getattr(error, 'strerror', None) or error})."
        raise InputError(cause, "Name a result that was saved as JSON.", path) from None
    except InputError as error:
        raise InputError(error.cause, error.hint, path) from None
