"""The command that asks a model what it remembers."""

from scorecheck.cli.command import Command, Parser, analysis_options, share
from scorecheck.cli.running import execution_options, model_options


def _probe(parser: Parser) -> None:
    add = parser.add_argument_group(
        "probes", "With --model, INPUT is the items. Without, it is saved probes or a paired run."
    ).add_argument
    add(
        "--unseen", metavar="FILE", help="controls: items of the same kind that it cannot have seen"
    )
    add("--method", metavar="NAME", action="append", help="min-k, order or completion; default all")
    add("--text", metavar="LAYOUT", help="as published, with {question}, {options} and {answer}")
    add("--limit", metavar="N", type=int, help="sample N items and N controls (default 500)")
    add("--k", metavar="SHARE", type=share, help="of the tokens, for Min-K (default 0.2)")
    add("--shards", metavar="N", type=int, help="for the order test (default 50)")
    add("--shuffles", metavar="N", type=int, help="of each shard (default 10)")
    add("--gold-as", metavar="KIND", help="the key is a letter, text, from-0 or from-1")
    add("--save", metavar="FILE", help="keep the replies in FILE.jsonl; it resumes")
    model_options(parser, priced=False)
    execution_options(parser, planned=False)
    analysis_options(parser)


COMMANDS = (
    Command(
        "contamination probe",
        "Does the model remember these items?",
        _probe,
        "test.csv --unseen fresh.csv --model hf:NAME --save probes.jsonl",
    ),
)
