"""Scales."""

from collections.abc import Sequence

from scorecheck.core.checks import Finding, Question, notice
from scorecheck.core.wording import count, listing


@notice(Question.READING)
def score_codes(where: str, codes: Sequence[float], *, in_summaries: bool) -> Finding:
    """A value such as -1 or 999 lies off the scale, and was taken as a code for no mark. Among
    summary scores it is a warning; among replies, `errors` weighs it. See docs/measures.md.

    Example: a judge rates from 1 to 5, and its script writes -1 where it could not parse a rating.
    """
    values = listing([f"{code:g}" for code in sorted(set(codes))])
    message = (
        f"In {where}, {values} lies off the scale, and is taken as a code for no mark "
        f"({count(len(codes), 'score')})."
    )
    remedy = "If it is a real score, add --scale 1."
    return Finding("warning" if in_summaries else "note", message, remedy)
