"""What may be said of a batch, and the headline that says it."""

from collections import Counter
from collections.abc import Sequence

from scorecheck.core import wording
from scorecheck.features.provenance.attribution.classifier import NONE
from scorecheck.features.provenance.attribution.held_out import Row

MATCH, NO_MATCH, UNDECIDED = "match", "no match", "undecided"
CONFOUNDED = "other author or prompts"
SURE, BATCH, FEWEST_TO_MATCH = 0.9, 25, 10
FAMILIAR = 0.8  # of a batch's prompts must be known ones, for a mismatch to count as the model's
ASK_AGAIN = (
    f"Ask {BATCH} or more of the known prompts, drawn at random, and give their ids in column "
    "`item`."
)


def verdict_of(row: Row) -> str:
    if row["probability"] < SURE or row["n"] == 1:
        return UNDECIDED
    if row["model"] != NONE:
        return MATCH if row["n"] >= FEWEST_TO_MATCH else UNDECIDED
    return NO_MATCH if row["known_prompts"] >= FAMILIAR * row["n"] else CONFOUNDED


def conclusion(batches: Sequence[Row], models: Sequence[str]) -> tuple[str, str]:
    """The headline, and the next step."""
    more = f"Collect answers to {BATCH} or more different prompts, best the known ones."
    if len(batches) > 1:
        seen = Counter(row["verdict"] for row in batches)
        unsure = seen[UNDECIDED] + seen[CONFOUNDED]
        again = "Check any surprise on more prompts, with the same settings as the known texts."
        return (
            f"Of {len(batches):,} batches, {seen[MATCH]:,} match a known model, "
            f"{seen[NO_MATCH]:,} match none, and {unsure:,} are undecided.",
            ASK_AGAIN if seen[CONFOUNDED] else more if unsure else again,
        )
    (row,) = batches
    chance, model = wording.chance(row["probability"]), row["model"]
    which = f"the {len(models)} known models" if models[1:] else models[0]
    if row["n"] == 1:
        said = f"it is unlike {which}" if model == NONE else f"of {which}, it is most like {model}"
        said = said if models[1:] or model == NONE else f"it is not unlike {model}"
        return f"One answer cannot show who or what wrote it; {said} ({chance}).", more
    these = f"answers to these {row['n']:,} prompts"
    unlike = f"The {these} do not read like {'any one of ' * bool(models[1:])}{which}"
    if row["verdict"] == UNDECIDED:
        return (
            f"Undecided: the likeliest source of the {these} is {model} ({chance}), then "
            f"{row['runner_up']} ({wording.chance(row['runner_up_probability'])}).",
            more if row["n"] < BATCH else "Add known texts, and more of the unknown.",
        )
    if row["verdict"] == CONFOUNDED:
        cause = "The cause may be another author, or just the new prompts."
        return f"Undecided: t{unlike[1:]}. {cause}", ASK_AGAIN
    if row["verdict"] == NO_MATCH:
        return (
            f"{unlike} (probability {chance}).",
            "A narrow choice of prompts, a system prompt, other settings or a mix of models would "
            "do this too. Rule those out before you conclude that the model is another.",
        )
    return (
        f"The {these} fit {model} (probability {chance}), though an unknown model with the same "
        "habits would too.",
        "Add any model that you suspect to the known ones. More prompts catch more strangers, and "
        "--thorough shows how many are caught.",
    )
