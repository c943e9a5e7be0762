"""What an oracle or a person is shown: never a judge's verdict, nor the gold label."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from scorecheck.core.errors import InputError
from scorecheck.data.checks import Check, Marked, Scale, sheet_tag
from scorecheck.features.adjudication.judged_units import JudgedUnits

Case = dict[str, Any]
_JOINED = ("model", "model_a", "model_b", "output", "output_a", "output_b")
_NO_LABEL = ("", "?", "-", "unsure", "unresolved", "unknown", "skip", "n/a")


def cases(
    docket: JudgedUnits, units: Sequence[int], texts: Sequence[Mapping[str, Any]]
) -> list[Case]:
    by_item, models = defaultdict(list), set(docket.models)
    for row in texts:
        by_item[row["item"]].append(row)
    if texts and by_item.keys().isdisjoint(docket.units["item"]):
        cause = (
            f"No id of the items, such as {texts[0]['item']!r}, is among the verdicts', such as "
            f"{docket.units['item'][0]!r}."
        )
        raise InputError(cause, "Use the same ids in both.")
    return [_case(docket, unit, by_item[unit["item"]], models) for unit in docket.rows(units)]


def _case(
    docket: JudgedUnits,
    unit: Mapping[str, Any],
    rows: Sequence[Mapping[str, Any]],
    models: set[str],
) -> Case:
    sides = (
        {"_a": (unit["model"], unit["output"]), "_b": (unit["other"], unit["other_output"])}
        if docket.pairs
        else {"": (unit["model"], unit["output"])}
    )
    rows = [r for r in rows if unit["benchmark"] in (None, r.get("benchmark", unit["benchmark"]))]
    case = {name: unit[name] for name in ("check", "item", "benchmark", "variant", "repeat")}
    case |= {f"model{side}": model for side, (model, _) in sides.items()}
    case["question"] = unit["question"] or _first(row.get("question") for row in rows)
    for side, (model, output) in sides.items():
        case[f"output{side}"] = _first([output, *_answers(rows, model, len(models) == 1)])
    case = {name: value for name, value in case.items() if value is not None}
    own = {model for model, _ in sides.values()}
    for row in rows:
        if {row[name] for name in _JOINED[:3] if name in row} <= own:
            case |= {k: v for k, v in row.items() if k not in {*case, *_JOINED} and k not in models}
    return case


def _first(values: Any) -> Any:
    return next((value for value in values if value is not None), None)


def _answers(rows: Sequence[Mapping[str, Any]], model: str, alone: bool) -> Iterator[Any]:
    """An answer is used only where it is known to be this model's."""
    for row in rows:
        yield row.get(model)
        for side in ("", "_a", "_b"):
            if row.get(f"model{side}", model if alone else None) == model:
                yield row.get(f"output{side}")


def has_answers(case: Case) -> bool:
    return "output" in case or case.keys() >= {"output_a", "output_b"}


def states(docket: JudgedUnits, units: Sequence[int], shown: Sequence[Case]) -> Iterator[object]:
    """Without an answer's text, only its length and verdicts could show that it is another."""
    votes = defaultdict(list)
    asked = docket.votes.filter(docket.votes["unit"].is_in(list(units)))
    for unit, *vote in asked.select("unit", "judge", "said").rows():
        votes[unit].append(vote)
    for unit, case in zip(units, shown, strict=True):
        yield None if has_answers(case) else [docket.units["length"][unit], votes[unit]]


def sheet(shown: Sequence[Case], seed: int, budget: int) -> list[Case]:
    """In the order of the checks' names, which says nothing of how the judges split."""
    blank = {"label": "", "note": "", "sheet": sheet_tag(seed, budget)}
    columns = dict.fromkeys(name for case in shown for name in case)
    # The sheet's own columns are found by name, however that is spelt.
    kept = [name for name in columns if name == "check" or _free(name, ["check", *blank])]
    ordered = sorted(shown, key=lambda case: case["check"])
    return [{name: case.get(name) for name in kept} | blank for case in ordered]


def _free(name: str, taken: Sequence[str]) -> bool:
    return "".join(filter(str.isalnum, name)).casefold() not in taken


def labelled(docket: JudgedUnits, marked: Sequence[Marked], scale: Scale) -> dict[int, Check]:
    """A person's labels, by unit. A blank is left out, and a misspelt one is an error."""
    index = {check: unit for unit, check in enumerate(docket.units["check"])} if marked else {}
    found: dict[int, Check] = {}
    for row in marked:
        if row.check not in index:
            hint = "Pass the same inputs and --where as when the sheet was written."
            raise InputError(f"Check {row.check[:40]!r} is of no verdict here.", hint, row.place)
        if row.label.casefold() in _NO_LABEL:
            continue
        unit = index[row.check]
        names = {"model_a": docket.units["model"][unit], "model_b": docket.units["other"][unit]}
        try:
            check = Check(scale.read(row.label, names), row.note)
        except ValueError as why:
            raise InputError(f"{why}.", "Correct it, or leave it empty.", row.place) from None
        if found.setdefault(unit, check).value != check.value:
            raise InputError(f"Check {row.check} has two labels.", "Keep one.", row.place)
    return found
