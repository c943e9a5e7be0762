"""Tables as people save them."""

import csv
import gzip
import io
import json
import sys
from datetime import date
from importlib import import_module

import polars as pl
import pytest
import xlsxwriter
from conftest import THOROUGH
from helpers import caveat, codes, row, write
from hypothesis import given, settings
from hypothesis import strategies as st

import scorecheck
from scorecheck import InputError
from scorecheck.io.tabular import delimited

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

MODELS = ["gpt-x", "Modèle 2", "org/model, v1", "7B"]
ITEMS = ["007", "1e5", "7", "q 1", "summary", 'say "hi"', "a;b", "1.50", "NA", "été"]
HEADERS = {
    "model": ["model", "Model", "MODEL NAME", "model_id"],
    "item": ["item", "question_id", "Question ID", "id", "sampleId"],
    "score": ["score", "Correct", "is_correct", "passed", "Accuracy"],
    "released": ["released", "Released"],
}
TRUTHS = [("1", "0"), ("TRUE", "FALSE"), ("yes", "No"), ("pass", "fail"), ("✓", "✗")]
DATES = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d %b %Y",
    "%B %d, %Y",
    "%Y/%m/%d",
    "%Y-%m-%dT10:00:00Z",
]


@st.composite
def results(draw):
    """Scores by model and item, with at least one for each."""
    models = draw(st.lists(st.sampled_from(MODELS), min_size=2, unique=True))
    items = draw(st.lists(st.sampled_from(ITEMS), min_size=3, unique=True))
    values = draw(st.sampled_from([[0.0, 1.0], [0.0, 0.125, 0.5, 0.77, 1.0]]))
    scores = {(m, i): draw(st.sampled_from([*values, None])) for m in models for i in items}
    for m, i in scores:
        if m == models[0] or i == items[0]:
            scores[m, i] = values[1]
    return scores


def spelling(draw, scores, *, comma, unicode):
    missing = draw(st.sampled_from(["", "N/A", "-", "NaN", "null"]))
    right, wrong = draw(st.sampled_from(TRUTHS if unicode else TRUTHS[:-1]))
    binary, percent = set(scores.values()) <= {0, 1, None}, draw(st.booleans())

    def spell(score):
        if score is None:
            return missing
        if binary and not percent:
            return right if score else wrong
        number = f"{100 * score:.1f}%" if percent else str(score)
        return number.replace(".", ",") if comma else number

    return spell


def grid(draw, scores, spell):
    """Rows of text, long or wide, and the date of each item if the layout holds one."""
    name = {ours: draw(st.sampled_from(theirs)) for ours, theirs in HEADERS.items()}
    models, items = (list(dict.fromkeys(keys)) for keys in zip(*scores, strict=True))
    layout = draw(st.sampled_from(["long", "dated", "by model", "by item"]))
    if layout == "by model":
        return [
            [name["item"], *models],
            *([i, *(spell(scores[m, i]) for m in models)] for i in items),
        ], layout
    if layout == "by item":
        return [
            [name["model"], *items],
            *([m, *(spell(scores[m, i]) for i in items)] for m in models),
        ], layout
    rows = [[name["model"], name["item"], name["score"]]]
    rows += [[m, i, spell(score)] for (m, i), score in scores.items()]
    if layout == "dated":
        form = draw(st.sampled_from(DATES))
        days = [name["released"], *(released(i, items).strftime(form) for _, i in scores)]
        rows = [[*cells, day] for cells, day in zip(rows, days, strict=True)]
    return rows, layout


def released(item, items):
    return date(2025, 3, 25 if item == items[0] else 4)


def decorate(draw, rows):
    width = len(rows[0])
    if draw(st.booleans()):
        rows = [[f" {cell} " for cell in cells] for cells in rows]
    if draw(st.booleans()):
        rows = [*rows, ["Total", *[""] * (width - 2), "1"]]
    if draw(st.booleans()):
        rows = [*rows[:2], [""] * width, *rows[2:], []]
    return [["Results for March"], [], *rows] if draw(st.booleans()) else rows


def encode(draw, kind, rows, delimiter, encoding):
    if kind == "csv":
        text = io.StringIO()
        ending = draw(st.sampled_from(["\n", "\r\n", "\r"]))
        quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
        csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerows(
            decorate(draw, rows)
        )
        return text.getvalue().encode(encoding)
    buffer = io.BytesIO()
    if kind == "xlsx":
        with xlsxwriter.Workbook(buffer) as book:
            sheet = book.add_worksheet()
            for index, cells in enumerate(decorate(draw, rows)):
                sheet.write_row(index, 0, cells)
        return buffer.getvalue()
    records = [dict(zip(rows[0], cells, strict=True)) for cells in rows[1:]]
    if kind == "parquet":
        pl.DataFrame(records).write_parquet(buffer)
        return buffer.getvalue()
    lines = [
        json.dumps(each, ensure_ascii=False) for each in ([records] if kind == "json" else records)
    ]
    return draw(st.sampled_from(["\n", "\r\n"])).join(lines).encode(encoding)


@settings(max_examples=400 if THOROUGH else 80)
@given(scores=results(), data=st.data())
def test_any_mix_of_forms_reads_back_equal(tmp_path_factory, scores, data):
    draw = data.draw
    kind = draw(st.sampled_from(["csv", "csv", "xlsx", "json", "jsonl", "parquet"]))
    delimiter = draw(st.sampled_from(",;\t|"))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]))
    spell = spelling(draw, scores, comma=draw(st.booleans()), unicode=encoding != "cp1252")
    rows, layout = grid(draw, scores, spell)
    pack = draw(st.sampled_from([bytes, gzip.compress, zstd.compress]))
    path = write(
        tmp_path_factory.getbasetemp() / "no-suffix",
        pack(encode(draw, kind, rows, delimiter, encoding)),
    )

    found = scorecheck.load(path, **{"wide": "item"} if layout == "by item" else {}).responses
    assert {(m, i): s for m, i, s in found.select("model", "item", "score").rows()} == scores
    if layout == "dated":
        items = list(dict.fromkeys(item for _, item in scores))
        assert found["released"].to_list() == [released(i, items) for i in found["item"]]


def loaded(tmp_path, text, **options):
    return scorecheck.load(write(tmp_path / "a.csv", text), **options)


def test_a_guess_is_always_reported(tmp_path):
    result = scorecheck.scores(loaded(tmp_path, "Model,question_id,is_correct\nm,1,yes\n"))
    message = caveat(result, "guessed").message
    assert all(f"'{name}' is the" in message for name in ("Model", "question_id", "is_correct"))
    assert "is_correct" in result.render()
    assert "guessed" not in codes(scorecheck.scores(loaded(tmp_path, "model,item,score\nm,1,1\n")))


@pytest.mark.parametrize(
    ("text", "message", "option", "column", "expected"),
    [
        (
            "model,id,uid,score\nm,1,2,0\n",
            "'id' and 'uid'",
            {"column": {"item": "uid"}},
            "item",
            ["2"],
        ),
        (
            "model,item,score,released\nm,1,1,03/04/2025\n",
            "--date-order",
            {"date_order": "dmy"},
            "released",
            [date(2025, 4, 3)],
        ),
        ("model,item,score\nm,1,77%\nm,2,0.5\n", "--scale", {"scale": 1}, "score", [0.77, 0.5]),
        (
            "model,item,score\na,1,0.8\nb,1,75\n",
            "0-1 scale.*--scale",
            {"scale": "each"},
            "score",
            [0.8, 0.75],
        ),
        ('model,item,score\nm,1,"1,250"\n', "--decimal", {"decimal": ","}, "score", [1.25]),
    ],
)
def test_ambiguity_names_the_option_that_settles_it(
    tmp_path, text, message, option, column, expected
):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, text)
    assert loaded(tmp_path, text, **option).responses[column].to_list() == expected


def test_a_column_for_each_benchmark(tmp_path):
    data = loaded(tmp_path, "Rank,Model,MMLU,GSM8K,Average\n1,a,77.0,50.5,63.75\n2,b,70,-,70\n")
    assert data.scores.select("model", "benchmark", "score").rows() == [
        ("a", "MMLU", 77), ("b", "MMLU", 70), ("a", "GSM8K", 50.5), ("b", "GSM8K", None),
    ]  # fmt: skip


def test_a_column_for_each_item_is_recognised(tmp_path):
    assert row(scorecheck.scores(loaded(tmp_path, "model,q1,q2,Total\na,0.5,1,1.5\n")))["n"] == 2


@pytest.mark.parametrize(("foot", "items"), [("sum,1,0", 3), ("Mean,0.5,0.5", 2), ("TOTAL,1,1", 2)])
def test_a_totals_row_is_told_from_an_item_with_such_a_name(tmp_path, foot, items):
    assert loaded(tmp_path, f"item,a,b\nmax,1,0\nmin,0,1\n{foot}\n").responses.height == 2 * items


def test_a_slip_in_a_wide_table_names_its_column(tmp_path):
    with pytest.raises(InputError, match=r"line 3: 'x' in column 'b'"):
        loaded(tmp_path, "item,a,b\n1,1,0\n2,1,x\n3,0,1\n")


def test_one_file_or_sheet_for_each_model(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        for name, score in (("base", 0), ("tuned", 1)):
            write(
                tmp_path / "files" / f"{name}.csv.gz",
                gzip.compress(f"id,correct\n7,{score}\n".encode()),
            )
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["id", "correct"])
            sheet.write_row(1, 0, [7, bool(score)])
    for path in (tmp_path / "files", tmp_path / "book.xlsx"):
        rows = scorecheck.load(path).responses.select("model", "item", "score").rows()
        assert rows == [("base", "7", 0), ("tuned", "7", 1)]


@pytest.mark.parametrize("orient", ["records", "columns", "split", "table"])
def test_json_as_pandas_saves_it(tmp_path, orient):
    frame = pl.DataFrame({"model": ["a", "a"], "item": ["007", "7"], "score": [0.5, 1.0]})
    path = write(tmp_path / "a.json", frame.to_pandas().to_json(orient=orient))
    assert scorecheck.load(path).responses.select("item", "score").rows() == [
        ("007", 0.5),
        ("7", 1),
    ]


def test_records_inside_a_document(tmp_path):
    content = {"model": "m", "results": [{"id": 1, "metrics": {"acc": 1}}]}
    data = scorecheck.load(write(tmp_path / "a.json", content), column={"score": "metrics.acc"})
    assert data.responses.select("model", "item", "score").rows() == [("m", "1", 1)]


def test_beside_a_prediction_the_answer_is_the_key(tmp_path):
    data = loaded(tmp_path, "id,answer,prediction,correct\n1,A,B,0\n")
    assert data.responses.select("gold", "answer").row(0) == ("A", "B")


def test_the_fast_path_for_large_files_agrees(tmp_path, monkeypatch):
    rows = [f'm{i % 2};{i // 2:05};0,{i % 7};"line\n{i % 3};""x""";law' for i in range(6000)]
    rows[50:50] = ["", ";;;;", "model;item;score;output;subject"]
    text = (
        "Title\n\nmodel;item;score;output;subject\n"
        + "\r\n".join(rows)
        + "\nTotal;;3;;\nMade in March\n"
    )
    careful = loaded(tmp_path, text).responses
    monkeypatch.setattr(delimited, "LARGE", 2**16)
    monkeypatch.setattr(delimited, "BLOCK", 2**14)
    monkeypatch.setattr(delimited, "_careful", None)
    assert (loaded(tmp_path, text).responses.equals(careful), careful.height) == (True, 6000)


@pytest.mark.parametrize(
    "text",
    [
        "Details,Values,\nitem,a,b\n1,1,0\n2,0,1\n",
        "```csv\nitem,a,b\n1,1,0\n2,0,1\n```",
        "sep=;\nitem;a;b\n1;1.0e+00;0\n2;0.0E+00;\uff11\n",
        "item,a,b,\n1\0,1,0,\n2,0,1,\n" + "\n" * 60,  # in 25 bytes alone, a NUL looks like UTF-16
    ],
)
def test_odd_forms_of_one_table(tmp_path, text):
    rows = loaded(tmp_path, text).responses.select("model", "item", "score").rows()
    assert rows == [("a", "1", 1), ("a", "2", 0), ("b", "1", 0), ("b", "2", 1)]


def test_names_are_merged_only_if_they_are_the_same_text(tmp_path):
    text = "model,item,score\ncafé 2,1,1\ncafe\u0301\xa02,2,1\nCAFÉ 2.,3,1\n"
    result = scorecheck.scores(loaded(tmp_path, text))
    assert [found["n"] for found in result.tables["scores"]] == [1, 2]
    assert "'CAFÉ 2.' and 'café 2'" in caveat(result, "similar_names").message
