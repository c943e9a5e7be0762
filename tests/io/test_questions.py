"""Items for ``run``, as people keep them."""

import json

import pandas as pd
import polars as pl
import pytest
from helpers import write, write_lines

import scorecheck
from scorecheck.io.questions import read_items


def read(source, **how):
    return read_items(source, **{"column": {}, "where": {}} | how)[0]


def gist(items):
    return [(item.id, item.question, item.choices, item.gold) for item in items]


CLEAN = [
    ("007", "Sky?", ("red", "blue", "None"), 1),
    ("1e5", "Café, or not?", ("a b", "c", "d"), 2),
]
ROWS = [{"item": i, "question": q, "choices": list(c), "gold": "ABC"[g]} for i, q, c, g in CLEAN]
FILES = {
    "letters.csv": "id,Question,A,B,C,Answer\n007,Sky?,red,blue,None,B\n"
    '1e5,"Café, or not?",a b,c,d,c\n',
    "pipes.tsv": "qid\tprompt\toptions\ttarget\n007\tSky?\tred|blue|None\tblue\n"
    "1e5\tCafé, or not?\ta b | c | d\td\n",
    "windows.csv": "id;question;option_1;option_2;option_3;answer\r\n007;Sky?;red;blue;None;2\r\n"
    "1e5;Café, or not?;a b;c;d;3\r\n".encode("cp1252"),
    "numpy.csv": "item,question,choices,gold\n007,Sky?,['red' 'blue' 'None'],B\n"
    "1e5,\"Café, or not?\",\"['a b', 'c', 'd']\",C\n",
    "list.json": json.dumps(ROWS),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}),
    "labelled.jsonl": "".join(
        json.dumps(r | {"choices": {"text": r["choices"], "label": list("123")}, "gold": k}) + "\n"
        for r, k in zip(ROWS, "23", strict=True)
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_each_form_gives_the_same_items(tmp_path, name):
    assert gist(read(write(tmp_path / name, FILES[name]))) == CLEAN


def test_frames_parquet_and_workbooks(tmp_path):
    pl.DataFrame(ROWS).write_parquet(tmp_path / "q.parquet")
    pd.DataFrame(ROWS).to_excel(tmp_path / "q.xlsx", index=False)
    frames = (ROWS, pl.DataFrame(ROWS), pd.DataFrame(ROWS))
    for source in (*frames, tmp_path / "q.parquet", tmp_path / "q.xlsx"):
        assert gist(read(source)) == CLEAN


def test_a_hugging_face_data_set(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    write_lines(tmp_path / "set" / "train.jsonl", ROWS[:1])
    write_lines(tmp_path / "set" / "test.jsonl", ROWS)
    assert gist(read(f"hf:{tmp_path / 'set'}")) == CLEAN
    assert gist(read(f"hf:{tmp_path / 'set'}::train")) == CLEAN[:1]
    with pytest.raises(scorecheck.InputError, match="hf:NAME:CONFIG:SPLIT"):
        read(f"hf:{tmp_path / 'set'}::other")


def test_the_real_questions(shared):
    folder = shared / "items" / "questions"
    golds = [item.gold for item in read(folder / "mmlu_test.parquet")]
    assert [golds.count(place) for place in range(4)] == [375, 357, 352, 384]
    assert len(read(folder / "gsm8k_test.parquet")) == 300


def test_a_key_that_could_count_from_zero_or_one_is_never_guessed():
    rows = [each | {"gold": gold} for each, gold in zip(ROWS, (1, 2), strict=True)]
    with pytest.raises(scorecheck.InputError, match="--gold-as from-0 or --gold-as from-1"):
        read(rows)
    assert gist(read(rows, gold_as="from-0")) == CLEAN


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"item": "007"}, "line 2.*'007' already stands at .*line 1"),
        ({"gold": "F"}, "line 2.*'F' is none of the item's 3 options"),
        ({"gold": None}, "line 2.*has no key"),
        ({"question": " "}, "line 2.*has no question"),
        ({"choices": "red, blue"}, "line 2.*is not JSON"),
        ({"messages": [{"text": "hello"}]}, "line 2.*is not a chat message"),
    ],
)
def test_a_bad_item_is_named(tmp_path, change, message):
    with pytest.raises(scorecheck.InputError, match=message):
        read(write_lines(tmp_path / "q.jsonl", [ROWS[0], ROWS[1] | change]))


def test_two_plausible_columns_are_an_error_that_names_both():
    rows = [{"question": "Why?", "answer": "so", "label": "easy"}]
    with pytest.raises(scorecheck.InputError, match="'answer' and 'label'"):
        read(rows)
    assert read(rows, column={"gold": "answer"})[0].fields == {"label": "easy"}
