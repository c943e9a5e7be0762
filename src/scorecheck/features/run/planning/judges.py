"""What judging adds to a plan: its defaults, and its checks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scorecheck.core.errors import UsageError, suggest
from scorecheck.data.items import Materials
from scorecheck.features.run.grid import settings_of
from scorecheck.features.run.planning.plan import NO_SCORER, ModelSpec, Plan
from scorecheck.features.run.planning.templates import placeholders


def rubric_from(given: Any) -> str | None:
    """Text, or a file's. What looks like a file's name is never taken for the rubric itself."""
    if given is None:
        return None
    text = str(given)
    try:
        found = Path(text).is_file()
    except (OSError, ValueError):  # too long to be a name
        found = False
    named = text.lower().endswith((".txt", ".md")) or ("/" in text and len(text.split()) == 1)
    if not (found or named or isinstance(given, Path)):
        return text
    try:
        return Path(text).read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        cause = f"The rubric cannot be read ({getattr(error, 'strerror', None) or error})."
        raise UsageError(cause, "Name a UTF-8 text file, or give the text itself.", text) from None


def same_model(one: ModelSpec, other: ModelSpec) -> bool:
    return (one.name, one.revision, one.base_url) == (other.name, other.revision, other.base_url)


def defaults(plan: Plan, materials: Materials, scorer: str) -> dict[str, Any]:
    assert plan.judging
    judges, modes = plan.judging.judges, plan.judging.modes or ["single"]
    keyless = scorer == NO_SCORER or any(item.gold is None for item in materials.items)
    if judges and keyless and "steps" in modes and "single" not in modes:
        modes = ["single", *modes]  # something has to say which answers are right
    local = all(judge.local for judge in judges)
    usual = (256 if local else 1024) if judges else None
    return {"modes": modes, "max_tokens": plan.judging.max_tokens or usual}


def fault_in(plan: Plan, materials: Materials) -> tuple[str, str, str] | None:
    """The field, its problem and a hint."""
    judging, decision, unscored = plan.judging, plan.decision, plan.scoring.scorer == NO_SCORER
    if judging is None:
        return None
    if unscored and not plan.judges:
        return "scoring.scorer", "nothing would grade the replies", "Add --judge MODEL."
    if not judging.judges and (judging.modes != ["steps"] or judging.rubric):
        hint = "Add --judge MODEL. Only --judging steps, with no rubric, works without one."
        return "judging.judges", "there is no judge", hint
    for index, judge in enumerate(judging.judges):
        if any(same_model(judge, other) for other in judging.judges[:index]):
            return "judging.judges", f"{judge.name} stands twice", "Name each judge once."
    if "pairs" in judging.modes and len(plan.models) < 2:
        return "judging.modes", "pairs need two models", "Add a second --model."
    if not any(setting.generates for setting in settings_of(plan)):
        return "grid.rules", "no reply is generated, so none can be judged", "Add --rule lenient."
    if judging.judges and (decision.until_decided or materials.banks):
        hint = "Leave out --until-decided and --bank, and sample with --shuffle --limit N."
        return "judging.judges", "judges grade a fixed set of answers", hint
    if unscored and decision.primary != "all":
        return "decision.primary", "judges' verdicts are all reported", "Leave out --primary."
    if unscored and decision.require and "single" not in judging.modes:
        return "decision.require", "this needs a score for each answer", "Add --judging single."
    return _rubric_fault(placeholders(judging.rubric or ""), materials)


def _rubric_fault(names: Sequence[str], materials: Materials) -> tuple[str, str, str] | None:
    items = materials.items
    shared = {"question", *set.intersection(*(set(item.fields) for item in items))}
    shared |= {"gold"} if all(item.gold is not None for item in items) else set()
    for name in (name for name in names if name not in shared):
        hint = (
            f"{suggest(name, sorted(shared))} The answers are shown below the rubric. For literal "
            f"braces, write {{{{{name}}}}}."
        )
        return "judging.rubric", f"not every item has a {name!r} to fill in", hint
    return None
