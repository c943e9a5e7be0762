"""The outputs that can be set side by side, and the distance that suits them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from scorecheck.core import wording
from scorecheck.core.errors import InputError
from scorecheck.features.provenance.lineage import coincidences
from scorecheck.features.provenance.options import Distance
from scorecheck.features.provenance.style_marks import END, START, TokenStream, cleaned
from scorecheck.stats import Floats, Ints

FEWEST_PROMPTS, MOST_MODELS = 10, 300
FEWEST_CHARACTERS = 1000  # of one model, over all its answers
ALLELE, SHORT, SAMPLES = 4, 40, 4  # characters kept; a short sample's; samples of one prompt
SAME_PROMPTS = "Give every model the same prompts, 100 or more, with their ids in column `item`."


@dataclass(frozen=True)
class SharedAnswers:
    names: list[str]
    items: list[str]
    texts: pl.Series  # alleles, for PhyloLM
    models: Ints
    prompts: Ints
    distance: Distance
    common: Floats  # for each two models, the prompts that both answered
    left_out: list[str]  # the models with too little text
    given: int  # texts, used or not

    @property
    def least_shared(self) -> str:
        """The two models that share the fewest prompts, and how many."""
        one, other = divmod(int(self.common.argmin()), len(self.names))
        prompts = wording.count(self.common.min(), "prompt")
        return f"{self.names[one]} and {self.names[other]} share {prompts}"

    def compared(self) -> coincidences.Coincidences:
        if self.distance == "phylolm":
            return coincidences.of_alleles(_codes(self.texts)[1], self.models, self.prompts)
        return coincidences.of_quirks(self.texts, self.models, self.prompts)

    def in_words(self, marks: list[int], places: list[tuple[int, int]]) -> dict[int, str]:
        """Marks in words, given a (model, prompt) that has each."""
        if self.distance == "phylolm":
            alleles = _codes(self.texts)[0]
            return {mark: alleles[mark] for mark in marks}
        width = len(self.names)
        wanted = np.isin(self.prompts * width + self.models, [p * width + m for m, p in places])
        if not wanted.any():
            return {}
        found = TokenStream.of(self.texts.filter(wanted)).tokens_of(
            marks, coincidences.LONGEST_QUIRK
        )
        names = {START: "(start)", END: "(end)"}
        return {
            mark: " ".join(names.get(t, repr(t) if t.isspace() else t) for t in tokens)
            for mark, tokens in found.items()
        }


def _codes(column: pl.Series) -> tuple[list[str], Ints]:
    return column.unique().sort().to_list(), column.rank("dense").to_numpy().astype(np.int64) - 1


def enough_text(distance: Distance) -> str:
    characters = f", with {FEWEST_CHARACTERS:,} characters in all" if distance == "quirks" else ""
    return f"answers to {FEWEST_PROMPTS} shared prompts{characters}"


def answers_of(frame: pl.DataFrame, distance: Distance | None) -> SharedAnswers:
    for name, what in (("model", "model wrote a text"), ("item", "prompt a text answers")):
        if name not in frame:
            cause = f"No column says which {what}."
            raise InputError(cause, f"Name it with --column {name}=NAME.")
    everyone = frame["model"].drop_nulls().unique().sort()
    if not 3 <= len(everyone) <= MOST_MODELS:
        cause = f"A tree needs 3 to {MOST_MODELS} models, and this has {len(everyone):,}."
        hint = "A quirk is rare only beside other models: add some that are unrelated."
        raise InputError(cause, hint if len(everyone) < 3 else "Choose some with --where.")
    frame = frame.select("model", "item", cleaned(frame["output"]))
    given, length = frame.height, pl.col("output").str.len_chars()
    frame = frame.drop_nulls()
    if distance is None:
        samples = frame.group_by("model", "item").len().select(pl.col("len").median()).item() or 0
        short = (frame.select(length.median()).item() or 0) <= SHORT
        distance = "phylolm" if samples >= SAMPLES and short else "quirks"
    if distance == "phylolm":
        frame = frame.with_columns(pl.col("output").str.slice(0, ALLELE))
    else:
        frame = frame.filter(length > 0).unique(["model", "item"], keep="first")
    # Between two answers, whatever is shared is shared by all.
    shared = pl.col("model").n_unique().over("item") >= (2 if distance == "phylolm" else 3)
    enough = pl.col("item").n_unique().over("model") >= FEWEST_PROMPTS
    frame = frame.filter(shared)
    if frame["item"].n_unique() < FEWEST_PROMPTS:
        cause = f"The models share {wording.count(frame['item'].n_unique(), 'prompt')}"
        raise InputError(f"{cause}, and at least {FEWEST_PROMPTS} are needed.", SAME_PROMPTS)
    if distance == "quirks":
        enough &= length.sum().over("model") >= FEWEST_CHARACTERS
    frame = frame.filter(enough).filter(shared).sort("item", "model")
    if frame["model"].n_unique() < 3:
        cause = f"There is too little text: three models need {enough_text(distance)}."
        hint = f"Ask for longer answers, or for {SAMPLES} or more short samples of each prompt."
        raise InputError(cause, hint)
    (names, models), (items, prompts) = _codes(frame["model"]), _codes(frame["item"])
    answered = np.zeros((len(items), len(names)))
    answered[prompts, models] = 1
    common, left_out = answered.T @ answered, [name for name in everyone if name not in names]
    found = SharedAnswers(
        names, items, frame["output"], models, prompts, distance, common, left_out, given
    )
    if common.min() < FEWEST_PROMPTS:
        cause = f"{found.least_shared}, and every two models need {FEWEST_PROMPTS}."
        raise InputError(cause, SAME_PROMPTS)
    return found
