"""The marker beside people's labels, and beside the answers that a harness recorded.

Its rules were designed on the items with even ids. Those with odd ids are reported beside the
whole, and have been measured more than once.
Pass ``design`` to see only the even ones.
"""

import sys
from string import ascii_uppercase

import polars as pl
from claims import not_above, not_below, verdict
from simulate import DATA

import scorecheck
from scorecheck.marking.marker import mark, mentions
from scorecheck.marking.marks import AnswerKey, Reason

FOLDER, ITEM = DATA / "marking", pl.col("item").cast(pl.Int64)
PARTS = (
    {"even": ITEM % 2 == 0} if "design" in sys.argv else {"odd": ITEM % 2 == 1, "all": ITEM >= 0}
)
# As documented: precision and recall; equivalents, and wrong answers, accepted; run-ons named.
DOCUMENTED = {
    "even": (0.970, 0.417, 0.76, 1, 0.98),
    "odd": (0.924, 0.369, 0.699, 0, 0.976),
    "all": (0.948, 0.393, 0.729, 1, 0.978),
}


def short_answers(part, chosen):
    labels = pl.read_csv(FOLDER / "nq301" / "labels.csv")
    rows = pl.read_parquet(FOLDER / "nq301" / "replies.parquet").with_columns(ITEM)
    rows = rows.join(labels, ["model", "item"]).filter(chosen, score=0).drop_nulls("human")
    raised = scorecheck.regrade(FOLDER / "nq301" / "replies.parquet").tables["regrades"]
    raised = {(row["model"], int(row["item"])) for row in raised if row["regraded"] == 1}
    accepted = pl.Series(key in raised for key in rows["model", "item"].rows())
    precision, recall, *_ = DOCUMENTED[part]
    found, what = rows["human"].filter(accepted), f"{rows.height:,} replies scored 0 ({part})"
    yield not_below(f"Precision on {what}", found.mean(), precision, 0.005)
    yield not_below(f"Recall on {what}", found.sum() / rows["human"].sum(), recall, 0.005)


def maths(part, chosen):
    rows = pl.read_csv(FOLDER / "hardverify_math" / "pairs.csv", infer_schema=False).filter(chosen)
    right, wrong = (
        [mark(reply, AnswerKey((key,))).reason.right for reply, key in own["output", "gold"].rows()]
        for own in (rows.filter(equivalent="1"), rows.filter(equivalent="0"))
    )
    _, _, accepted, passed, _ = DOCUMENTED[part]
    what = f"{len(right)} equivalent answers ({part})"
    yield not_below(f"Accepted, of {what}", right.count(True) / len(right), accepted, 0.005)
    yield f"Called wrong, of {what}", right.count(False), "", None
    what = f"{len(wrong)} wrong answers ({part})"
    yield not_above(f"Accepted, of {what}", wrong.count(True), passed, 0, "d")


def read_option(reply, answer, gold, options):
    key = AnswerKey((gold,), tuple(ascii_uppercase[:options]))
    reason = mark(reply, key).reason
    return reason is Reason.SEVERAL, bool(answer) and not mentions(reply, answer, key), reason.right


def options(part, chosen):
    flags = pl.read_csv(FOLDER / "mmlu_pro_replies_flags.csv")
    rows = pl.read_parquet(FOLDER / "mmlu_pro_replies" / "*.parquet").with_columns(ITEM)
    rows = rows.filter(chosen).join(flags, ["model", "item"], "left")
    read = [read_option(*row) for row in rows["output", "answer", "gold", "n_options"].rows()]
    schema = dict.fromkeys(("several", "invented", "right"), pl.Boolean)
    rows = rows.hstack(pl.DataFrame(read, schema, orient="row"))
    for model, kind, column, documented in (
        ("gemini", "six_answers", "several", 1),
        ("Qwen", "conflicting_answers", "several", DOCUMENTED[part][-1]),
        ("Meta", "invented_answer", "invented", 1),
    ):
        named = rows.filter(pl.col("model").str.starts_with(model), kind=kind)[column]
        what = f"Named, of {model}'s {len(named):,} {kind} ({part})"
        yield not_below(what, named.mean(), documented, 0.005)
    control = rows.filter(pl.col("model").str.starts_with("Mixtral"))
    yield not_above(f"Invented, of Mixtral's ({part})", control["invented"].sum(), 0, 0, "d")
    sure = rows.drop_nulls("right")
    for score in (0, 1):
        count = sure.filter(pl.col("right") != bool(score), score=score).height
        yield f"Scored {score} and surely not, of {sure.height:,} ({part})", count, "", None


if __name__ == "__main__":
    sets = (short_answers, maths, options)
    verdict(row for measure in sets for part in PARTS.items() for row in measure(*part))
