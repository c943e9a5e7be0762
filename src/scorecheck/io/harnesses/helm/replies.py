"""Joining a HELM run's scores to its questions and replies."""

import re
from collections.abc import Iterator, Mapping
from string import ascii_uppercase
from typing import Any

from scorecheck.io.files.document import Document
from scorecheck.io.files.source import Source
from scorecheck.io.harnesses.helm.stats import Instance, Json, Key, Stats, perturbation, variant
from scorecheck.io.log import Log, digest, number


def record(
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
    about: dict[str, Any] = {
        "question": question,
        "content_hash": digest([question, sorted(texts)]) if question else None,
        "gold": ", ".join(texts[index] for index in right) or None,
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
        about["n_choices"] = len(texts)
        if (picked := found.facts.get("predicted_index")) is not None:
            about["answer"] = labels[int(picked)]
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
