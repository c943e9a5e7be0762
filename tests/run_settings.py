"""Reading and comparing the settings that a reader gives a run."""

import json

import scorecheck


def settings_of(path):
    (text,) = scorecheck.load(path).runs["settings"]
    return json.loads(text)


def differing(one, other):
    """The pairs of values that differ, by setting. Objects are compared where both have a key."""
    found = {}
    for name in one.keys() & other.keys():
        a, b = (v if isinstance(v, dict) else {"": v} for v in (one[name], other[name]))
        pairs = ((a[key], b[key]) for key in a.keys() & b.keys() if a[key] != b[key])
        if changed := {tuple(str(v) if isinstance(v, list) else v for v in p) for p in pairs}:
            found[name] = changed
    return found
