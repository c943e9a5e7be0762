"""Reworded questions: asking a model for them, and refusing those that change the question."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product

from scorecheck.data.items import Item, Paraphrase
from scorecheck.features.run.grid import seed_for
from scorecheck.features.run.planning.plan import Plan
from scorecheck.models.messages import Reply, Request, answer_part

_ASK = (
    "Reword the question below. Keep its meaning, and every number and name, exactly. Do not "
    "answer it. Reply with only the reworded question.\n\nQuestion: {}\nReworded question:"
)
# "One" is left out, since it is more often a pronoun: "which one".
_WORDS = (
    "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
)
_VALUES = {word: str(value) for value, word in enumerate(_WORDS.split(), 2)} | {
    "zero": "0", "thirty": "30", "forty": "40", "fifty": "50", "sixty": "60", "seventy": "70",
    "eighty": "80", "ninety": "90", "hundred": "100", "thousand": "1000", "million": "1000000",
    "billion": "1000000000", "dozen": "12", "twice": "2", "double": "2", "thrice": "3",
    "triple": "3", "half": "1/2", "third": "1/3", "quarter": "1/4",
}  # fmt: skip
_OPTION_LINE = re.compile(
    r"(?:^|\s)[(\[]?([A-Ha-h])[.)\]]\s+([^\n]+?)(?=\s+[(\[]?[A-Ha-h][.)\]]\s|$)", re.M
)


def requests_for(
    plan: Plan, items: Iterable[Item], *, chat: bool
) -> Iterator[tuple[Item, int, Request]]:
    """The request for each of the plan's paraphrases of each item, with its item and number."""
    for item, number in product(items, range(1, plan.grid.paraphrases + 1)):
        prompt = _ASK.format(item.question)
        request = Request(
            "generate",
            prompt="" if chat else prompt,
            messages=({"role": "user", "content": prompt},) if chat else (),
            max_tokens=64 + len(item.question) // 2,
            temperature=0.7 if number > 1 else None,
            stop=() if chat else ("\nQuestion:",),
            seed=seed_for(plan.seed, item.id, "paraphrase", number),
            repeat=number,
        )
        yield item, number, request


def from_reply(item: Item, reply: Reply, writer: str) -> Paraphrase:
    """The paraphrase in a reply. It is empty if the reply was cut off."""
    text = re.sub(r"(?i)^(reworded )?question:\s*", "", answer_part(reply.text or ""))
    question = "" if reply.finish_reason == "length" else text
    return Paraphrase(item.id, question, written_by=f"model {writer}")


def _numbers(text: str) -> Counter[str]:
    found = re.findall(r"(?:(?<![\w)])-)?(?:\d+(?:,\d{3})*(?:\.\d+)?|\.\d+)|[a-z]+", text.lower())
    numbers = (_VALUES.get(word) if word.isalpha() else word.replace(",", "") for word in found)
    return Counter(n.rstrip("0").rstrip(".") if "." in n else n for n in numbers if n)


def fault_in(paraphrase: Paraphrase, item: Item) -> str | None:
    """Why it cannot stand for the item, if a rule can tell. No rule can vouch for its meaning."""
    old, new = item.question, paraphrase.question
    if not new.strip():
        return "is empty or cut off"
    if new.split() == old.split():
        return "changes nothing"
    ones = [len(re.findall(r"(?i)\bone\b", text)) for text in (old, new)]
    before, after = _numbers(old), _numbers(new)
    if (before - after) - Counter({"1": ones[1]}) or (after - before) - Counter({"1": ones[0]}):
        return "changes a number"
    listed = [
        [(label.upper(), folded(text)) for label, text in _OPTION_LINE.findall(question)]
        for question in (old, new)
    ]
    rewritten = listed[0] != listed[1] and max(map(len, listed)) > 1
    if rewritten or (paraphrase.choices and paraphrase.choices != item.choices):
        return "changes the options"
    answer = folded(item.choices[item.gold] if item.choices else str(item.gold))
    if len(answer) > 3 and f" {answer} " in f" {folded(new)} ".replace(f" {folded(old)} ", " "):
        return None if f" {answer} " in f" {folded(old)} " else "gives the answer away"
    return None


def folded(text: str) -> str:
    """The text without case, articles, or punctuation that is not part of a number.

    It decides which paraphrases a store was to run, so it must not change with the marker.
    """
    text = unicodedata.normalize("NFKC", text).casefold()
    words = re.findall(r"(?:(?<!\w)-(?=\d))?\w+(?:(?<=\d)[.,/]\d+)*[+#]*", text)
    return " ".join([w for w in words if w not in ("a", "an", "the")] or words) or text.strip()
