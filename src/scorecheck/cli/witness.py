"""The commands that seal a model, and hear sealed models on bodies of text."""

from typing import Any

from scorecheck.cli.command import Command, Parser, output_options, pair, share

_MANY: dict[str, Any] = {"action": "append"}
_REPORT = "write the report to FILE, in the format of its suffix"
_TRUST = "let a model run its own code"


def _seal(parser: Parser) -> None:
    about = "MODEL is hf:NAME[@REVISION] or a folder, to seal it; or a manifest, to check it."
    add = parser.add_argument_group("sealing", about).add_argument
    add("--date", help="the model's release, such as 2019 or 2019-02")
    add("--save", metavar="FILE", help="the manifest to write")
    add("--trust-remote-code", action="store_true", help=_TRUST)
    output_options(parser, _REPORT)


def _witness(parser: Parser) -> None:
    about = "With --witness, INPUT is texts. Without, it is saved surprisals."
    add = parser.add_argument_group("witnesses", about).add_argument
    add("--witness", metavar="FILE", help="a sealed model's manifest; repeatable", **_MANY)
    add(
        "--reference-texts",
        metavar="FILE",
        help="dated, of the same kind; repeatable",
        **_MANY,
    )
    add("--baseline", metavar="BODY", help="measure drift from this (default: the earliest)")
    add("--save", metavar="FILE", help="keep the surprisals in FILE.jsonl; it resumes")
    add("--level", type=share, help="confidence level (default 0.95)")

    add = parser.add_argument_group("bodies of text").add_argument
    add("--by", metavar="COLUMN", help="names a body, with its date (default: model)", **_MANY)
    add("--period", help="day, month, quarter or year (default: to suit the dates)")
    add("--limit", metavar="N", type=int, help="sample N texts of each body (default 100)")
    add("--max-words", metavar="N", type=int, help="read the first N of each text (default 100)")
    add("--cluster", metavar="COLUMN", help="texts sharing this column are not independent")
    add("--seed", type=int, help="for the sample (default 0)")

    add = parser.add_argument_group("reading").add_argument
    add("--where", metavar="COLUMN=VALUE", type=pair, help="keep matching texts", **_MANY)
    add("--column", metavar="OURS=THEIRS", type=pair, help="such as output=abstract", **_MANY)
    add("--date-order", choices=["dmy", "mdy"], help="how to read 03/04/2025")
    add("--partial", action="store_true", help="use the complete rows of a cut-off file")

    add = parser.add_argument_group("execution").add_argument
    add("--dtype", choices=["float32", "float16", "bfloat16"], help="default: float32 on a CPU")
    add("--device", help="cpu, cuda or mps (default: a GPU if there is one)")
    add("--batch-tokens", metavar="N", type=int, help="in one forward pass")
    add("--trust-remote-code", action="store_true", help=_TRUST)
    output_options(parser, _REPORT)


COMMANDS = (
    Command(
        "provenance seal",
        "Is this model the same as when it was sealed?",
        _seal,
        "hf:openai-community/gpt2 --date 2019-02 --save gpt2.json",
        takes="MODEL",
    ),
    Command(
        "provenance witness",
        "When were these texts written? Have they drifted?",
        _witness,
        "texts.csv --witness old.json --witness new.json --reference-texts dated.csv",
    ),
)
