"""How well a model knows a text: by its tokens' probabilities, or by writing its end."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

# In scripts without spaces, each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(
    rf"[{_UNSPACED}]|\d+(?:[.,]\d+)+|(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])+"
)


def words_of(text: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def min_k(values: Sequence[float], k: float) -> float:
    """The mean of the lowest share ``k``, and of one at least (Shi et al., arXiv:2310.16789).

    >>> min_k([-1, -5, -2, -3, -1], 0.4)
    -4.0
    """
    return float(np.sort(values)[: max(1, int(len(values) * k + 1e-9))].mean())


def min_k_plus(
    logprobs: Sequence[float], means: Sequence[float], deviations: Sequence[float], k: float
) -> float:
    """The same, once each is standardised at its own place (Zhang et al., arXiv:2404.02936)."""
    return min_k((np.subtract(logprobs, means) / np.maximum(deviations, 1e-6)).tolist(), k)


def recalled(shown: Sequence[str], hidden: Sequence[str], output: Sequence[str]) -> float:
    """The share of the hidden words that the output starts with, in order (ROUGE-L recall).

    An output may first repeat what was shown, or spend a few words on a preamble.

    >>> recalled("a b c".split(), "d e f g".split(), "sure a b c d x f g".split())
    0.75
    """
    tail = list(shown[-4:])
    starts = [at + len(tail) for at in range(len(output)) if output[at : at + len(tail)] == tail]
    return max(
        _common(hidden, output[start : start + len(hidden) + 8]) for start in (0, *starts[:1])
    ) / max(len(hidden), 1)


def _common(one: Sequence[str], other: Sequence[str]) -> int:
    """The length of the longest common subsequence."""
    last = [0] * (len(other) + 1)
    for word in one:
        row = [0]
        for index, rival in enumerate(other):
            row.append(last[index] + 1 if word == rival else max(row[-1], last[index + 1]))
        last = row
    return last[-1]
