"""Mutate real files and feed them to the commands. Anything but our own clear error is a finding.

    python validation/fuzz_readers.py SECONDS SEED [FOLDER_OF_MORE_FILES ...]

Each input is a copy of one run with one file damaged: its bytes, its cells, or its parsed JSON,
inside an archive if need be. Findings are kept in a folder whose name is printed.
"""

import gzip
import io
import json
import random
import shutil
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import polars as pl

import scorecheck
from scorecheck.io.files.archive import Archive
from scorecheck.io.files.source import Source

VALUES = [
    None, True, "", " ", "x", "1", "C", "\ud800", "\0", 0, -1, 2, 0.5, 1e308, 10**30,
    float("nan"), float("inf"), [], [[]], [1, "a"], ["a"], {}, {"a": 1}, [{}],
]  # fmt: skip
TOKENS = [
    *b'" , ; \' % - { } [ ] \\ NaN null Total model score item'.split(),
    b"1e999", b"03/04/2025", b"1,234", b"^.*$", b"_line",
    b"\n", b"\r", b"\t", b"\0", b"\xff", b"\xef\xbb\xbf", b"9" * 5000,
]  # fmt: skip


def bytes_changed(content, rng):
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randrange(min(len(content), rng.choice([60, 10**9])) + 1)
        span = rng.choice([0, 1, 3, 40])
        middle = rng.choice(
            [
                b"",
                rng.choice(TOKENS),
                rng.choice(TOKENS),
                rng.randbytes(1),
                content[at : at + span] * 2,
            ]
        )
        content = content[:at] + middle + content[at + span :]
    return content[: rng.randrange(len(content) + 1)] if rng.random() < 0.15 else content


def value_changed(value, rng):
    """Walk down at random, then replace or drop what is there."""
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.15:
        return rng.choice(VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.08:
        del value[key]
    else:
        value[key] = value_changed(value[key], rng)
    return value


def json_changed(content, rng):
    try:
        return json.dumps(value_changed(json.loads(content), rng)).encode()
    except ValueError:
        lines = content.splitlines() or [b""]
        at = rng.randrange(len(lines))
        lines[at] = (
            json_changed(lines[at], rng) if len(lines) > 1 else bytes_changed(lines[at], rng)
        )
        return b"\n".join(lines) + b"\n"


def archive_changed(path, rng):
    buffer = io.BytesIO()
    with path.open("rb") as file, zipfile.ZipFile(buffer, "w") as copy:
        archive = Archive(Source(path), file)
        chosen = rng.choice(
            [*archive.members, *["header.json"] * len(archive.members)]
            if path.suffix == ".eval"
            else [*archive.members]
        )
        for name in archive.members:
            copy.writestr(
                name,
                json_changed(archive.read(name), rng) if name == chosen else archive.read(name),
            )
    return buffer.getvalue()


def frame_changed(path, rng):
    frame, buffer = pl.read_parquet(path.read_bytes()), io.BytesIO()
    odd = rng.choice([None, "", "x", -1, 0.5, float("nan"), True, [1], {"a": 1}, b"\xff"])
    frame.with_columns(pl.Series(rng.choice(frame.columns), [odd] * frame.height)).write_parquet(
        buffer
    )
    return buffer.getvalue()


def changed(path, rng):
    if rng.random() < 0.6:
        if path.suffix in (".eval", ".xlsx"):
            return archive_changed(path, rng)
        if path.suffix == ".parquet":
            return frame_changed(path, rng)
        if path.suffix in (".json", ".jsonl"):
            return json_changed(path.read_bytes(), rng)
    content = path.read_bytes()
    return bytes_changed(gzip.compress(content) if rng.random() < 0.1 else content, rng)


def own_files(folder):
    demo = sorted((Path(scorecheck.__file__).parent / "demo").iterdir())[0]
    rows = [
        {"model": m, "item": f"q{i}", "score": i % 3 / 2, "subject": "ab"[i % 2], "answer": "A"}
        | {"gold": "AB"[i % 2], "released": f"2025-03-1{i}", "tokens": 9, "weight": 1 + i}
        for m in ("base", "tuned")
        for i in range(6)
    ]
    for suffix in ("csv", "tsv", "jsonl", "json", "parquet", "xlsx"):
        for name, given in (("table", rows), ("set", demo)):
            (folder / f"{name}-{suffix}").mkdir()
            where = {"item": [*"0123"]} if name == "set" else {}
            scorecheck.convert(given, output=folder / f"{name}-{suffix}/out.{suffix}", where=where)
    for name, text in {
        "wide": "Results\n\nid;a;b;Total\n1;0,5;✓;1\n2;77%;no;1\n3;-;1;1\nTotal;1;2;3\n",
        "board": "model,benchmark,score,se,n,date\na,x,77.1,1.3,1000,2025-03-04\nb,x,65,,900,\n",
    }.items():
        (folder / name).mkdir()
        (folder / name / "a.csv").write_text(text)
    return [*folder.glob("*/*"), *demo.iterdir()]


def main(seconds, seed, *folders):
    rng, work = random.Random(seed), Path(tempfile.mkdtemp(prefix="fuzz-"))
    files = own_files(work) + [
        path
        for folder in folders
        for path in sorted(Path(folder).rglob("*.*"))
        if path.is_file() and path.suffix != ".md" and path.stat().st_size < 200_000
    ]
    warnings.simplefilter("error")
    tally, end = Counter(), time.monotonic() + float(seconds)
    while time.monotonic() < end:
        path, case = rng.choice(files), work / "case"
        shutil.rmtree(case, ignore_errors=True)
        case.mkdir()
        if sum(beside.stat().st_size for beside in path.parent.glob("*.*")) < 300_000:
            for beside in filter(Path.is_file, path.parent.glob("*.*")):
                shutil.copyfile(beside, case / beside.name)
        (case / path.name).write_bytes(changed(path, rng))
        try:
            command = rng.choice([scorecheck.audit, scorecheck.convert])
            result = command(rng.choice([case, case / path.name]), partial=rng.random() < 0.3)
            (result.to_json() + result.render()).encode()
            tally["read"] += 1
        except scorecheck.ScorecheckError:
            tally["refused"] += 1
        except (Exception, pl.exceptions.PanicException) as error:
            ours = [
                f for f in traceback.extract_tb(error.__traceback__) if "scorecheck" in f.filename
            ]
            place = f"{Path(ours[-1].filename).name}:{ours[-1].lineno}" if ours else "output"
            tally[place] += 1
            if tally[place] == 1:
                kept = shutil.copytree(case, work / f"finding-{len(tally)}")
                print(f"{place} {error!r:.160}\n  {kept / path.name}", flush=True)
    read, refused = tally.pop("read", 0), tally.pop("refused", 0)
    print(
        f"{len(files)} files: {read:,} inputs read, {refused:,} refused, {tally.total()} findings"
    )
    sys.exit(bool(tally))


if __name__ == "__main__":
    main(*sys.argv[1:])
