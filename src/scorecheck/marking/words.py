"""A short text as words that can be compared."""

import re
import unicodedata

MONTH = "(?:january|february|march|april|may|june|july|august|september|october|november|december)"
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"  # each of these characters is a word
DENIAL = re.compile(
    r"\b(?:not|never|neither|nor|none|cannot|nicht|kein\w{0,2}|pas|não|non|no es|не|ليس|नहीं)(?!\w)|"
    r"n't\b|不是|不对|ではな|ではあり|아니|아닙"
)
_WORD = re.compile(
    rf"[{UNSPACED}]|(?:(?<!\w)-(?=\d))?(?:[^\W{UNSPACED}]|[\u0900-\u0963])+"
    r"(?:(?<=\d)[.,/]\d+)*(?:[+#]+|(?<=\b[A-Z])-(?!\w))?|[<>\u2264\u2265]"
)
_LETTERS = re.compile(r"[A-Za-z](?: (?:and )?[A-Za-z])+")  # a list of them, whose A is no article
_ARTICLES = frozenset(("a", "an", "the", "An", "The", "AN", "THE"))


def words_of(text: str) -> list[str]:
    """In lower case, without articles. The last word is none, nor is the A of "Plan A fails"."""
    words = text.rstrip(".").split()
    if not (text.isascii() and "".join(words).isalnum()):
        words = _WORD.findall(unicodedata.normalize("NFKC", text))
    if words[1:] and len(words[1]) in (1, 3) and _LETTERS.fullmatch(" ".join(words)):
        return [word.casefold() for word in words]
    if words[1:] and words[0] == "A":
        del words[0]
    return [word.casefold() for word in words[:-1] if word not in _ARTICLES] + [
        word.casefold() for word in words[-1:]
    ]


def normalised(text: str) -> str:
    """The text without case, articles, or punctuation that is not part of a number.

    >>> normalised("The Hepatitis A.")
    'hepatitis a'
    """
    return " ".join(words_of(text)) or "".join(text.split())


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    bare = re.sub("[\u0300-\u036f\u064b-\u0652]", "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).translate(_STROKED)


_STROKED = str.maketrans("øØłŁđĐ\u0131", "oOlLdDi")
