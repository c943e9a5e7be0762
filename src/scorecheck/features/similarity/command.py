"""The command `similarity`."""

from typing import Unpack

from scorecheck.core.command import Topic, command
from scorecheck.core.options import Common, Input, noting, options_of
from scorecheck.core.result import Result


@command(Topic.INDEPENDENCE, "Do these models make the same mistakes?", "results.csv")
def similarity(*inputs: Input, **options: Unpack[Common]) -> Result:
    """Do models make the same mistakes? Tables ``pairs`` and ``trend``, from per-item answers."""
    from scorecheck.features.similarity.report import report
    from scorecheck.features.similarity.similarity import compare_errors
    from scorecheck.io.inputs import read_with_question_hashes
    from scorecheck.study import prepare

    study = prepare(read_with_question_hashes(inputs, options), options_of(options))
    return noting(report(compare_errors(study)), options)
