"""HELM's statistics: which of them are scores, and under which split and perturbation."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from scorecheck.io.files.document import Document
from scorecheck.io.files.source import Source
from scorecheck.io.harnesses.helm.directions import higher_is_better
from scorecheck.io.log import Log, number

Json = Mapping[str, Any]
Key = tuple[str, str | None, int]  # an instance's id, its perturbation and the trial

_BOOKKEEPING = re.compile(
    r"(num|max_num|estimated_num|finish_reason|training|inference)_.*|batch_size|prompt_truncated"
    r"|logprob|max_prob|predicted_index|platt_(coef|intercept)|.*_annotator_success"
)
# Computed for every run, but a score only where the run measures it on a given text.
_LIKELIHOODS = ("perplexity", "bits_per_byte", "logprob_per_byte")
_SECONDARY = re.compile(
    r"(.*(match|f1_score|rouge|bleu|equiv).*@\d+)|(quasi_)?prefix_exact_match"
    r"|(platt_)?ece_.*|selective_.*|bbq_.*|bias_metric.*"
)
_NEEDED = ("num_prompt_tokens", "num_completion_tokens", "inference_runtime", "predicted_index")


def perturbation(description: Json | None) -> str | None:
    """A perturbation's name with its parameters, such as ``typos (prob=0.05)``."""
    if not description:
        return None
    parameters = ", ".join(
        f"{key}={value}"
        for key, value in sorted(description.items())
        if key not in ("name", "robustness", "fairness", "computed_on") and value is not None
    )
    return f"{description['name']} ({parameters})" if parameters else str(description["name"])


def variant(context: Json) -> str | None:
    """The split and perturbation of a statistic or of an instance."""
    parts = (context.get("split"), context.get("sub_split"))
    return ", ".join(filter(None, (*parts, perturbation(context.get("perturbation"))))) or None


@dataclass(slots=True)
class Instance:
    variant: str | None = None
    scores: dict[str, float | None] = field(default_factory=dict)
    facts: dict[str, float | None] = field(default_factory=dict)  # those named in _NEEDED


class Stats:
    """``every`` keeps the secondary scores too."""

    def __init__(self, method: str, *, every: bool) -> None:
        self.method, self.every = method, every
        self.instances: dict[Key, Instance] = defaultdict(Instance)
        self.metrics: dict[str | None, Counter[str]] = defaultdict(Counter)  # rows, by variant
        self._pooled: set[str] = set()  # metrics with several values for one instance
        self.left_out: set[str] = set()
        self._verdicts: dict[str, bool] = {}

    def read_instances(self, source: Source) -> None:
        """An instance has one entry for each class of metric that was run."""
        with Document(source) as document:
            for entry in document.elements():
                changed = perturbation(entry.get("perturbation"))
                key = (str(entry["instance_id"]), changed, entry.get("train_trial_index") or 0)
                for stat in entry["stats"]:
                    self._add(self.instances[key], stat, entry)
            document.finish()

    def _add(self, instance: Instance, stat: Json, entry: Json) -> None:
        name = stat["name"]["name"]
        if instance.variant is None:
            instance.variant = variant({"perturbation": entry.get("perturbation"), **stat["name"]})
        if name in _NEEDED:
            instance.facts[name] = _mean(stat)
        elif self._is_wanted(name):
            self.metrics[instance.variant][name] += name not in instance.scores
            instance.scores[name] = _mean(stat)
            if stat.get("count", 1) > 1:
                self._pooled.add(name)

    def report(self, log: Log, benchmark: str, source: Source) -> None:
        stats = []
        with Document(source) as document:
            for stat in document.elements():
                # HELM restates each score as a worst case, even where nothing was perturbed.
                changed = stat["name"].get("perturbation") or {}
                if changed.get("computed_on", "perturbed") == "perturbed":
                    stats.append((stat["name"]["name"], variant(stat["name"]), _mean(stat)))
            document.finish()
        # A statistic's own count is the number of trials.
        sizes = {where: mean for name, where, mean in stats if name == "num_instances"}
        rows = Counter(instance.variant for instance in self.instances.values())
        for (name, where), mean in {(name, where): mean for name, where, mean in stats}.items():
            if self._is_wanted(name):
                on_all = self.metrics[where][name] in (0, rows[where])
                log.report(
                    benchmark,
                    f"{name}/pooled" if name in self._pooled else name,
                    mean,
                    variant=where,
                    n=sizes.get(where) if on_all and name not in self._pooled else None,
                    higher_is_better=higher_is_better(name),
                )

    def directions(self) -> dict[str, bool]:
        """For the scores of instances, where HELM defines them."""
        names = {name for counts in self.metrics.values() for name in counts}
        return {name: way for name in names if (way := higher_is_better(name)) is not None}

    def _is_wanted(self, name: str) -> bool:
        if name not in self._verdicts:
            wanted = not _BOOKKEEPING.fullmatch(name)
            if name in _LIKELIHOODS:
                wanted = self.method == "language_modeling"
            # HELM's image and audio leaderboards rank by this one.
            main = name == "quasi_prefix_exact_match" and "multimodal" in self.method
            if wanted and _SECONDARY.fullmatch(name) and not (main or self.every):
                self.left_out.add(name)
                wanted = False
            self._verdicts[name] = wanted
        return self._verdicts[name]


def _mean(stat: Json) -> float | None:
    if isinstance(mean := stat.get("mean"), str):
        raise ValueError(f"the mean of {stat['name']['name']} is the text {mean[:20]!r}")
    return number(mean)
