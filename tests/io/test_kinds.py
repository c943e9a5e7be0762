import json

import pytest

import scorecheck
from scorecheck.io.kinds import kind_of
from scorecheck.io.tabular import delimited, records


def table(path, header, row, n=12):
    path.parent.mkdir(exist_ok=True)
    rows = (row.format(i=i, bit=i % 2, share=i / n, level=i % 5 + 1) for i in range(n))
    path.write_text("\n".join([header, *rows]) + "\n")
    return path


@pytest.mark.parametrize(
    ("header", "row", "kind"),
    [
        ("question,answer", "Why {i}?,{i}", "questions"),
        ("id,question,answer,difficulty", "{i},Why {i}?,{bit},{level}", "questions"),
        ("question,A,B,C,label", "Why {i}?,0,1,{share},{bit}", "questions"),
        ("question,options,answer,answer_index", "Why {i}?,x|y,A,{bit}", "questions"),
        ("question,answer,weight,year", "Why {i}?,So.,{share},202{bit}", "questions"),
        ("question,answer,crispness", "Why {i}?,So.,{share}", "results"),
        ("question,answer,correct", "Why {i}?,So.,{bit}", "results"),
        ("prompt,response", "Why {i}?,Because {i}.", "texts"),
        ("model,generation,seed,text", "m,{level},{bit},Because {i}.", "texts"),
        ("model,prompt,response,tokens,temperature", "m,Why {i}?,So.,4{i},0.7", "texts"),
        ("prompt,response,crispness", "Why {i}?,Because {i}.,{share}", "results"),
        ("prompt,response,model_a,model_b,winner", "Why {i}?,So.,x,y,model_a", "results"),
        ("model,generation,mmlu", "m{i},{level},{share}", "results"),
        ("year,abstract", "202{bit},We show {i}.", "dated"),
        ("word,year,frequency", "w{i},202{bit},{share}", "dated"),
        ("timestamp,response,faithfulness", "2024-01-0{level},So.,{share}", "results"),
    ],
)
def test_the_kind_of_a_table(tmp_path, header, row, kind):
    assert kind_of(table(tmp_path / "t.csv", header, row)) == kind
    assert kind_of(tmp_path) == kind


def test_options_in_a_nested_object(tmp_path):
    row = {"question": "Why?", "choices": {"text": ["x", "y"], "label": ["A", "B"]}}
    (tmp_path / "t.jsonl").write_text(f"{json.dumps(row)}\n" * 3)
    assert kind_of(tmp_path / "t.jsonl") == "questions"


def test_one_table_of_scores_among_many_of_texts(tmp_path):
    for i in range(25):
        table(tmp_path / f"{i}.csv", "prompt,response", "Why {i}?,Because {i}.")
    assert kind_of(tmp_path) == "texts"
    table(tmp_path / "z.csv", "prompt,response,correct", "Why {i}?,Because {i}.,{bit}")
    assert kind_of(tmp_path) == "results"


def test_a_column_that_is_named_as_the_score_makes_results(tmp_path):
    path = table(tmp_path / "t.csv", "question,answer,level", "Why {i}?,So.,{level}")
    assert (kind_of(path), kind_of(path, {"score": "Level"})) == ("questions", "results")


@pytest.mark.parametrize(
    "name", ["scores_beside_questions.csv", "two_systems_in_columns.csv", "ragas.csv", "two_scores"]
)
def test_scores_beside_questions_or_replies_are_results(shared, name):
    assert kind_of(shared.parent / "cases" / "tables" / name) == "results"


def test_an_audit_parses_a_file_once(tmp_path, monkeypatch):
    table(tmp_path / "results.csv", "item,output,score", "q{i},Because {i}.,{bit}")
    table(tmp_path / "questions.csv", "item,question,gold", "q{i},Why {i}?,{i}")
    parsed, parse = [], delimited.sheet
    monkeypatch.setattr(delimited, "sheet", lambda file: parsed.append(file.name) or parse(file))
    scorecheck.audit(tmp_path)
    assert sorted(parsed) == ["questions.csv", "results.csv"]


def test_a_large_list_of_records_is_judged_by_its_start(tmp_path, monkeypatch):
    (path := tmp_path / "t.json").write_text(json.dumps([{"text": "word " * 100}] * 5000))
    monkeypatch.delattr(records, "sheet")
    assert kind_of(path) == "texts"
