"""Wide tables, JSON objects, and tables spread over sheets, files and folders."""

import polars as pl
import pytest
import xlsxwriter
from helpers import write

import scorecheck
from scorecheck import InputError

ROWS = {("a", "q1", 1), ("a", "q2", 0), ("b", "q1", 0), ("b", "q2", 0)}
LONG = pl.DataFrame(sorted(ROWS), ["model", "item", "score"], orient="row")


@pytest.fixture
def load(tmp_path):
    return lambda text, **options: scorecheck.load(write(tmp_path / "m.txt", text), **options)


def held(data, *columns):
    return set((data.responses if data.responses.height else data.scores).select(columns).rows())


def notices(data):
    return " ".join(f"{notice.message} {notice.remedy}" for notice in data.notices)


@pytest.mark.parametrize("extra", ["latency_ms", "__index_level_0__", "a_tokens", "chars"])
def test_a_fact_about_the_row_is_no_model(load, extra):
    data = load(f"item,a,b,{extra}\nq1,1,0,120\nq2,0,0,340\n")
    assert held(data, "model", "item", "score") == ROWS
    assert f"no scores are taken from {extra!r}" in notices(data)


def test_a_column_name_is_never_a_pattern(load):
    assert held(load("item,score,*,^.*$\nq1,1,x,y\n"), "item", "score") == {("q1", 1)}


def test_columns_named_like_metrics_are_metrics(load):
    data = load("item,f1,bleu\nq1,0.5,0.2\n")
    assert held(data, "model", "metric") == {("m", "f1"), ("m", "bleu")}
    assert held(load("item,f1,fluency\nq1,0.5,0.2\n"), "metric") == {("f1",), ("fluency",)}
    paired = load("item,old_score,new_score\nq1,0.5,0.2\n")
    assert held(paired, "model") == {("old_score",), ("new_score",)}


@pytest.mark.parametrize("axes", [("item", "model"), ("model", "item")])
@pytest.mark.parametrize("values", [["score"], "score"])
def test_a_pivot_as_pandas_saves_it(load, axes, values):
    pivot = LONG.to_pandas().pivot(index=axes[0], columns=axes[1], values=values)
    for text in [pivot.to_csv()] + [
        each.to_json(orient=orient)
        for each in (pivot, pivot.reset_index())
        for orient in ("columns", "index")
        if values == "score"
    ]:
        assert held(load(text), "model", "item", "score") == ROWS


def test_json_objects_keyed_by_name(load):
    assert held(load(LONG.to_pandas().to_json(orient="index")), "model", "item", "score") == ROWS
    data = load({"a": {"mmlu": 0.7}})
    assert held(data, "model", "benchmark", "score") == {("a", "mmlu", 0.7)}
    assert "is the model" in notices(data)
    assert held(load({"mmlu": {"a": 0.7}}, wide="model"), "model", "benchmark") == {("a", "mmlu")}
    assert held(load({"a": {"accuracy": 0.7, "n": 500}}), "model", "n") == {("a", 500)}
    assert held(load({"sort": {"passed": True}}), "model", "item") == {("m", "sort")}
    for settings in ({"train": {"steps": 5000}}, {"model": {"name": "a"}, "data": {"path": "b"}}):
        with pytest.raises(InputError, match="neither a table nor"):
            load(settings)


def test_seeds_of_summary_scores_are_repeats(load):
    data = load("model,benchmark,seed,accuracy\na,x,1,0.5\na,x,2,0.7\n")
    assert [r["estimate"] for r in scorecheck.scores(data).tables["scores"]] == [0.6]


def test_a_row_number_serves_as_the_item(load):
    assert held(load("idx,correct\n0,1\n1,0\n"), "item", "score") == {("0", 1), ("1", 0)}
    assert held(load("thing,correct\nx,1\ny,0\n"), "item", "score") == {("x", 1), ("y", 0)}
    with pytest.raises(InputError, match=r"which item or model.*--column item=thing"):
        load("thing,score\nx,0.4\ny,0.7\n")


def results(items, models=("a", "b")):
    return [["model", "item", "score"], *([m, i, "1"] for m in models for i in items)]


def save(folder, tables):
    for name, rows in tables.items():
        write(folder / f"{name}.csv", "".join(",".join(cells) + "\n" for cells in rows))
    return folder


def workbook(path, tables):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in tables.items():
            sheet = book.add_worksheet(name)
            for index, cells in enumerate(rows):
                sheet.write_row(index, 0, cells)
    return path


BOTH = {(model, benchmark) for model in "ab" for benchmark in ("law", "math")}
IDS = {"law": ["l1", "l2"], "math": ["m1", "m2"]}


def test_sheets_or_files_of_different_items_are_benchmarks(tmp_path):
    tables = {name: results(ids) for name, ids in IDS.items()}
    each = {f"{m}_{name}": results(IDS[name], [m]) for m, name in BOTH}
    for path in (
        workbook(tmp_path / "book.xlsx", tables),
        save(tmp_path / "files", tables),
        save(tmp_path / "folders", {f"{name}/out": rows for name, rows in tables.items()}),
        save(tmp_path / "each", each),
        sorted((tmp_path / "files").iterdir()),
    ):
        data = scorecheck.load(path)
        assert held(data, "model", "benchmark") == BOTH
        assert "the benchmark is 'law'" in notices(data)
        assert "benchmark" not in scorecheck.load(path, column={"benchmark": ""}).responses


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"aime24": results("12"), "aime25": results("34")}, "are pooled as one benchmark"),
        ({"law": results("12"), "math": results("12")}, "are taken as runs"),
    ],
)
def test_shards_and_runs_are_said_to_be_so(tmp_path, tables, words):
    data = scorecheck.load(save(tmp_path, tables))
    assert (words in notices(data), "--column benchmark=file" in notices(data)) == (True, True)
    data = scorecheck.load(tmp_path, column={"benchmark": "file"})
    assert held(data, "benchmark") == {(name,) for name in tables}


def unnamed(items):
    return [cells[1:] for cells in results(items, ["a"])]


def test_a_folder_for_each_model(tmp_path):
    save(tmp_path, {f"{model}/eval/results": unnamed("12") for model in "ab"})
    assert held(scorecheck.load(tmp_path), "model") == {("a",), ("b",)}
    result = scorecheck.compare(tmp_path / "a/eval/results.csv", tmp_path / "b")
    assert [(r["baseline"], r["candidate"]) for r in result.tables["comparisons"]] == [("a", "b")]


@pytest.mark.parametrize("form", ["{0}/{1}", "{1}/{0}"])
def test_the_items_tell_models_from_benchmarks(tmp_path, form):
    save(tmp_path, {form.format(m, name): unnamed(IDS[name]) for m, name in BOTH})
    assert held(scorecheck.load(tmp_path), "model", "benchmark") == BOTH


def test_a_workbook_for_each_model(tmp_path):
    for model in "ab":
        workbook(tmp_path / f"{model}.xlsx", {name: unnamed(ids) for name, ids in IDS.items()})
    assert held(scorecheck.load(tmp_path), "model", "benchmark") == BOTH


def test_where_the_items_cannot_tell_it_asks(tmp_path):
    save(tmp_path, {f"{m}/{name}": unnamed("12") for m, name in BOTH})
    with pytest.raises(InputError, match="--column model=folder --column benchmark=file"):
        scorecheck.load(tmp_path)
    data = scorecheck.load(tmp_path, column={"model": "folder", "benchmark": "file"})
    assert held(data, "model", "benchmark") == BOTH
