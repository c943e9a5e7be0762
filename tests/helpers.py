"""Looking things up in results, and making small inputs."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

ROOT = Path(__file__).parents[1]


def row(result, table=None, **match):
    """The one row whose columns have these values; a model is matched by part of its name."""
    rows = result.tables[table or next(iter(result.tables))].rows
    named = ("model", "baseline", "candidate", "run")
    found = [
        each
        for each in rows
        if all(v in each[k] if k in named else each[k] == v for k, v in match.items())
    ]
    exact = [each for each in found if all(str(each[k]).endswith(str(v)) for k, v in match.items())]
    assert len(exact or found) == 1, f"{len(found)} rows match {match}"
    return (exact or found)[0]


def caveat(result, code):
    found = [each for each in result.caveats if each.code == code]
    assert len(found) == 1, f"{code} is not among {codes(result)}"
    return found[0]


def codes(result, severity=None):
    return {each.code for each in result.caveats if severity in (None, each.severity)}


def given(figure):
    """A figure quoted as text, to the digits given or to 1e-6."""
    digits = len(figure.partition(".")[2])
    return pytest.approx(float(figure), abs=max(0.5 * 10**-digits, 1e-6) if digits else 1e-6)


def table(columns=None, /, **models):
    """A long table from each model's scores. ``columns`` adds a value for each item."""
    return pl.DataFrame(
        [
            {"model": model, "item": f"q{item:04}", "score": None if s is None else float(s)}
            | {name: values[item] for name, values in (columns or {}).items()}
            for model, scores in models.items()
            for item, s in enumerate(scores)
        ],
        infer_schema_length=None,
    )


def flips(n, gained, lost, both=None):
    """Two models that differ on just so many of n items."""
    both = (n - gained - lost) // 2 if both is None else both
    rest = [1] * both + [0] * (n - gained - lost - both)
    return table(base=[0] * gained + [1] * lost + rest, tuned=[1] * gained + [0] * lost + rest)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=2)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_lines(path, records):
    return write(path, "".join(json.dumps(record) + "\n" for record in records))


def section(result, analysis):
    (found,) = (each for each in result.sections if each.analysis == analysis)
    return found


def stored(store, query, *values):
    """Rows straight from a store's file, as a stranger would get them."""
    with closing(sqlite3.connect(store / "store.sqlite")) as connection, connection:
        return connection.execute(query, values).fetchall()


def requests_in(store):
    return [json.loads(text) for (text,) in stored(store, "SELECT request FROM replies")]


ONCE = {"template": "question", "rule": "lenient", "repeats": 1}  # one request for each item
