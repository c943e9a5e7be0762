"""The commands about contamination that need only results."""

from scorecheck.cli.command import Command, Parser, analysis_options, exposure_options


def _dates(parser: Parser) -> None:
    exposure_options(parser)
    add = parser.add_argument
    add("--fresh", metavar="BENCHMARK", help="the later of two editions of one exam")
    add("--control", metavar="COLUMN", action="append", help="a covariate of items; repeatable")
    add("--items", metavar="FILE", help="the questions, if they hold the release dates")
    analysis_options(parser)


def _reference(parser: Parser) -> None:
    add = parser.add_argument
    add("--benchmark", metavar="NAME", action="append", help="the suspect (default: the rest)")
    add("--reference", metavar="NAME", action="append", help="a related one (default: the rest)")
    add("--model", metavar="MODEL", action="append", help="test only this one; repeatable")
    analysis_options(parser)


COMMANDS = (
    Command(
        "contamination dates",
        "Does a model do better on items from before its cutoff?",
        _dates,
        "results.csv --cutoff my-model=2024-06",
    ),
    Command(
        "contamination reference",
        "Is a score too high for the model's ability elsewhere?",
        _reference,
        "results.csv --benchmark gsm8k --reference fresh_sums",
    ),
)
