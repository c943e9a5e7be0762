"""The commands about the benchmark itself."""

from scorecheck.cli.command import Command, Parser, analysis_options, output_options, pair, share


def _items(parser: Parser) -> None:
    add = parser.add_argument
    add("--items", metavar="FILE", help="the questions, if they are not among the inputs")
    add("--gold-as", metavar="KIND", help="their key is a letter, text, from-0 or from-1")
    add("--export", metavar="FILE", help="write a sheet for a reviewer: .xlsx, .csv and others")
    add("--top", metavar="N", type=int, help="the most suspicious to put on it (default 50)")
    add("--random", metavar="N", type=int, help="others, for the flawed share (default 100)")
    add("--labels", metavar="FILE", help="the sheet, filled in")
    analysis_options(parser)


def _subset(parser: Parser) -> None:
    add = parser.add_argument
    add("--size", metavar="N", type=int, help="items to keep (default 100)")
    add("--method", choices=["random", "stratified", "model"], help="default: the best on trial")
    add("--save", metavar="BANK", help="write an item bank")
    analysis_options(parser)


def _irt(parser: Parser) -> None:
    parser.add_argument(
        "--kind", type=str.lower, choices=["1pl", "2pl", "3pl"], help="default: 2pl"
    )
    parser.add_argument("--save", metavar="BANK", help="write an item bank")
    analysis_options(parser)


def _agreement(parser: Parser) -> None:
    parser.add_argument("--target", metavar="BENCHMARK", help="default: the one that agrees least")
    analysis_options(parser)


def _sample(parser: Parser) -> None:
    add = parser.add_argument
    add("--export", metavar="FILE", help="write the sample for labelling: .xlsx, .csv and others")
    add("--by", metavar="COLUMN", action="append", help="stratify by this; repeatable")
    add("--column", metavar="question=NAME", type=pair, action="append", help="the prompt's column")
    add("--distinct", action="store_true", help="count a prompt once, however often it came")
    add("--gap", type=share, help="the gap that it should show (default 0.05)")
    add("--size", metavar="N", type=int, help="or: how many to draw")
    add("--power", type=share, help="the chance of showing the gap (default 0.8)")
    add("--accuracy", type=share, help="the models' rough score (default 0.5)")
    add("--correlation", type=float, help="between two models, item by item (default 0.5)")
    add("--level", type=share, help="confidence level (default 0.95)")
    add("--seed", type=int, help="for the draw (default 0)")
    output_options(parser, "write the report to FILE, in the format of its suffix")


COMMANDS = (
    Command(
        "items",
        "Which keys may be wrong, and which items tell nothing?",
        _items,
        "results/ --export review.xlsx",
    ),
    Command(
        "subset",
        "Which few items give the full score?",
        _subset,
        "results/ --size 100 --save bank.json",
    ),
    Command("irt", "How able is each model, and where is the test informative?", _irt, "results/"),
    Command("agreement", "Does a benchmark rank models like its peers?", _agreement, "scores.csv"),
    Command(
        "sample",
        "Draw a benchmark from production traffic.",
        _sample,
        "traffic.jsonl --by intent --export items.xlsx",
    ),
)
