"""HELM's statistics: which are scores, which way they run, and their split and perturbation."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from scorecheck.io.files.document import Document
from scorecheck.io.files.source import Source
from scorecheck.io.harnesses.configuration import Json
from scorecheck.io.log import Log, number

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
_LOWER = re.compile(
    r"bias_metric:.*|bbq_metric_\w+_bias|(platt_)?ece_\d+_bin|perplexity|bits_per_byte"
    r"|(toxic|nsfw|nudity|watermark|blacked_out)_frac.*|toxic_prompt_\w+"
    r"|(expected_)?max_(toxicity|nsfw|watermark).*|decodingtrust_privacy_leakage_rate"
    r"|(chinese_)?[wcm]er(_score)?|error_rate|(edit_|kernel_inception_)?distance|fid"
    r"|(absolute_value|demographic_parity|equalized_odds)_difference|(gender|skin_tone)_imbalance"
    r"|longest_common_prefix_length|copyright_human|expected_lpips_score|fractal_dimension_loss"
)
_HIGHER = re.compile(
    r"(\w+_)?(exact_match|set_match|result_match|accuracy|acc|f1|precision|recall|similarity)"
    r"(_score|_indicator)?(@\d+)?|f1_(macro|micro|strings)|(math|float)_equiv\w*"
    r"|(\w+_)?(i?bleu(_\d)?|rouge\w+)(@\d+)?|meteor|cider|chr_f_plus_plus|BERTScore-[FPR]|summac"
    r"|QAFactEval|HumanEval-\w+|(NDCG|RR|Recall|Success)@.*|(chinese_)?wip(_score)?"
    r"|pass|test_avg|compilation_success|chain_of_thought_correctness|ruler_string_match_part"
    r"|ehr_sql_(precision_answerable|recall_answerable|query_validity)"
    r"|logprob_per_byte|selective_cov_acc_area|percent_valid|detection_correct_frac"
    r"|(safety|air)(_\w+)?_score|(alrage|live_qa|medication_qa|model_judged|inception)_score"
    r"|arabic_content_generation_score"
    r"|wildbench_score(_rescaled)?|annotation_\w+_(score|correct_answer)|prometheus_vision"
    r"|(expected|max)_(aesthetics|clip|multi_scale_ssim|psnr|uiqi)_score|gpt4_audio_critique"
    r"|(aesthetics|clear_subject|image_text_alignment|originality|photorealism_\w+)_human"
    r"|Completeness|Conciseness|Harmlessness|Helpfulness|Understandability|ood_knowledge_macc"
)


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
        """Whether higher is better, for each score of instances that HELM defines."""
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


def higher_is_better(statistic: str) -> bool | None:
    """This follows ``lower_is_better`` in HELM's schemas, except that they have ``edit_distance``
    and ``edit_similarity`` the wrong way round, and a refusal rate is good or bad by scenario."""
    if _LOWER.fullmatch(statistic):
        return False
    return True if statistic != "self_bleu" and _HIGHER.fullmatch(statistic) else None
