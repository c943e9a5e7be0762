"""What all commands share: their common options, and how a result is delivered."""

import os
import re
import sys
from argparse import SUPPRESS, Action, ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import scorecheck
from scorecheck.core.errors import UsageError, suggest
from scorecheck.core.wording import plain

# An option says that it names a file or folder by having one of these in its metavar, as in
# TEXT|FILE. No report may replace it, or be written inside a CORPUS.
PLACES = frozenset({"FILE", "FOLDER", "DIR", "PATH", "INPUT", "BANK", "CORPUS"})


def kinds(option: Action) -> set[str]:
    """What an option takes, by its metavar."""
    return set(str(option.metavar).split("|"))


class Parser(ArgumentParser):
    def options(self) -> list[Action]:
        return [action for action in self._actions if action.option_strings]

    def error(self, message: str) -> NoReturn:
        hint = ""
        if message.startswith("unrecognized arguments: --"):
            hint = suggest(message.split()[2].split("=")[0], self._option_string_actions)
            if flags := re.findall(r"(?<= )--[a-z_-]*(?:key|secret|watermark)[a-z_-]*", message):
                message = f"unrecognized arguments: {' '.join(flags)}"  # a value may be a key
        if message.startswith("unrecog") and "--watermark-key-file" in self._option_string_actions:
            message = re.sub(r"\d{5,}", "[a number]", message)
        hint = hint if hint.startswith("Did") else f"See `{self.prog} --help`."
        raise UsageError(f"{message[0].upper()}{message[1:]}.", hint)


def share(text: str) -> float:
    """A number, which may be written as a percentage."""
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number such as 0.02 or 2%") from None


def pair(text: str) -> tuple[str, str]:
    """The pairs of a repeatable option reach the function as one dictionary."""
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name.strip(), value


def _scale(text: str) -> float | str | dict[str, float]:
    name, equals, top = text.rpartition("=")
    if equals:
        return {name: share(top)}
    return text if text == "each" else share(text)


class _Scales(Action):
    """Full marks that are given by model add up to one dictionary."""

    def __call__(self, _: Any, given: Any, value: Any, option: str | None = None) -> None:
        before = getattr(given, self.dest, None)
        both = isinstance(before, dict) and isinstance(value, dict)
        setattr(given, self.dest, before | value if both else value)


def reading_options(parser: Parser) -> None:
    add = parser.add_argument_group("reading").add_argument
    many: dict[str, Any] = {"action": "append"}
    add("--where", metavar="COLUMN=VALUE", type=pair, help="keep matching rows; repeatable", **many)
    add("--metric", metavar="NAME", help="keep this metric or scorer; repeatable", **many)
    add("--column", metavar="OURS=THEIRS", type=pair, help="such as score=is_correct", **many)
    add("--wide", choices=["model", "item", "benchmark", "metric"], metavar="KIND",
        help="each score column is one model, item, benchmark or metric")  # fmt: skip
    add("--scale", metavar="N", type=_scale, action=_Scales,
        help="a table's full marks, such as 100; or 'each'; or MODEL=N, repeatable")  # fmt: skip
    add("--decimal", choices=[".", ","], metavar="MARK", help="a table's decimal mark: . or ,")
    add("--date-order", choices=["dmy", "mdy"], help="how to read 03/04/2025")
    add("--partial", action="store_true", help="use the complete rows of a cut-off file")
    add("--demo", action="store_true", help="read the example logs that ship with scorecheck")


def analysis_options(parser: Parser) -> None:
    add = parser.add_argument_group("statistics").add_argument
    add("--cluster", metavar="COLUMN", help="items sharing it are not independent; or none")
    add("--level", type=share, help="confidence level (default 0.95)")
    add("--seed", type=int, help="for anything random (default 0)")
    add("--lower-is-better", metavar="METRIC", action="append", help="repeatable")
    add("--higher-is-better", metavar="METRIC", action="append", help="repeatable")
    add(
        "--accept", metavar="CODE", action="append", help="do not let this caveat block; repeatable"
    )
    reading_options(parser)
    output_options(parser, "write the report to FILE, in the format of its suffix")


def exposure_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--cutoff", metavar="MODEL=DATE", action="append", help="of its training data; repeatable")
    add("--published", metavar="BENCHMARK=DATE", action="append", help="when it became public")
    add("--private", action="store_true", help="the test has never been public")


def best_of_option(parser: Parser) -> None:
    about = "correct for picking the best: N, MODEL=N, or the tries, as in 'ckpt-*'"
    parser.add_argument("--best-of", metavar="TRIES", action="append", help=about)


def output_options(parser: Parser, about_output: str) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--format", choices=["text", "json", "markdown", "html", "latex"], help="default: text")
    add("--output", "-o", metavar="FILE", help=about_output)
    add("--details", action="store_true", help="every row, column and example")


class Command(NamedTuple):
    name: str
    question: str
    options: Callable[[Parser], None]
    example: str
    writes_data: bool = False  # --output names the data to write, not the report
    takes: str = "INPUT..."  # or one thing, in brackets if it is optional

    def parser(self) -> Parser:
        parser = Parser(
            prog=f"scorecheck {self.name}",
            usage=f"%(prog)s {self.takes} [options]",
            description=self.question,
            epilog=f"example: scorecheck {self.name} {self.example}",
            argument_default=SUPPRESS,  # the defaults are those of the Python functions
            allow_abbrev=False,
        )
        about = "a log, a table or a folder; - is standard input"
        about = about if self.takes == "INPUT..." else SUPPRESS
        parser.add_argument("inputs", nargs="*", metavar="INPUT", default=[], help=about)
        self.options(parser)
        return parser

    def run(self, arguments: Sequence[str]) -> int:
        parser = self.parser()
        given = vars(parser.parse_intermixed_args(arguments))
        inputs = given.pop("inputs", [])
        if given.pop("demo", False):
            inputs = [Path(scorecheck.__file__).parent / "demo", *inputs]
        if self.takes != "INPUT..." and len(inputs) not in (1, self.takes.isalpha()):
            cause = f"{self.name} takes one {self.takes.strip('[]').lower()}, not {len(inputs)}."
            raise UsageError(cause, f"Try: scorecheck {self.name} {self.example}")
        for column, value in given.pop("where", ()):
            given.setdefault("where", {}).setdefault(column, []).append(value)
        given |= {name: dict(value) for name, value in given.items() if _are_pairs(value)}
        format, details = given.pop("format", None), given.pop("details", False)
        output = None if self.writes_data else given.pop("output", None)
        if output is not None:
            from scorecheck.render import format_of

            format = format_of(output, format)
            _protect(Path(output), inputs, parser, given)

        result = getattr(scorecheck, self.name.replace(" ", "_"))(*inputs, **given)
        if output is not None:
            result.save(output, format, details=details)
        show(result.render("text" if output else format or "text", details=details))
        if output is not None:
            print(f"\nWrote {plain(output)}", file=sys.stderr)
        return int(result.gate is not None and not result.gate.passed)


def _are_pairs(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, tuple) for each in value)


def _protect(report: Path, inputs: list[Any], parser: Parser, given: dict[str, Any]) -> None:
    """Refuse a report that would replace anything that the command reads or writes."""
    from scorecheck.io import protect_inputs

    target, named = report.resolve(), []
    for option in parser.options():
        value = given.get(option.dest, []) if kinds(option) & PLACES else []
        for name in value if isinstance(value, list) else [value]:
            place = os.path.realpath(name)
            if "CORPUS" in kinds(option) and target.is_relative_to(place):
                raise UsageError("This is inside the corpus.", "Choose a place outside it.", report)
            if target == Path(place):
                cause = f"The file of {option.option_strings[0]} would be overwritten."
                raise UsageError(cause, "Give the report its own name.", report)
            named.append(name)
    protect_inputs([report], [*inputs, *named])


def show(text: str) -> None:
    """Print to standard output. A closed pipe, as in `| head`, has seen enough."""
    try:
        print(text, flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exiting fails again
        if not isinstance(error, BrokenPipeError):
            cause = f"This cannot be written ({error.strerror or error})."
            raise UsageError(cause, "Check that there is room.", "standard output") from None
