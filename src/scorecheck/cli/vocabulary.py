"""The commands about model text in corpora."""

from scorecheck.cli.command import Command, Parser, output_options, pair, share


def _shared(parser: Parser) -> None:
    add = parser.add_argument
    add("--level", type=share, help="confidence level (default 0.95)")
    add("--seed", type=int, help="for anything random (default 0)")
    add("--where", metavar="COLUMN=VALUE", type=pair, action="append", help="keep matching rows")
    add("--column", metavar="OURS=THEIRS", type=pair, action="append", help="such as output=body")
    add("--date-order", choices=["dmy", "mdy"], help="how to read 03/04/25")
    add("--partial", action="store_true", help="use the complete rows of a cut-off file")
    output_options(parser, "write the report to FILE, in the format of its suffix")


def _vocabulary(parser: Parser) -> None:
    add = parser.add_argument
    add("--words", metavar="WORDS|FILE", help="words of style, chosen on other documents")
    add("--year", type=int, help="the year in question (default: the last)")
    add("--since", metavar="YEAR", type=int, help="the first with model text (default 2023)")
    add("--decimal", choices=[".", ","], metavar="MARK", help="a table's decimal mark: . or ,")
    _shared(parser)


def _collapse(parser: Parser) -> None:
    about = "the generation to compare with (default: the first), or real texts"
    parser.add_argument("--baseline", metavar="GENERATION|FILE", help=about)
    _shared(parser)
    add = parser.add_argument_group("simulating, with no input").add_argument
    add("--generations", metavar="N", type=int, help="fits, the first on real data (default 10)")
    add("--samples", metavar="N", type=int, help="in each generation (default 50)")
    add("--features", metavar="N", type=int, help="of the regression; also categories (default 10)")
    add("--noise", metavar="SD", type=float, help="of the labels (default 1)")
    add("--real-share", metavar="SHARE", type=share, help="of real data in a mix (default 20%%)")
    add("--trials", metavar="N", type=int, help="default 2000")


COMMANDS = (
    Command(
        "provenance vocabulary",
        "At least what share of a corpus had a model's help?",
        _vocabulary,
        "abstracts.parquet --year 2024",
    ),
    Command(
        "provenance collapse",
        "Does text lose variety from generation to generation?",
        _collapse,
        "generations.jsonl --baseline 0",
    ),
)
