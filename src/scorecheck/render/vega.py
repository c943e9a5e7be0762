"""Vega-Lite specifications as SVG, drawn with no browser and no network.

The library's JavaScript engine reserves about 64 GB of address space, and aborts its process if it
cannot. So under a limit on memory, this file is run as a script, in a process that can be spared.
"""

import json
import subprocess
import sys
from typing import Any

Spec = dict[str, Any]


def to_svg(specs: list[Spec]) -> list[str] | None:
    """An SVG for each specification, or None if a limit on memory leaves no room to draw."""
    if not specs:
        return []
    if not _memory_is_limited():
        return _drawn(specs)
    try:
        done = subprocess.run(
            [sys.executable, "-P", __file__],
            input=json.dumps(specs).encode(),
            capture_output=True,
            check=True,
            timeout=120,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return list(json.loads(done.stdout))


def _memory_is_limited() -> bool:
    if sys.platform == "win32":
        return False
    import resource

    kinds = (resource.RLIMIT_AS, resource.RLIMIT_DATA)
    return any(resource.getrlimit(kind)[0] != resource.RLIM_INFINITY for kind in kinds)


def _drawn(specs: list[Spec]) -> list[str]:
    import vl_convert

    return [vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]) for spec in specs]


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    json.dump(_drawn(json.load(sys.stdin)), sys.stdout)
