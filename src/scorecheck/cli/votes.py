"""The commands about votes and judges."""

from scorecheck.cli.command import Command, Parser, analysis_options, best_of_option


def _kinship_option(parser: Parser) -> None:
    about = "a saved result of provenance lineage, or a table of families"
    parser.add_argument("--kinship", metavar="FILE", help=about)


def _arena(parser: Parser) -> None:
    add = parser.add_argument
    add("--anchor", metavar="MODEL=RATING", help="pin one model (default: a mean of 1000)")
    add("--control", metavar="WHAT", action="append", help="hold length or style equal; repeatable")
    add("--resamples", metavar="N", type=int, help="take errors from the bootstrap")
    best_of_option(parser)
    _kinship_option(parser)
    analysis_options(parser)


def _judges(parser: Parser) -> None:
    parser.add_argument("--panel-size", metavar="N", type=int, help="of those to try (default 3)")
    _kinship_option(parser)
    analysis_options(parser)


COMMANDS = (
    Command("arena", "What ratings do these votes support?", _arena, "votes.csv --control length"),
    Command("judges", "Can these judges be trusted?", _judges, "verdicts.csv human_votes.csv"),
    Command(
        "similarity", "Do these models make the same mistakes?", analysis_options, "results.csv"
    ),
)
