"""The public function that searches a training corpus for a benchmark's items."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import msgspec

from scorecheck.core import wording
from scorecheck.core.errors import InputError, UsageError
from scorecheck.core.options import (
    Common,
    GoldAs,
    Input,
    Options,
    Place,
    noting,
    options_of,
    where_of,
)
from scorecheck.core.result import Caveat, Result, ordered
from scorecheck.data import Data
from scorecheck.data.items import Item
from scorecheck.features.contamination.overlap import copies
from scorecheck.features.contamination.overlap.index import Target
from scorecheck.features.contamination.overlap.report import Scan, report
from scorecheck.features.contamination.overlap.scan import Scanner
from scorecheck.io.corpus import File, files_of
from scorecheck.io.inputs import read_inputs
from scorecheck.io.questions import read_items, role_of
from scorecheck.study import prepare


def contamination_overlap(
    items: Any,
    *,
    corpus: Place | Sequence[Place] = (),
    results: Input | None = None,
    clean: Place | None = None,
    resume: Place | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    gold_as: GoldAs | None = None,
    **options: Unpack[Common],
) -> Result:
    """Which items are in this training data? Table ``items`` has the finding on each.

    ``corpus`` is files or folders of text, JSON Lines or Parquet. ``results`` adds table
    ``scores``. ``clean`` writes a copy of the corpus without the flagged places. ``resume`` is a
    file that keeps finished work, so that the same call goes on where it stopped. The search runs
    in ``jobs`` processes (default: one for each core), or on the Dask cluster at ``scheduler``.
    """
    shared = options_of(options)
    column = dict(options.get("column") or {})
    where = where_of(options)
    read: list[Data] = []
    if results is not None:  # the options are then about those, but for the questions' own columns
        own = {name for name in column if role_of(name) in ("question", "choices", "messages")}
        theirs = {name: value for name, value in column.items() if name not in own}
        read = read_inputs([results], {**options, "column": theirs})
        column, where = {name: column[name] for name in own}, {}
    questions, guesses = read_items(
        items, column=column, where=where, gold_as=gold_as, lenient=True
    )
    result = overlap_of(
        questions,
        [corpus] if isinstance(corpus, str | os.PathLike) else list(corpus),
        read,
        shared,
        clean=clean,
        resume=resume,
        jobs=jobs,
        scheduler=scheduler,
    )
    notes = [Caveat("guessed", "note", each, "Say otherwise with --column.") for each in guesses]
    return noting(replace(result, caveats=(*result.caveats, *notes)), options)


def overlap_of(
    items: Sequence[Item],
    corpus: Sequence[Place],
    results: Sequence[Data],
    options: Options,
    *,
    clean: Place | None = None,
    resume: Place | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Result:
    """The analysis, on items and results already read. Usage is checked before the scan."""
    if not corpus:
        raise UsageError("No corpus was given.", "Name its files or folders with --corpus.")
    if jobs is not None and jobs < 1:
        raise UsageError(f"There cannot be {jobs} jobs.", "Try --jobs 1.")
    if not items:
        raise InputError("There are no questions to look for.", "Give a table of the items.")
    files = files_of(corpus)
    for output in filter(None, (clean, resume)):
        copies.check_outside(Path(output), corpus, files)
    targets = dict(zip(files, copies.targets(Path(clean), files), strict=True)) if clean else {}
    matrix, caveats = None, list[Caveat]()
    if results:
        from scorecheck.study.item_matrix import (
            item_matrices,  # SciPy is slow to import
            only,  # SciPy is slow to import
        )

        matrices, caveats = item_matrices(prepare(results, options))
        matrix = only(matrices)
    if matrix and {item.id for item in items}.isdisjoint(matrix.ids):
        cause = f"The results' items, such as {matrix.ids[0]!r}, are not among the questions."
        raise InputError(cause, f"Give both the same ids; the first question's is {items[0].id!r}.")

    with ExitStack() as stack:
        client = None
        if scheduler:
            from scorecheck.models.scheduler import connect

            stack.callback((client := connect(scheduler)).close)
        scanner = Scanner([Target.of(item) for item in items], files, jobs, client)
        scanner.scan(Path(resume) if resume else None, cleaning=bool(clean))
        result = report(items, _summed(scanner, files), matrix, options, caveats)
        if scanner.resumed:
            taken = f"{scanner.resumed:,} of {wording.count(len(scanner.pieces), 'piece')}"
            result = replace(result, findings=(*result.findings, f"Took {taken} from {resume}."))
        if clean:
            result = _cleaned(result, clean, *scanner.clean(targets))
    return replace(result, settings={**result.settings, "corpus": [*map(str, corpus)]})


def _summed(scanner: Scanner, files: Sequence[File]) -> Scan:
    scan, firsts = Scan(scanner.checked, len(files)), scanner.firsts()
    for at, piece in enumerate(scanner.pieces):
        scan.read += scanner.done[at].read
        if faults := scanner.done[at].faults:
            label = piece.file.label
            scan.faults[label] = sorted({*scan.faults.get(label, ()), *faults})
    for item, (seen, at) in scanner.best.items():
        file, seen = (
            scanner.pieces[at].file,
            msgspec.structs.replace(seen, copies=scanner.copies[item]),
        )
        scan.best[item] = seen, file.label, f"{file.unit} {firsts[at] + seen.number + 1}"
    return scan


def _cleaned(
    result: Result, place: Place, dropped: int, left_out: Sequence[File], lost: dict[File, float]
) -> Result:
    gone = wording.count(dropped, "line or record", "lines or records")
    said, caveats = f"Wrote {place} without {gone}.", list(result.caveats)
    if cut := [f"{file.label} ({share:.0%})" for file, share in lost.items() if share > 0.5]:
        message = f"The copy lacks most of {wording.listing(cut)}: a line or record goes whole."
        remedy = "If one holds many documents, write them one to a line and clean again."
        caveats.append(Caveat("mostly_removed", "warning", message, remedy, len(cut)))
    if left_out:
        said += f" It lacks {wording.listing([f.label for f in left_out])}, which had faults."
    step = f"Train on {place}. It may still hold paraphrases, and items that cannot be checked."
    findings = (*result.findings, said)
    return replace(result, findings=findings, caveats=ordered(caveats), next=(step,))
