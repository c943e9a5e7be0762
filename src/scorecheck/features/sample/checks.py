"""A sample of production traffic."""

from scorecheck.core import wording
from scorecheck.core.checks import Finding, Order, Outcome, Question, check
from scorecheck.features.sample.sample import TrafficSample


@check(
    Question.NOISE, order=Order.LIMIT, advises=False, clear="The sample is as large as was asked."
)
def few_items(facts: TrafficSample) -> Outcome:
    """By their weights, a sample's items count as under half their number, or as too few to show
    the gap that was asked for.

    Example: one prompt is 60% of the traffic, so 400 items count as 3.
    """
    size, counts = len(facts.items), facts.counts
    if facts.effective < 0.5 * size and counts.max() > 1 and not facts.distinct:
        message = (
            f"The commonest prompt is {counts.max() / counts.sum():.0%} of the traffic, so by "
            f"weight these {size:,} items count as only {facts.effective:,.0f}."
        )
        remedy = "Add --distinct to count each prompt once, and test the commonest apart."
        return Finding("warning", message, remedy, size)
    if facts.gap is None or facts.effective >= 0.95 * facts.needed:
        return None
    message = (
        f"A gap of {wording.points(facts.gap, True)} needs {facts.needed:,} items, and these count "
        f"as {facts.effective:,.0f}{'; there are no more' if size == len(counts) else ''}."
    )
    return Finding("warning", message, "Collect more traffic.", size)


@check(Question.READING, order=Order.LAST, shown_from="note")
def guessed(facts: TrafficSample) -> Outcome:
    """It says which columns of the traffic were taken for the prompt and for the strata.

    Example: `query` is the prompt, and `intent` the strata.
    """
    traffic = facts.traffic
    strata = f", and {wording.listing([*map(repr, traffic.by)])} the strata" if traffic.by else ""
    empty = f" {wording.count(traffic.empty, 'row')} had none." if traffic.empty else ""
    remedy = "Name others with --column question=NAME and --by."
    return Finding("note", f"{traffic.column!r} is the prompt{strata}.{empty}", remedy)
