"""The commands about which models write alike, and which wrote a text."""

from scorecheck.cli.command import Command, Parser, output_options, pair, share


def _shared(parser: Parser) -> None:
    add = parser.add_argument
    add("--level", type=share, help="confidence level (default 0.95)")
    add("--seed", type=int, help="for anything random (default 0)")
    add("--where", metavar="COLUMN=VALUE", type=pair, action="append", help="keep matching rows")
    add("--column", metavar="OURS=THEIRS", type=pair, action="append", help="such as output=body")
    add("--partial", action="store_true", help="use the complete rows of a cut-off file")
    output_options(parser, "write the report to FILE, in the format of its suffix")


def _lineage(parser: Parser) -> None:
    add = parser.add_argument
    add("--families", metavar="FILE", help="a table of model and family, to score against")
    add("--newick", metavar="FILE", help="write the tree to FILE")
    add("--distance", choices=["quirks", "phylolm"], help="default: phylolm for short samples")
    add("--resamples", metavar="N", type=int, help="of the prompts (default 200)")
    _shared(parser)


def _attribute(parser: Parser) -> None:
    add = parser.add_argument
    add("--unknown", metavar="FILE", action="append", help="the texts in question; repeatable")
    add("--batch", metavar="COLUMN", help="texts sharing this column have one author")
    add("--save", metavar="FILE", help="keep the classifier, to pass in place of the known texts")
    add("--thorough", action="store_true", help="retrain on fewer prompts, and without each model")
    _shared(parser)


COMMANDS = (
    Command(
        "provenance lineage",
        "Which models are kin, to judge by their outputs?",
        _lineage,
        "outputs.parquet --newick tree.nwk -o tree.html",
    ),
    Command(
        "provenance attribute",
        "Which known model wrote these texts, if any?",
        _attribute,
        "known.parquet --unknown today.jsonl",
    ),
)
