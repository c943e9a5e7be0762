"""What an audit weighs beside the results: checks that read other files, and saved ones."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from scorecheck.core import wording
from scorecheck.core.errors import InputError, UsageError
from scorecheck.core.options import Options
from scorecheck.core.result import Result
from scorecheck.data import Data
from scorecheck.data.items import Item
from scorecheck.data.kinship import Kinship
from scorecheck.study import prepare

_WEIGHED = ("adjudicate", "contamination", "provenance")


def checks(
    results: Sequence[Data],
    questions: Sequence[Item],
    options: Options,
    references: Sequence[str],
    corpus: Sequence[Any],
    probes: Any,
) -> Iterator[Result]:
    if corpus:
        from scorecheck.features.contamination.overlap.command import overlap_of

        if not questions:
            raise UsageError("A corpus is searched for the questions.", "Name them with --items.")
        yield overlap_of(questions, corpus, results, options)
    if references:
        from scorecheck.features.contamination.reference.reference import reference

        yield reference(prepare(results, options), (), references, ())
    if probes is not None:
        from scorecheck.features.contamination.probe.command import contamination_probe

        yield contamination_probe(probes, level=options.level, seed=options.seed)


def saved(
    given: Sequence[Any], results: Sequence[Data], questions: Sequence[Item]
) -> Iterator[Result]:
    for each in given:
        where = "" if isinstance(each, Result) else each
        result = each if isinstance(each, Result) else _opened(each)
        if not result.analysis.startswith(_WEIGHED):
            cause = f"This is a result of `{result.analysis}`, which is no evidence of this kind."
            raise UsageError(cause, f"Pass one of {wording.listing(_WEIGHED)}.", where)
        # Texts are rightly on other prompts than the test.
        kinds = (
            "model",
            *("benchmark", "item", "judge") * (not result.analysis.startswith("prov")),
        )
        for kind in kinds:
            theirs, ours = _named_in(result, kind), _named_by(results, questions, kind)
            least = len(theirs) / 2 if kind == "item" else 0
            if theirs and ours and len(theirs & ours) <= least:
                cause = f"This result is about other {kind}s, such as {min(theirs - ours)!r}."
                raise InputError(cause, "Pass one that was made from these inputs.", where)
        yield result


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
    """A model without its publisher or run, and a judge without its way of asking."""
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


def records(results: Sequence[Data]) -> list[Result]:
    """`verify` of each run store among the inputs. None, if any was converted or has moved."""
    runs = {row for data in results for row in data.runs.select("harness", "source").rows()}
    places = sorted(source for harness, source in runs if harness == "scorecheck")
    if not places or any("store.sqlite" not in str(place) for place in places):
        return []
    if not all(Path(data.name).exists() and _holds(Path(data.name), places) for data in results):
        return []
    from scorecheck.features.run.command import verify

    return [verify(place) for place in places]


def _holds(given: Path, places: Sequence[str]) -> bool:
    return any(Path(place).resolve().is_relative_to(given.resolve()) for place in places)


def kinship(found: Sequence[Result]) -> Kinship:
    if not (trees := [each for each in found if each.analysis == "provenance lineage"]):
        return frozenset()
    from scorecheck.io.families import read_kinship

    return frozenset().union(*map(read_kinship, trees))
