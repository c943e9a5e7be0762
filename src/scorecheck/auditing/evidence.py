"""What an audit weighs beside the results: analyses that read other files, and saved results."""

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
from scorecheck.features.contamination.overlap.overlap import overlap
from scorecheck.features.contamination.overlap.report import report as overlap_report
from scorecheck.features.contamination.probe.memorisation import memorisation
from scorecheck.features.contamination.probe.report import report as probe_report
from scorecheck.features.contamination.probe.saved import read_collected
from scorecheck.features.contamination.reference.reference import against_reference
from scorecheck.features.contamination.reference.report import report as reference_report
from scorecheck.features.run.report import verified
from scorecheck.features.run.verification import verify
from scorecheck.io.families import read_kinship
from scorecheck.study import prepare

_WEIGHED = ("adjudicate", "contamination", "provenance")
_INFLATION = {"contamination reference": "estimate", "contamination dates": "inflation"}


@dataclass(frozen=True, eq=False)
class Provenance(Facts):
    """What a result of `provenance` holds for an audit."""

    needs: ClassVar[str] = "texts"

    kin: Kinship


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


def section_from_result(result: Result, options: Options) -> Section:
    """A finished result as a section, with its facts read back from its stored form."""
    known: dict[str, Any] = {"options": options, "notices": result.caveats}
    match result.analysis.split():
        case ["contamination", _]:
            return Section(SavedContamination(result, **known), result)
        case ["adjudicate"]:
            rows = [row for row in result.tables["strata"] if row["stratum"] != "unanimous"]
            splits, checked = (sum(row[name] for row in rows) for name in ("units", "checked"))
            return Section(Adjudicated(splits, checked, **known), result)
        case ["provenance", "lineage"]:
            return Section(Provenance(read_kinship(result), **known), result)
    return Section(Provenance(frozenset(), **known), result)


def contamination_sections(
    results: Sequence[Data], questions: Sequence[Item], options: Options,
    references: Sequence[str], corpus: Sequence[Any], probes: Any,
) -> Iterator[Section]:  # fmt: skip
    """The checks for contamination that an audit's options ask for."""
    if corpus:
        if not questions:
            raise UsageError("A corpus is searched for the questions.", "Name them with --items.")
        copies = overlap(questions, corpus, results, options)
        yield Section(copies, overlap_report(copies))
    if references:
        excess = against_reference(prepare(results, options), (), references)
        yield Section(excess, reference_report(excess))
    if probes is not None:
        how = Options(level=options.level, seed=options.seed)
        memory = memorisation(
            *read_collected([probes], {"level": how.level, "seed": how.seed}), how
        )
        yield Section(memory, probe_report(memory))


def saved(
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
        yield section_from_result(result, options)


def _named_in(result: Result, kind: str) -> set[str]:
    names = {
        row[column.name]
        for table in result.tables.values()
        for column in table.columns
        if kind in (column.name, column.meaning)
        for row in table
    }
    return _bare(names, kind)


def _named_by(results: Sequence[Data], questions: Sequence[Item], kind: str) -> set[str]:
    frames = [frame for data in results for frame in (data.responses, data.scores, data.votes)]
    columns = [f[n] for f in frames for n in (kind, f"{kind}_a", f"{kind}_b") if n in f]
    names = {name for column in columns for name in column.unique()}
    if kind == "benchmark":
        names |= {name for data in results for name in data.groups["group"]}
    return _bare(names or {item.id for item in questions if kind == "item"}, kind)


def _bare(names: set[Any], kind: str) -> set[str]:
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


def verified_stores(results: Sequence[Data]) -> list[Section]:
    """`verify` of each run store among the inputs. None is, if any was converted or has moved."""
    runs = {row for data in results for row in data.runs.select("harness", "source").rows()}
    places = sorted(source for harness, source in runs if harness == "scorecheck")
    if not places or any("store.sqlite" not in str(place) for place in places):
        return []
    if not all(Path(data.name).exists() and _holds(Path(data.name), places) for data in results):
        return []
    return [Section(facts, verified(facts)) for facts in map(verify, places)]


def _holds(given: Path, places: Sequence[str]) -> bool:
    return any(Path(place).resolve().is_relative_to(given.resolve()) for place in places)
