"""Everything that the input supports, led by one verdict, with what was skipped and why."""

from collections.abc import Sequence
from dataclasses import replace

from scorecheck.analyses.options import Options
from scorecheck.analyses.scores import compare
from scorecheck.analyses.study import prepare
from scorecheck.analyses.traces.section import with_traces
from scorecheck.auditing.boards import is_board, of_board
from scorecheck.auditing.leakage import Evidence, with_leakage
from scorecheck.auditing.results import of_results
from scorecheck.auditing.votes import of_votes
from scorecheck.errors import InputError
from scorecheck.result import Result
from scorecheck.tables import Data
from scorecheck.tables.items import Item


def audit(
    inputs: Sequence[Data],
    options: Options,
    question: compare.Question,
    primary: str | None = None,
    questions: Sequence[Item] = (),
    steps: bool = False,
    evidence: Evidence | None = None,
) -> Result:
    """``primary`` is the variant that a plan decides by, or ``all`` for their mean."""
    if not inputs:
        return with_leakage(of_questions(questions, options, question), None, (), (), evidence)
    if not any(data.responses.height or data.scores.height for data in inputs):
        found = of_votes(inputs, options, question)
        return with_leakage(found, None, (), (), evidence) if evidence and evidence.found else found
    voted = any(data.votes.height for data in inputs)
    if question == compare.Question() and not (questions or voted) and is_board(inputs):
        dated = (evidence and evidence.declared.cutoffs) or any(
            "cutoff" in d.scores for d in inputs
        )
        whole = prepare(inputs, options) if dated else None
        return with_leakage(of_board(inputs, options), whole, inputs, questions, evidence)
    study, pairs = compare.arrange(inputs, options, question)
    found = of_results(study, pairs, inputs, question, primary, questions)
    found = with_leakage(found, study, inputs, questions, evidence)
    return with_traces(found, inputs, options, asked=steps)


def of_questions(questions: Sequence[Item], options: Options, question: compare.Question) -> Result:
    from scorecheck.analyses.benchmark.items import items

    if question.require:
        raise InputError("These are questions, not results.", "Run the models first.")
    own = items([], questions, options, [], logged=False)
    return replace(own, analysis="audit", tables={}, charts=(), sections=(own,))
