"""Which models write alike, how surely, and on what evidence."""

from scorecheck.core import wording
from scorecheck.core.reporting import columns
from scorecheck.core.result import Chart, Column, Result, Table, columns_of
from scorecheck.features.provenance.lineage.lineage import (
    FEWEST_FOR_KIN,
    KIN,
    SURELY,
    Hits,
    Lineage,
    Mixed,
    ModelPair,
    Neighbour,
    Quirk,
)

_DISTANCES = {
    "quirks": "A quirk is a word or pair of words in the answers to one prompt. It weighs "
    "log(m/k) where k of the m answers have it, so what most models say counts for little.",
    "phylolm": "Each model has, for each prompt, the frequencies of its samples' first four "
    "characters, as in PhyloLM.",
}
_METHOD = (
    " Distance is minus the log of the cosine between two models. The tree is by neighbour "
    "joining, and has no root. Support is the share of bootstrap resamples of the prompts that "
    "give the same link. Closeness is a pair's cosine over what their distances to the others "
    f"imply; kin have {KIN:g} or more, and surely {SURELY:g}."
)
_NEIGHBOURS = (*columns_of(Neighbour), Column("mixed", "flag"))
_TREE = (
    *columns("count", "node", "parent"),
    Column("model", "model"),
    Column("length", "number"),
    Column("support", "chance"),
)
_FAMILIES = (Column("check", "text"), *columns_of(Hits))
_SCORED = (
    "nearest is of the same family",
    "pairs called kin are of one family",
    "pairs of one family are called kin",
)


def report(facts: Lineage) -> Result:
    answers, options, findings = facts.answers, facts.options, []
    tables = {
        "neighbours": _neighbours(facts),
        "mixed": Table.of("Models that fit no single branch", Mixed, facts.mixed),
        "quirks": Table.of("The quirks behind each link", Quirk, facts.quirks),
        "pairs": Table.of("All pairs", ModelPair, facts.pairs),
        "tree": _tree(facts),
    }
    if facts.families:
        nearest, kin, _ = scores = facts.scores(facts.families)
        rows = ({"check": what, **own._asdict()} for what, own in zip(_SCORED, scores, strict=True))
        tables["families"] = Table.of("Against the known families", _FAMILIES, rows)
        also = f" So are {kin.right} of the {kin.n} pairs called kin." if kin.n else ""
        findings.append(
            f"The nearest is of the same known family for {nearest.right} of the {nearest.n} "
            f"models that have a relative (chance: {nearest.by_chance:.0f}).{also}"
        )
    if facts.mixed:
        findings.append(
            f"No single branch fits {wording.listing([each.model for each in facts.mixed], 3)}, as "
            "after a merge, several teachers or another system prompt."
        )
    roles = {"label": "model", **{name: name for name in ("node", "parent", "length", "support")}}
    step = (
        "Don't count kin as independent judges: save this with -o lineage.json, and pass it to "
        "`judges --kinship`."
        if facts.kin
        else "This clears nobody. Add more prompts, and any model that you suspect is a parent."
    )
    return Result(
        "provenance lineage",
        _headline(facts),
        tables,
        (Chart("tree", "tree", "Family tree, with bootstrap support (%)", roles),),
        facts.caveats,
        tuple(findings),
        (step,),
        method=_DISTANCES[answers.distance] + _METHOD,
        settings={"level": options.level, "seed": options.seed, "distance": answers.distance}
        | {"resamples": facts.resamples, "prompts": len(answers.items)},
    )


def _headline(facts: Lineage) -> str:
    if len(names := facts.answers.names) < FEWEST_FOR_KIN:
        return "Three models are too few to say which are kin; only their distances are known."
    if not facts.kin:
        return f"No two of these {len(names)} models stand out from the rest as close kin."
    related = {model for pair in facts.kinship for model in pair}
    top, short = facts.kin[0], wording.short_names(names)
    return (
        f"{len(related)} of {len(names)} models write like close kin of another. The nearest, "
        f"{short[top.model]} and {short[top.other]}, share {top.closeness:.1f} times the quirks "
        f"expected ({wording.percent(facts.options.level)} interval {top.closeness_low:.1f} to "
        f"{top.closeness_high:.1f})."
    )


def _neighbours(facts: Lineage) -> Table:
    mixed = {each.model for each in facts.mixed}
    rows = [each._asdict() | {"mixed": each.model in mixed} for each in facts.neighbours]
    if not (known := facts.families):
        return Table.of("Nearest models", _NEIGHBOURS, rows)
    for row, each in zip(rows, facts.neighbours, strict=True):
        row.update(
            family=known.of.get(each.model), same_family=known.same(each.model, each.nearest)
        )
    shown = (*_NEIGHBOURS, Column("family", "text"), Column("same_family", "flag"))
    return Table.of("Nearest models", shown, rows)


def _tree(facts: Lineage) -> Table:
    """Parents come before their children."""
    numbers = {id(node): number for number, (node, _) in enumerate(facts.tree.walk())}
    names = facts.answers.names
    rows = (
        {"node": numbers[id(node)], "parent": numbers.get(id(parent)), "length": node.length}
        | {"model": None if node.leaf is None else names[node.leaf], "support": node.support}
        for node, parent in facts.tree.walk()
    )
    return Table.of("The tree", _TREE, rows)
