"""The command line. It parses, calls the function of the same name, and prints.

Nothing heavy is imported until a command runs, so help and usage errors are instant.
"""

import gc
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import scorecheck
from scorecheck import __version__
from scorecheck.cli import (
    adjudication,
    benchmark,
    boards,
    contamination,
    generating,
    lineage,
    overlap,
    probes,
    running,
    scores,
    vocabulary,
    votes,
    watermarks,
    witness,
)
from scorecheck.cli.command import Command, show
from scorecheck.cli.invoke import invoke
from scorecheck.core.command import COMMANDS as DECLARED
from scorecheck.core.errors import ScorecheckError, UsageError, suggest
from scorecheck.core.wording import plain

_AREAS = (
    scores,
    running,
    generating,
    benchmark,
    boards,
    votes,
    adjudication,
    contamination,
    overlap,
    probes,
    lineage,
    witness,
    vocabulary,
    watermarks,
)
COMMANDS: dict[str, Command] = {
    command.name: command for area in _AREAS for command in area.COMMANDS
}

# The help, by question. A command of two words is placed by its first.
_QUESTIONS = {
    "Start here": "audit",
    "Is the number an artefact?": "convert items verify replay",
    "Is it noise?": "scores compare rank power arena irt",
    "Does it survive other choices?": "plan run stability agreement",
    "Is the test independent of the model?": "judges adjudicate similarity board contamination "
    "provenance",
    "What next?": "decide predict subset sample generate",
}

_HELP = """\
usage: scorecheck COMMAND INPUT... [options]

Can this LLM benchmark score be believed? Inputs are harness logs, tables of
results, run stores, or folders of them.

{commands}

Try `scorecheck audit --demo`, and `scorecheck COMMAND --help` for the options.
`scorecheck --completion bash` (or zsh, or fish) prints a script for the Tab key.
Exit status: 0 done, 1 a gate that you asked for failed, 2 bad input or usage."""


def _listed(names: Sequence[str]) -> str:
    """A command of two words stands under its first."""
    lines, last = [], ""
    for name in names:
        group, _, own = name.rpartition(" ")
        lines += [f"  {group}"] * (group not in ("", last))
        lines.append(f"  {'  ' * bool(group) + own:14}{COMMANDS[name].question}")
        last = group
    return "\n".join(lines)


def _by_question() -> str:
    sections = []
    for question, words in _QUESTIONS.items():
        names = [name for word in words.split() for name in COMMANDS if name.split()[0] == word]
        sections.append(f"{question}\n{_listed(names)}")
    return "\n\n".join(sections)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        within = [each for each in COMMANDS if each.startswith(f"{name} ")]
        if within and rest and rest[0] not in ("-h", "--help"):
            name, within = f"{name} {rest.pop(0)}", []
        if within or name in ("-h", "--help", "help"):
            show(_HELP.format(commands=_listed(within) if within else _by_question()))
            return 0
        if name == "--version":
            show(f"scorecheck {__version__}")
            return 0
        if name.partition("=")[0] == "--completion":
            from scorecheck.cli.completion import script

            show(script(name.partition("=")[2] or " ".join(rest), COMMANDS.values()))
            return 0
        if name not in COMMANDS:
            raise UsageError(f"There is no command {name!r}.", suggest(name, COMMANDS))
        getattr(scorecheck, name.replace(" ", "_"))
        return invoke(DECLARED[name], rest) if name in DECLARED else COMMANDS[name].run(rest)
    except ScorecheckError as error:
        place = f"{error.where}: " if error.where else ""
        lines = [f"error: {place}{error.cause}", *[f"  {error.hint}"] * bool(error.hint)]
        print(*map(plain, lines), sep="\n", file=sys.stderr)
        return 2
    except SystemExit as done:  # a command's --help
        return int(done.code or 0)


def run() -> NoReturn:
    """The program itself: ``main``, in a process that is ours to tune."""
    # Idle BLAS threads spin, and the collector would walk each library as it is imported.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    gc.set_threshold(200_000, 50, 50)
    sys.setswitchinterval(0.0005)  # a thread whose reply has come must not wait 5 ms to send more
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = main()
    except KeyboardInterrupt:
        status = 130
    except Exception:  # status 1 would read as a failed gate
        import traceback

        traceback.print_exc()
        print("This is a fault in scorecheck. Please report it.", file=sys.stderr)
        status = 3
    gc.freeze()  # nothing is left that is worth collecting on the way out
    sys.exit(status)
