"""An lm-eval samples file: one row for each item and filter."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from scorecheck.errors import InputError
from scorecheck.readers.files import jsonl
from scorecheck.readers.files.document import Document
from scorecheck.readers.files.source import Source
from scorecheck.readers.harnesses.lm_eval.results import NEVER_AVERAGED
from scorecheck.readers.log import Log, digest, number

_QUESTION_FIELDS = (
    "question", "Question", "problem", "query", "input", "prompt", "sentence", "goal", "ctx",
    "instruction", "text",
)  # fmt: skip
_LETTERS = [chr(code) for code in range(ord("A"), ord("Z") + 1)]
_TRUTH = {"True": 1.0, "False": 0.0}  # 0.3 writes its scores as text
_NOT_SCORES = {"prompt_hash", "target_hash", "truth"}


class _Request(msgspec.Struct, gc=False):
    """``arg_0``, the prompt, is most of the file; leaving it out is most of the speed."""

    arg_1: Any = None


class _Sample(msgspec.Struct, gc=False):
    doc_id: int | str
    doc: dict[str, Any] | None = None
    target: Any = None
    arguments: dict[str, _Request] | list[Any] | None = None
    resps: list[Any] | None = None
    filtered_resps: list[Any] | None = None
    filter: str | None = None
    metrics: list[str] | None = None
    doc_hash: str | None = None


def read(
    log: Log, source: Source, task: str, metrics: Sequence[str], filters: Sequence[str | None]
) -> None:
    log.reading(source)
    occurrences: Counter[int | str] = Counter()
    for line, sample, values in _samples(source, metrics):
        variant = sample.filter
        if variant is None and len(filters) > 1:  # before 0.4.5, only the order tells
            variant = filters[occurrences[sample.doc_id] % len(filters)]
            occurrences[sample.doc_id] += 1
        elif variant is None and sample.resps is not None:
            variant = filters[0] if filters else "none"
        scores: dict[str, float | None] = {}
        for metric, value in values:
            if value.__class__ is float and value - value == 0:
                scores[metric] = value
            elif isinstance(value, str):
                scores[metric] = _written_score(value, metric, f"{source}, line {line}")
            elif not isinstance(value, list | dict | msgspec.UnsetType):
                scores[metric] = number(value)
        _respond(log, task, sample, scores, variant, line)


def _written_score(value: str, metric: str, where: str) -> float | None:
    try:
        return _TRUTH[value] if value in _TRUTH else number(float(value))
    except ValueError:
        raise InputError(
            f"The {metric} score {value[:40]!r} is not a number.", "Mend or remove the row.", where
        ) from None


def _samples(
    source: Source, metrics: Sequence[str]
) -> Iterator[tuple[int, _Sample, Iterator[tuple[str, Any]]]]:
    """Each row with its line and its metrics' values."""
    if source.start.startswith("["):  # 0.3, and early 0.4
        with Document(source) as document:
            for row, record in enumerate(document.elements(), 1):
                names = [n for n in _metrics_of(record, metrics) if n not in NEVER_AVERAGED]
                yield row, _from_array(record), ((name, record.get(name)) for name in names)
        return
    names, done = list(metrics), 0
    while True:
        # Metrics are top-level fields, so the row type is made to fit the file.
        first = next((r for line, r in jsonl.records(source) if line > done), None)
        if first is None:
            return
        names = list(dict.fromkeys([*names, *_metrics_of(first, names)]))
        names = [name for name in names if name not in _Sample.__struct_fields__]
        fields = [f"value_{index}" for index in range(len(names))]
        row_type = msgspec.defstruct(
            "Row",
            [(field, Any, msgspec.UNSET) for field in fields],
            bases=(_Sample,),
            rename=dict(zip(fields, names, strict=True)),
        )
        wanted = [pair for pair in zip(names, fields, strict=True) if pair[0] not in NEVER_AVERAGED]
        known = {*names, *_Sample.__struct_fields__}
        for line, sample in jsonl.records(source, msgspec.json.Decoder(row_type)):
            if line <= done:
                continue
            if sample.metrics and not known.issuperset(sample.metrics):
                break
            done = line
            yield line, sample, ((name, getattr(sample, field)) for name, field in wanted)
        else:
            return


def _metrics_of(record: dict[str, Any], known: Sequence[str]) -> list[str]:
    if record.get("metrics"):
        return list(record["metrics"])
    return [
        key
        for key, value in record.items()
        if key not in {*_Sample.__struct_fields__, *_NOT_SCORES, *NEVER_AVERAGED}
        and not re.fullmatch(r"(prompt|logit)_\d+", key)
        and (key in known or isinstance(value, int | float) or _is_written_score(value))
    ]


def _is_written_score(value: object) -> bool:
    return isinstance(value, str) and (value in _TRUTH or value.replace(".", "", 1).isdecimal())


def _from_array(record: dict[str, Any]) -> _Sample:
    sample = msgspec.convert(record, _Sample)
    if "prompt_0" in record:  # 0.3: few-shot examples vary, but each prompt ends with its item
        sample.doc = {"prompt": str(record["prompt_0"]).rsplit("\n\n", 1)[-1]}
        sample.target = record.get("truth")
        replies = [value for key, value in record.items() if key.startswith("logit_")]
        sample.filtered_resps = [r if isinstance(r, str) else [r, False] for r in replies]
    return sample


def _respond(
    log: Log,
    task: str,
    sample: _Sample,
    scores: dict[str, float | None],
    variant: str | None,
    line: int,
) -> None:
    doc, replies = sample.doc or {}, sample.filtered_resps or [None]
    question = None
    for field in _QUESTION_FIELDS:
        if isinstance(question := doc.get(field), str):
            break
        question = None
    subject = doc.get("subject")
    output = answer = gold = n_choices = picks = None
    first = replies[0]
    if isinstance(first, list) and len(first) == 2 and first[1] in ("True", "False", True, False):
        if len(replies) > 1:  # one log-likelihood for each choice
            picks, gold, n_choices = _choices(sample, scores)
    else:
        raw = sample.resps[0] if sample.resps else first
        raw = raw[0] if isinstance(raw, list) and raw else raw
        first = first[0] if isinstance(first, list) and len(first) == 1 else first
        output = raw if isinstance(raw, str) else None
        answer = first if isinstance(first, str) else None
        gold = None if sample.target is None else str(sample.target).rsplit("#### ", 1)[-1]
    unparsed = answer == "[invalid]" or (answer == "" and bool(output))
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
            content_hash=sample.doc_hash[:12] if sample.doc_hash else digest(doc) if doc else None,
            n_choices=n_choices,
            subject=subject if isinstance(subject, str) else None,
            extra=doc,
            line=line,
        )


def _choices(
    sample: _Sample, scores: dict[str, float | None]
) -> tuple[dict[str, str] | None, str | None, int | None]:
    """The letter picked under each metric, the right letter, and how many there were."""
    try:
        likelihoods = [float(reply[0]) for reply in sample.filtered_resps or ()]
    except (TypeError, ValueError, LookupError):
        return None, None, None
    count = len(likelihoods) // 2 if "acc_mutual_info" in scores else len(likelihoods)
    if not 1 < count <= len(_LETTERS) or not {"acc", "acc_norm"} & scores.keys():
        return None, None, None
    del likelihoods[count:]
    requests = sample.arguments.values() if isinstance(sample.arguments, dict) else ()
    texts = [str(request.arg_1).removeprefix(" ") for request in requests][:count]
    picks = {"acc": _LETTERS[likelihoods.index(max(likelihoods))]}
    if "acc_norm" in scores and len(texts) == count:
        normed = [value / (len(text) or 1) for value, text in zip(likelihoods, texts, strict=True)]
        picks["acc_norm"] = _LETTERS[normed.index(max(normed))]

    # The target is an index or a choice's text, and a digit could be either: the score tells.
    target = str(sample.target).strip()
    readings = [_LETTERS[int(target)]] if target in map(str, range(count)) else []
    if texts.count(target) == 1:
        readings.append(_LETTERS[texts.index(target)])
    right = scores.get("acc")
    if right is None:
        return picks, readings[0] if readings else None, count
    gold = next((letter for letter in readings if (letter == picks["acc"]) == (right == 1)), None)
    return picks, gold, count
