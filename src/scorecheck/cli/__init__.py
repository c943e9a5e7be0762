"""The command line. It parses, calls the function of the same name, and prints.

Nothing heavy is imported until a command runs, so help and usage errors are instant.
"""

import gc
import os
import sys
from collections.abc import Sequence
from itertools import groupby
from typing import NoReturn

from scorecheck.cli.invoke import invoke, show
from scorecheck.core.command import COMMANDS, Topic
from scorecheck.core.errors import ScorecheckError, UsageError, suggest
from scorecheck.core.version import VERSION
from scorecheck.core.wording import plain

_HELP = """\
usage: scorecheck COMMAND INPUT... [options]

Can this LLM benchmark score be believed? Inputs are harness logs, tables of
results, run stores, or folders of them.

{commands}

Try `scorecheck audit --demo`, and `scorecheck COMMAND --help` for the options.
`scorecheck --completion bash` (or zsh, or fish) prints a script for the Tab key.
Exit status: 0 done, 1 a gate that you asked for failed, 2 bad input or usage."""


def _listed(names: Sequence[str]) -> str:
    """Commands with their questions. Those of two words stand under their first."""
    lines = []
    for group, own in groupby(sorted(names, key=lambda n: (" " in n, n)), lambda n: n.split()[:-1]):
        lines += [f"  {word}" for word in group]
        for name in own:
            shown = f"  {name.split()[-1]}" if group else name
            lines.append(f"  {shown:14}{COMMANDS[name].question}")
    return "\n".join(lines)


def _by_topic() -> str:
    names = {topic: [c.name for c in COMMANDS.values() if c.topic is topic] for topic in Topic}
    return "\n\n".join(f"{topic.value}\n{_listed(own)}" for topic, own in names.items())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        within = [each for each in COMMANDS if each.startswith(f"{name} ")]
        if within and rest and rest[0] not in ("-h", "--help"):
            name, within = f"{name} {rest.pop(0)}", []
        if within or name in ("-h", "--help", "help"):
            show(_HELP.format(commands=_listed(within) if within else _by_topic()))
            return 0
        if name == "--version":
            show(f"scorecheck {VERSION}")
            return 0
        if name.partition("=")[0] == "--completion":
            from scorecheck.cli.completion import script

            show(script(name.partition("=")[2] or " ".join(rest), COMMANDS.values()))
            return 0
        if name not in COMMANDS:
            raise UsageError(f"There is no command {name!r}.", suggest(name, COMMANDS))
        return invoke(COMMANDS[name], rest)
    except ScorecheckError as error:
        place = f"{error.where}: " if error.where else ""
        print(plain(f"error: {place}{error.cause}"), file=sys.stderr)
        if error.hint:
            print(plain(f"  {error.hint}"), file=sys.stderr)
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
