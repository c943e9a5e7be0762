"""The command `audit`."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Unpack

from scorecheck.core import options as shared
from scorecheck.core.command import Option, Topic, command, repeated
from scorecheck.core.options import BestOf, Common, Dates, Input, Names, Place, Require
from scorecheck.core.result import Result

Settings = Place | Mapping[str, Any] | None  # a TOML file, or the same as a dictionary


@command(Topic.START, "What can be said of this input, all told?", "logs/ -o report.html")
def audit(
    *inputs: Input,
    baseline: Annotated[str | None, shared.BASELINE] = None,
    candidate: Annotated[str | None, shared.CANDIDATE] = None,
    margin: Annotated[float | None, shared.MARGIN] = None,
    require: Annotated[Require | None, shared.REQUIRE] = None,
    sequential: Annotated[bool, shared.SEQUENTIAL] = False,
    items: Annotated[Input | None, Option("the questions, to check them too", "FILE")] = None,
    steps: Annotated[bool, Option("check the arithmetic in each reply")] = False,
    best_of: Annotated[BestOf | None, shared.BEST_OF] = None,
    cutoff: Annotated[Dates | None, shared.CUTOFF] = None,
    published: Annotated[Dates | None, shared.PUBLISHED] = None,
    private: Annotated[bool, shared.PRIVATE] = False,
    reference: Annotated[Names, repeated("a related benchmark", "NAME")] = (),
    corpus: Annotated[Place | Sequence[Place], repeated("training data", "CORPUS")] = (),
    probes: Annotated[Input | None, Option("as saved by `contamination probe`", "FILE")] = None,
    evidence: Annotated[
        Result | Place | Sequence[Result | Place], repeated("another result, as JSON", "FILE")
    ] = (),
    declarations: Annotated[Settings, Option("what logs cannot show (TOML)", "FILE")] = None,
    policy: Annotated[Settings, Option("exit 1 unless your rules (TOML) hold", "FILE")] = None,
    card: Annotated[Place | None, Option("write an evaluation card in Markdown", "FILE")] = None,
    **options: Unpack[Common],
) -> Result:
    """One verdict on any mix of logs, stores, leaderboards, votes and texts.

    Tables ``questions``, ``examined`` and ``checklist``.
    Each analysis that the input supports is one of the
    ``sections``, and table ``skipped`` has the rest. ``evidence`` is the results of checks that
    were run apart. ``declarations`` and ``policy`` are TOML files, or the same as dictionaries;
    with a policy, the result's ``gate`` says whether it held. ``card`` names a Markdown file to
    write.

    >>> rows = [dict(model=m, item=i, score=i % n > 0) for m, n in [("a", 2), ("b", 9)]
    ...         for i in range(300)]
    >>> audit(rows, baseline="a", policy={"require": "better", "min_items": 500}).gate.reason
    'min_items = 500: b has 300 scored items; 2 of 2 fail.'
    """
    own = {name: value for name, value in locals().items() if name not in ("inputs", "options")}
    from scorecheck.auditing.request import audit_as_asked

    return audit_as_asked(shared.flat(inputs), own, options)
