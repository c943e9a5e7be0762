"""Analyses of a benchmark's items."""

from scorecheck.core.checks import Finding, Question, notice


@notice(Question.METHOD)
def one_variant(ways: int, used: str) -> Finding:
    """A benchmark was scored in several ways, and only the one with the most scores is used.

    Example: lm-eval logs both `acc` and `acc_norm` for ARC, and `items` looks at `acc`.
    """
    remedy = "Choose another with --metric, --where variant=NAME or --where template=NAME."
    return Finding("note", f"Of {ways} ways of scoring, this uses {used}.", remedy)
