"""Filling in what a plan leaves open, and checking that it suits its items and models."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any, NoReturn
from urllib.parse import urlsplit

from scorecheck.core.errors import UsageError, suggest
from scorecheck.data.items import Item, Materials, fingerprint_all
from scorecheck.data.store import JUDGED
from scorecheck.features.run.grid import settings_of
from scorecheck.features.run.planning import judges, texts
from scorecheck.features.run.planning.document import validated
from scorecheck.features.run.planning.plan import (
    LIKELIHOOD_RULES,
    NO_SCORER,
    REPLY_RULES,
    ModelSpec,
    Plan,
)
from scorecheck.features.run.planning.templates import EQUIVALENT, placeholders
from scorecheck.features.run.scorers.answers import accepted
from scorecheck.features.run.scorers.extraction import as_number
from scorecheck.models.seals import manifest

DEFAULT_TEMPLATES, DEFAULT_SHOTS = list(EQUIVALENT)[:3], 5
LONG_KEY = 8  # words; a longer key is a model answer, which no right reply would match


def completed(plan: Plan, materials: Materials, name: str) -> Plan:
    """The plan with every default written in. Doing this twice changes nothing."""
    content, items = plan.model_dump(), materials.items
    scorer = content["scoring"]["scorer"] = plan.scoring.scorer or _scorer(plan, items)
    content["benchmark"] = plan.benchmark or name
    content["items"]["count"] = len(items)
    content["items"]["sha256"] = {k: fingerprint_all(v) for k, v in vars(materials).items() if v}
    content["items"]["shuffle"] |= plan.decision.until_decided
    for model, label in zip(content["models"], labels_of(plan.models), strict=True):
        model["label"] = label
    content["grid"] |= _grid(plan, materials, scorer)
    if writer := plan.grid.paraphraser:
        content["grid"]["paraphraser"]["label"] = f"paraphraser {_label(writer)}"
    labels = [model["label"] for model in content["models"]]
    if plan.judging:
        content["judging"] |= judges.defaults(plan, materials, scorer)
        for judge, label in zip(content["judging"]["judges"], _judges(plan, labels), strict=True):
            judge["label"] = label
    _pin_seals(content)
    for role in ("baseline", "candidate"):
        if (given := content["decision"][role]) is not None:
            content["decision"][role] = _find(given, plan.models, labels, role)
    if len(labels) == 2 and not (plan.decision.baseline or plan.decision.candidate):
        content["decision"] |= {"baseline": labels[0], "candidate": labels[1]}
    plan = validated(content)
    _check(plan, materials)
    return plan


def _pin_seals(content: dict[str, Any]) -> None:
    """A sealed model's revision is its seal, so the plan's hash covers the model's every byte."""
    judges = (content["judging"] or {}).get("judges", ())
    for model in filter(None, (*content["models"], content["grid"]["paraphraser"], *judges)):
        provider, _, path = model["name"].partition(":")
        if provider == "sealed" and not model["revision"]:
            model["revision"] = manifest.read(path).seal


def _scorer(plan: Plan, items: Sequence[Item]) -> str:
    if plan.scoring.pattern:
        return "regex"
    if plan.scoring.json_schema or any(item.schema is not None for item in items):
        return "json"
    if any(item.choices for item in items):
        return "choice"
    if any(item.tools and ("{" in json.dumps(item.gold)) for item in items):
        return "tool"
    if plan.watermarked and all(item.gold is None for item in items):
        return NO_SCORER
    if plan.judges and not (items := [item for item in items if item.gold is not None]):
        return NO_SCORER
    if plan.judges and any(len(k.split()) > LONG_KEY for i in items for k in accepted(i.gold)):
        return NO_SCORER
    return "number" if all(as_number(item.gold) is not None for item in items) else "short"


def _grid(plan: Plan, materials: Materials, scorer: str) -> dict[str, Any]:
    grid, items = plan.grid, materials.items
    local = [model.local for model in plan.models]
    # Chat messages, and tasks with their own instructions, are sent as they were written.
    worded = scorer in ("choice", "number", "short") and all(
        i.question and not i.tools for i in items
    )
    rules = [r for rule in grid.rules for r in (REPLY_RULES if rule == "generated" else [rule])]
    if scorer.startswith("python:") or scorer == NO_SCORER:
        rules = [*(rule for rule in grid.rules if rule in LIKELIHOOD_RULES), "generated"]
    by_likelihood = scorer == "choice" and all(local) and not (grid.temperatures or grid.pilot)
    by_likelihood &= not (plan.judging or plan.watermarked)
    per_item = Counter(paraphrase.item for paraphrase in materials.paraphrases)
    templates = DEFAULT_TEMPLATES if worded else ["verbatim"]
    usual: Sequence[str] = LIKELIHOOD_RULES if by_likelihood else REPLY_RULES
    # A bank is there to save requests, and each further reply would go to every judge.
    once = bool(materials.banks or plan.judging) or scorer == NO_SCORER
    if once:
        templates, usual = templates[:1], ["letter" if by_likelihood else "lenient"]
    if plan.judging and "steps" in plan.judging.modes and (worded or scorer == NO_SCORER):
        templates = ["steps"] if all(i.question and not i.tools for i in items) else templates
    elif plan.judges and not all(
        plan.scoring.model_copy(update={"scorer": scorer}).grades(i) for i in items
    ):
        templates = ["verbatim"]  # an open question must not be told to give a bare answer
    brief = scorer == "choice" and templates != ["steps"]
    return {
        "templates": grid.templates or templates,
        "rules": list(dict.fromkeys(rules)) or usual,
        "repeats": 1 if once and "repeats" not in grid.model_fields_set else grid.repeats,
        "shots": grid.shots or [min(DEFAULT_SHOTS, len(materials.examples))],
        "max_tokens": grid.max_tokens or ((32 if brief else 256) if all(local) else 1024),
        "paraphrases": grid.paraphrases
        or max(per_item.values(), default=int(bool(grid.paraphraser))),
    }


def _label(model: ModelSpec) -> str:
    if model.provider == "sealed":
        return manifest.read(model.target).model
    return model.target.rsplit(":", 1)[-1] if model.provider == "python" else model.target


def labels_of(models: Sequence[ModelSpec]) -> list[str]:
    """Names alone, or with whatever tells two of one name apart."""
    plain = [model.label or _label(model) for model in models]
    revisions = [m.target if m.provider == "sealed" else m.revision for m in models]
    marks = [
        revision or urlsplit(m.base_url or "").netloc or m.provider
        for m, revision in zip(models, revisions, strict=True)
    ]
    labels = [f"{p}@{m}" if plain.count(p) > 1 else p for p, m in zip(plain, marks, strict=True)]
    return [
        f"{name}#{index}" if labels.count(label) > 1 else label
        for index, (name, label) in enumerate(zip(plain, labels, strict=True), 1)
    ]


def _judges(plan: Plan, tested: Sequence[str]) -> list[str]:
    """A judge bears a tested model's label if it is that model, and only then."""
    assert plan.judging
    panel, known = plan.judging.judges, list(zip(plan.models, tested, strict=True))
    labels = []
    for judge, label in zip(panel, labels_of(panel), strict=True):
        own = next((name for model, name in known if judges.same_model(judge, model)), None)
        apart = f"{label} as judge" if label in tested and not judge.label else label
        labels.append(own if own and not judge.label else apart)
    if len(set(labels)) < len(labels) and len({judge.name for judge in panel}) == len(panel):
        _refuse("judging.judges", "two judges have one label", "Give each its own.")
    return labels


def _find(given: str, models: Sequence[ModelSpec], labels: Sequence[str], role: str) -> str:
    found = [label for label in labels if label == given] or [
        label
        for model, label in zip(models, labels, strict=True)
        if given in (model.name, label.rsplit("/", 1)[-1])
    ]
    if len(found) != 1:
        _refuse(f"decision.{role}", f"no one model is named {given!r}", suggest(given, labels))
    return found[0]


def _refuse(field: str, problem: str, hint: str) -> NoReturn:
    raise UsageError(f"Plan field {field}: {problem}.", hint)


def _check(plan: Plan, materials: Materials) -> None:
    grid, decision, items = plan.grid, plan.decision, materials.items
    _check_templates(plan, [*items, *materials.examples])
    settings = settings_of(plan)
    rules = {rule for setting in settings for rule in setting.variants}
    if not settings:
        _refuse("grid.rules", "no template shows the options", "Add {options}, or use rule text.")
    if fault := texts.fault_in(plan, materials) or judges.fault_in(plan, materials):
        _refuse(*fault)
    if plan.judges and decision.metric == JUDGED:
        _refuse("decision.metric", f"{JUDGED!r} is the judges' score", "Choose another name.")
    if (needing := rules & set(LIKELIHOOD_RULES)) and plan.scoring.scorer != "choice":
        hint = "Use strict or lenient, or give the items choices."
        _refuse("grid.rules", f"{min(needing)} is for multiple choice", hint)
    for model in plan.models:
        if needing and model.provider in ("anthropic", "python"):
            problem = f"{model.name} gives no log-probabilities, which {min(needing)} needs"
            _refuse("grid.rules", problem, "The rules that would work are strict and lenient.")
    if grid.orders > 1 and not all(item.choices and item.question for item in items):
        _refuse("grid.orders", "only a question's choices can be reordered", "Leave out --orders.")
    if max(setting.shots for setting in settings) and not materials.examples:
        hint = "Give solved items with --examples FILE; for MMLU, its development set."
        _refuse("items.examples", "few-shot prompts need examples", hint)
    if (most := max(setting.shots for setting in settings)) > len(materials.examples):
        problem = f"{most} shots need more than {len(materials.examples)} examples"
        _refuse("grid.shots", problem, "Add examples, or lower --shots.")
    if grid.paraphrases and bool(grid.paraphraser) == bool(materials.paraphrases):
        hint = "Give either --paraphrases FILE with these items' ids, or --paraphraser MODEL."
        _refuse("grid.paraphrases", "they need exactly one source", hint)
    if grid.budget and grid.budget < 2 * len(settings):
        problem = f"{grid.budget} prompts cannot cover {len(settings)} ways of asking"
        _refuse("grid.budget", problem, f"Try --budget {max(2 * len(items), 20 * len(settings))}.")
    names = [setting.name_of(rule) for setting in settings for rule in setting.variants]
    if decision.primary not in ("all", *names):
        problem = f"there is no variant {decision.primary!r}"
        _refuse("decision.primary", problem, suggest(decision.primary, names))
    for field in ("until_decided", "require"):
        if getattr(decision, field) and len(plan.models) < 2:
            _refuse(f"decision.{field}", "this needs two models", "Add a second --model.")
    if decision.until_decided and (grid.budget or any("weight" in i.fields for i in items)):
        hint = "Leave out --budget and any weights."
        _refuse("decision.until_decided", "every item must count the same", hint)
    if (plan.items.adaptive and not materials.banks) or (
        plan.items.precision and not plan.items.adaptive
    ):
        _refuse("items.adaptive", "an adaptive test needs a bank", "Give --bank BANK --adaptive.")
    if materials.banks and (
        decision.until_decided or decision.require or grid.budget or grid.pilot
    ):
        hint = "Leave out --until-decided, --require, --budget and --pilot."
        _refuse("items.bank", "a bank estimates each model's score by itself", hint)
    if decision.baseline and decision.baseline == decision.candidate:
        _refuse("decision.candidate", "it is the baseline too", "Name two models.")
    if decision.require and not (decision.baseline or decision.candidate):
        _refuse("decision.baseline", "the rule needs to know it", "Add --baseline MODEL.")


def _check_templates(plan: Plan, items: Sequence[Item]) -> None:
    shared = set.intersection(*(set(item.fields) for item in items))
    for index, template in enumerate(plan.grid.templates):
        field = f"grid.templates[{index}]"
        if "question" not in placeholders(template.text):
            hint = "Placeholders are plain names: {question}, {options}, or a column of the items."
            _refuse(f"{field}.text", f"{template.name} lacks {{question}}", hint)
        allowed = {
            "text": {"question", "options", "choices", *shared},
            "header": shared,
            "option": {"label", "text"},
        }
        for part, names in allowed.items():
            for name in set(placeholders(getattr(template, part))) - names:
                hint = f"{suggest(name, sorted(names))} For literal braces, write {{{{{name}}}}}."
                _refuse(
                    f"{field}.{part}", f"not every item has a {name!r} to fill in", hint.strip()
                )
        if template.name != "verbatim" and (bare := [i.id for i in items if not i.question]):
            problem = f"item {bare[0]!r} has only chat messages, which are sent as they are"
            _refuse(field, problem, "Leave out --template, or give each item a question.")
