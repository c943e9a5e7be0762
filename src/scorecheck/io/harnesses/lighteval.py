"""lighteval.

A run is ``results/<model>/results_<time>.json`` and, if details were saved, one
``details/<model>/<time>/details_<task>_<time>.parquet`` for each task.
"""

import ast
import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import polars as pl

from scorecheck.core.errors import InputError
from scorecheck.data import Data
from scorecheck.io.files.document import whole
from scorecheck.io.files.source import Source
from scorecheck.io.harnesses.configuration import (
    DEFAULT,
    FILE_TIME,
    Json,
    decoding,
    file_time,
    fingerprint,
    iso_time,
    model_names,
)
from scorecheck.io.log import Log, digest, number
from scorecheck.io.options import ReadOptions
from scorecheck.io.reader import Reader

_AVERAGE = ":_average"
# For details with no results beside them, and early results, which give no directions.
_HIGHER_IS_BETTER = ("acc", "acc_norm", "em", "qem", "pem", "pqem", "f1", "extractive_match")
_LAYOUTS = ({"doc", "metric", "model_response"}, {"example", "full_prompt", "predictions"})
# Our name for a field: its flat column, then its struct and its name in that.
_FIELDS = {
    "id": (None, "doc", "id"),
    "query": ("example", "doc", "query"),
    "prompt": ("full_prompt", "model_response", "input"),
    "instruction": ("instruction", "doc", "instruction"),
    "choices": ("choices", "doc", "choices"),
    "gold": ("gold", "doc", None),
    "gold_index": ("gold_index", "doc", "gold_index"),
    "specific": ("specifics", "doc", "specific"),
    "replies": ("predictions", "model_response", "text"),
    "logprobs": (None, "model_response", "logprobs"),
    "tokens_in": ("input_tokens", "model_response", "input_tokens"),
    "tokens_out": ("cont_tokens", "model_response", "output_tokens"),
}
_NESTED = ("choices", "gold", "gold_index", "specific", "replies", "metrics")
_FRAMED = re.compile(r"(?:Question|Q): (.*?)\s*(?:\n ?A[.)] .*)?\n(?:Answer|A):\s*", re.DOTALL)
_DAMAGE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def _parts(task: str) -> tuple[str | None, str, int | None]:
    """The suite, name and number of shots in ``suite|name|5``. Newer versions have no suite."""
    parts = task.split("|")
    shots = int(parts.pop()) if len(parts) > 1 and parts[-1].isdecimal() else None
    return parts[0] if len(parts) > 1 else None, parts[-1], shots


def _plain(task: str) -> str:
    return re.sub(r"[\W_]+", "_", task)


class Results:
    """``written`` are the tasks that have details, as their files spell them."""

    def __init__(self, content: Json, written: Sequence[str]) -> None:
        self.content = content
        self.general: Json = content["config_general"] if content else {}
        # "all" is the mean of whatever was run, which is no benchmark.
        self.entries: dict[str, Json] = dict(content["results"]) if content else {}
        self.entries.pop("all", None)
        self.model: str | None = self.general.get("model_name")
        self.seeds = int(self.general.get("num_fewshot_seeds") or 1)
        self._names = Counter(_parts(t)[1] for t in {*self.entries, *map(self.task, written)})

    def task(self, written: str) -> str:
        """A file's task. Windows does not allow ``|`` and ``:`` in names, so they get replaced."""
        alike = [task for task in self.entries if _plain(task) == _plain(written)]
        return alike[0] if len(alike) == 1 else written

    def benchmark(self, task: str) -> str:
        """The bare name, unless the run holds it under two suites or numbers of shots."""
        name = _parts(task)[1]
        return name if self._names[name] == 1 else task

    def figures(self, task: str) -> dict[str, float]:
        return {
            metric: value
            for metric, value in (self.entries.get(task) or {}).items()
            if not metric.endswith("_stderr") and number(value) is not None
        }

    def declared(self, task: str, metric: str, field: str) -> Any:
        """A field of a metric's definition. A group of metrics has a value for each member."""
        config = self._config(task)
        for entry in config.get("metrics") or config.get("metric") or ():
            names = entry.get("metric_name") if isinstance(entry, dict) else None
            if metric in (names if isinstance(names, list) else [names]):
                value = entry.get(field)
                return value.get(metric) if isinstance(value, dict) else value
        return None

    def record(self, log: Log, only: set[str] | None) -> None:
        """Record the summaries of every task and group, or of ``only`` some tasks."""
        log.higher_is_better.update(dict.fromkeys(_HIGHER_IS_BETTER, True))
        for task in only or ():
            log.settings[self.benchmark(task)] = {"shots": _parts(task)[2]}
        for task in self.entries:
            members = self._members(task)
            if only is not None and not set(members or [task]) <= only:
                continue
            benchmark = self.benchmark(task)
            if not members:
                log.settings[benchmark] = self._settings(task)
            for metric, score in self.figures(task).items():
                having = [each for each in members if metric in self.figures(each)] or [task]
                # lighteval averages its tasks' errors, which overstates the error of their mean.
                errors = [number(self.entries[each].get(f"{metric}_stderr")) for each in having]
                known = [error for error in errors if error is not None]
                direction = self.declared(having[0], metric, "higher_is_better")
                log.report(
                    benchmark,
                    metric,
                    score,
                    se=math.hypot(*known) / len(known) if known == errors else None,
                    higher_is_better=direction if isinstance(direction, bool) else None,
                )
                if having != [task]:
                    log.groups += [
                        (benchmark, self.benchmark(each), metric, None, "tasks") for each in having
                    ]

    def _members(self, task: str) -> list[str]:
        suite, name, shots = _parts(task)
        if not name.endswith(_AVERAGE):
            return []
        wanted = (suite, name.removesuffix(_AVERAGE), shots)
        return [
            other
            for other in self.entries
            for own_suite, own_name, own_shots in [_parts(other)]
            if other != task and (own_suite, own_name.partition(":")[0], own_shots) == wanted
        ]

    def _config(self, task: str) -> Json:
        configs = self.content.get("config_tasks") or {}
        return configs.get(task) or configs.get(task.rpartition("|")[0]) or {}

    def _scoring(self, task: str) -> dict[str, Any]:
        """Newer versions log a metric as ``Class(option=value, ...)``.

        Each option is a part of the rubric by itself, since versions add options.
        """
        graders, rubric = {}, {}
        for metric in self.figures(task):
            logged = str(self.declared(task, metric, "sample_level_fn"))
            if not (call := re.fullmatch(r"(\w+)\((.*)\)", logged, re.DOTALL)):
                continue
            options = dict(re.findall(r"(\w+)=([^,()]*)", call[2]))
            if "short_judge_name" in options:
                name = options.pop("short_judge_name")
                graders[metric] = model_names([call[1] if name == "None" else name])
            rubric[metric] = digest(call[1])
            rubric |= {f"{metric}: {key}": fingerprint(value) for key, value in options.items()}
        return {"grader": graders or None, "rubric": rubric or None}

    def _settings(self, task: str) -> dict[str, Any]:
        """A task's settings. Only these fields are taken: a model's configuration holds its key."""
        config, model = self._config(task), self.general.get("model_config") or {}
        generation = (model or self.general).get("generation_parameters") or {}
        temperature, system = number(generation.get("temperature")), model.get("system_prompt")
        version = config.get("version", (self.content.get("versions") or {}).get(task))
        size = number(config.get("generation_size")) or 0
        own = {"max_tokens": size if size > 0 else None, "stop": config.get("stop_sequence")}
        decoded = decoding(generation, own)
        if not generation:  # early results hold only what the task sets
            decoded = {name: value for name, value in decoded.items() if value != DEFAULT}
        elif not temperature:
            decoded |= {"top_p": None, "top_k": None}
        return {
            **self._scoring(task),
            "shots": _parts(task)[2],
            "prompt": digest(config["prompt_function"]) if "prompt_function" in config else None,
            "system_prompt": (digest(system) if system else "none") if model else None,
            **decoded,
            "sampled": bool(temperature),
            "task_version": None if version is None else str(version),
            "precision": model.get("dtype") or self.general.get("model_dtype"),
        }


def _is_details(source: Source) -> bool:
    """Parquet keeps its columns' names at its end, so that much more is read."""
    if not source.head.startswith(b"PAR1"):
        return False
    if source.packing and not source.name.startswith("details_"):
        return False
    try:
        with source.seekable() as file:
            columns = set(pl.scan_parquet(file).collect_schema())
    except _DAMAGE:
        return False  # the table reader says what is wrong with it
    return any(layout <= columns for layout in _LAYOUTS)


def _read_details(log: Log, source: Source, task: str, results: Results) -> None:
    """A details file has flat columns, or the three structs of newer versions."""
    frame = _load(source, list(results.figures(task)), prompts=log.options.replies)
    scores = _scores(frame["metrics"], task, results)
    log.reading(source)
    benchmark = results.benchmark(task)
    seen: Counter[tuple[str, str]] = Counter()
    items: dict[tuple[str, str, int], str] = {}
    ids: Counter[str] = Counter()
    for index, row in enumerate(frame.drop("metrics").iter_rows(named=True) if scores else ()):
        row = {name: _parsed(value) if name in _NESTED else value for name, value in row.items()}
        content = digest([row.get("query"), sorted(map(str, row.get("choices") or ()))])
        name = str(row.get("id") or "") or content
        # Each few-shot seed asks every question again. Any other twin is an item of its own.
        twin, repeat = divmod(seen[name, content], results.seeds)
        seen[name, content] += 1
        if (name, content, twin) not in items:
            ids[name] += 1
            items[name, content, twin] = name if ids[name] == 1 else f"{name}#{ids[name]}"
        about, pick, right = _about(row)
        extracted = about.get("answer")
        for metric, values in scores.items():
            # A normalised accuracy may pick another choice, which is not logged.
            agrees = metric == "acc" and pick is not None and (pick in right) == values[index]
            about["answer"] = _letter(pick) if agrees else extracted
            log.respond(
                benchmark,
                items[name, content, twin],
                {metric: values[index]},
                repeat=str(repeat + 1),
                content_hash=content,
                line=index + 1,
                **about,
            )


def _load(source: Source, metrics: list[str], *, prompts: bool) -> pl.DataFrame:
    """The fields that are needed. Tokens and logits, most of the file, are not kept."""
    try:
        with source.seekable() as file:
            scan = pl.scan_parquet(file)
            schema = scan.collect_schema()
            columns = []
            for ours, (flat, outer, inner) in _FIELDS.items():
                struct = schema.get(outer)
                fields = struct.to_schema() if isinstance(struct, pl.Struct) else {}
                if inner in fields:
                    column, dtype = pl.col(outer).struct.field(inner), fields[inner]
                elif flat and flat in schema:
                    column, dtype = pl.col(flat), schema[flat]
                else:
                    continue
                if ours == "prompt" and not prompts:
                    continue
                if not ours.startswith("tokens"):
                    columns.append(column.alias(ours))
                elif isinstance(dtype, pl.List):
                    columns.append(_count(column, dtype).alias(ours))
            held = next((name for name in ("metric", "metrics") if name in schema), None)
            # The earliest files have a column for each metric.
            loose = [name for name in metrics or ["acc", "acc_norm"] if name in schema]
            if not held and not loose:
                raise KeyError("metrics")
            columns.append((pl.col(held) if held else pl.struct(loose)).alias("metrics"))
            return scan.select(columns).collect(engine="streaming")
    except _DAMAGE as error:
        raise InputError(
            f"The Parquet file is cut off or damaged ({str(error).splitlines()[0][:100]}).",
            "Write or fetch it again.",
            source,
        ) from None


def _count(column: pl.Expr, dtype: pl.List) -> pl.Expr:
    """The number of values in lists of any depth."""
    if isinstance(dtype.inner, pl.List):
        return column.list.eval(_count(pl.element(), dtype.inner)).list.sum()
    return column.list.len()


def _parsed(value: Any) -> Any:
    """Some versions write lists and dictionaries as Python text."""
    if not isinstance(value, str):
        return value
    if value.startswith("{"):
        value = re.sub(r"(?<=: )np\.\w+\(([^()]*)\)", r"\1", value)
        value = re.sub(r"(?<=: )nan(?=[,}])", "None", value)
    try:
        return ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return None


def _scores(column: pl.Series, task: str, results: Results) -> dict[str, list[float | None]]:
    """The per-item values that are scores, and not the inputs of a figure such as corpus BLEU."""
    rows: list[Mapping[str, Any]] = [_parsed(value) or {} for value in column.to_list()]
    figures, scores = results.figures(task), {}
    for metric in dict.fromkeys(name for row in rows for name in row):
        given = [row.get(metric) for row in rows]
        if not all(value is None or isinstance(value, int | float) for value in given):
            continue
        values = [number(value) for value in given]
        known = [value for value in values if value is not None]
        averaged = results.declared(task, metric, "corpus_level_fn") in (None, "mean")
        if known and (averaged or abs(sum(known) / len(known) - figures.get(metric, 1e99)) < 1e-6):
            scores[metric] = values
    return scores


def _about(row: Json) -> tuple[dict[str, Any], int | None, list[int]]:
    """What a row says of its reply; then the likeliest choice, and the right ones."""
    specific = row.get("specific")
    specific = specific if isinstance(specific, dict) else {}
    choices, replies = row.get("choices") or [], row.get("replies") or []
    index = row.get("gold_index")
    indices: list[Any] = index if isinstance(index, list) else [index]
    right = [int(i) for i in indices if i in range(len(choices))]
    about: dict[str, Any] = {"question": _question(row, specific), "extra": specific}
    if isinstance(subject := specific.get("subject"), str):
        about["subject"] = subject
    about |= {"prompt": row.get("prompt"), "key_text": str(choices[right[0]]) if right else None}
    first = _innermost(replies)
    is_choice = len(choices) > 1 and len(right) == 1
    if is_choice:
        about |= {"n_choices": len(choices), "gold": _letter(right[0])}
    if isinstance(first, str):
        golds = row.get("gold") or [choices[i] for i in right]
        extracted = specific.get("extracted_predictions")
        about |= {
            "output": first,
            "logged": len(replies) if isinstance(replies, list) and first is replies[0] else 1,
            "gold": None,
            "all_gold": [g for gold in golds for g in (gold if isinstance(gold, list) else [gold])],
            "answer": str(extracted[0]) if extracted else None,
            "unparsed": extracted == [],
            "tokens": (row.get("tokens_in") or 0) + (row.get("tokens_out") or 0) or None,
        }
        return about, None, right
    likelihoods = [number(_innermost(each)) for each in row.get("logprobs") or replies]
    known = [value for value in likelihoods[: len(choices)] if value is not None]
    picked = is_choice and len(known) == len(choices)
    return about, known.index(max(known)) if picked else None, right


def _question(row: Json, specific: Json) -> str | None:
    if isinstance(question := specific.get("question"), str):
        return question
    query = str(row.get("query") or "").removeprefix(row.get("instruction") or "").strip()
    framed = _FRAMED.fullmatch(query) if query.endswith(("Answer:", "A:")) else None
    return framed[1] if framed else query or None


def _innermost(value: Any) -> Any:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return value


def _letter(index: int | None) -> str | None:
    if index is None:
        return None
    return ascii_uppercase[index] if index < len(ascii_uppercase) else str(index + 1)


def _is_results(source: Source) -> bool:
    return source.start.startswith("{") and source.has("config_general")


def _matches(source: Source) -> bool:
    return _is_results(source) or _is_details(source)


def _mirrors(folder: Path, name: str, other: str) -> Iterator[Path]:
    """A folder, and its counterparts under ``other`` where it lies under ``name``."""
    yield folder
    for index in reversed(range(len(folder.parts))):
        if folder.parts[index] == name:
            yield Path(*folder.parts[:index], other, *folder.parts[index + 1 :])


def _results_of(source: Source) -> Path | None:
    if time := file_time(source):
        folder = source.path.resolve().parent
        for place in (folder, *_mirrors(folder.parent, "details", "results")):
            if found := min(place.glob(f"results_{time}.json*"), default=None):
                return found.resolve()
    return None


def _details_of(source: Source) -> list[Path]:
    time = file_time(source)
    for place in _mirrors(source.path.resolve().parent, "results", "details") if time else ():
        for folder in (place / str(time), place):
            if found := sorted(folder.glob(f"details_*_{time}.parquet*")):
                return found
    return []


def _run_of(source: Source) -> Hashable:
    if _is_results(source):
        return source.path.resolve()
    return _results_of(source) or (source.path.parent, file_time(source) or source.name)


def _named_model(source: Source) -> str:
    """Details do not name their model; the folders between ``details`` and the time do."""
    parts = source.path.resolve().parent.parts
    if file_time(source) is None:
        return source.stem
    parts = parts[:-1] if parts[-1] == file_time(source) else parts
    starts = [index for index, part in enumerate(parts[:-1]) if part == "details"]
    return "/".join(parts[starts[-1] + 1 :]) if starts else parts[-1]


def _read(sources: Sequence[Source], options: ReadOptions) -> Data:
    files = [source for source in sources if not _is_results(source)]
    summary = next(filter(_is_results, sources), None)
    only_these = summary is None
    if summary is None and (path := _results_of(files[0])):
        summary = files[0].sibling(path)
    elif summary and not files:
        files = [summary.sibling(path) for path in _details_of(summary)]

    main = summary or files[0]
    written = [FILE_TIME.sub("", file.stem).removeprefix("details_") for file in files]
    results = Results(whole(summary) if summary else {}, written)
    time = file_time(main)
    model = results.model or _named_model(main)
    log = Log(main, options, harness="lighteval", model=model, run=f"{model}/{time or main.stem}")
    log.started = time and iso_time(time)
    tasks = [results.task(name) for name in written]
    for task, file in zip(tasks, files, strict=True):
        _read_details(log, file, task, results)
    results.record(log, only=set(tasks) if only_these else None)
    return log.data()


READER = Reader("lighteval", _matches, _read, _run_of)
