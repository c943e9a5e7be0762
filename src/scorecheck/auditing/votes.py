"""The audit of votes and of judges."""

from collections.abc import Callable, Sequence

from scorecheck.auditing.case import Request
from scorecheck.auditing.joining import joined
from scorecheck.core.errors import InputError
from scorecheck.core.result import Result
from scorecheck.data import Data
from scorecheck.study import comparison


def of_votes(inputs: Sequence[Data], request: Request) -> Result:
    if request.question != comparison.ComparisonOptions():
        raise InputError(
            "These are votes, which have no baseline or gate.", "Use `scorecheck arena`."
        )
    sections, skipped = dict[str, Result](), dict[str, str]()
    add_judging(inputs, request, sections, skipped)
    if not sections:
        raise InputError(skipped["arena"], "Check the votes with `scorecheck convert`.")
    lead, *rest = sections.values()
    findings = [*lead.findings, *(each.headline for each in rest)]
    return joined(lead, sections, skipped, findings, request.options.settings())


def add_judging(
    inputs: Sequence[Data], request: Request, sections: dict[str, Result], skipped: dict[str, str]
) -> None:
    if not any(
        data.votes.height or {"judge", "true_score"} & {*data.responses.columns} for data in inputs
    ):
        return
    from scorecheck.features.arena.arena import ArenaOptions, arena
    from scorecheck.features.judges.judges import judges
    from scorecheck.study.judgements.ballots import names_models
    from scorecheck.study.judgements.verdicts import has_verdicts

    analyses: dict[str, Callable[[], Result]] = {}
    options, tries = request.options, request.tries
    # Beside scores, the tries are those of the scores.
    if (tries and tries.single) or any(d.responses.height or d.scores.height for d in inputs):
        tries = None
    judged = any(map(has_verdicts, inputs))
    if any(d.votes.height and (names_models(d.votes) or not judged) for d in inputs):
        analyses["arena"] = lambda: arena(inputs, options, ArenaOptions(tries=tries))
    if judged:
        analyses["judges"] = lambda: judges(inputs, options, kinship=request.kinship)
    for name, analysis in analyses.items():
        try:
            sections[name] = analysis()
        except InputError as error:
            skipped[name] = error.cause
