"""Which way HELM's statistics run.

This follows ``lower_is_better`` in HELM's schemas, except that they have ``edit_distance`` and
``edit_similarity`` the wrong way round, and that a refusal rate is good or bad by its scenario.
"""

import re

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


def higher_is_better(statistic: str) -> bool | None:
    if _LOWER.fullmatch(statistic):
        return False
    return True if statistic != "self_bleu" and _HIGHER.fullmatch(statistic) else None
