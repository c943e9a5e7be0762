"""The command that looks for a watermark."""

from typing import Any

from scorecheck.cli.command import Command, Parser, output_options, pair, share
from scorecheck.cli.running import key_option, watermark_options

_MANY: dict[str, Any] = {"action": "append"}


def _watermark(parser: Parser) -> None:
    about = "Give these as they were when it was made. A watermarked store knows all but its key."
    add = parser.add_argument_group("watermark", about).add_argument
    key_option(add)
    add("--tokenizer", metavar="NAME", help="the model that was watermarked, or its folder")
    add("--vocab-size", metavar="N", type=int, help="default: from that model's config.json")
    watermark_options(add)
    add("--device", help="on which transformers made the lists (default cpu)")
    add("--trust-remote-code", action="store_true", help="let the tokeniser run its own code")

    add = parser.add_argument_group("statistics").add_argument
    add("--by", metavar="COLUMN", help="pool by this, or by none (default: model)", **_MANY)
    add("--wrong-keys", metavar="N", type=int, help="to try as controls (default 20)")
    add("--threshold", metavar="Z", type=float, help="for evidence in one pool (default 4)")
    add("--level", type=share, help="of the intervals (default 0.95)")
    add("--seed", type=int, help="for the wrong keys (default 0)")

    add = parser.add_argument_group("reading").add_argument
    add("--where", metavar="COLUMN=VALUE", type=pair, help="keep matching rows", **_MANY)
    add("--column", metavar="OURS=THEIRS", type=pair, help="such as output=reply", **_MANY)
    add("--partial", action="store_true", help="use the complete rows of a cut-off file")
    output_options(parser, "write the report to FILE, in the format of its suffix")


COMMANDS = (
    Command(
        "provenance watermark",
        "Do these texts carry your watermark, or inherit it?",
        _watermark,
        "student.csv --tokenizer hf:TEACHER --watermark-key-file key.txt",
    ),
)
