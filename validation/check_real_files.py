"""How often a result file that someone committed to a public repository is read rightly.

`real_files.jsonl` says where each file is, and holds its right values. Save each under the folder
that SCORECHECK_REAL_FILES names, as in A/07/results.csv. Sets A to D were used in designing the
reader, and E was not. Name sets or files, such as `E` or `A07`, to see only those.
"""

import json
import os
import sys
from collections import defaultdict
from pathlib import Path

from claims import verdict

import scorecheck

# By set, the files that are right, and those that are misread.
DOCUMENTED = {"ABCD": (160, 3), "E": (34, 4)}


def means_of(path):
    """The means behind the audit, by system and measure. Empty if it saw no results."""
    analyses = {each.analysis for each in scorecheck.audit(path).sections}
    if analyses & {"scores", "decide"}:
        rows = scorecheck.scores(path).tables["scores"]
        return {
            (r["model"], r["benchmark"], r["metric"], r["variant"]): r["estimate"] for r in rows
        }
    if "arena" not in analyses:
        return {}
    votes = scorecheck.load(path).votes
    first, second = (
        votes.select(model=m, won=votes["winner"] == m) for m in ("model_a", "model_b")
    )
    return {(model,): won for model, won in first.vstack(second).group_by("model").mean().rows()}


def matches(value, mean):
    near = 0.0015 * max(1, abs(value))
    return mean is not None and any(abs(mean * by - value) <= near for by in (1, 100, 0.01))


def judge(path, truth):
    """`right`, `refused` or `misread`, and what was seen."""
    try:
        means = means_of(path)
    except scorecheck.ScorecheckError as error:
        return "refused", f"{error.cause} {error.hint}"
    systems = {key[0] for key in means}
    absent = [v for v in truth["values"] if not any(matches(v["value"], m) for m in means.values())]
    if len(systems) != truth["systems"] or absent:
        return "misread", f"{len(systems)} of {truth['systems']} systems; absent: {absent}"
    extra = sorted({part for key in means for part in key[1:]} & set(truth["not_scores"]))
    return "right", f"also taken for scores: {extra}" if extra else ""


def main():
    if not (folder := os.environ.get("SCORECHECK_REAL_FILES")):
        return print("Skipped: SCORECHECK_REAL_FILES names no folder.")
    listed = Path(__file__).with_name("real_files.jsonl").read_text("utf-8").splitlines()
    outcomes, chosen = defaultdict(list), set(sys.argv[1:])
    for truth in map(json.loads, listed):
        name = truth["id"]
        if not chosen or chosen & {name, name[0]}:
            (path,) = Path(folder, name[0], name[1:]).iterdir()
            outcome, seen = judge(path, truth)
            outcomes[next(sets for sets in DOCUMENTED if name[0] in sets)].append(outcome)
            if seen:
                print(name, outcome, seen[:300], file=sys.stderr)
    rows = []
    for sets, own in outcomes.items():
        (right, misread), whole = DOCUMENTED[sets], not chosen
        for what, claim, holds in (
            ("right", right, own.count("right") >= right),
            ("misread", misread, own.count("misread") <= misread),
        ):
            figure = f"{own.count(what)} of {len(own)}"
            rows.append((f"{sets}: {what}", figure, str(claim), holds if whole else None))
    return verdict(rows)


if __name__ == "__main__":
    main()
