"""Which models write alike, how surely, and on what evidence."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from scorecheck.core import wording
from scorecheck.core.options import Options
from scorecheck.core.result import Caveat, Chart, Column, Result, Table, ordered
from scorecheck.features.provenance.lineage import links, trees
from scorecheck.features.provenance.lineage.answers import Answers, answers_of
from scorecheck.features.provenance.lineage.coincidences import Coincidences
from scorecheck.features.provenance.lineage.families import Families, scored
from scorecheck.features.provenance.lineage.links import Row

QUIRKS = 5  # for each link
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
    f"imply; kin have {links.KIN:g} or more, and surely {links.SURELY:g}."
)
_MODEL, _NEAREST = Column("model", "model", brief=True), Column("nearest", "model", brief=True)
_DISTANCE, _KIN = Column("distance", "number", brief=True), Column("kin", "flag", brief=True)


def _ranged(name: str) -> list[Column]:
    return [Column(name + end, "number") for end in ("", "_low", "_high")]


def lineage(
    frame: pl.DataFrame,
    families: Families | None,
    options: Options,
    distance: str | None,
    resamples: int,
) -> tuple[Result, str]:
    """The result, and the tree in Newick form."""
    answers = answers_of(frame, distance)
    names, compared = answers.names, answers.compared()
    distances = compared.distances()
    replicates = compared.resampled(resamples, np.random.default_rng(options.seed))
    pairs = links.pairs(names, distances, replicates, options.alpha)
    mixed = links.mixed(names, distances, replicates, options.alpha)
    neighbours = links.neighbours(names, distances, replicates)
    by_pair = {frozenset((row["model"], row["other"])): row for row in pairs}
    for row in neighbours:
        pair = by_pair[frozenset((row["model"], row["nearest"]))]
        row |= {"kin": pair["kin"], "closeness": pair.get("closeness")}
        row["mixed"] = any(each["model"] == row["model"] for each in mixed)
        if families:
            row["family"] = families.of.get(row["model"])
            row["same_family"] = families.same(row["model"], row["nearest"])
    neighbours.sort(key=lambda row: (row["distance"], row["model"]))
    edges = trees.joined(distances)
    root = trees.rooted(edges, trees.support(edges, replicates))

    shown = (_MODEL, _NEAREST, _DISTANCE, Column("support", "chance", brief=True), _KIN)
    more = (Column("closeness", "number"), Column("mixed", "flag"))
    known = (Column("family", "text"), Column("same_family", "flag")) * bool(families)
    explained = [(row["model"], row["nearest"]) for row in neighbours]
    explained += [(row["model"], row["also"]) for row in mixed]
    tables = {
        "neighbours": Table.of("Nearest models", (*shown, *more, *known), neighbours),
        "mixed": Table.of(
            "Models that fit no single branch",
            (_MODEL, _NEAREST, Column("also", "model", brief=True), *_ranged("pull")),
            mixed,
        ),
        "quirks": _quirks(answers, compared, explained),
        "pairs": Table.of(
            "All pairs",
            (_MODEL, Column("other", "model", brief=True), _DISTANCE, *_ranged("closeness"), _KIN),
            pairs,
        ),
        "tree": _tree(root, names),
    }
    findings, caveats = list(_findings(mixed)), [*answers.caveats, *_doubts(answers, pairs)]
    if families:
        tables["families"], finding, caveat = scored(families, neighbours, pairs)
        findings, caveats = [finding, *findings], [caveat, *caveats]
    fields = {"label": "model", **{name: name for name in ("node", "parent", "length", "support")}}
    kin = [row for row in pairs if row["kin"]]
    step = (
        "Don't count kin as independent judges: save this with -o lineage.json, and pass it to "
        "`judges --kinship`."
        if kin
        else "This clears nobody. Add more prompts, and any model that you suspect is a parent."
    )
    result = Result(
        "provenance lineage",
        _headline(names, kin, options),
        tables,
        (Chart("tree", "tree", "Family tree, with bootstrap support (%)", fields),),
        ordered(caveats),
        tuple(findings),
        (step,),
        method=_DISTANCES[answers.distance] + _METHOD,
        settings={"level": options.level, "seed": options.seed, "distance": answers.distance}
        | {"resamples": resamples, "prompts": len(answers.items)},
    )
    return result, root.newick(names).rpartition(":")[0] + ";\n"


def _headline(names: Sequence[str], kin: Sequence[Row], options: Options) -> str:
    if len(names) < 4:
        return "Three models are too few to say which are kin; only their distances are known."
    if not kin:
        return f"No two of these {len(names)} models stand out from the rest as close kin."
    related = {row[side] for row in kin for side in ("model", "other")}
    top, short = kin[0], wording.short_names(names)
    return (
        f"{len(related)} of {len(names)} models write like close kin of another. The nearest, "
        f"{short[top['model']]} and {short[top['other']]}, share {top['closeness']:.1f} times the "
        f"quirks expected ({wording.percent(options.level)} interval {top['closeness_low']:.1f} to "
        f"{top['closeness_high']:.1f})."
    )


def _findings(mixed: Sequence[Row]) -> Iterator[str]:
    if mixed:
        yield (
            f"No single branch fits {wording.listing([row['model'] for row in mixed], 3)}, as "
            "after a merge, several teachers or another system prompt."
        )


def _doubts(answers: Answers, pairs: Sequence[Row]) -> Iterator[Caveat]:
    if len(answers.names) < 8:
        message = f"Quirks are rare only beside other models, and here are {len(answers.names)}."
        remedy = "Add unrelated models, to make 8 or more."
        yield Caveat("few_models", "warning", message, remedy)
    if twins := [f"{r['model']} and {r['other']}" for r in pairs if r["distance"] < 0.02]:
        message = f"Nearly all the outputs of {twins[0]} are the same."
        remedy = "Check that one file was not passed under two names."
        yield Caveat("same_outputs", "warning", message, remedy, len(twins), tuple(twins[:20]))
    message = "Writing alike follows shared training data as well as weights. It proves no descent."
    remedy = "Set the links beside what the models' makers have published."
    yield Caveat("resemblance_only", "note", message, remedy)


def _quirks(answers: Answers, compared: Coincidences, pairs: Sequence[tuple[str, str]]) -> Table:
    place = {name: index for index, name in enumerate(answers.names)}
    once = {frozenset(pair): pair for pair in reversed(pairs)}
    found = [
        (one, other, *quirk)
        for one, other in dict.fromkeys(once[frozenset(pair)] for pair in pairs)
        for quirk in compared.behind(place[one], place[other], QUIRKS)
    ]
    words = answers.spelt([row[2] for row in found], [(place[row[0]], row[4]) for row in found])
    columns = (
        _MODEL,
        Column("other", "model", brief=True),
        Column("quirk", "text"),
        Column("prompts", "count", header="prompts shared on"),
        Column("others", "number", header="others that have it there"),
        Column("example", "text", header="example item"),
    )
    rows = (
        {"model": one, "other": other, "quirk": words[mark], "prompts": count, "others": others}
        | {"example": answers.items[prompt]}
        for one, other, mark, count, prompt, others in found
    )
    return Table.of("The quirks behind each link", columns, rows)


def _tree(root: trees.Node, names: Sequence[str]) -> Table:
    """Parents come before their children."""
    numbers = {id(node): number for number, (node, _) in enumerate(root.walk())}
    columns = (
        Column("node", "count"),
        Column("parent", "count"),
        Column("model", "model"),
        Column("length", "number"),
        Column("support", "chance"),
    )
    rows = (
        {"node": numbers[id(node)], "parent": numbers.get(id(parent)), "length": node.length}
        | {"model": None if node.leaf is None else names[node.leaf], "support": node.support}
        for node, parent in root.walk()
    )
    return Table.of("The tree", columns, rows)
