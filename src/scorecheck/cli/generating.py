"""The command that makes fresh items."""

from scorecheck.cli.command import Command, Parser, output_options, pair


def _generate(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--family",
        metavar="NAME",
        help="word-problems (default) or logic, or give a FILE of templates",
    )
    add("--size", metavar="N", type=int, help="how many items (default 200)")
    add("--seed", type=int, help="the same seed gives the same items (default 0)")
    add = parser.add_argument_group("pairs, to test the drop").add_argument
    add("--paired", action="store_true", help="write each template's original beside its copies")
    add("--originals", metavar="FILE", help="or these published items")
    add("--copies", metavar="N", type=int, help="of each original (default 1)")
    add("--column", metavar="OURS=THEIRS", type=pair, action="append", help="such as gold=label")
    add("--gold-as", metavar="KIND", help="their key is a letter, text, from-0 or from-1")
    output_options(parser, "write the items to FILE: .jsonl, .csv, .parquet and others")


COMMANDS = (
    Command(
        "generate",
        "Make fresh items, with computed answers.",
        _generate,
        "--family logic --size 300 --seed 48151623 -o fresh.jsonl",
        writes_data=True,
        takes="[FILE]",
    ),
)
