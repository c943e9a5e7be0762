"""Scripts that let a shell complete commands, options and file names."""

from argparse import ArgumentParser
from collections.abc import Iterable
from typing import Any

import shtab

from scorecheck.cli.parser import Parser
from scorecheck.core.command import Command
from scorecheck.core.errors import UsageError

SHELLS = ("bash", "zsh", "fish")


def script(shell: str, commands: Iterable[Command]) -> str:
    if shell not in SHELLS:
        cause = f"There is no completion for {shell!r}." if shell else "No shell was named."
        raise UsageError(cause, f"Try: scorecheck --completion {'|'.join(SHELLS)}")
    written = shtab.complete(_tree(commands), shell)
    # As shtab words it for zsh, only a command's first input is completed.
    return written.replace("(*)::inputs:", "*:inputs:").replace("more='(*)'", "more='*:inputs'")


def _tree(commands: Iterable[Command]) -> ArgumentParser:
    """Every command under one parser, which is the shape that shtab reads."""
    root = ArgumentParser(prog="scorecheck")
    root.add_argument("--version", action="store_true", help="print the version")
    root.add_argument("--completion", choices=SHELLS, help="print this shell's completion script")
    branches = {"": root.add_subparsers()}
    for command in commands:
        group, _, own = command.name.rpartition(" ")
        if group not in branches:
            about = f"The commands about {group}."
            branches[group] = branches[""].add_parser(group, help=about).add_subparsers()
        parser = branches[group].add_parser(own, help=command.question)
        inputs: Any = parser.add_argument("inputs", nargs="*", help="inputs")
        inputs.complete = shtab.FILE
        declared = Parser(command)
        for flag in declared.flags:
            option: Any = declared.options[flag.name]
            if flag.places:
                option.complete = shtab.FILE
            parser._add_action(option)
    return root
