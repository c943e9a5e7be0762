"""The usual spellings of a verdict on two answers."""

import re

UNUSABLE = "unusable"
_WHO, _WINS = "(model|output|response|answer|assistant)", "(wins?|better|isbetter|vote)?"
_WORDS = {
    "model_a": rf"{_WHO}?(a|left|first){_WINS}|{_WHO}1|a>+b|b<+a",
    "model_b": rf"{_WHO}?(b|right|second){_WINS}|{_WHO}2|b>+a|a<+b",
    "tie": r"(tied?|draw|equal|same|even)?(both(are)?(bad|good)?|inconsistent)?(vote)?"
    r"|neither|nopreference|equally(good|bad)|c|=|a=b",
    UNUSABLE: r"error|invalid|unparsed|unusable|unparsable|nan|null|na",
}
_NUMBERED = {"1": "model_a", "2": "model_b", "1.5": "tie"}


def spelt(text: str, *, numbered: bool = False) -> str | None:
    """
    >>> [spelt(each) for each in ("Model A", "[[B]]", "tie (bothbad)", "N/A", "maybe", "?")]
    ['model_a', 'model_b', 'tie', 'unusable', None, None]
    """
    if numbered and text in _NUMBERED:
        return _NUMBERED[text]
    plain = re.sub(r"[^\w<>=]|_", "", text.casefold())
    found = (word for word, form in _WORDS.items() if re.fullmatch(form, plain))
    return next(found, None) if plain not in ("", "vote") else None
