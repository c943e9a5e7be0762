"""Saying which way is taken to be better, wherever only a name suggested it or nothing did."""

from collections.abc import Iterable, Iterator

from scorecheck.result import Caveat
from scorecheck.tables.measures import Measure, options_for
from scorecheck.wording import listing


def about_directions(measures: Iterable[Measure]) -> Iterator[Caveat]:
    distinct = list({measure.name: measure for measure in measures}.values())
    if assumed := [each for each in distinct if each.source == "assumed"]:
        ways = [
            f"{way} is assumed to be better for {listing(names)}"
            for way, higher in (("higher", True), ("lower", False))
            if (names := [each.name for each in assumed if each.higher_is_better == higher])
        ]
        yield Caveat(
            "assumed_direction",
            "warning",
            f"Nothing says which way is better, so {', and '.join(ways)}.",
            f"Say which: {options_for(assumed[0].name)}.",
            len(assumed),
            tuple(each.name for each in assumed),
        )
    if lower := [m.name for m in distinct if m.source != "assumed" and not m.higher_is_better]:
        yield Caveat(
            "lower_is_better",
            "note",
            f"Lower is taken to be better on {listing(lower)}.",
            "If not, add --higher-is-better NAME.",
            len(lower),
        )
