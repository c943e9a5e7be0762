"""Math-Verify's own process, which is started by the first expression that needs it.

A power such as 9^9^9^9 is one call into C, which neither a signal nor a thread can stop. So it is
worked out in a process that ends itself at the time limit, and the next reply starts another.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
from functools import cache, lru_cache

from scorecheck.core.errors import ScorecheckError
from scorecheck.marking.marks import Reason

SECONDS = 5.0
_TURN = threading.Lock()


@cache
def _process(parent: int) -> "subprocess.Popen[str]":
    """One for each ``parent``, since a fork must not share its pipes."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "scorecheck.marking.equivalence"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )
    atexit.register(_end, process)
    assert process.stdout
    if not process.stdout.readline():
        raise ScorecheckError(
            "Math-Verify, which marks maths, did not start.", "Try `pip install math-verify`."
        )
    return process


def _end(process: "subprocess.Popen[str]") -> None:
    process.kill()
    with process:  # which closes its pipes, and waits
        pass


@lru_cache(maxsize=4096)
def compared(key: str, given: str) -> Reason:
    """Two expressions in LaTeX: equivalent, close, other, unlike (unsure) or too slow."""
    with _TURN:
        if _process(os.getpid()).poll() is not None:
            _process.cache_clear()
        process, answer = _process(os.getpid()), ""
        assert process.stdin
        assert process.stdout
        try:
            print(json.dumps([key, given, SECONDS]), file=process.stdin, flush=True)
            answer = process.stdout.readline().strip()
        finally:
            if not answer:  # also on Ctrl-C, or its answer would go to the next question
                _end(process)
    return Reason[answer] if answer else Reason.TOO_SLOW
