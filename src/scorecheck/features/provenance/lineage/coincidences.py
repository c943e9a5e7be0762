"""How often two models say the same improbable thing in answer to the same prompt."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from scorecheck.features.provenance.style_marks import Hashes, TokenStream, firsts
from scorecheck.stats import Floats, Ints

LEAST_SIMILARITY = 0.001
LONGEST_QUIRK = 2  # tokens
_BLOCKS, _TEXTS_AT_ONCE = 500, 4000


@dataclass(frozen=True)
class Coincidences:
    """A trait is a mark under one prompt. ``traits`` has the weight of each in each model."""

    products: Floats  # block of prompts, model, model
    squares: Floats  # the first model's, over the prompts that the second answered too
    traits: sparse.csc_array  # only those that two or more models have
    marks: Hashes
    prompts: Ints

    def distances(self, weights: Floats | None = None) -> Floats:
        """Minus the log of the cosine, with each block of prompts counted ``weights`` times."""
        weights = np.ones(len(self.products)) if weights is None else weights
        products, squares = (np.tensordot(weights, a, 1) for a in (self.products, self.squares))
        similarity = products / np.sqrt(np.maximum(squares * squares.mT, 1e-300))
        apart = -np.log(np.clip(similarity, LEAST_SIMILARITY, 1))
        return np.asarray(apart * (1 - np.eye(apart.shape[-1])) + 0.0)

    def resampled(self, number: int, rng: np.random.Generator) -> Floats:
        blocks = len(self.products)
        return self.distances(rng.multinomial(blocks, np.full(blocks, 1 / blocks), number) * 1.0)

    @cached_property
    def holders(self) -> Ints:
        return np.bincount(self.traits.indices, minlength=len(self.marks))

    def shared_quirks(self, one: int, other: int, most: int) -> list[tuple[int, int, int, float]]:
        """What adds most to a pair's similarity: the mark, on how many prompts they share it, the
        prompt where it weighs most, and how many other models have it there on average."""
        both = self.traits[:, [one]].multiply(self.traits[:, [other]]).tocoo()
        rows, weights = both.coords[0][both.data > 0], both.data[both.data > 0]
        marks, codes, counts = np.unique(self.marks[rows], return_inverse=True, return_counts=True)
        found = []
        for code in np.argsort(-np.bincount(codes, weights), kind="stable")[:most]:
            own = rows[codes == code]
            prompt = int(self.prompts[own[weights[codes == code].argmax()]])
            others = float(self.holders[own].mean() - 2)
            found.append((int(marks[code]), int(counts[code]), prompt, others))
        return found


def of_quirks(texts: pl.Series, models: Ints, prompts: Ints) -> Coincidences:
    """One text for each model and prompt at most, in order of prompt.

    A word or pair of words that k of the m answers to a prompt have weighs log(m / k).
    """
    answers, parts = np.bincount(prompts), []
    starts = np.unique(np.searchsorted(prompts, prompts[::_TEXTS_AT_ONCE]))
    for start, end in zip(starts, [*starts[1:], len(texts)], strict=True):
        for marks, rows in TokenStream.of(texts[int(start) : int(end)]).sightings(1, 2):
            prompt, model = prompts[start + rows], models[start + rows]
            trait = np.cumsum(firsts(marks) | firsts(prompt)) - 1
            weights = np.log(answers[prompt] / np.bincount(trait)[trait])
            parts.append(_summed(marks, prompt, model, weights, prompts, models))
    return _together(parts, prompts, models)


def of_alleles(alleles: Ints, models: Ints, prompts: Ints) -> Coincidences:
    """PhyloLM's: a trait weighs its share of the model's samples for that prompt."""
    cells, counts = np.unique(np.c_[alleles, prompts, models], axis=0, return_counts=True)
    allele, prompt, model = cells.T
    width = int(models.max()) + 1
    weights = counts / np.bincount(prompts * width + models)[prompt * width + model]
    part = _summed(allele.astype(np.uint64), prompt, model, weights, prompts, models)
    return _together([part], prompts, models)


_Part = tuple[sparse.coo_array, Floats, sparse.csr_array, Hashes, Ints]


def _summed(
    marks: Hashes, prompt: Ints, model: Ints, weights: Floats, prompts: Ints, models: Ints
) -> _Part:
    """Sum the coincidences, from sightings in order of mark and prompt."""
    width = int(models.max()) + 1
    cell, cells = prompt * width + model, (int(prompts.max()) + 1) * width
    new = firsts(marks) | firsts(prompt)
    shared = ~(new & np.r_[new[1:], True]) & (weights > 0)
    edges = np.r_[np.flatnonzero(new[shared]), shared.sum()]
    by_cell = sparse.csr_array((weights[shared], cell[shared], edges), (len(edges) - 1, cells))
    by_model = sparse.csr_array((weights[shared], model[shared], edges), (len(edges) - 1, width))
    products = (by_cell.T @ by_model).tocoo()
    squares = np.bincount(cell, weights**2, cells).astype(float)
    return products, squares, by_model, marks[new & shared], prompt[new & shared]


def _together(parts: list[_Part], prompts: Ints, models: Ints) -> Coincidences:
    number, width = int(prompts.max()) + 1, int(models.max()) + 1
    blocks = min(number, _BLOCKS)
    products = np.zeros((blocks * width, width))
    for part, *_ in parts:
        np.add.at(products, (part.coords[0] % (blocks * width), part.coords[1]), part.data)
    answered = np.zeros((number, width))
    answered[prompts, models] = 1
    own = np.sum([part[1] for part in parts], axis=0).reshape(number, width)
    return Coincidences(
        products.reshape(blocks, width, width),
        np.array([own[block::blocks].T @ answered[block::blocks] for block in range(blocks)]),
        sparse.csc_array(sparse.vstack([part[2] for part in parts], format="csr")),
        np.concatenate([part[3] for part in parts]),
        np.concatenate([part[4] for part in parts]),
    )
