"""AlpacaEval's ``annotations.json``: a judge's preference between a baseline and a model."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from scorecheck.core.errors import InputError, NoResults
from scorecheck.data import Data
from scorecheck.data.schema import VOTES, WINNERS
from scorecheck.io.files import jsonl
from scorecheck.io.files.document import Document
from scorecheck.io.files.source import Source
from scorecheck.io.harnesses.configuration import model_names
from scorecheck.io.log import Log, digest, number, question_digest
from scorecheck.io.options import ReadOptions
from scorecheck.io.reader import Reader

_BENCHMARK = "AlpacaEval"
_BOARD = "leaderboard.csv"
_VOTE = (
    "model_a", "model_b", "winner", "preference", "order_known", "item", "judge", "length_a",
    "length_b", "subject",
)  # fmt: skip
_OUTPUTS = ("model_outputs.json", "reference_outputs.json")


def _is_annotations(source: Source) -> bool:
    return source.has("instruction", "output_1", "output_2", "preference") and (
        source.has("generator_2") or source.has("annotator")
    )


def _annotations_near(source: Source) -> Path | None:
    """The verdicts that a file of outputs or a leaderboard accompanies."""
    is_outputs = source.name in _OUTPUTS and source.has("instruction", "output")
    if not is_outputs and not (source.name == _BOARD and "n_wins_base" in source.start):
        return None
    folder = source.path.parent
    found = [*folder.glob("annotations.json*"), *folder.glob("*/annotations.json*")]
    return min(found, default=None)


def _matches(source: Source) -> bool:
    return _is_annotations(source) or _annotations_near(source) is not None


def _run_of(source: Source) -> Hashable:
    return _annotations_near(source) or source.path


def _read(sources: Sequence[Source], options: ReadOptions) -> Data:
    source = next(filter(_is_annotations, sources), None)
    if source is None and sources[0].name == _BOARD:  # asked for by name, it is a table
        from scorecheck.io import tabular

        return tabular.READER.read_run(sources, options)
    if source is None:
        raise NoResults("It holds replies, not verdicts.", "Pass annotations.json.", sources[0])
    logs: dict[str, Log] = {}
    votes = []
    judged: dict[str, set[tuple[str, str]]] = defaultdict(set)  # baselines and judges, by model
    seen: Counter[tuple[str, str, str]] = Counter()
    for line, record in _records(source):
        if (name := record.get("generator_2") or record.get("generator")) is None:
            raise NoResults(
                "These verdicts do not name the model that was judged (generator_2).",
                "Pass the annotations.json of a results folder, not a judge's cache.",
                f"{source}, row {line}",
            )
        if (model := str(name)) not in logs:
            run = f"{source.path.resolve().parent.name}/{source.stem}/{model}"
            logs[model] = Log(source, options, harness="AlpacaEval", model=model, run=run)
        baseline = record.get("generator_1") or "an unnamed baseline"
        judge = record.get("annotator") or "an unnamed judge"
        variant = f"against {baseline}, judged by {judge}"
        judged[model].add((str(baseline), str(judge)))
        if not isinstance(record.get("instruction"), str):
            where = f"{source}, row {line}"
            raise InputError("The row has no instruction.", "Mend or remove it.", where)
        item = question_digest(record["instruction"])
        seen[model, variant, item] += 1
        if (count := seen[model, variant, item]) > 1:
            item = f"{item}#{count}"
        score, reply = _score(record.get("preference")), record.get("output_2")
        votes.append(_vote(record, model, baseline, item, score))
        logs[model].respond(
            _BENCHMARK,
            item,
            {"win_rate": score},
            variant=variant,
            output=reply if isinstance(reply, str) else None,
            error=_no_verdict(record.get("preference")) if score is None else None,
            fault="grader" if score is None else None,
            question=record["instruction"],
            subject=record.get("dataset"),
            extra={
                "judge_cost": record.get("price_per_example"),
                "judge_latency": record.get("time_per_example"),
            },
            line=line,
        )
    for model, log in logs.items():
        log.higher_is_better["win_rate"] = True
        if len(judged[model]) == 1:  # the baseline's replies are what a reply is marked against
            ((baseline, judge),) = judged[model]
            log.settings[_BENCHMARK] = {"grader": model_names([judge]), "rubric": digest(baseline)}
    frame = pl.DataFrame(votes, {name: VOTES[name] for name in _VOTE}, orient="row")
    return Data.merge([*(log.data() for log in logs.values()), Data(votes=frame)])


def _vote(
    record: Mapping[str, Any], model: str, baseline: object, item: str, score: float | None
) -> tuple[Any, ...]:
    winner = None if score is None else WINNERS[2 if score == 0.5 else score > 0.5]
    lengths = (len(t) if isinstance(t := record.get(f"output_{n}"), str) else None for n in "12")
    judge, subject = (
        None if (v := record.get(k)) is None else str(v) for k in ("annotator", "dataset")
    )
    return str(baseline), model, winner, score, False, item, judge, *lengths, subject


def _records(source: Source) -> Iterator[tuple[int, Mapping[str, Any]]]:
    if source.start.startswith("{"):
        yield from jsonl.records(source)
        return
    with Document(source) as document:
        yield from enumerate(document.elements(), 1)
        document.finish()


def _score(preference: object) -> float | None:
    """1 is the baseline's win and 2 the model's. A draw is 1.5 or, in older files, 0."""
    if isinstance(preference, str):
        try:
            preference = float(preference)
        except ValueError:
            return None
    if (value := number(preference)) is None or isinstance(preference, bool):
        return None
    return 0.5 if value == 0 else value - 1 if 1 <= value <= 2 else None


def _no_verdict(preference: object) -> str:
    if preference is None or preference != preference:
        return "The judge gave no verdict."
    return f"The preference {preference!r} is neither 0 nor between 1 and 2."


READER = Reader("AlpacaEval", _matches, _read, _run_of)
