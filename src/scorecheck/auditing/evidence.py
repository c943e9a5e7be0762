"""The analyses that read more than the results: a corpus, references, probes and run stores."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from scorecheck.auditing.case import Section
from scorecheck.core.errors import UsageError
from scorecheck.core.options import Options
from scorecheck.data import Data
from scorecheck.data.items import Item
from scorecheck.features.contamination.overlap.overlap import overlap
from scorecheck.features.contamination.overlap.report import report as overlap_report
from scorecheck.features.contamination.probe.memorisation import memorisation
from scorecheck.features.contamination.probe.report import report as probe_report
from scorecheck.features.contamination.probe.saved import read_collected
from scorecheck.features.contamination.reference.reference import against_reference
from scorecheck.features.contamination.reference.report import report as reference_report
from scorecheck.features.run.report import verified
from scorecheck.features.run.verification import verify
from scorecheck.study import prepare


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
