"""What collecting texts and watermarking them add to a plan: its options, and its checks."""

from collections.abc import Mapping
from typing import Any

from scorecheck.core.errors import UsageError
from scorecheck.data.items import Materials
from scorecheck.features.run.grid import settings_of
from scorecheck.features.run.planning.plan import NO_SCORER, Decision, Plan, Watermark
from scorecheck.models.watermarks.key import WHERE

PHYLOLM = "phylolm"
# PhyloLM (arXiv:2404.04671) counts the first four characters of 32 continuations of each prefix.
_SAMPLES = {"scorer": NO_SCORER, "chat": False, "temperature": 1, "max_tokens": 4, "repeats": 32}


def with_preset(given: Mapping[str, Any]) -> Mapping[str, Any]:
    """Options that are given beside the preset take the place of its own."""
    presets = given.get("preset") or []
    presets = [presets] if isinstance(presets, str) else list(presets)
    if not any(PHYLOLM in str(each).replace(" ", "").split(",") for each in presets):
        return given
    if presets != [PHYLOLM]:
        raise UsageError(f"The preset {PHYLOLM} goes with no other.", "Give it alone.")
    return {**_SAMPLES, **given, "preset": None}


def watermark_in(given: Mapping[str, Any]) -> dict[str, Any] | None:
    settings = {name: given[name] for name in Watermark.model_fields if name in given}
    if not isinstance(wanted := given.get("watermark", False), bool):
        raise UsageError("--watermark takes no value, not even the key.", WHERE)
    for name in () if wanted else settings:
        flag = f"--{name.replace('_', '-')}"
        raise UsageError(f"{flag} is a watermark's setting.", "Add --watermark, or leave it out.")
    return settings if wanted else None


def fault_in(plan: Plan, materials: Materials) -> tuple[str, str, str] | None:
    """The field, its problem and a hint."""
    for model in (model for model in plan.everyone if model.watermark):
        if not any(model is tested for tested in plan.models):
            return "models.watermark", "only a model under test can have one", "Leave it out."
        if not model.local:
            problem = f"{model.name} does not let us change its logits"
            return "models.watermark", problem, "Only local models can be watermarked."
        if not any(setting.generates for setting in settings_of(plan)):
            return "grid.rules", "no text is generated, so none is marked", "Add --rule lenient."
    if not plan.texts_only:
        return None
    hint = "Leave it out, or name a --scorer or a --judge."
    for name in ("primary", "margin", "require", "until_decided"):
        if getattr(plan.decision, name) != getattr(Decision(), name):
            return f"decision.{name}", "this needs scores, and only texts are collected", hint
    if materials.banks:
        return "items.bank", "this needs scores, and only texts are collected", hint
    return None
