"""The settings of one task of an lm-eval run."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from scorecheck.io.harnesses.configuration import DEFAULT, decoding, fingerprint
from scorecheck.io.log import digest, number

Content = Mapping[str, Any]

# These back ends drop do_sample and send the temperature as it stands.
_SERVED = re.compile(r"completions|anthropic|litellm|sglang|textsynth")
_VLLM_HEEDS_DO_SAMPLE = (0, 4, 10)


def settings(content: Content, task: str) -> dict[str, Any]:
    run = content.get("config") or {}
    config = (content.get("configs") or {}).get(task) or {}
    generation = _generation(content, config)
    sampled = bool(generation.get("temperature"))
    prompt = [config.get(key) for key in ("description", "doc_to_text", "doc_to_choice")]
    system = content.get("system_instruction")
    version = (content.get("versions") or {}).get(task)
    return {
        "shots": (content.get("n-shot") or {}).get(task, run.get("num_fewshot")),
        "prompt": _of_repr(prompt) if config else None,
        "answer_extraction": _of_repr(config.get("filter_list")) if config else None,
        "rubric": _rubric(config) or None,
        "system_prompt": (digest(system) if system else "none") if config else None,
        "chat_template": bool(content["chat_template"]) if "chat_template" in content else None,
        **generation,
        "sampled": sampled and config.get("repeats", 1) == 1,
        "seed": run.get("torch_seed") if sampled else None,
        "task_version": None if version is None else str(version).removesuffix(".0"),
        "precision": run.get("model_dtype"),
    }


def arguments(value: object) -> dict[str, Any]:
    """Options as a mapping. Older versions log the ``a=1,b=2`` text that the user typed."""
    if isinstance(value, dict):
        return value
    found: dict[str, Any] = {}
    for part in value.split(",") if isinstance(value, str) and value else ():
        name, _, text = part.strip().partition("=")
        plain = re.fullmatch(r"True|False|-?(0|[1-9]\d{0,15})(\.\d+)?", text.title())
        found[name] = ast.literal_eval(plain[0]) if plain else text
    return found


def _generation(content: Content, config: Content) -> dict[str, Any]:
    """The settings that the back end really generated with; none for a task of likelihoods."""
    run = content.get("config") or {}
    given = {**arguments(config.get("generation_kwargs")), **arguments(run.get("gen_kwargs"))}
    if not given or config.get("output_type") not in (None, "generate_until"):
        return {}
    back_end, asked = str(run.get("model")), decoding(given)
    found = decoding(given, arguments(run.get("model_args")))
    if _SERVED.search(back_end) and "anthropic" not in back_end and "max_tokens" in given:
        found["max_tokens"] = decoding({"max_tokens": given["max_tokens"]})["max_tokens"]
    version = tuple(map(int, re.findall(r"\d{1,9}", str(content.get("lm_eval_version")))))
    sent = _SERVED.search(back_end) or ("vllm" in back_end and version < _VLLM_HEEDS_DO_SAMPLE)
    temperature = number(asked["temperature"])
    if sent or "do_sample" not in given:
        sampled = bool(temperature)
    else:
        sampled = bool(given["do_sample"]) and temperature != 0
    if not sampled:
        return found | {"temperature": 0, "top_p": None, "top_k": None}
    return found | {"temperature": DEFAULT if temperature is None else asked["temperature"]}


def _rubric(config: Content) -> dict[str, str]:
    """Each metric's options, and the task's own scoring code apart from its layout."""
    rubric = {}
    for entry in config.get("metric_list") or ():
        name = str(entry.get("metric"))
        function = re.search(r"(?:def|<function) (\w+)", name)
        described = ("metric", "aggregation", "higher_is_better")
        options = {k: v for k, v in entry.items() if k not in described and v is not False}
        rubric[function[1] if function else name] = fingerprint(options)
    if str(code := config.get("process_results")).startswith("def "):
        with suppress(SyntaxError, ValueError, RecursionError):
            rubric["process_results"] = digest(ast.unparse(ast.parse(str(code))))
    return rubric


def _of_repr(value: object) -> str:
    """Functions are logged with their memory address, which changes from run to run."""
    return digest(re.sub(r" at 0x[0-9a-f]+", "", repr(value)))
