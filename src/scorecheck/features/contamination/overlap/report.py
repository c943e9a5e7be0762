"""The verdict on a scan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from scorecheck.core import wording
from scorecheck.core.options import Options
from scorecheck.core.reporting import KEY, UNIT, columns, interval_words
from scorecheck.core.result import EXAMPLES, Caveat, Chart, Column, Result, Table, ordered
from scorecheck.core.wording import count
from scorecheck.data.items import Item
from scorecheck.features.contamination.findings import EVIDENCE, NO_EVIDENCE, UNCHECKED
from scorecheck.features.contamination.overlap.answers import has_key
from scorecheck.features.contamination.overlap.index import Target
from scorecheck.features.contamination.overlap.search import Sighting
from scorecheck.study.item_matrix import ItemMatrix

if TYPE_CHECKING:
    pass

Row = dict[str, Any]
METHOD = (
    "Items and documents are reduced to letters and digits. Where runs of 16 agree, the two are "
    "lined up, and options are looked for nearby in any order. Overlap is the share of the item "
    "that agrees, with text that other items share counting for less. An item is flagged from 65% "
    "(80% if short, all if very short), unless another item fits the place better. Paraphrases "
    "and translations are not found."
)
_EFFECT = (
    " A model's gain is its lead on flagged items beyond what their difficulty predicts, times "
    "their share of the score. Intervals hold jointly over the models."
)
_ITEMS = (
    Column("item", "text", brief=True),
    Column("finding", "verdict"),
    Column("overlap", "share", brief=True),
    Column("flagged", "flag"),
    Column("answer_leaked", "flag", brief=True, header="answer too"),
    Column("copies", "count"),
    Column("file", "text", brief=True),
    Column("place", "verdict", brief=True),
    Column("resembles", "text"),
    Column("excerpt", "text"),
)
_SCORES = (
    Column("model", "model", brief=True),
    *KEY,
    *columns("score", "all", "clean", brief=True),
    *columns("score", "clean_low", "clean_high"),
    Column("flagged_score", "score", header="flagged"),
    Column("estimate", "difference", brief=True, header="gain"),
    Column("se", "error"),
    *columns("difference", "low", "high"),
    Column("p", "probability"),
    Column("adjusted", "score"),
    Column("finding", "verdict", brief=True),
    Column("allowing_for", "text"),
    *columns("count", "n", "n_clean", "n_flagged"),
    UNIT,
)


@dataclass
class Scan:
    """What a search of a whole corpus came to."""

    checked: Sequence[bool]  # for each item
    files: int
    read: int = 0  # bytes of text
    best: dict[int, tuple[Sighting, str, str]] = field(default_factory=dict)  # file and place
    faults: dict[str, list[str]] = field(default_factory=dict)  # by file


def report(
    items: Sequence[Item],
    scan: Scan,
    matrix: ItemMatrix | None,
    options: Options,
    caveats: Sequence[Caveat] = (),
) -> Result:
    rows = [_row(items, at, scan) for at in range(len(items))]
    flagged = [row for row in rows if row["flagged"]]
    unchecked = [item.id for item, can in zip(items, scan.checked, strict=True) if not can]
    caveats = [*caveats, *_caveats(flagged, unchecked, len(rows), scan)]
    rank = {EVIDENCE: 0, NO_EVIDENCE: 1, UNCHECKED: 2}
    rows.sort(key=lambda row: (rank[row["finding"]], -(row["overlap"] or 0)))
    tables = {"items": Table.of("Items in the corpus", _ITEMS, rows)}
    findings, charts = [], []
    if matrix:
        scores, more = _scores(matrix, {row["item"]: row["finding"] for row in rows}, options)
        table = {"scores": Table.of("Scores with and without the flagged items", _SCORES, scores)}
        tables, caveats = table | tables if flagged else tables | table, [*caveats, *more]
        findings += _gains(scores, options.level) if flagged else []
        fields = {"label": "model", "value": "estimate", "low": "low", "high": "high"}
        if any("estimate" in row for row in scores):
            charts.append(Chart("interval", "scores", "Gain from the flagged items", fields))
    faults = [{"file": file, "fault": " ".join(said)} for file, said in scan.faults.items()]
    tables["faults"] = Table.of("Files not read in full", columns("text", "file", "fault"), faults)
    findings.append(f"Searched {_size(scan.read)} of text in {count(scan.files, 'file')}.")
    headline, step = _verdict(flagged, len(rows), len(unchecked), scan, matrix is not None)
    return Result(
        "contamination overlap",
        headline,
        tables,
        tuple(charts),
        ordered(caveats),
        tuple(findings),
        (step,),
        method=METHOD + _EFFECT * bool(matrix),
        settings=options.settings(files=scan.files, bytes=scan.read, complete=not scan.faults),
    )


def _row(items: Sequence[Item], at: int, scan: Scan) -> Row:
    row: Row = {"item": items[at].id, "flagged": False, "overlap": None}
    if not (scan.checked[at] and scan.read):
        return row | {"finding": UNCHECKED}
    if at not in scan.best:
        return row | {"finding": NO_EVIDENCE, "overlap": 0.0, "copies": 0}
    seen, file, place = scan.best[at]
    return row | {
        "finding": EVIDENCE if seen.flagged else NO_EVIDENCE,
        "overlap": seen.overlap,
        "flagged": seen.flagged,
        "answer_leaked": seen.answered if seen.flagged and has_key(Target.of(items[at])) else None,
        "copies": seen.copies,
        "file": file,
        "place": place,
        "resembles": None if seen.rival is None else items[seen.rival].id,
        "excerpt": seen.excerpt,
    }


def _size(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if size < 999.5 or unit == "TB":
            break
        size /= 1000
    return f"{size:.3g} {unit}"


def _verdict(
    flagged: Sequence[Row], total: int, unchecked: int, scan: Scan, scored: bool
) -> tuple[str, str]:
    partial = f" The scan was partial: {count(len(scan.faults), 'file')} could not be read in full."
    partial *= bool(scan.faults)
    if flagged:
        answered = sum(bool(row["answer_leaked"]) for row in flagged)
        headline = (
            f"Evidence of overlap: the corpus holds {len(flagged):,} of {count(total, 'item')} "
            f"({len(flagged) / total:.1%}){f', {answered:,} with the answer' * bool(answered)}."
        )
        step = "Report the clean score" if scored else "Add --results to see what they are worth"
        return headline + partial, f"{step}, and train on a copy made with --clean FOLDER."
    mend = "Mend or replace the files in the table of faults, and scan again."
    if not scan.read:
        step = mend if partial else "Check that these are the right files."
        return f"Overlap cannot be checked: no text was read from the corpus.{partial}", step
    if unchecked == total:
        headline = "Overlap cannot be checked: every item is too short, or is all boilerplate."
        return headline + partial, "Give the items' full text, with any passage and options."
    headline = (
        f"No evidence of overlap in the {count(total - unchecked, 'item')} that could be checked."
        f"{partial} A paraphrase or translation would not have been found."
    )
    return headline, mend if partial else "Scan every stage's data, fine-tuning sets included."


def _caveats(flagged: Sequence[Row], unchecked: list[str], total: int, scan: Scan) -> list[Caveat]:
    caveats = []
    if scan.faults:
        named = wording.listing(list(scan.faults))
        message = f"{len(scan.faults):,} of {count(scan.files, 'file')} had faults: {named}."
        said = tuple(f"{file}: {' '.join(faults)}" for file, faults in scan.faults.items())
        remedy = "Mend or replace them, and scan again. They may hold more copies."
        caveats.append(Caveat("partial_scan", "warning", message, remedy, len(said), said[:20]))
    if flagged:
        message = f"Training on this corpus exposes {len(flagged):,} of {count(total, 'item')}."
        remedy = "Report the score without them, and remove them from the corpus with --clean."
        shown = tuple(f"{row['item']}: {row['file']}, {row['place']}" for row in flagged[:EXAMPLES])
        caveats.append(Caveat("leaked_items", "warning", message, remedy, len(flagged), shown))
    if number := len(unchecked):
        message = f"{count(number, 'item')} cannot be checked: too short, or all boilerplate."
        remedy, shown = "Do not count them as clean.", tuple(unchecked[:EXAMPLES])
        severity: Any = "warning" if number > total / 10 else "note"
        caveats.append(Caveat("unchecked_items", severity, message, remedy, number, shown))
    return caveats


def _scores(
    matrix: ItemMatrix, findings: Mapping[str, str], options: Options
) -> tuple[list[Row], list[Caveat]]:
    from scorecheck.features.contamination.overlap.effect import worth

    found = np.array([findings.get(item, "") for item in matrix.ids])
    rows, caveats = worth(matrix, found == EVIDENCE, found == NO_EVIDENCE, options), []
    if absent := int((found == "").sum()):
        message = f"{count(absent, 'scored item')} had no question, and went unchecked."
        caveats.append(Caveat("unscanned_items", "warning", message, "Add them.", absent))
    ways = {row["allowing_for"] for row in rows if "allowing_for" in row}
    if ways - {"other models"}:
        how = "only through their subjects" if "subject" in ways else "not at all"
        message = f"Flagged items may simply be easier, which is allowed for {how}."
        remedy = "Add the results of models that were not trained on this corpus."
        caveats.append(Caveat("unknown_difficulty", "warning", message, remedy))
    if shared := tuple(row["model"] for row in rows if row.get("shared")):
        message = (
            f"{count(len(shared), 'model')} did better on the flagged items, but no more than the "
            "others predict. Easier items and a leak that they share look the same."
        )
        remedy = "Include models that were not trained on this corpus."
        caveats.append(Caveat("shared_gain", "warning", message, remedy, models=shared))
    elif ways == {"other models"}:
        message = "Difficulty comes from the other models, so a gain that all share is not seen."
        remedy = "Include models that were not trained on this corpus."
        caveats.append(Caveat("shared_gain", "note", message, remedy))
    if behind := tuple(row["model"] for row in rows if row.get("behind")):
        message = (
            f"The flagged items seem to cost {count(len(behind), 'model')} points. That happens "
            "when the other models gained from them, which makes them look easy."
        )
        remedy = "Read it as no gain, not as a loss."
        caveats.append(Caveat("negative_gain", "note", message, remedy, models=behind))
    return sorted(rows, key=lambda row: -row.get("estimate", -np.inf)), caveats


def _gains(rows: Sequence[Row], level: float) -> list[str]:
    short = wording.short_names(row["model"] for row in rows)
    if not (tested := [row for row in rows if "estimate" in row]):
        return ["What they are worth cannot be checked: too few items are flagged, or too many."]
    if not (helped := [row for row in tested if row["finding"] == EVIDENCE]):
        if shared := [row for row in tested if row["shared"]]:
            most = wording.points(max(row["at_most"] for row in shared), True)
            return [
                "What they are worth cannot be checked: the models do better on them alike. "
                f"They may be easier, or a shared leak may be worth as much as {most}."
            ]
        reach = max(max(row["high"], -row["low"], row["at_most"]) for row in tested)
        most = wording.points(reach, True)
        return [f"No evidence that they raised a score; up to {most} could have been missed."]
    top = max(helped, key=lambda row: abs(row["estimate"]))
    return [
        f"They are worth {wording.points(top['estimate'], True)} to {short[top['model']]} "
        f"({interval_words(top['low'], top['high'], True, level, signed=True)})"
        + f", and there is evidence of a gain for {len(helped) - 1} more" * bool(helped[1:])
        + "."
    ]
