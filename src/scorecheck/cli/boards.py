"""The commands about leaderboards."""

from scorecheck.cli.command import Command, Parser, analysis_options, pair, share


def _pairs(parser: Parser, option: str, form: str, about: str) -> None:
    parser.add_argument(
        option, metavar=form, type=pair, action="append", help=f"{about}; repeatable"
    )


def _shared(parser: Parser) -> None:
    _pairs(parser, "--weight", "BENCHMARK=W", "or a category's (default: all equal)")
    _pairs(parser, "--full-marks", "BENCHMARK=N", "if not 1 or 100")
    analysis_options(parser)


def _decide(parser: Parser) -> None:
    _pairs(parser, "--min", "NAME=VALUE", "a least score, or value of a column")
    _pairs(parser, "--max", "NAME=VALUE", "such as size=8B or price=2")
    _pairs(parser, "--cost", "NAME=COST", "of a test, by its benchmark or model")
    add = parser.add_argument
    add("--horizon", metavar="TIME", help="with snapshots: will it lead in, say, 6m?")
    add("--margin", type=share, help="or be within this of the best by then")
    _shared(parser)


def _predict(parser: Parser) -> None:
    parser.add_argument("--validate", action="store_true", help="try it on hidden and newer scores")
    _shared(parser)


def _board(parser: Parser) -> None:
    add = parser.add_argument
    add("--practices", action="store_true", help="fit a simulation of selective practices")
    add("--threshold", metavar="SCORE", type=share, action="append",
        help="out of 100 (default: 10, 20, ... 90); repeatable")  # fmt: skip
    _shared(parser)


COMMANDS = (
    Command(
        "decide",
        "Which model should I choose, and which test is worth running?",
        _decide,
        "scores.csv --weight logic=2 --weight math=1 --max size=70B",
    ),
    Command(
        "predict",
        "What would a model score where nothing is reported?",
        _predict,
        "scores.csv --validate",
    ),
    Command(
        "board", "Does a leaderboard show gaming or silent changes?", _board, "leaderboard.csv"
    ),
)
