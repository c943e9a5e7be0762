"""What a table compares: models, or the prompts, modes and methods of one model."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

import polars as pl

from scorecheck.data.measure_names import is_bookkeeping, is_generic
from scorecheck.data.schema import LINE, SCORE_KEY, text
from scorecheck.data.settings import is_setting
from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import names, profiles, score_columns, values
from scorecheck.io.tabular.profiles import phrase
from scorecheck.io.tabular.sheet import Sheet

_KIND = re.compile(
    r"(^| )(mode|method|approach|strategy|config|configuration|condition|arm|pipeline|retriever"
    r"|technique|setup|setting|experiment|architecture|variant|version|prompt|prompting|model|llm"
    r"|system|agent|provider|backend|algorithm|treatment|reranker|embedding|embedder|chunking"
    r"|quant|quantization|stage|phase|run)s?( (name|id|type|label|style|key|used))?$"
)
_KNOB = re.compile(
    r"(chunk|top|num|n) (size|overlap|k|p|shots?)|k|shots?|alpha|overlap|rank|(global )?step"
)
_SYSTEM = re.compile(
    r"(?i)(?<![a-z])(base(line)?|old|new|before|after|(fine\W?_?)?tuned|pretrained|ft|sft|dpo"
    r"|q?lora|candidate|control|treatment|ours|original|vanilla|naive|improved|optimi[sz]ed"
    r"|enhanced|advanced|hybrid|bm25|dense|(zero|few)\W?_?shot|cot|with|without|no\W?_?rag|v\d+"
    r"|(model|system|prompt)\W?_?[a-c\d]|(chat)?gpt|openai|claude|sonnet|opus|haiku|llama|gemini"
    r"|gemma|mi[sx]tral|qwen|deepseek|phi|grok)(?![a-z])"
)
# Parts of names that stand where a system's might, and are none.
_NO_SYSTEM = re.compile(
    r"(?i)(?<![a-z])(delta|diff\w*|improvement|gain|change|lift|winner|expected|gold|true|reference"
    r"|avg|mean|std|max|min|total|overall|train|test|eval|val|macro|micro|weighted|answer|context"
    r"|retrieval|generation|per|by)(?![a-z])"
)
_JUDGE = re.compile(r"\b(judge|grader|evaluator|rater|annotator)\b")
_OF_THE_CASE = re.compile(rf"\b(level|difficulty|tier|category|topic|label)\b|{_JUDGE.pattern}")
_SPENT = re.compile(r"\b(latency|time|seconds|tokens|cost|steps)\b")
_TOKEN = re.compile(r"[^\s._/:()\[\]]+")
_MOST_COLUMNS, _MOST_SYSTEMS = 200, 50
Columns = dict[str, dict[tuple[str, str], str]]  # by system, then by what stands around its name


def names_a_kind(name: str) -> bool:
    """Whether a column so named says which system a row is of."""
    return bool(_KIND.search(phrase(name))) and not re.search("judge|eval|expected", phrase(name))


def is_knob(name: str) -> bool:
    return is_setting(name) or bool(_KNOB.fullmatch(phrase(name)))


def look_like_systems(labels: Iterable[object]) -> bool:
    return any(_SYSTEM.search(str(label)) and len(str(label)) < 60 for label in labels)


def has_a_baseline(labels: Iterable[object]) -> bool:
    return any(re.search(r"(?i)baseline|control|^base$", str(label)) for label in labels)


def find(sheet: Sheet, found: dict[str, str], options: ReadOptions) -> None:
    """Where rows share a key, take the columns that tell them apart as the system."""
    key = [found[part] for part in ("item", *SCORE_KEY, "judge") if part in found]
    if "model" in options.column or profiles.is_key(sheet, key):
        return
    judges = (name for name in profiles.free(sheet, found) if _JUDGE.search(phrase(name)))
    for name in judges if "item" in found and "judge" not in found else ():
        if profiles.is_label(sheet, name) and profiles.is_key(sheet, [*key, name]):
            found["judge"] = name
            return
    chosen: list[str] = []
    for name in _candidates(sheet, found, options):
        if profiles.distinct(sheet, [*key, *chosen, name]) > profiles.distinct(sheet, key + chosen):
            chosen.append(name)
    if not chosen or not profiles.is_key(sheet, key + chosen):
        return
    if "model" in found and profiles.distinct(sheet, [found["model"]]) > 1:
        chosen.insert(0, found["model"])
    parts = (
        pl.format("{} {}", pl.lit(name), text(name)) if is_knob(name) else text(name)
        for name in chosen
    )
    sheet.frame = sheet.frame.with_columns(_model=pl.concat_str(parts, separator=" / "))
    sheet.inferred |= not found.keys() & {"model", "item"}
    found["model"] = "_model"
    if "item" in found and found.get("question") in chosen:
        del found["question"]
    sheet.take(chosen, "model", "it tells apart the rows that are otherwise alike")
    sheet.guesses.append(f"what is compared is {' and '.join(map(repr, chosen))}")


def _candidates(sheet: Sheet, found: Mapping[str, str], options: ReadOptions) -> list[str]:
    """Labels with few values, by name or by value like those of systems. Settings come last."""
    prompt = [found["question"]] if found.get("question", "") not in ("", found.get("item")) else []
    few = [
        name
        for name in (*profiles.free(sheet, found), *prompt)
        if name not in options.keep
        and profiles.is_filled(sheet, name)
        and 1
        < sheet.frame[name].n_unique()
        <= max(_MOST_SYSTEMS, sheet.frame.height * ("item" not in found))
    ]
    labels = [n for n in few if profiles.is_text(sheet, n) and not profiles.is_prose(sheet, n)]
    named = [name for name in labels if names_a_kind(name) or name == sheet.index]
    alike = [
        name
        for name in labels
        if (has_a_baseline if _OF_THE_CASE.search(phrase(name)) else look_like_systems)(
            sheet.frame[name].unique()
        )
    ]
    knobs = (
        [name for name in few if is_knob(name) and not _JUDGE.search(phrase(name))]
        if "model" not in found
        else []
    )
    return [*dict.fromkeys([*named, *alike, *knobs])]


def unpair(sheet: Sheet) -> None:
    """Stack systems that stand side by side: ``old_reply, old_score, new_reply, new_score``."""
    roles = {names.role(name): name for name in sheet.columns}
    if len(sheet.columns) > _MOST_COLUMNS:
        return
    if "model" in roles and sheet.frame[roles["model"]].n_unique() > 1:
        return
    if not (
        best := _best_pairing(sheet, keyed=bool(roles.keys() & {"item", "question", "benchmark"}))
    ):
        return
    own = [name for columns in best.values() for name in columns.values()]
    rest, parts = sheet.frame.drop(*own, roles.get("model", ""), strict=False), []
    if "score" in rest:  # it is the same for every system
        rest = rest.drop("score")
        sheet.take(["score"], "other", "it is the same for every system")
        sheet.doubt(
            "'score' belongs to no one system, and is left out",
            "Add --column score=score to use it.",
        )
    for system, columns in best.items():
        renamed = {_without(sheet, around, name): name for around, name in columns.items()}
        cells = (values.text(sheet.frame[name]).alias(new) for new, name in renamed.items())
        parts.append(rest.with_columns(*cells, model=pl.lit(system)))
        for new, name in renamed.items():
            sheet.origins.setdefault(new, []).append(name)
    sheet.frame = pl.concat(parts, how="diagonal_relaxed").sort(LINE, maintain_order=True)
    sheet.origins["model"] = []
    sheet.guesses.append(f"{' and '.join(map(repr, best))} are systems, each in its own columns")


def _without(sheet: Sheet, around: tuple[str, str], name: str) -> str:
    """A column's name without its system's."""
    before, after = (part.strip(" ._/:()[]") for part in around)
    plain = "score" if values.is_numeric(sheet.frame[name]) else "output"
    rest = "_".join(filter(None, (before, after))) or plain
    return "model of the system" if names.role(rest) == "model" else rest


def _best_pairing(sheet: Sheet, *, keyed: bool) -> Columns | None:
    everyone: Columns = defaultdict(dict)
    spelling: dict[str, str] = {}
    for name in sheet.columns:
        spans = [token.span() for token in _TOKEN.finditer(name)][:8]
        for first, (start, _) in enumerate(spans):
            for _, end in spans[first:]:
                tag = spelling.setdefault(name[start:end].casefold(), name[start:end])
                everyone[tag][name[:start], name[end:]] = name
    sharing = defaultdict(list)
    for tag, columns in everyone.items():
        if not (
            _NO_SYSTEM.search(tag)
            or score_columns.names_a_score(tag)
            or score_columns.is_known(tag)
        ):
            for around in columns:
                sharing[around].append(tag)
    groups = {tuple(tags) for around, tags in sharing.items() if tags[1:] and any(around)}
    if not groups:
        return None
    scores = set(score_columns.candidates(sheet, {"item": ""}, ReadOptions()))
    found = []
    for tags in sorted(groups):
        places = [
            around for around in everyone[tags[0]] if all(around in everyone[t] for t in tags)
        ]
        pairing = {tag: {around: everyone[tag][around] for around in places} for tag in tags}
        if _are_systems(sheet, pairing, scores, keyed=keyed):
            plain = not any(is_generic(word) for tag in tags for word in phrase(tag).split()[1:])
            found.append(((len(tags) * len(places), plain, sum(map(len, tags))), pairing))
    return max(found, key=lambda each: each[0])[1] if found else None


def _are_systems(sheet: Sheet, pairing: Columns, scores: set[str], *, keyed: bool) -> bool:
    """``routing_pass`` and ``schema_pass`` are two measures, so it takes a further sign."""
    own = next(iter(pairing.values()))
    rests = {name: _without(sheet, around, name) for around, name in own.items()}
    if not (measures := [rest for name, rest in rests.items() if name in scores]):
        return False
    scored = [around for around, name in own.items() if name in scores]
    if any(profiles.is_text(sheet, each[at]) for each in pairing.values() for at in scored):
        return False
    named = look_like_systems(pairing) or {*map(str.casefold, pairing)} == {"a", "b"}
    if "score" in sheet.columns and not (
        named and any(map(profiles.names_a_reply, rests.values()))
    ):
        return False
    if any(names.role(rest) == "gold" for rest in rests.values()):
        return False  # systems share their key, so these are parts of the answer
    if any(profiles.names_a_reply(rest) and n not in scores for n, rest in rests.items()):
        return named or "output" not in rests.values()
    measures = [rest for rest in measures if score_columns.names_a_score(rest)]
    paired = {name for columns in pairing.values() for name in columns.values()}
    if sum(map(score_columns.names_a_score, scores - paired)) > len(measures):
        return False  # most scores would belong to no one
    if not measures[keyed:]:
        return False  # a column for each model, as any wide table has
    if named or any(_SPENT.search(phrase(rest)) for rest in rests.values()):
        return True
    specific = [m for m in measures if score_columns.is_known(m) and not is_generic(m)]
    words = {phrase(tag) for tag in pairing}
    return (
        len(specific) > 1
        and len(words) == len(pairing)
        and not any(map(is_bookkeeping, pairing))
        and not (keyed or profiles.replies(sheet))
    )
