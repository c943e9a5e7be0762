"""Decoding the rows of a samples file, building as little of each as possible.

Prompts are most of a file and are never built. Metrics are top-level fields with any name, so the
row type is made to fit the file.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypedDict

import msgspec

from scorecheck.data.groupings import grouping_named
from scorecheck.io.files import jsonl
from scorecheck.io.files.document import Document
from scorecheck.io.files.source import Source
from scorecheck.io.harnesses.lm_eval.results import NEVER_AVERAGED
from scorecheck.io.options import ReadOptions

QUESTION_FIELDS = (
    "question", "Question", "problem", "query", "input", "prompt", "sentence", "goal", "ctx",
    "instruction", "text",
)  # fmt: skip
TRUTH = {"True": 1.0, "False": 0.0}  # 0.3 writes its scores as text
_NOT_SCORES = {"prompt_hash", "target_hash", "truth"}


class Request(msgspec.Struct, gc=False):
    arg_1: Any = None  # a choice's text; arg_0 is the prompt


class Sample(msgspec.Struct, gc=False):
    doc_id: int | str
    doc: dict[str, Any] | None = None
    target: Any = None
    arguments: dict[str, Request] | list[Any] | None = None
    resps: list[Any] | None = None
    filtered_resps: list[Any] | None = None
    filter: str | None = None
    metrics: list[str] | None = None
    doc_hash: str | None = None


# Some lines, their rows, and for each metric its name and the rows' attribute that holds it.
Batch = tuple[Iterable[int], Sequence[Sample], Sequence[tuple[str, str]]]


def batches(source: Source, metrics: Sequence[str], options: ReadOptions) -> Iterator[Batch]:
    if source.start.startswith("["):  # 0.3, and early 0.4
        with Document(source) as document:
            row_type, fields = _row_type([], {}, options)
            for row, record in enumerate(document.elements(), 1):
                if (names := _metrics_of(record, metrics)) != [name for name, _ in fields]:
                    row_type, fields = _row_type(names, {}, options)
                yield [row], [_from_array(record, row_type)], fields
        return
    names, done = list(metrics), 0
    while first := next((r for line, r in jsonl.records(source) if line > done), None):
        names = list(dict.fromkeys([*names, *_metrics_of(first, names)]))
        row_type, fields = _row_type(names, first, options)
        known = {*names, *NEVER_AVERAGED, *Sample.__struct_fields__}
        for lines, rows in jsonl.batches(source, msgspec.json.Decoder(row_type, strict=False)):
            start = sum(line <= done for line in lines) if lines and lines[0] <= done else 0
            end = next(
                (i for i in range(start, len(rows)) if not known.issuperset(rows[i].metrics or ())),
                len(rows),
            )
            yield lines[start:end], rows[start:end], fields
            done = max([done, *lines[end - 1 : end]])
            if end < len(rows):
                break  # a new metric: go on from this row with a wider type
        else:
            return


def _row_type(
    names: Sequence[str], first: dict[str, Any], options: ReadOptions
) -> tuple[type[Sample], list[tuple[str, str]]]:
    """``first`` is a row that shows what the file's rows have no need of."""
    names = [name for name in names if name not in {*NEVER_AVERAGED, *Sample.__struct_fields__}]
    fields = [(name, f"value_{index}") for index, name in enumerate(names)]
    own: list[Any] = [(field, Any, msgspec.UNSET) for _, field in fields]
    unread = []
    if is_likelihood((first.get("filtered_resps") or [None])[0]):
        # They are logged as text, which msgspec reads five times faster than float() does.
        own.append(("filtered_resps", list[tuple[float | None, Any]] | None, None))
        unread.append("resps")
        # Choices' texts matter for length-normalising, and for a target that is such a text.
        requests = first.get("arguments")
        labels = [r.get("arg_1") for r in requests.values()] if isinstance(requests, dict) else []
        lettered = all(isinstance(label, str) and label.strip().isalpha() for label in labels)
        if lettered and str(first.get("target")).isdigit() and "acc_norm" not in names:
            unread.append("arguments")
    elif first:
        unread.append("arguments")
    if first.get("doc_hash") and not options.whole:
        doc = first["doc"] if isinstance(first.get("doc"), dict) else {}
        units = [name for name in doc if grouping_named(name) == "unit"]
        wanted = dict.fromkeys([*QUESTION_FIELDS, "subject", *options.keep, *units], Any)
        own.append(("doc", TypedDict("Doc", wanted, total=False) | None, None))  # type: ignore[operator]
    own += [(field, Any, None) for field in unread]
    renamed = {field: name for name, field in fields} | {f: f"({f} is not read)" for f in unread}
    row_type: Any = msgspec.defstruct("Row", own, bases=(Sample,), rename=renamed)
    return row_type, fields


def is_likelihood(reply: object) -> bool:
    """A log-likelihood and whether it was the greedy choice, as opposed to generated text."""
    return (
        isinstance(reply, (tuple, list))
        and len(reply) == 2
        and reply[1] in ("False", "True", False, True)
    )


def _metrics_of(record: dict[str, Any], known: Sequence[str]) -> list[str]:
    if record.get("metrics"):
        return list(record["metrics"])
    return [
        key
        for key, value in record.items()
        if key not in {*Sample.__struct_fields__, *_NOT_SCORES, *NEVER_AVERAGED}
        and not re.fullmatch(r"(prompt|logit)_\d+", key)
        and (key in known or isinstance(value, int | float) or _is_written_score(value))
    ]


def _is_written_score(value: object) -> bool:
    return isinstance(value, str) and (value in TRUTH or value.replace(".", "", 1).isdecimal())


def _from_array(record: dict[str, Any], row_type: type[Sample]) -> Sample:
    sample = msgspec.convert(record, row_type)
    if "prompt_0" in record:  # 0.3: few-shot examples vary, but each prompt ends with its item
        sample.doc = {"prompt": str(record["prompt_0"]).rsplit("\n\n", 1)[-1]}
        sample.target = record.get("truth")
        replies = [value for key, value in record.items() if key.startswith("logit_")]
        sample.filtered_resps = [r if isinstance(r, str) else [r, False] for r in replies]
    return sample
