import json

import polars as pl
import pytest

import scorecheck
from scorecheck.core.options import options_of
from scorecheck.data.schema import EXCERPTED
from scorecheck.io import replies
from scorecheck.io.inputs import read_inputs
from scorecheck.study import prepare

LONG = "Let me think about it. " * 20
KEY = "a key of many words " * 10 + "and no more"


def table(model="m", n=200, **more):
    rows = {"model": model, "item": [str(i) for i in range(n)], "score": [i % 2 for i in range(n)]}
    texts = {"output": [f"{LONG}{i}" for i in range(n)], "gold": KEY, "question": "Why? " * 200}
    return pl.DataFrame(rows | texts | more)


def samples(folder, n=200, target=KEY):
    folder.mkdir()
    rows = (
        {"doc_id": i, "doc": {"question": "Why? " * 200}, "target": target}
        | {"resps": [[f"{LONG}{i}"]], "filtered_resps": [LONG], "exact_match": i % 2}
        for i in range(n)
    )
    (folder / "samples_why.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder


@pytest.fixture(params=["log", "csv", "frame", "data"])
def given(request, tmp_path):
    if request.param == "log":
        return samples(tmp_path / "m")
    table().write_csv(tmp_path / "m.csv")
    return {"csv": tmp_path / "m.csv", "frame": table(), "data": scorecheck.load(table())}[
        request.param
    ]


def whole(rows):
    return rows.filter(~pl.col(EXCERPTED).fill_null(False)) if EXCERPTED in rows else rows


def test_replies_reach_a_cell_whole(given):
    (cell,) = prepare(read_inputs([given], {}, replies=True), options_of({})).top
    rows = whole(cell.rows)
    assert rows["output"].to_list() == [f"{LONG}{i}" for i in range(200)]
    assert set(rows["gold"]) == {KEY}
    assert len(rows["question"][0]) >= 500


def test_a_cut_reply_is_marked_and_the_mark_is_never_saved(tmp_path):
    for given in (samples(tmp_path / "m"), table()):
        (cell,) = prepare(read_inputs([given], {}), options_of({})).top
        assert cell.rows[EXCERPTED].all()
        assert not [name for name in scorecheck.load(given).responses.columns if name[0] == "_"]


def test_large_inputs_keep_the_same_sample_of_items_for_every_model(tmp_path, monkeypatch):
    table("b").write_csv(tmp_path / "b.csv")
    inputs = [samples(tmp_path / "a"), tmp_path / "b.csv", table("c"), scorecheck.load(table("d"))]
    monkeypatch.setattr(replies, "MOST_BYTES", 600_000)

    def kept(seed):
        found = read_inputs(inputs, {"seed": seed}, replies=True)
        return [whole(data.responses) for data in found]

    first, *rest = kept(0)
    assert 30 < first.height < 80
    assert all(rows["output"].equals(first["output"]) for rows in rest)
    assert first["output"].str.len_chars().min() > len(LONG)
    assert set(kept(1)[0]["item"]) != set(first["item"])


@pytest.mark.parametrize(
    "columns",
    [
        {"gold": [["Paris", "Lutèce"]] * 4},
        {"gold": '["Paris", "Lutèce"]'},
        {"gold": "['Paris', 'Lutèce']"},
        {"gold": "Paris", "aliases": [["Lutèce"]] * 4},
        {"gold": "Paris", "all_gold": '["Paris", "Lut\\u00e8ce"]'},
        {"answers": [{"text": ["Paris", "Lutèce"], "answer_start": [1, 2]}] * 4},
    ],
)
@pytest.mark.parametrize("saved", [False, True])
def test_a_table_gives_its_accepted_answers(columns, saved, tmp_path):
    given = table(n=4).drop("gold").hstack(pl.DataFrame({"n": range(4)} | columns).drop("n"))
    given.write_ndjson(tmp_path / "t.jsonl")
    (data,) = read_inputs([tmp_path / "t.jsonl" if saved else given], {}, replies=True)
    assert json.loads(data.responses["all_gold"][0]) == ["Paris", "Lutèce"]
    assert whole(data.responses).height == 4


@pytest.mark.parametrize("columns", [{"gold": "[0, 1]"}, {"gold": '["a"]', "output": '["b"]'}])
def test_an_interval_or_a_list_that_was_asked_for_is_one_answer(columns):
    assert "all_gold" not in scorecheck.load(table(n=4, **columns)).responses


@pytest.mark.parametrize("target", [["Paris", "l'Île"], str(["Paris", "l'Île"])])
def test_lm_eval_gives_its_accepted_answers(target, tmp_path):
    (data,) = read_inputs([samples(tmp_path / "m", 3, target)], {}, replies=True)
    assert json.loads(data.responses["all_gold"][0]) == ["Paris", "l'Île"]
