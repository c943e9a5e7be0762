"""Which models are nearest, which are close enough to be kin, and which fit no one branch."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
import polars as pl
from scipy import special

from scorecheck.core.errors import InputError, suggest
from scorecheck.core.options import Input, Options
from scorecheck.core.result import brief, detail
from scorecheck.data.model_details import column_for
from scorecheck.data.model_names import Kinship
from scorecheck.features.provenance.facts import Provenance
from scorecheck.features.provenance.lineage import trees
from scorecheck.features.provenance.lineage.answers import SharedAnswers, answers_of
from scorecheck.features.provenance.lineage.coincidences import Coincidences
from scorecheck.features.provenance.options import Distance
from scorecheck.io.families import read_families
from scorecheck.stats import Floats

# Kin share twice the quirks that would be expected, and surely half as many again.
KIN, SURELY = 2.0, 1.5
FEWEST_FOR_KIN = 4  # with fewer models, none is left to say what would be expected
PULL = 0.14  # in distance: 15% more quirks than any tree allows
QUIRKS = 5  # for each link
Nearest = list[tuple[int, int, float]]


class ModelPair(NamedTuple):
    model: Annotated[str, brief("model")]
    other: Annotated[str, brief("model")]
    distance: Annotated[float, brief("number")]
    closeness: Annotated[float, detail("number")]  # the quirks that they share, over those expected
    closeness_low: Annotated[float, detail("number")]
    closeness_high: Annotated[float, detail("number")]
    kin: Annotated[bool, brief("flag")]


class Neighbour(NamedTuple):
    model: Annotated[str, brief("model")]
    nearest: Annotated[str, brief("model")]
    distance: Annotated[float, brief("number")]
    support: Annotated[float, brief("chance")]
    kin: Annotated[bool, brief("flag")]
    closeness: Annotated[float, detail("number")]


class Mixed(NamedTuple):
    """A model that is drawn to its nearest and to another, though those two are apart."""

    model: Annotated[str, brief("model")]
    nearest: Annotated[str, brief("model")]
    also: Annotated[str, brief("model")]
    pull: Annotated[float, detail("number")]
    pull_low: Annotated[float, detail("number")]
    pull_high: Annotated[float, detail("number")]


class Quirk(NamedTuple):
    model: Annotated[str, brief("model")]
    other: Annotated[str, brief("model")]
    quirk: Annotated[str, detail("text")]
    prompts: Annotated[int, detail("count", "prompts shared on")]
    others: Annotated[float, detail("number", "others that have it there")]
    example: Annotated[str, detail("text", "example item")]


class Families(NamedTuple):
    """Those that the user knows, to score the links against."""

    of: Mapping[str, str]
    source: str | None = None  # who labelled them, if the table says

    def same(self, one: str, other: str) -> bool | None:
        return self.of[one] == self.of[other] if one in self.of and other in self.of else None


class Hits(NamedTuple):
    right: Annotated[int, detail("count")]
    n: Annotated[int, detail("count", "of")]
    by_chance: Annotated[float | None, detail("number")] = None


@dataclass(frozen=True, eq=False)
class Lineage(Provenance):
    needs: ClassVar[str] = "three or more models' answers to the same prompts"

    answers: SharedAnswers
    resamples: int
    pairs: list[ModelPair]  # the closest first, as are the neighbours
    neighbours: list[Neighbour]
    mixed: list[Mixed]
    quirks: list[Quirk]
    tree: trees.Node
    families: Families | None

    @property
    def kin(self) -> list[ModelPair]:
        return [pair for pair in self.pairs if pair.kin]

    @property
    def kinship(self) -> Kinship:
        return frozenset(frozenset((pair.model, pair.other)) for pair in self.kin)

    @property
    def newick(self) -> str:
        return self.tree.newick(self.answers.names).rpartition(":")[0] + ";\n"

    def scores(self, families: Families) -> tuple[Hits, Hits, Hits]:
        """How often a model's nearest is a relative, kin are relatives, and relatives are kin."""
        sizes = Counter(families.of[name] for name in self.answers.names if name in families.of)
        related = [each for each in self.neighbours if sizes[families.of.get(each.model, "")] > 1]
        right = sum(bool(families.same(each.model, each.nearest)) for each in related)
        relatives = sum(sizes[families.of[each.model]] - 1 for each in related)
        seen = Counter((pair.kin, families.same(pair.model, pair.other)) for pair in self.pairs)
        both = seen[True, True]
        return (
            Hits(right, len(related), relatives / (len(self.neighbours) - 1)),
            Hits(both, both + seen[True, False]),
            Hits(both, both + seen[False, True]),
        )


def lineage(
    texts: pl.DataFrame,
    options: Options,
    families: Input | None = None,
    distance: Distance | None = None,
    resamples: int = 200,
) -> Lineage:
    """``families`` is a table of them. With none, a column of the texts may name them."""
    if families is None and "model" in texts and (column := column_for("family", texts.columns)):
        about = texts.select(name for name in texts.columns if name in ("model", "label_source"))
        families = about.with_columns(family=texts[column]).unique(maintain_order=True)
    known = None if families is None else Families(*read_families(families))
    answers = answers_of(texts, distance)
    names, compared = answers.names, answers.compared()
    distances = compared.distances()
    replicates = compared.resampled(resamples, np.random.default_rng(options.seed))
    pairs = dict(_pairs(names, distances, replicates, options.alpha))
    nearest = _nearest(distances, replicates)
    neighbours = [
        Neighbour(names[i], names[j], distances[i, j], support, pair.kin, pair.closeness)
        for i, j, support in nearest
        for pair in [pairs[min(i, j), max(i, j)]]
    ]
    neighbours.sort(key=lambda each: (each.distance, each.model))
    if known and known.of.keys().isdisjoint(names):
        cause = (
            f"The table of families names none of these models, such as {neighbours[0].model!r}."
        )
        raise InputError(cause, suggest(neighbours[0].model, known.of))
    mixed = sorted(
        _mixed(names, nearest, distances, replicates, options.alpha), key=lambda m: -m.pull
    )
    links = [(n.model, n.nearest) for n in neighbours] + [(m.model, m.also) for m in mixed]
    edges = trees.joined(distances)
    return Lineage(
        answers, resamples, sorted(pairs.values(), key=lambda pair: pair.distance), neighbours,
        mixed, _quirks(answers, compared, links),
        trees.rooted(edges, trees.support(edges, replicates)), known, options=options,
    )  # fmt: skip


def _pairs(
    names: Sequence[str], distances: Floats, replicates: Floats, alpha: float
) -> Iterator[tuple[tuple[int, int], ModelPair]]:
    times, drawn = np.exp(trees.excess(distances)), trees.excess(replicates)
    closeness = np.array([times, *np.exp(np.quantile(drawn, [alpha / 2, 1 - alpha / 2], axis=0))])
    if len(names) < FEWEST_FOR_KIN:
        closeness[:] = np.nan
    # Two strangers among a family's members are each other's nearest, yet are not near.
    usual = np.quantile(distances[np.triu_indices(len(names), 1)], 0.75)
    sure = (drawn >= np.log(SURELY)).mean(axis=0) >= 0.975
    kin = (times >= KIN) & sure & (distances <= usual - np.log(SURELY))
    for i, j in combinations(range(len(names)), 2):
        own, low, high = closeness[:, i, j]
        pair = ModelPair(names[i], names[j], distances[i, j], own, low, high, bool(kin[i, j]))
        yield (i, j), pair


def _nearest(distances: Floats, replicates: Floats) -> Nearest:
    """Each model, its nearest, and the support for that. Models that tie share the support."""
    itself = np.diag(np.full(len(distances), np.inf))
    others = replicates + itself
    best = np.isclose(others, others.min(axis=-1, keepdims=True), rtol=0, atol=1e-9)
    support = (best / best.sum(axis=-1, keepdims=True)).mean(axis=0)
    return [(i, int(j), support[i, j]) for i, j in enumerate((distances + itself).argmin(axis=-1))]


def _mixed(
    names: Sequence[str], nearest: Nearest, distances: Floats, replicates: Floats, alpha: float
) -> Iterator[Mixed]:
    for model, one, _ in nearest if len(names) > 5 else ():
        others = [i for i in range(len(names)) if i not in (model, one)]
        other = max(others, key=lambda i: float(trees.pull(distances, model, one, i)))
        estimate = float(trees.pull(distances, model, one, other))
        drawn = trees.pull(replicates, model, one, other)
        # The strongest of all these pulls is the one tested.
        margin = -special.ndtri(0.05 / (len(names) * len(others))) * drawn.std()
        if estimate >= PULL and estimate > margin:
            low, high = np.quantile(drawn, [alpha / 2, 1 - alpha / 2])
            yield Mixed(names[model], names[one], names[other], estimate, low, high)


def _quirks(
    answers: SharedAnswers, compared: Coincidences, links: Sequence[tuple[str, str]]
) -> list[Quirk]:
    """The quirks that add most to each link. A link given both ways round is explained once."""
    place = {name: index for index, name in enumerate(answers.names)}
    once = {frozenset(link): link for link in reversed(links)}
    found = [
        (one, other, *quirk)
        for one, other in dict.fromkeys(once[frozenset(link)] for link in links)
        for quirk in compared.shared_quirks(place[one], place[other], QUIRKS)
    ]
    words = answers.in_words([row[2] for row in found], [(place[row[0]], row[4]) for row in found])
    return [
        Quirk(one, other, words[mark], prompts, others, answers.items[prompt])
        for one, other, mark, prompts, prompt, others in found
    ]
