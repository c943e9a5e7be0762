"""An lm-eval results file: the model, its summary figures, groups and settings."""

import json
from collections.abc import Iterator

from scorecheck.io.harnesses.lm_eval.settings import Content, arguments, settings
from scorecheck.io.log import Log, figure

_BOOKKEEPING = {"alias", "name", "sample_len", "sample_count", "samples", " "}
# Their per-item values are terms of a formula, not scores.
NEVER_AVERAGED = {"perplexity", "ppl", "word_perplexity", "byte_perplexity", "bits_per_byte"}
# The harness's own metrics, for logs that do not give directions: 0.3, and samples alone.
_HIGHER_IS_BETTER = {
    **dict.fromkeys(("acc", "acc_all", "acc_bytes", "acc_mutual_info", "acc_norm"), True),
    **dict.fromkeys(("bleu", "chrf", "em", "exact_match", "f1", "mc1", "mc2", "mcc"), True),
    **dict.fromkeys((*NEVER_AVERAGED, "brier_score", "ter"), False),
}


def model_name(content: Content) -> str | None:
    """The model's name. ``model_args`` may hold an API key, so only known parts are taken."""
    given = arguments((content.get("config") or {}).get("model_args"))
    parts = ("peft", "delta", "pretrained", "model", "path", "engine")
    name = content.get("model_name") or next((given[k] for k in parts if k in given), None)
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
    log.higher_is_better.update(_HIGHER_IS_BETTER)
    for task in only or ():
        log.settings[task] = {}
    for name, entry in content.get("results", {}).items():
        members = _leaves(content, name, ())
        if only is not None and not set(members) <= only:
            continue
        if members == [name]:
            log.settings[name] = settings(content, name)
        directions = _directions(content, name)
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


def _directions(content: Content, name: str) -> dict[str, bool]:
    """In early logs they stand only in the task's configuration."""
    entries = ((content.get("configs") or {}).get(name) or {}).get("metric_list") or ()
    stated = {str(entry.get("metric")): entry.get("higher_is_better") for entry in entries}
    stated |= (content.get("higher_is_better") or {}).get(name) or {}
    return {metric: value for metric, value in stated.items() if isinstance(value, bool)}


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


def unreadable(content: Content, only: set[str] | None) -> list[str]:
    """The figures that are no numbers, such as a NaN, each in words."""
    return [
        f"{metric} on {name} is {json.dumps(value):.20}"
        for name in content.get("results", {})
        if only is None or name in only
        for (metric, _), value in _entries(content, name).items()
        if figure(value) is None and not isinstance(value, list | dict)
    ]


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
