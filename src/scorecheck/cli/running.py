"""The commands that run models, and that check what was run."""

import json
from typing import Any

from scorecheck.cli.command import Command, Parser, output_options, pair, share

_MANY: dict[str, Any] = {"action": "append"}
_REPORT = "write the report to FILE, in the format of its suffix"


def _field(text: str) -> tuple[str, Any]:
    name, value = pair(text)
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def model_options(parser: Parser, *, priced: bool = True) -> None:
    add = parser.add_argument_group("models").add_argument
    add(
        "--model",
        metavar="NAME",
        **_MANY,
        help="hf:NAME, openai:NAME, anthropic:NAME, sealed:MANIFEST or python:FILE.py:FUNCTION; "
        "repeatable",
    )
    add("--base-url", metavar="URL", help="a compatible server; once, or once a model", **_MANY)
    add("--key-env", metavar="NAME", help="the environment variable that holds its key", **_MANY)
    if priced:
        add("--price", metavar="IN,OUT", help="for a million tokens", **_MANY)
    add("--request-field", metavar="NAME=JSON", type=_field, help="add it; null removes", **_MANY)
    add("--no-chat", dest="chat", action="store_false", help="plain prompts, with no chat template")
    add("--dtype", metavar="TYPE", help="float32, float16 or bfloat16")


def watermark_options(add: Any) -> None:
    add("--seeding-scheme", metavar="NAME", help="lefthash (default) or selfhash")
    add("--context-width", metavar="N", type=int, help="tokens that seed a list (default 1)")
    add("--greenlist-ratio", metavar="SHARE", type=share, help="of the vocabulary (default 0.25)")


def key_option(add: Any) -> None:
    about = "holds the key (default: the variable SCORECHECK_WATERMARK_KEY)"
    add("--watermark-key-file", metavar="FILE", help=about)


def _design(parser: Parser) -> None:
    add = parser.add_argument_group("items").add_argument
    add("--items", metavar="FILE", help="a table of questions, or hf:NAME[:CONFIG[:SPLIT]]")
    add("--limit", metavar="N", type=int, help="only the first N")
    add("--shuffle", action="store_true", help="in random order, so that --limit is a sample")
    add("--where", metavar="COLUMN=VALUE", type=pair, help="keep matching items", **_MANY)
    add("--column", metavar="OURS=THEIRS", type=pair, help="such as gold=label", **_MANY)
    add("--gold-as", metavar="KIND", help="the key is a letter, text, from-0 or from-1")
    add("--bank", metavar="BANK", help="run only this bank's items, and estimate the full score")
    add("--adaptive", action="store_true", help="ask the most informative next, up to any --limit")
    add("--precision", type=share, help="stop at this half-width (default 0.05)")
    add("--benchmark", metavar="NAME", help="default: the file's name")

    model_options(parser)

    add = parser.add_argument_group("scoring").add_argument
    add(
        "--scorer",
        metavar="NAME",
        help="choice, number, short, regex, json, tool, python:..., or none to collect texts",
    )
    add("--pattern", metavar="REGEX", help="finds the answer in a reply")
    add("--schema", metavar="FILE", help="a JSON Schema that replies must fit")
    add("--failure", metavar="NAME=REGEX", type=pair, help="such a reply is wrong", **_MANY)

    add = parser.add_argument_group("judging").add_argument
    add("--judge", metavar="MODEL", help="a model to grade the replies; repeatable", **_MANY)
    add("--judging", metavar="WHAT", help="single (default), pairs or steps; repeatable", **_MANY)
    add("--rubric", metavar="TEXT|FILE", help="what the judges go by, or a file that holds it")
    add("--judge-max-tokens", metavar="N", type=int, help="of a judge's reply")

    add = parser.add_argument_group("variants").add_argument
    add(
        "--template",
        metavar="NAME|FILE",
        help="built in, 'all', a file, or text with {question}",
        **_MANY,
    )
    add("--preset", metavar="NAME", **_MANY,
        help="mmlu-original, mmlu-helm, mmlu-harness-2023, mmlu for all; or phylolm")  # fmt: skip
    add(
        "--rule",
        metavar="NAME",
        **_MANY,
        help="letter, text, length, pmi, strict, lenient, or generated for the last two",
    )
    add("--orders", metavar="N", type=int, help="orders of the options (default 1)")
    add("--examples", metavar="FILE", help="solved items, for few-shot prompts")
    add("--shots", metavar="N", help="how many to show (default 5 with --examples)", **_MANY)
    add("--draws", metavar="N", type=int, help="different draws of them (default 1)")
    add("--temperature", metavar="T", help="default 0", **_MANY)
    add("--top-p", metavar="P", type=float, help="when the temperature is above 0")
    add("--max-tokens", metavar="N", type=int, help="of a reply")
    add("--stop", metavar="TEXT", help="ends a reply", **_MANY)
    add("--repeats", metavar="N", type=int, help="of each generated answer (default 3)")
    add("--pilot", metavar="N", type=int, help="repeat only N of the items")
    add("--paraphrases", metavar="FILE", help="reworded questions: columns item and question")
    add("--paraphraser", metavar="MODEL", help="or a model to write them")
    add("--paraphrase-count", metavar="N", type=int, help="for each item (default 1)")
    add("--budget", metavar="N", type=int, help="sample N of the grid's prompts for each model")
    add("--seed", type=int, help="for anything random (default 0)")

    add = parser.add_argument_group("watermark").add_argument
    # A key typed after the flag must reach the check that refuses it without repeating it.
    add("--watermark", nargs="?", const=True, metavar="", help="mark what local models write")
    watermark_options(add)
    add("--bias", type=float, help="added to the green tokens' logits (default 2)")

    add = parser.add_argument_group("decision").add_argument
    add("--metric", metavar="NAME", help="what to call the score (default accuracy)")
    add("--primary", metavar="VARIANT", help="decide by this variant (default: the mean of all)")
    add("--baseline", metavar="MODEL", help="default: the first of two")
    add("--candidate", metavar="MODEL", help="default: the second of two")
    add("--level", type=share, help="confidence level (default 0.95)")
    add("--margin", type=share, help="a gap too small to matter: 0.02 is two points")
    add(
        "--require",
        choices=["better", "not-worse", "not-clearly-worse"],
        help="exit 1 unless this holds",
    )
    add("--until-decided", action="store_true", help="stop as soon as the verdict is in")


def _trust(add: Any) -> None:
    add("--trust-plan", action="store_true", help="let a plan run its code and use its servers")


def execution_options(parser: Parser, *, planned: bool = True) -> None:
    add = parser.add_argument_group("execution").add_argument
    add("--max-requests", metavar="N", type=int, help="send at most N, retries included")
    add("--concurrency", metavar="N", type=int, help="requests at once, at most (APIs: 64)")
    add("--retries", metavar="N", type=int, help="of a request that may yet succeed (default 5)")
    add("--timeout", metavar="SECONDS", type=float, help="for one request (default 600)")
    add("--device", help="cpu, cuda or mps (default: a GPU if there is one)")
    add("--batch-tokens", metavar="N", type=int, help="in one forward pass")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--trust-remote-code", action="store_true", help="let a model run its own code")
    if planned:
        _trust(add)
        key_option(add)


def _plan(parser: Parser) -> None:
    _design(parser)
    output_options(parser, "write the frozen plan to FILE.toml")


def _run(parser: Parser) -> None:
    parser.add_argument("--store", metavar="DIR", help="where to keep everything; it resumes")
    parser.add_argument("--dry-run", action="store_true", help="only count requests and tokens")
    parser.add_argument("--accept", metavar="CODE", help="do not let this caveat block", **_MANY)
    _design(parser)
    execution_options(parser)
    output_options(parser, _REPORT)


def _verify(parser: Parser) -> None:
    parser.add_argument("--plan", metavar="FILE", help="the plan as it was published")
    _trust(parser.add_argument)
    output_options(parser, _REPORT)


def _replay(parser: Parser) -> None:
    add = parser.add_argument
    add("--scorer", metavar="NAME", help="what would this scorer give?")
    add("--pattern", metavar="REGEX", help="what would this pattern give?")
    add("--live", action="store_true", help="ask the models again, and keep both runs")
    add("--base-url", metavar="URL", help="where the server is now")
    execution_options(parser)
    output_options(parser, _REPORT)


COMMANDS = (
    Command(
        "run",
        "Run models under several defensible choices, and audit the result.",
        _run,
        "--items questions.csv --model hf:NAME --store runs/first",
        takes="[PLAN]",
    ),
    Command(
        "plan",
        "Write down and freeze what will be run, before running it.",
        _plan,
        "--items questions.csv --model hf:A --model hf:B -o plan.toml",
        writes_data=True,
        takes="[DRAFT]",
    ),
    Command(
        "verify",
        "Does a store hold what was planned, unaltered?",
        _verify,
        "runs/first",
        takes="STORE",
    ),
    Command(
        "replay",
        "Do its scores follow from its replies, and replicate?",
        _replay,
        "runs/first --live",
        takes="STORE",
    ),
)
