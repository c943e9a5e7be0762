"""The public function that runs every analysis that the input supports."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, Unpack

from scorecheck import auditing
from scorecheck.analyses.options import Options
from scorecheck.analyses.scores.compare import Question
from scorecheck.analyses.study import prepare
from scorecheck.api.contamination import Dates, declared
from scorecheck.api.inputs import (
    Common,
    Input,
    Require,
    noting,
    options_of,
    read_both,
    several,
    spread,
)
from scorecheck.auditing.leakage import Evidence
from scorecheck.errors import UsageError
from scorecheck.result import Result
from scorecheck.tables import Data
from scorecheck.tables.items import Item

Place = str | os.PathLike[str]


def audit(
    *inputs: Input,
    baseline: str | None = None,
    candidate: str | None = None,
    margin: float | None = None,
    require: Require | None = None,
    items: Any = None,
    steps: bool = False,
    cutoff: Dates | None = None,
    published: Dates | None = None,
    private: bool = False,
    reference: str | Sequence[str] = (),
    corpus: Place | Sequence[Place] = (),
    probes: Any = None,
    **options: Unpack[Common],
) -> Result:
    """Every analysis that the input supports, as ``sections``; table ``skipped`` has the rest.

    ``steps`` reads each reply whole, and checks its arithmetic. The options after it are evidence
    about contamination; ``probes`` is what :func:`contamination_probe` saved.
    """
    shared = options_of(options)
    question = Question(baseline, candidate, margin, require)
    results, questions = read_both(inputs, options, items, None, whole=steps)
    places: Sequence[Any] = spread(corpus)
    found = _checks(results, questions, shared, several(reference), places, probes)
    evidence = Evidence(declared(cutoff, published, private), tuple(found))
    return noting(
        auditing.audit(results, shared, question, None, questions, steps, evidence), options
    )


def _checks(
    results: Sequence[Data],
    questions: Sequence[Item],
    options: Options,
    references: Sequence[str],
    corpus: Sequence[Place],
    probes: Any,
) -> Iterator[Result]:
    if corpus:
        from scorecheck.api.overlap import overlap_of

        if not questions:
            raise UsageError("A corpus is searched for the questions.", "Name them with --items.")
        yield overlap_of(questions, corpus, results, options)
    if references:
        from scorecheck.analyses.contamination.reference import reference

        yield reference(prepare(results, options), (), references, ())
    if probes is not None:
        from scorecheck.api.probes import contamination_probe

        yield contamination_probe(probes, level=options.level, seed=options.seed)
