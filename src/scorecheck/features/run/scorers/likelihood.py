"""Picking an option by log-likelihood."""

from collections.abc import Mapping, Sequence

from scorecheck.features.run.prompts import Shown
from scorecheck.models.messages import Reply, Request

OUTSIDE_TOP = -100.0


def needs(rule: str) -> tuple[str, ...]:
    """Which of a prompt's requests a rule reads. The first is the one that it is charged."""
    return {
        "letter": ("letters",),
        "text": ("texts",),
        "length": ("texts",),
        "pmi": ("texts", "alone"),
    }.get(rule, ("reply",))


def merits(
    rule: str,
    shown: Shown,
    requests: Mapping[str, Request],
    replies: Mapping[str, Reply],
    top: int | None,
) -> Sequence[float | None]:
    """What the rule maximises, for each option as shown. None is outside a server's top list."""
    size = len(shown.choices)
    if rule == "letter":
        reply = replies["letters"]
        ranks = reply.ranks or [1] * size
        return [
            OUTSIDE_TOP if top and (value is None or rank > top) else value
            for value, rank in zip(reply.logprobs[:size], ranks, strict=False)
        ]
    summed = [value or 0.0 for value in replies["texts"].logprobs[-size:]]
    if rule == "length":  # by characters, as lm-eval's acc_norm
        return [value / len(text) for value, text in zip(summed, shown.choices, strict=True)]
    if rule == "pmi":
        alone = dict(zip(requests["alone"].continuations, replies["alone"].logprobs, strict=True))
        texts = requests["texts"].continuations[-size:]
        return [value - (alone[text] or 0.0) for value, text in zip(summed, texts, strict=True)]
    return summed
