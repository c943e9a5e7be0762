"""An lm-eval results file: the model, its summary figures, groups and settings."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from scorecheck.readers.log import Log, digest, figure, number
from scorecheck.tables.data import Notice
from scorecheck.wording import listing

Content = Mapping[str, Any]

_BOOKKEEPING = {"alias", "name", "sample_len", "sample_count", "samples", " "}
# Their per-item values are terms of a formula, not scores.
NEVER_AVERAGED = {"perplexity", "ppl", "word_perplexity", "byte_perplexity", "bits_per_byte"}


def model_name(content: Content) -> str | None:
    """The model's name. ``model_args`` may hold an API key, so only known parts are taken."""
    arguments = _arguments((content.get("config") or {}).get("model_args"))
    parts = ("peft", "delta", "pretrained", "model", "path", "engine")
    name = content.get("model_name") or next((arguments[k] for k in parts if k in arguments), None)
    return str(name) if name else None


def metrics(content: Content, task: str) -> list[str]:
    return list(dict.fromkeys(metric for metric, _ in _figures(content, task)))


def filters(content: Content, task: str) -> list[str | None]:
    """The task's filters in the order that the harness wrote their rows."""
    return list(dict.fromkeys(variant for _, variant in _figures(content, task)))


def not_averaged(content: Content) -> Iterator[tuple[str, str]]:
    for task, config in (content.get("configs") or {}).items():
        for entry in config.get("metric_list") or []:
            if entry.get("aggregation") not in (None, "mean", "nanmean"):
                yield task, str(entry.get("metric"))


def read(log: Log, content: Content, only: set[str] | None) -> None:
    """Record the summaries of every task and group, or of ``only`` some tasks."""
    log.version = content.get("lm_eval_version")
    for task in only or ():
        log.settings[task] = {}
    for name, entry in content.get("results", {}).items():
        members = _leaves(content, name, ())
        if only is not None and not set(members) <= only:
            continue
        if members == [name]:
            log.settings[name] = _settings(content, name)
        directions = (content.get("higher_is_better") or {}).get(name) or {}
        for (metric, variant), score in _figures(content, name).items():
            having = [task for task in members if (metric, variant) in _figures(content, task)]
            sizes = [_size(content, task) for task in having]
            log.report(
                name,
                metric,
                score,
                variant=variant,
                se=entry.get(f"{metric}_stderr" + (f",{variant}" if variant else "")),
                n=sum(sizes) if all(sizes) and sizes else None,
                higher_is_better=directions.get(metric),
            )
            if members != [name] and having:
                means = [_figures(content, task)[metric, variant] for task in having]
                if average := _average(score, means, sizes):
                    log.groups += [(name, task, metric, variant, average) for task in having]


def _figures(content: Content, name: str) -> dict[tuple[str, str | None], float]:
    found = ((key, figure(value)) for key, value in _entries(content, name).items())
    return {key: value for key, value in found if value is not None}


def _entries(content: Content, name: str) -> dict[tuple[str, str | None], object]:
    entries: dict[tuple[str, str | None], object] = {}
    for key, value in (content.get("results", {}).get(name) or {}).items():
        metric, _, variant = key.partition(",")
        if key not in _BOOKKEEPING and not metric.endswith("_stderr"):
            entries[metric, variant or None] = value
    return entries


def unreadable(content: Content, only: set[str] | None, file: str) -> Notice | None:
    """Names the figures that are no numbers, such as a NaN."""
    lost = [
        f"{metric} on {name} is {json.dumps(value):.20}"
        for name in content.get("results", {})
        if only is None or name in only
        for (metric, _), value in _entries(content, name).items()
        if figure(value) is None and not isinstance(value, list | dict)
    ]
    if not lost:
        return None
    message = f"In {file}, {len(lost):,} score(s) are no numbers and are left out: {listing(lost)}."
    return Notice("unreadable_scores", message, "Check that those tasks ran.", serious=True)


def _leaves(content: Content, name: str, above: tuple[str, ...]) -> list[str]:
    children = (content.get("group_subtasks") or {}).get(name)
    if not children or name in above:
        return [name]
    found = (leaf for child in children for leaf in _leaves(content, child, (*above, name)))
    return list(dict.fromkeys(found))


def _size(content: Content, task: str) -> float:
    """The number of items scored; zero where the file does not say."""
    entry = content["results"][task]
    effective = ((content.get("n-samples") or {}).get(task) or {}).get("effective")
    return figure(entry.get("sample_len") or entry.get("samples") or effective) or 0.0


def _average(score: float, means: list[float], sizes: list[float]) -> str | None:
    """How a group was averaged. The file does not say, so see which way gives its figure."""
    by_task = abs(sum(means) / len(means) - score)
    if not all(sizes):
        return "tasks" if by_task < 1e-9 else "items"
    by_item = abs(sum(m * n for m, n in zip(means, sizes, strict=True)) / sum(sizes) - score)
    if min(by_item, by_task) > 1e-3:
        return None  # something else: the summary stands as a benchmark of its own
    return "items" if by_item <= by_task + 1e-12 else "tasks"


def _settings(content: Content, task: str) -> dict[str, Any]:
    run = content.get("config") or {}
    config = (content.get("configs") or {}).get(task) or {}
    generation = {
        **_arguments(config.get("generation_kwargs")),
        **_arguments(run.get("gen_kwargs")),
    }
    temperature = number(generation.get("temperature"))
    sampled = generation.get("do_sample", bool(temperature)) and temperature != 0
    prompt = [config.get(key) for key in ("description", "doc_to_text", "doc_to_choice")]
    system = content.get("system_instruction")
    version = (content.get("versions") or {}).get(task)
    return {
        "shots": (content.get("n-shot") or {}).get(task, run.get("num_fewshot")),
        "prompt": _fingerprint(prompt) if config else None,
        "answer_extraction": _fingerprint(config.get("filter_list")) if config else None,
        "system_prompt": (digest(system) if system else "none") if config else None,
        "chat_template": bool(content["chat_template"]) if "chat_template" in content else None,
        "max_tokens": generation.get("max_gen_toks", generation.get("max_new_tokens")),
        "stop": generation.get("until"),
        "temperature": (temperature if sampled else 0.0) if generation else None,
        "top_p": generation.get("top_p") if sampled else None,
        "sampled": bool(sampled) and config.get("repeats", 1) == 1,
        "seed": run.get("torch_seed") if sampled else None,
        "task_version": None if version is None else str(version).removesuffix(".0"),
        "precision": run.get("model_dtype"),
    }


def _fingerprint(value: object) -> str:
    """Functions are logged with their memory address, which changes from run to run."""
    return digest(re.sub(r" at 0x[0-9a-f]+", "", repr(value)))


def _arguments(value: object) -> dict[str, Any]:
    """Options as a mapping. Older versions log the ``a=1,b=2`` text that the user typed."""
    if isinstance(value, dict):
        return value
    found: dict[str, Any] = {}
    for part in value.split(",") if isinstance(value, str) else ():
        name, _, text = part.strip().partition("=")
        plain = re.fullmatch(r"True|False|-?(0|[1-9]\d{0,15})(\.\d+)?", text.title())
        found[name] = ast.literal_eval(plain[0]) if plain else text
    return found
