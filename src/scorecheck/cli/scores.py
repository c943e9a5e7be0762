"""The commands about scores."""

from scorecheck.cli.command import (
    Command,
    Parser,
    analysis_options,
    best_of_option,
    exposure_options,
    output_options,
    pair,
    reading_options,
    share,
)


def _pair(parser: Parser) -> None:
    parser.add_argument("--baseline", metavar="MODEL", help="default: the first of two inputs")
    parser.add_argument("--candidate", metavar="MODEL", help="default: the second of two inputs")


def _decision(parser: Parser) -> None:
    _pair(parser)
    parser.add_argument(
        "--margin", type=share, help="a gap too small to matter: 0.02 is two points"
    )
    parser.add_argument(
        "--require",
        choices=["better", "not-worse", "not-clearly-worse"],
        help="exit 1 unless this is shown, with no blocker; not-worse needs --margin",
    )


def _scores(parser: Parser) -> None:
    add = parser.add_argument
    add("--bank", metavar="BANK", help="estimate the full score from this bank's items")
    add("--adaptive", action="store_true", help="replay an adaptive test on these answers")
    add("--precision", type=share, help="stop it at this half-width (default 0.05)")
    add("--limit", metavar="N", type=int, help="or after N items")
    analysis_options(parser)


def _audit(parser: Parser) -> None:
    add = parser.add_argument
    add("--card", metavar="FILE", help="write an evaluation card in Markdown")
    add("--policy", metavar="FILE", help="exit 1 unless your rules (TOML) hold")
    add("--declarations", metavar="FILE", help="what logs cannot show (TOML)")
    add("--evidence", metavar="FILE", action="append", help="another check's result, as JSON")
    add("--items", metavar="FILE", help="the questions, to check them too")
    add("--steps", action="store_true", help="check the arithmetic in each reply")
    best_of_option(parser)
    exposure_options(parser)
    parser.add_argument("--reference", metavar="NAME", action="append", help="a related benchmark")
    parser.add_argument("--corpus", metavar="CORPUS", action="append", help="training data")
    parser.add_argument("--probes", metavar="FILE", help="as saved by `contamination probe`")
    _decision(parser)
    _sequential(parser)
    analysis_options(parser)


def _compare(parser: Parser) -> None:
    _decision(parser)
    parser.add_argument(
        "--resamples", metavar="N", type=int, help="correct for many pairs by the bootstrap"
    )
    _rank(parser)


def _sequential(parser: Parser) -> None:
    about = "stay valid if you add items and look again"
    parser.add_argument("--sequential", action="store_true", help=about)


def _rank(parser: Parser) -> None:
    _sequential(parser)
    best_of_option(parser)
    analysis_options(parser)


def _stability(parser: Parser) -> None:
    parser.add_argument(
        "--claimed",
        metavar="BENCHMARK=SCORE",
        type=pair,
        action="append",
        help="check a published figure; repeatable",
    )
    _decision(parser)
    _sequential(parser)
    analysis_options(parser)


def _power(parser: Parser) -> None:
    add = parser.add_argument
    add("--gap", type=share, help="the gap to detect: 0.03 is three points")
    add("--size", metavar="N", type=int, help="items planned (default: the pilot's)")
    add("--repeats", metavar="N", type=int, help="runs of each item (default: the pilot's)")
    add("--power", type=share, help="the chance of detecting it (default 0.8)")
    _pair(parser)
    add = parser.add_argument_group("with no pilot").add_argument
    add("--accuracy", type=share, help="the models' rough score (default 0.5)")
    add("--correlation", type=float, help="between the two models, item by item (default 0.5)")
    add("--variance", type=float, help="or: the variance over items of their expected difference")
    add("--within-variance", type=float, help="one model's variance over repeats of an item")
    analysis_options(parser)


def _convert(parser: Parser) -> None:
    reading_options(parser)
    output_options(parser, "write the tables to FILE: .parquet, .csv, .tsv, .jsonl, .json or .xlsx")


COMMANDS = (
    Command("audit", "What can be said of this input, all told?", _audit, "logs/ -o report.html"),
    Command("scores", "How good, give or take?", _scores, "logs/"),
    Command("compare", "Is the candidate better?", _compare, "base/ tuned/ --require better"),
    Command("rank", "Which ranks could each model hold?", _rank, "results.csv"),
    Command("power", "How many items do I need, and what gap can I see now?", _power, "--gap 0.03"),
    Command(
        "stability",
        "Does the verdict survive other prompts, rules and repeats?",
        _stability,
        "runs/first",
    ),
    Command(
        "convert",
        "What is in these files? Save them as plain tables.",
        _convert,
        "logs/ -o results.parquet",
        writes_data=True,
    ),
)
