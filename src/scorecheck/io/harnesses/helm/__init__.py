"""HELM run folders. Any one file of a run stands for the whole folder."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from scorecheck.core.errors import InputError, NoResults
from scorecheck.data import Data
from scorecheck.io.checks import other_metrics
from scorecheck.io.files.document import Document, whole
from scorecheck.io.files.source import Source
from scorecheck.io.harnesses.configuration import DEFAULT, Json, fingerprint, model_names
from scorecheck.io.harnesses.helm.stats import Instance, Key, Stats, perturbation, variant
from scorecheck.io.log import Log, digest, number
from scorecheck.io.options import ReadOptions
from scorecheck.io.reader import Reader

_USED = ("run_spec", "scenario_state", "per_instance_stats", "stats", "instances")
# What helm-summarize adds to a suite. It restates the runs, so it is passed over.
_SUITE_FILES = (
    "runs", "run_specs", "runs_to_run_suites", "groups", "groups_metadata", "summary", "schema",
    "costs",
)  # fmt: skip
_PROMPT_PARTS = re.compile(r"^(method|instructions|substitutions)$|_(prefix|suffix)$")


def _record_replies(
    log: Log, benchmark: str, stats: Stats, files: Mapping[str, Source], adapter: Json
) -> None:
    def respond(key: Key, found: Instance, state: Json) -> None:
        # An instance that has no score at all lacks every metric that its fellows have.
        scores = found.scores or dict.fromkeys(+stats.metrics[found.variant])
        counts = [found.facts.get(f"num_{part}_tokens") for part in ("prompt", "completion")]
        log.respond(
            benchmark,
            key[0],
            scores,
            variant=found.variant,
            repeat=str(key[2] + 1),
            tokens=sum(filter(None, counts)) or None,
            latency=found.facts.get("inference_runtime"),
            **_about(state, adapter, found),
        )

    if not any(map(sum, (counts.values() for counts in stats.metrics.values()))):
        return
    done: set[Key] = set()
    for state in _states(files):
        instance = state["instance"]
        changed = perturbation(instance.get("perturbation"))
        key = (str(instance["id"]), changed, state.get("train_trial_index") or 0)
        if key in done or ("request" not in state and key not in stats.instances):
            continue  # a request for another choice, or a training example
        done.add(key)
        respond(key, stats.instances.get(key) or Instance(variant(instance)), state)
    for key, found in stats.instances.items():
        if key not in done:
            respond(key, found, {})


def _states(files: Mapping[str, Source]) -> Iterator[Json]:
    """Each request with its instance and result; failing those, the instances alone."""
    if "scenario_state" in files:
        with Document(files["scenario_state"]) as document:
            for key in document.keys():  # noqa: SIM118
                if key == "request_states":
                    yield from document.elements()
                else:
                    document.value()
    elif "instances" in files:
        with Document(files["instances"]) as document:
            yield from ({"instance": instance} for instance in document.elements())


def _about(state: Json, adapter: Json, found: Instance) -> dict[str, Any]:
    if not state:
        return {}
    instance, result = state["instance"], state.get("result") or {}
    method, mapping = str(adapter.get("method")), state.get("output_mapping") or {}
    question = (instance.get("input") or {}).get("text") or None
    references = instance.get("references") or []
    texts = [str((reference.get("output") or {}).get("text") or "") for reference in references]
    right = [i for i, each in enumerate(references) if "correct" in (each.get("tags") or ())]
    request = state.get("request") or {}
    about: dict[str, Any] = {
        "prompt": request.get("prompt") or request.get("messages"),
        "key_text": texts[right[0]] if right else None,
        "question": question,
        "content_hash": digest([question, sorted(texts)]) if question else None,
        "all_gold": [texts[index] for index in right],
        "extra": instance.get("extra_data"),
    }
    if result.get("success") is False or result.get("error"):
        about["error"] = str(result.get("error") or "The request failed.")
        # HELM scores these as empty replies: above all, what a provider's filter blocked.
        flags = result.get("error_flags") or {}
        if flags.get("is_fatal") is False and flags.get("is_retriable") is False:
            about["fault"] = "system"
    if method.startswith("multiple_choice") and len(right) == 1:
        labels = list(mapping) if len(mapping) == len(texts) else list(ascii_uppercase)
        labels += map(str, range(len(labels) + 1, len(texts) + 1))
        # Some adapters shuffle the options, so the mapping has the last word.
        shown = [label for label, text in mapping.items() if text == texts[right[0]]]
        about |= {"gold": shown[0] if len(shown) == 1 else labels[right[0]]}
        about |= {"all_gold": (), "n_choices": len(texts)}
        if (picked := found.facts.get("predicted_index")) is not None:
            about["answer"] = labels[int(picked)]
    elif mapping and right:  # the reply is a label, and any of several is right
        accepted = {texts[index] for index in right}
        about["all_gold"] = [label for label, text in mapping.items() if text in accepted]
    # A request for one reference only measures its likelihood: the text is no reply.
    if state.get("reference_index") is not None or not result.get("completions"):
        return about
    best = max(result["completions"], key=lambda each: number(each.get("logprob")) or 0.0)
    about["output"] = reply = str(best.get("text") or "")
    about["finish_reason"] = (best.get("finish_reason") or {}).get("reason")
    if (
        mapping
        and any("exact_match" in name for name in found.scores)
        and "chain_of_thought" not in method
    ):
        label = _label(reply.strip(), adapter.get("output_mapping_pattern"))
        if label in mapping:
            # A limit of one token ends every reply, and cuts none short.
            about |= {"answer": label, "finish_reason": None}
        else:
            about["unparsed"] = True
    return about


def _label(reply: str, pattern: str | None) -> str | None:
    if not pattern:
        return reply
    try:
        found = re.search(pattern, reply)
    except re.error as error:
        raise ValueError(f"output_mapping_pattern: {error}") from None
    return found and found[1 if found.groups() else 0]


def _kind(source: Source) -> str | None:
    """Which of a run's files this is, by the name that HELM gives it."""
    if source.start.startswith("{"):
        if source.has("adapter_spec", "request_states"):
            return "scenario_state"
        if source.has("scenario_spec", "adapter_spec") and not source.has("run_spec"):
            return "run_spec"
        return "scenario" if source.has("definition_path", "name", "tags") else None
    if source.has("instance_id", "train_trial_index"):
        if source.has("predicted_text") or source.has("request"):
            return "display_predictions" if source.has("predicted_text") else "display_requests"
        return "per_instance_stats" if re.search(r'"stats"\s*:\s*\[', source.start) else None
    if source.has("sum_squared") and re.search(r'"name"\s*:\s*\{', source.start):
        return None if source.has("run_spec") else "stats"
    if source.stem == "instances" and source.has("input"):
        return "instances" if any(source.path.parent.glob("run_spec.json*")) else None
    return None


def _first_run_of_suite(source: Source) -> Path | None:
    folder = source.path.parent
    if source.suffix != ".json":
        return None
    if folder.name == "json":
        folder = folder.parent
    if folder.name == "groups":
        folder = folder.parent
    elif source.stem not in _SUITE_FILES or not (folder / "run_specs.json").exists():
        return None
    spec = min(folder.glob("*/run_spec.json*"), default=None)
    return spec and spec.parent


def _matches(source: Source) -> bool:
    return _kind(source) is not None or _first_run_of_suite(source) is not None


def _run_of(source: Source) -> Hashable:
    return source.path.parent if _kind(source) else _first_run_of_suite(source)


def _files(sources: Sequence[Source]) -> dict[str, Source]:
    files: dict[str, Source] = {}
    for source in sources:
        source.notices = sources[0].notices
        if (kind := _kind(source)) in _USED and files.setdefault(kind, source) is not source:
            raise InputError(
                f"The folder holds two HELM {kind} files: this and {files[kind].path.name}.",
                "Keep each run in a folder of its own.",
                source,
            )
    if given := next(filter(_kind, sources), None):
        for kind in _USED:
            path = min(given.path.parent.glob(f"{kind}.json*"), default=None)
            if kind not in files and path:
                files[kind] = given.sibling(path)
    return files


def _read(sources: Sequence[Source], options: ReadOptions) -> Data:
    files = _files(sources)
    main = files.get("per_instance_stats") or files.get("stats")
    if main is None:
        raise NoResults(
            "This HELM file holds no scores, and has no stats.json or per_instance_stats.json "
            "beside it.",
            "Pass the folder of a finished run.",
            sources[0],
        )
    spec = whole(files["run_spec"]) if "run_spec" in files else {}
    adapter = spec.get("adapter_spec") or _adapter(files.get("scenario_state"))
    folder = main.path.resolve().parent
    name = str(spec.get("name") or folder.name)
    named = re.search(r"(?<![a-z_])model=([^,]+)", name)
    model = adapter.get("model") or (named[1].replace("_", "/", 1) if named else folder.name)
    log = Log(main, options, harness="HELM", model=str(model), run=f"{folder.parent.name}/{name}")
    benchmark = _benchmark(name, spec)
    log.settings[benchmark] = (_settings(adapter) if adapter else {}) | _annotators(spec)

    # ``keep`` names the column "metric" when the caller is going to choose among metrics.
    stats = Stats(str(adapter.get("method")), every="metric" in options.keep)
    if "per_instance_stats" in files:
        stats.read_instances(files["per_instance_stats"])
    if "stats" in files:
        stats.report(log, benchmark, files["stats"])
    log.higher_is_better.update(stats.directions())
    _record_replies(log, benchmark, stats, files, adapter)
    if stats.left_out:
        log.note(other_metrics(min(sorted(stats.left_out), key=len)))
    return log.data()


def _adapter(state: Source | None) -> Mapping[str, Any]:
    if state:
        with Document(state) as document:
            for key in document.keys():  # noqa: SIM118
                value = document.value()
                if key == "adapter_spec":
                    return dict(value)
    return {}


def _benchmark(name: str, spec: Mapping[str, Any]) -> str:
    """The scenario and its arguments. The rest of a run's name is the model and its settings."""
    if not spec and "=" not in name:
        return "HELM"  # a folder that was renamed says nothing of its scenario
    scenario, _, rest = re.sub(r"^([^:=]+)[-_](?=model=)", r"\1:", name).partition(":")
    if "scenario_spec" in spec:
        parts = [
            f"{key}={value}"
            for key, value in sorted((spec["scenario_spec"].get("args") or {}).items())
            if value is not None and not re.search(r"(key|token|secret|password|path|dir)$", key)
        ]
    else:
        scenario = re.sub(r",model(_deployment)?=[^,]*", "", scenario)
        parts = [part for part in rest.split(",") if part and not part.startswith("model")]
    return f"{scenario}:{','.join(parts)}" if parts else scenario


def _settings(adapter: Mapping[str, Any]) -> dict[str, Any]:
    temperature = number(adapter.get("temperature"))
    # Versions differ in which unused parts of the prompt they log.
    prompt = {
        key: value
        for key, value in adapter.items()
        if _PROMPT_PARTS.search(key) and value and (key, value) != ("chain_of_thought_suffix", "\n")
    }
    return {
        "shots": adapter.get("max_train_instances"),
        "prompt": digest(prompt),
        "answer_extraction": digest(adapter.get("output_mapping_pattern")),
        "max_tokens": adapter.get("max_tokens"),
        "stop": adapter.get("stop_sequences") or DEFAULT,
        "temperature": temperature,
        "sampled": bool(temperature),
    }


def _annotators(spec: Mapping[str, Any]) -> dict[str, Any]:
    """The models that judge replies. An annotator whose code names its own stands for them."""
    graders, rubrics = [], []
    for annotator in spec.get("annotators") or ():
        kind, given = str(annotator["class_name"]).rpartition(".")[2], annotator.get("args") or {}
        panel = (given.get("annotator_models") or {}).values()
        named = [each.get("model_name") for each in panel]
        named += [given.get("model"), given.get("model_name"), *(given.get("model_names") or ())]
        graders.append(model_names(named) or kind)
        rubrics.append(fingerprint([kind, {k: v for k, v in given.items() if "model" not in k}]))
    return {"grader": model_names(graders), "rubric": digest(sorted(rubrics)) if rubrics else None}


READER = Reader("HELM", _matches, _read, _run_of)
