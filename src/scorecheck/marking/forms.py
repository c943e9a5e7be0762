"""Other forms of a short key: a name with or without its middle, a date, a plural, its core."""

import re
from contextlib import suppress
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from scorecheck.marking.markup import undressed
from scorecheck.marking.numerals import ENGLISH, spelt_in_digits
from scorecheck.marking.words import MONTH, unaccented, words_of

Words = tuple[str, ...]


def _set(words: str) -> frozenset[str]:
    return frozenset(map(_stem, words.split()))


_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_SAME = (
    {word: str(n) for n, word in enumerate(_ORDINALS.split(), 1)}
    | {month[:3]: month for month in re.findall("[a-z]+", MONTH)}
    | dict(
        pair.split(":")
        for pair in [
            "sept:september",
            "bce:bc",
            "ce:ad",
            "st:saint",
            "mt:mount",
            "ft:foot",
            "feet:foot",
            "km:kilometer",
            "kilometre:kilometer",
            "metre:meter",
            "centre:center",
            "theatre:theater",
            "colour:color",
            "grey:gray",
            "men:man",
            "women:woman",
            "children:child",
            "kg:kilogram",
            "lb:pound",
            "junior:jr",
        ]
    )
)


@lru_cache(maxsize=65536)
def _stem(word: str) -> str:
    if word[0].isdigit():
        return re.sub(r"(?<=\d)(?:st|nd|rd|th)$|,(?=\d{3})|\.0+$", "", word)
    if len(word) > 3 and word not in _SAME:
        word = re.sub(r"(?<=..)ies$", "y", word)
        word = re.sub(r"(?:(?<=ch|sh|ss)|(?<=[xo]))es$|(?<![siu])s$", "", word)
    if len(word) > 9:
        word = re.sub(r"(?:er|ing)$", "", word)
    return _SAME.get(word, word)


_MONTHS = re.findall("[a-z]+", MONTH)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r" ?'s\b", ""),
        (r"&", " and "),
        (r"%", " percent"),
        (r"(?<=\b[A-Za-z])\.(?=[A-Za-z]\b)", ""),  # U.S.
        (r"(?<=\d)(?!(?:st|nd|rd|th|s)\b)(?=[A-Za-z])", " "),
        (r"(?<=\d)(?: ?- ?| to )(?=\d)", " to "),
    )
]
_MONTH_NAMES = frozenset(_MONTHS)
_DAY_FIRST = re.compile(rf"\b0?(\d\d?) (?:of )?({MONTH})\b")
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-0?(\d\d?)\b")


def loose_words(text: str) -> Words:
    """Words without accents or endings. Numbers are in digits, and a date starts with its month.

    >>> loose_words("the 4th of Sept. 1781, two cafés")
    ('september', '4', '1781', '2', 'cafe')
    """
    text = unaccented(text)
    if not text.rstrip(".").replace(" ", "").replace(",", "").isalpha():
        text = _ISO_DATE.sub(lambda m: f"{_MONTHS[int(m[2]) - 1]} {m[3]} {m[1]}", text)
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
    words = words_of(text)
    if len(words) == 1 or not ENGLISH.keys().isdisjoint(words):
        words = words_of(spelt_in_digits(text))
    stems = tuple(map(_stem, words))
    if _MONTH_NAMES.isdisjoint(stems):
        return stems
    return tuple(_DAY_FIRST.sub(r"\2 \1", " ".join(stems)).split())


SMALL = _set(
    "of in on at to by for from with and or as is was are were be it its his her their that this "
    "during within into about around approximately roughly near"
)
TITLES = _set(
    "sir dame lord lady dr mr mrs ms president king queen prince princess general captain "
    "professor senator judge justice emperor pope reverend actor actress singer"
)
# Nouns that say what sort of thing a name is, and so tell no two answers apart.
SORTS = _set(
    "river lake mount mountain ocean sea island city town county state province region area "
    "metropolitan district country republic kingdom empire dynasty university college school "
    "company corporation inc ltd group band team club fc project program system market stadium "
    "park street building hotel language people family period era war battle treaty act law "
    "theory film movie series show album song book novel season episode year day degree "
    "century cell muscle gland bone nerve layer stage phase process method"
)
# Words that make a name another name.
QUALIFIERS = _set(
    "new north south east west northern southern eastern western central upper lower great "
    "little old non anti vice deputy ex pre post not no united san los las saint"
)
_NO_UNITS = _set("hundred thousand million billion trillion dozen bc pm am") | {*_MONTHS}
_PARTS = _set("early mid late")
SEQUELS = _set("ii iii iv vi vii viii jr sr 2 3")


class Form(NamedTuple):
    words: Words
    whole: bool  # nothing of the key was left out
    name: bool  # each word is capitalised, and none is a sort of thing
    listed: bool  # bare words in alphabetical order, which may be a list rather than a phrase


def _repaired(text: str) -> str:
    """UTF-8 that was read as Windows-1252, as some published keys were."""
    with suppress(UnicodeError):
        return text.replace("\u00c2 ", " ").encode("cp1252").decode()
    return text


@lru_cache(maxsize=4096)
def forms_of(key: str) -> tuple[Form, ...]:
    """The key, and what is left without an aside, a title, a lead-in or a place's region."""
    key = undressed(_repaired(key[:500]))
    texts = [key]
    if aside := re.search(r" ?\(([^()]+)\)", key):
        texts.append(key.replace(aside[0], ""))
        if aside[1].isupper() and aside[1].isalpha() and len(aside[1]) > 1:
            texts.append(aside[1])
    if place := re.fullmatch(
        r"([A-Z][a-z]+(?: [A-Z][a-z]+)?) ?, [A-Z][a-z]+(?: [A-Z][a-z]+)?", key
    ):
        texts.append(place[1])
    forms: dict[Words, Form] = {}
    for text in texts:
        words = core = loose_words(text)
        while len(core) > 1 and (core[0] in SMALL or (core[0] in TITLES and len(core) > 2)):
            core = core[1:]
        capitals = " " in text and all(each[0].isupper() for each in text.split()[-len(core) :])
        name = capitals and 1 < len(core) < 5 and "," not in text and all(map(_is_namely, core))
        bare = text.split()
        listed = len(bare) > 2 and text.islower() and text[0].isalpha() and bare == sorted(bare)
        listed &= len(bare) > 3 or (len(bare) == len(core) and SMALL.isdisjoint(core))
        for each in filter(None, (words, core)):
            forms.setdefault(each, Form(each, not forms, name and each == core, listed))
    return tuple(forms.values())


def _is_namely(word: str) -> bool:
    return word.isalpha() and not (word in SORTS or word in QUALIFIERS or word in SEQUELS)


def _alike(one: str, other: str) -> bool:
    """One given name: itself, its initial, its start or another spelling."""
    short, long = sorted((one, other), key=len)
    if long.startswith(short) and len(short) != 2:
        return long != short + "a"  # Paul, Paula
    return len(short) > 5 and SequenceMatcher(None, one, other).ratio() > 0.85


def find(form: Form, words: Words) -> tuple[int, int] | None:
    """Where the words hold the form: as it is, spaced otherwise, or as a name is varied."""
    key, size = form.words, len(form.words)
    for start, word in enumerate(words):
        if word == key[0] and words[start : start + size] == key:
            return start, start + size
    joined = "".join(key)
    if joined.isalpha() and len(joined) > 5 and joined in "".join(words):
        for start in range(len(words)):
            for end in range(start + 1, min(start + size + 1, len(words)) + 1):
                if "".join(words[start:end]) == joined:
                    return start, end
    if form.name and key[-1] in words[1:] and len(key[-1]) > 2:
        end = words.index(key[-1], 1)
        for start in range(end - 1, max(end - 4, -1), -1):
            middle, wanted = words[start + 1 : end], key[1:-1]
            fits = not (middle and wanted) or (
                len(middle) == len(wanted) and all(map(_alike, middle, wanted))
            )
            if fits and SMALL.isdisjoint(middle) and _alike(words[start], key[0]):
                return start, end + 1
    return None


def is_core(form: Form, words: Words) -> bool:
    """Whether a whole answer is the part of the key that tells it from other answers."""
    said = [
        word for word in words if word not in SMALL and (word not in TITLES or word in form.words)
    ]
    key = [word for word in form.words if word not in SMALL]
    telling = [w for w in said if not (w in SORTS or w in TITLES or w in QUALIFIERS)]
    if all(len(w) == 1 and w.isalpha() for w in telling) or not set(said) <= set(key):
        return False
    if form.listed:
        return False
    # The same words in another order are another answer, but for "season 4" and "Lake Erie".
    if [word for word in key if word in telling] != telling:
        return False
    left = [w for w in key if not (w in said or w in SORTS or w in TITLES)]
    if not left:
        return True
    if said == key[:1] and said[0][0].isdigit() and len(left) < 3:  # a number without its unit
        return all(word.isalpha() and word not in _NO_UNITS for word in left)
    if _PARTS.issuperset(left) and said[0][0].isdigit():  # "1968" for "late 1968"
        return True
    if any(
        w in QUALIFIERS
        or w in SEQUELS
        or not w.isalpha()
        or (len(w) == 1 and not form.name)
        or w in _MONTHS
        for w in left
    ):
        return False
    if form.name:
        return said[-1] == key[-1] or (len(said) > 1 and said[0] == key[0])
    return (
        len(left) == 1
        and len(telling) == 2
        and said == key[-len(said) :]
        and "and" not in form.words
    )
