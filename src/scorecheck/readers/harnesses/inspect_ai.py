"""Inspect logs: ``.eval`` archives and ``.json`` documents."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypedDict

import msgspec

from scorecheck.errors import InputError, NoResults
from scorecheck.readers.files import jsonl, limits
from scorecheck.readers.files.document import Document
from scorecheck.readers.files.source import Source
from scorecheck.readers.log import Log, digest, figure, number
from scorecheck.readers.options import ReadOptions
from scorecheck.readers.reader import Reader
from scorecheck.tables import Data
from scorecheck.tables.data import Notice

Json = Mapping[str, Any]

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_SAMPLE = re.compile(r"samples/.*_epoch_\d+(\.json|/sample\.json)", re.DOTALL)
_NOT_SCORES = re.compile(r"(^|_)(stderr|std|var|ci|ci_lower|ci_upper)$")


class _Sample(TypedDict, total=False):
    """Messages and events are most of a sample, and are skipped without being built."""

    id: Any
    epoch: Any
    input: Any
    choices: Any
    target: Any
    output: Any
    scores: Any
    metadata: Any
    model_usage: Any
    total_time: Any
    error: Any
    limit: Any


class _Header(TypedDict, total=False):
    status: Any
    eval: Any
    plan: Any
    results: Any


def _matches(source: Source) -> bool:
    if source.head.startswith(b"PK\x03\x04"):
        return source.suffix == ".eval" or b"_journal/" in source.head or b"_epoch_" in source.head
    return source.has("eval", "task") and bool(re.search(r'"eval"\s*:\s*\{', source.start))


def _read(sources: Sequence[Source], options: ReadOptions) -> Data:
    (source,) = sources
    header: dict[str, Any] = {}
    zipped = source.head.startswith(b"PK")
    run = _Run(Log(source, options, harness="Inspect", model="", run=source.name), header)
    for sample in (_from_archive if zipped else _from_document)(source, header):
        run.add(sample)
    return run.finish()


def _from_archive(source: Source, header: dict[str, Any]) -> Iterator[Json]:
    from scorecheck.readers.files.archive import Archive

    def member(name: str, decoder: msgspec.json.Decoder[Any]) -> Any:
        try:
            return jsonl.decode(archive.read(name), decoder)
        except RecursionError:
            raise limits.too_deep(source) from None
        except (ValueError, msgspec.DecodeError) as error:
            where = f"{source}, member {name}"
            raise InputError(
                f"This is not valid JSON ({error}).", "Fetch it again.", where
            ) from None

    with source.seekable() as file:
        archive = Archive(source, file)
        samples = [name for name in archive.members if _SAMPLE.fullmatch(name)]
        if archive.cut:
            source.cut_off(len(samples))
        start = next(
            (n for n in ("header.json", "_journal/start.json") if n in archive.members), ""
        )
        if not start:
            raise InputError("The archive holds no Inspect header.", "Check the file.", source)
        header.update({"status": "started"}, **member(start, msgspec.json.Decoder(_Header)))
        decoder = msgspec.json.Decoder(_Sample)
        for name in samples:
            sample = member(name, decoder)
            if (metadata := name.replace("/sample.json", "/metadata.json")) != name and (
                metadata in archive.members
            ):
                sample["metadata"] = member(metadata, jsonl.ANY)
            yield sample


def _from_document(source: Source, header: dict[str, Any]) -> Iterator[Json]:
    early = []  # only where the keys were reordered
    with Document(source) as document:
        for key in document.keys():  # noqa: SIM118
            if key == "samples" and "eval" in header:
                yield from document.elements()
            elif key == "samples":
                early = list(document.elements())
            else:
                header[key] = document.value()
    yield from early


class _Run:
    def __init__(self, log: Log, header: Json) -> None:
        self.log, self.header = log, header
        self.owners: dict[str, str] = {}  # a metric's name -> its scorer
        self.metrics: dict[str, None] = {}
        self.unscored: list[Json] = []
        self.unreadable: Counter[str] = Counter()

    @property
    def task(self) -> str:
        return str(self.header["eval"]["task"])

    def name(self, scorer: str, key: str) -> str:
        """A dictionary score's metric is named by its key, unless another scorer has that key."""
        return key if self.owners.setdefault(key, scorer) == scorer else f"{scorer}/{key}"

    def add(self, sample: Json) -> None:
        if not sample.get("scores"):
            # Which metrics it lacks is known only at the end.
            self.unscored.append({key: sample.get(key) for key in _Sample.__annotations__})
        for scorer, score in (sample.get("scores") or {}).items():
            value = score.get("value")
            if isinstance(value, list):
                value = {f"{scorer}/{index}": part for index, part in enumerate(value)}
            parts = value if isinstance(value, dict) else {scorer: value}
            scores = {self.name(scorer, key): self.to_float(part) for key, part in parts.items()}
            self.metrics.update(dict.fromkeys(scores))
            self.respond(sample, scores, score)

    def to_float(self, value: object) -> float | None:
        if not isinstance(value, str):
            return number(value)
        if (grade := _GRADES.get(value, _WORDS.get(value.lower()))) is not None:
            return grade
        try:
            return number(float(value))
        except ValueError:
            self.unreadable[value[:30]] += 1
            return None

    def respond(self, sample: Json, scores: Mapping[str, float | None], score: Json) -> None:
        spec, output = self.header["eval"], sample.get("output") or {}
        choice = (output.get("choices") or [{}])[0]
        message = choice.get("message") or {}
        reply = _text(message.get("content")) if message else output.get("completion")
        if not reply and (message.get("tool_calls") or not message):
            reply = None  # an agent's last turn, or no model call at all
        question, options = _text(sample.get("input")), sample.get("choices")
        metadata = sample.get("metadata") or {}
        target = sample.get("target")
        usage = (
            (sample.get("model_usage") or {}).get(spec.get("model")) or output.get("usage") or {}
        )
        answer, reason = score.get("answer"), score.get("reason")
        unparsed = (
            reason == "invalid_response_format"
            or (score.get("value") in ("I", "N") and answer == "")
            or (score.get("value") == "N" and not answer)
            or str(score.get("explanation")).startswith(("Answer not found", "Scoring pattern not"))
        )
        error = (sample.get("error") or output.get("error")) or None
        if error is None and reason in ("grader_failed", "scoring_failed"):
            error = reason
        cluster = metadata.get(_cluster_key(self.header))
        self.log.respond(
            self.task,
            str(sample["id"]),
            scores,
            repeat=str(sample.get("epoch") or 1),
            output=reply,
            answer=answer.strip() or None if isinstance(answer, str) else None,
            gold=(", ".join(target) if isinstance(target, list) else str(target or "")).strip()
            or None,
            unparsed=unparsed,
            finish_reason="limit" if sample.get("limit") else choice.get("stop_reason"),
            error=error and str(error.get("message") if isinstance(error, dict) else error),
            question=question,
            # Sorted, since a task may shuffle the options for each run.
            content_hash=digest([question, sorted(map(str, options or ()))]) if question else None,
            n_choices=len(options) if options and not isinstance(target, list) else None,
            subject=None if metadata.get("subject") is None else str(metadata["subject"]),
            cluster=None if cluster is None else str(cluster),
            tokens=figure(usage.get("total_tokens")),
            cost=figure(usage.get("total_cost")),
            latency=figure(sample.get("total_time")),
            extra=metadata,
        )

    def finish(self) -> Data:
        log, spec = self.log, self.header["eval"]
        reported = (self.header.get("results") or {}).get("scores") or []
        if not self.metrics and not reported:
            failed = sum(bool(sample["error"]) for sample in self.unscored)
            raise NoResults(
                f"This Inspect log holds no scores (status {self.header.get('status')}, "
                f"{len(self.unscored)} samples, {failed} of them errors).",
                "Score it with `inspect score`, or finish it with `inspect eval-retry`.",
                log.source,
            )
        for sample in self.unscored:
            self.respond(sample, dict.fromkeys(self.metrics), {})
        for entry in reported:
            self.report(entry)
        log.model, log.started = str(spec["model"]), str(spec.get("created"))[:19]
        log.version = (spec.get("packages") or {}).get("inspect_ai")
        log.status = self.header.get("status")
        log.settings[self.task] = _settings(self.header)
        if self.unreadable:
            log.source.notices.append(
                Notice(
                    "unreadable_scores",
                    f"{self.unreadable.total()} scores in {log.source.name} are not numbers or "
                    f"grades (such as {next(iter(self.unreadable))!r}), and count as missing.",
                    "Have the scorer return C, P, I, N or a number.",
                    serious=True,
                )
            )
        return log.data()

    def report(self, entry: Json) -> None:
        """The header's figures. The mean goes under the scorer's name; the rest keep theirs."""
        figures = {name: metric.get("value") for name, metric in entry["metrics"].items()}
        scorer = str(entry.get("scorer") or entry["name"])
        name = self.name(scorer, str(entry["name"]))
        reducer = entry.get("reducer") or next(iter(self.reducers()), "mean")
        epochs = figure((self.header["eval"].get("config") or {}).get("epochs")) or 1
        if reducer != "mean" and epochs > 1:
            name = f"{name}/{reducer}"  # a different quantity from the mean over epochs
        done = (figure(self.header["results"].get("completed_samples")) or 0) / epochs
        n = entry.get("scored_samples") or (done if done and done % 1 == 0 else None)
        main = next((key for key in ("accuracy", "mean") if key in figures), None)
        for key, value in figures.items():
            if key == main:
                self.log.report(self.task, name, value, se=figures.get("stderr"), n=n)
            elif main is None and not _NOT_SCORES.search(key):
                se = figures.get(f"{key.removesuffix('_acc')}_stderr")
                self.log.report(self.task, self.name(name, key), value, se=se)

    def reducers(self) -> list[str]:
        return list((self.header["eval"].get("config") or {}).get("epochs_reducer") or [])


def _text(content: object) -> str | None:
    """The words of a message, or of the user's messages. Reasoning is not part of a reply."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else None
    parts = [
        _text(part.get("content")) if "role" in part else part.get("text")
        for part in content
        if part.get("role", "user") == "user"
    ]
    return "\n".join(part for part in parts if part)


def _cluster_key(header: Json) -> str | None:
    """The metadata field by which the task asked for clustered errors."""
    for scorer in header["eval"].get("scorers") or ():
        metrics = scorer.get("metrics")
        for metric in metrics if isinstance(metrics, list) else ():
            if isinstance(key := (metric.get("options") or {}).get("cluster"), str):
                return key
    return None


def _by_a_model(scorer: Any) -> bool:
    names = [scorer.get("name"), *(scorer.get("options") or ())] if isinstance(scorer, dict) else []
    return any(word in str(name) for name in names for word in ("model", "grader", "judge"))


def _settings(header: Json) -> dict[str, Any]:
    spec, plan = header["eval"], header.get("plan") or {}
    generation = {**(spec.get("model_generate_config") or {}), **(plan.get("config") or {})}
    # Versions differ in whether they log the defaults that a solver was not given.
    steps = [
        (step.get("solver"), {k: v for k, v in (step.get("params") or {}).items() if v})
        for step in plan.get("steps") or ()
    ]
    for name in ("temperature", "top_p", "max_tokens"):
        if (
            isinstance(generation.get(name), str)
            and (value := figure(generation[name])) is not None
        ):
            generation[name] = int(value) if name == "max_tokens" else value
    system = generation.get("system_message")
    return {
        "prompt": digest(steps),
        "system_prompt": digest(system) if system else "none",
        "task_arguments": digest(spec.get("task_args") or {}),
        "task_version": str(spec.get("task_version", 0)),
        "max_tokens": generation.get("max_tokens", "default"),
        "stop": generation.get("stop_seqs"),
        "temperature": generation.get("temperature", "default"),
        "top_p": generation.get("top_p"),
        "model_graded": any(map(_by_a_model, spec.get("scorers") or ())) or None,
        "seed": generation.get("seed"),
        "reasoning_effort": generation.get("reasoning_effort"),
        "sampled": generation.get("temperature") != 0,  # providers sample unless told not to
    }


READER = Reader("Inspect", _matches, _read)
