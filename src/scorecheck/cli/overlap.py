"""The command that searches a training corpus."""

from scorecheck.cli.command import Command, Parser, analysis_options


def _overlap(parser: Parser) -> None:
    add = parser.add_argument
    about = "text, JSON Lines or Parquet, compressed or not, or a folder; repeatable"
    add("--corpus", metavar="CORPUS", action="append", help=about)
    add("--results", metavar="INPUT", action="append", help="scores on these items; repeatable")
    add("--clean", metavar="FOLDER", help="write a copy of the corpus without the flagged places")
    add("--resume", metavar="FILE", help="keep finished work here, and go on from it")
    add("--jobs", metavar="N", type=int, help="processes (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--gold-as", metavar="KIND", help="the items' key is a letter, text, from-0 or from-1")
    analysis_options(parser)


COMMANDS = (
    Command(
        "contamination overlap",
        "Which items are in this training data?",
        _overlap,
        "questions.jsonl --corpus data/ --results logs/",
        takes="ITEMS",
    ),
)
