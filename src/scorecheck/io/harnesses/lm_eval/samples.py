"""lm-eval's samples files: one row for each item and filter."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import polars as pl

from scorecheck.core.errors import InputError
from scorecheck.core.result import Caveat
from scorecheck.data.schema import LINE
from scorecheck.io import parallel
from scorecheck.io.files.source import Source
from scorecheck.io.harnesses.lm_eval.rows import (
    QUESTION_FIELDS,
    TRUTH,
    Sample,
    batches,
    is_likelihood,
)
from scorecheck.io.log import Log, digest, number
from scorecheck.io.options import ReadOptions

PIECE = 32 * 2**20  # bytes of a large file that one process reads at a time
_LETTERS = [chr(code) for code in range(ord("A"), ord("Z") + 1)]
_INDEXES = {str(index): index for index in range(len(_LETTERS))}


@dataclass(frozen=True)
class File:
    """A task's samples, with the metrics and filters that the results file gives it."""

    source: Source
    task: str
    metrics: Sequence[str]
    filters: Sequence[str | None]
    options: ReadOptions

    def pieces(self) -> list["File"]:
        """Before 0.4.5 only a row's order tells its filter, so such a file is read in one go."""
        unmarked = len(self.filters) > 1 and not self.source.has("filter")
        if unmarked or self.source.start.startswith("["):
            return [self]
        return [replace(self, source=piece) for piece in self.source.pieces(PIECE)]

    def read(self) -> tuple[pl.DataFrame, int, list[Caveat]]:
        """Its responses, its last line, and anything to be said of it."""
        log = Log(self.source, self.options, harness="lm-eval", model="", run="")
        if self.source.span and self.source.span[0]:
            log.excerpts = 0
        filters, line, old = self.filters, 0, self.source.has("prompt_0")
        occurrences: Counter[int | str] = Counter()
        for lines, samples, fields in batches(self.source, self.metrics, self.options):
            for line, sample in zip(lines, samples, strict=True):
                variant = sample.filter
                if variant is None and len(filters) > 1:
                    variant = filters[occurrences[sample.doc_id] % len(filters)]
                    occurrences[sample.doc_id] += 1
                elif variant is None:
                    variant = filters[0] if filters else None if old else "none"
                scores: dict[str, float | None] = {}
                for metric, field in fields:
                    value = getattr(sample, field)
                    if value.__class__ is float and -1e100 < value < 1e100:
                        scores[metric] = value
                    elif isinstance(value, str):
                        scores[metric] = _written(value, metric, f"{self.source}, line {line}")
                    elif not isinstance(value, list | dict | msgspec.UnsetType):
                        scores[metric] = number(value)
                _respond(log, self.task, sample, scores, variant, line)
        return log.rows(), line, self.source.notices


def read(log: Log, files: Sequence[File]) -> None:
    pieces = list(files)
    if parallel.processes(sum(file.source.size for file in files)) > 1:
        pieces = [piece for file in files for piece in file.pieces()]
    try:
        found = parallel.each([each.read for each in pieces], [p.source.size for p in pieces])
    except InputError:
        if len(pieces) == len(files):
            raise
        # A piece does not know its place in the file. From the top, the error will.
        pieces, found = list(files), [file.read() for file in files]
    before = 0
    for piece, (rows, last, notices) in zip(pieces, found, strict=True):
        before = before if piece.source.span and piece.source.span[0] else 0
        log.extend(rows.with_columns(pl.col(LINE) + before) if before and rows.height else rows)
        log.source.notices += [notice for notice in notices if notice not in log.source.notices]
        before += last


def _written(value: str, metric: str, where: str) -> float | None:
    try:
        return TRUTH[value] if value in TRUTH else number(float(value))
    except ValueError:
        raise InputError(
            f"The {metric} score {value[:40]!r} is not a number.", "Mend or remove the row.", where
        ) from None


def _respond(
    log: Log,
    task: str,
    sample: Sample,
    scores: dict[str, float | None],
    variant: str | None,
    line: int,
) -> None:
    doc, replies = sample.doc or {}, sample.filtered_resps
    question = None
    for field in QUESTION_FIELDS:
        if field in doc and isinstance(doc[field], str):
            question = doc[field]
            break
    subject = doc.get("subject")
    output = answer = gold = n_choices = picks = None
    first = replies[0] if replies else None
    if not is_likelihood(first):
        raw = sample.resps[0] if sample.resps else first
        raw = raw[0] if isinstance(raw, list) and raw else raw
        first = first[0] if isinstance(first, list) and len(first) == 1 else first
        output = raw if isinstance(raw, str) else None
        answer = first if isinstance(first, str) else None
        gold = None if sample.target is None else str(sample.target).rsplit("#### ", 1)[-1]
    elif replies and ("acc" in scores or "acc_norm" in scores):
        picks, gold, n_choices = _choices(sample, replies, scores)
    unparsed = answer == "[invalid]" or (answer == "" and bool(output))
    content_hash = sample.doc_hash[:12] if sample.doc_hash else digest(doc) if doc else None
    for metric, score in scores.items():
        log.respond(
            task,
            str(sample.doc_id),
            {metric: score},
            variant=variant,
            output=output,
            answer=picks.get(metric) if picks else None if unparsed else answer,
            gold=gold,
            unparsed=unparsed,
            question=question,
            content_hash=content_hash,
            n_choices=n_choices,
            subject=subject if isinstance(subject, str) else None,
            extra=doc,
            line=line,
        )


def _choices(
    sample: Sample, replies: list[Any], scores: Mapping[str, float | None]
) -> tuple[dict[str, str] | None, str | None, int | None]:
    """The letter picked under each metric, the right letter, and how many there were."""
    try:
        likelihoods = [float(reply[0]) for reply in replies]
    except (TypeError, ValueError, LookupError):
        return None, None, None
    if "acc_mutual_info" in scores:  # the second half are without the question
        del likelihoods[len(likelihoods) // 2 :]
    if not 1 < (count := len(likelihoods)) <= len(_LETTERS):
        return None, None, None
    picked = likelihoods.index(max(likelihoods))
    picks, texts = {"acc": _LETTERS[picked]}, []
    if isinstance(sample.arguments, dict):
        texts = [str(r.arg_1).removeprefix(" ") for r in sample.arguments.values()][:count]
    if "acc_norm" in scores and len(texts) == count:
        normed = [value / (len(text) or 1) for value, text in zip(likelihoods, texts, strict=True)]
        picks["acc_norm"] = _LETTERS[normed.index(max(normed))]

    # The target is an index or a choice's text, and a digit could be either: the score tells.
    target, right = str(sample.target).strip(), scores.get("acc")
    for gold in (_INDEXES.get(target, count), texts.index(target) if target in texts else count):
        if gold < count and (right is None or (gold == picked) == (right == 1)):
            return picks, _LETTERS[gold], count
    return picks, None, count
