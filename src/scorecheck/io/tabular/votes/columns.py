"""Which column of a table of votes is which."""

import re
from collections.abc import Mapping, Sequence

from scorecheck.core.errors import UsageError, suggest
from scorecheck.data.schema import VOTES

_SIDES = {"a": "a first left 1", "b": "b second right 2"}
_SIDED = {
    "model": "model{} {}model system{} player{} generator{} {}",
    "length": "length{} {}length len{} chars{} tokens{} words{} convmetadatasumassistant{}tokens",
    "output": "output{} response{} answer{} completion{} text{} {}response conversation{}",
    "wins": "wins{} {}wins winsmodel{} model{}wins winnermodel{}",
}
# In order of preference.
_USUAL = {
    "winner": "winner verdict choice vote preferred judgment judgement decision outcome result",
    "gold": "gold humanwinner goldwinner goldlabel human humanlabel truth groundtruth label",
    "item": "item itemid questionid promptid qid instructionid exampleid battleid prompt question",
    "judge": "judge judgemodel annotator evaluator reviewer",
    "voter": "voter voterid user userid rater raterid annotatorid worker workerid",
    "variant": "variant strategy",
    "repeat": "repeat trial rep",
    "subject": "subject category task subset",
    "count": "count votes n",
    "date": "date tstamp timestamp",
    **{name: name.replace("_", "") for name in ("preference", "order_known", "status")},
} | {
    f"{part}_{side}": " ".join(form.format(end) for form in forms.split() for end in ends.split())
    for part, forms in _SIDED.items()
    for side, ends in _SIDES.items()
}
OURS = (*VOTES, "output_a", "output_b", "wins_a", "wins_b")


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def resolve(columns: Sequence[str], given: Mapping[str, str]) -> dict[str, str]:
    theirs = {plain(name): name for name in reversed(columns)}
    found = {
        ours: name if name in columns else theirs[plain(name)]
        for ours, name in given.items()
        if ours in (*OURS, "cluster") and name and (name in columns or plain(name) in theirs)
    }
    for ours, usual in _USUAL.items():
        free = (theirs[n] for n in usual.split() if n in theirs and theirs[n] not in found.values())
        if ours not in found and given.get(ours) != "" and (name := next(free, None)):
            found[ours] = name
    return found


def check(found: Mapping[str, str], given: Mapping[str, str], columns: Sequence[str]) -> None:
    for ours, name in given.items():
        if name and ours in OURS and ours not in found:
            raise UsageError(f"There is no column {name!r}.", suggest(name, columns))
