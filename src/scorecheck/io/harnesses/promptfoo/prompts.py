"""Prompts as contenders, where a run was made to set them against each other."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from scorecheck.core.wording import listing
from scorecheck.data import Data, distinct, stack
from scorecheck.data.schema import LABEL, text
from scorecheck.io.checks import guessed
from scorecheck.io.log import digest

_SHORT = re.compile(r"[^/\\{}…]{1,24}")
_FILE = re.compile(r"([\w-]{1,24})\.(?:txt|md|j2|jsonl?|ya?ml|py|[cm]?[jt]s)\b")


def prompts_as_contenders(inputs: list[Data], *, tries: bool = False) -> list[Data]:
    """A lone promptfoo run of one provider, as a run for each prompt.

    Other inputs are unchanged, as are prompts that the user says were one model's ``tries``.
    """
    data = inputs[0] if len(inputs) == 1 and not tries else Data()
    if set(data.runs["harness"]) != {"promptfoo"} or "variant" not in data.responses:
        return inputs
    held = distinct(data.responses, "model", "run")
    frames = {name: f for name in ("scores", "responses") if (f := getattr(data, name)).height}
    in_order = (frame["variant"].unique(maintain_order=True) for frame in frames.values())
    prompts = list(dict.fromkeys(str(prompt) for own in in_order for prompt in own))
    if held.height > 1 or len(prompts) < 2:
        return inputs
    names = dict(zip(prompts, _names(prompts), strict=True))
    # Contenders are sorted by their runs, and named by the last part of them.
    runs = {prompt: f"{place:04}/{names[prompt]}" for place, prompt in enumerate(prompts)}
    original, about = data.runs.filter(text("run") == held["run"][0]), []
    settings = json.loads(original["settings"][0] or "{}")
    for prompt, run in runs.items():
        own = settings | {"prompt": (settings.get("prompt") or {}).get(prompt) or digest(prompt)}
        changed = original.with_columns(run=pl.lit(run), settings=pl.lit(json.dumps(own)))
        about.append(changed.cast(original.schema))
    run_column = text("variant").replace_strict(runs).cast(LABEL)
    tables = {name: f.with_columns(run=run_column).drop("variant") for name, f in frames.items()}
    notices = data.notices
    if renamed := [f"{name} is {prompt!r}" for prompt, name in names.items() if name != prompt]:
        remedy = "Give each prompt a short label in promptfoo to name it."
        notices += (guessed(f"The prompts are compared: {listing(renamed)}", remedy),)
    return [replace(data, **tables, runs=stack(about), notices=notices)]


def _names(prompts: Sequence[str]) -> Sequence[str]:
    """Their labels if those are short, or else their files' names, or else their places."""
    if all(map(_SHORT.fullmatch, prompts)):
        return prompts
    files = [found[1] for prompt in prompts if (found := _FILE.search(prompt))]
    numbered = [f"prompt {place}" for place in range(1, len(prompts) + 1)]
    return files if len(set(files)) == len(prompts) else numbered
