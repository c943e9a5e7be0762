"""How often a result file that someone committed to a public repository is read rightly.

Usage: check_real_files.py FOLDER [SET...]. `real_files.jsonl` says where each file is, and holds
its right values. Save each as FOLDER/SET/NUMBER/NAME, as in A/07/results.csv.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import scorecheck


def means_of(result):
    """The audit's means, by system and measure, whichever analysis leads."""
    found = {}
    for section in result.sections:
        if section.analysis == "scores":
            for row in section.tables["scores"]:
                found[row["model"], row["benchmark"], row["metric"], row["variant"]] = row[
                    "estimate"
                ]
    return found


def wins_in(votes):
    sides = [
        votes.select(model=side, won=votes["winner"] == side) for side in ("model_a", "model_b")
    ]
    shares = sides[0].vstack(sides[1]).group_by("model").mean()
    return {(model, None, None): share for model, share in shares.rows()}


def matches(value, mean):
    near = 0.0015 * max(1, abs(value))
    return mean is not None and any(abs(mean * by - value) <= near for by in (1, 100, 0.01))


def judge(path, truth):
    """`right`, `refused` or `misread`, and what was seen."""
    try:
        audit = scorecheck.audit(path)
        means = means_of(audit)
        if not means and any(each.analysis == "decide" for each in audit.sections):
            means = means_of(scorecheck.Result("audit", "", sections=(scorecheck.scores(path),)))
        if not means and any(each.analysis == "arena" for each in audit.sections):
            means = wins_in(scorecheck.load(path).votes)
    except scorecheck.ScorecheckError as error:
        return "refused", f"{error.cause} {error.hint}"
    if not means:
        return "misread", audit.headline
    systems = {key[0] for key in means}
    absent = [v for v in truth["values"] if not any(matches(v["value"], m) for m in means.values())]
    measures = {part for key in means for part in key[1:3] if part}
    extra = sorted(measures & set(truth["not_scores"]))
    seen = f"{len(systems)} of {truth['systems']} systems; absent {absent}; not scores {extra}"
    right = len(systems) == truth["systems"] and not absent
    return ("right, with extras" if extra else "right") if right else "misread", seen


def main():
    folder, *sets = sys.argv[1:]
    listed = Path(__file__).with_name("real_files.jsonl").read_text().splitlines()
    counts = Counter()
    for truth in map(json.loads, listed):
        name = truth["id"]
        if not sets or name[0] in sets or name in sets:
            (path,) = Path(folder, name[0], name[1:]).iterdir()
            outcome, seen = judge(path, truth)
            counts[name[0], outcome] += 1
            if outcome != "right":
                print(name, outcome, seen[:330])
    print(sorted(counts.items()))


if __name__ == "__main__":
    main()
