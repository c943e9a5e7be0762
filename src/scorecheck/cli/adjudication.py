"""The command that sends dissent to an oracle."""

from scorecheck.cli.command import Command, Parser, analysis_options


def _adjudicate(parser: Parser) -> None:
    add = parser.add_argument
    add("--oracle", help="a command, python:FILE.py:FUNCTION, or gold; it runs with your rights")
    add("--budget", metavar="N", type=int, help="how many verdicts to check (default 100)")
    add("--timeout", metavar="SECONDS", type=float, help="for each check (default 60)")
    add("--resume", metavar="FILE", help="keep finished checks here (scorecheck-checks.jsonl)")
    add("--items", metavar="FILE", help="the questions and answers to show the oracle")
    add("--export", metavar="FILE", help="write the open checks as a sheet for a person")
    add("--labels", metavar="FILE", action="append", help="that sheet, filled in; repeatable")
    analysis_options(parser)


COMMANDS = (
    Command(
        "adjudicate",
        "Where the judges split, who was right?",
        _adjudicate,
        "verdicts.csv --oracle 'python check.py' --budget 200",
    ),
)
