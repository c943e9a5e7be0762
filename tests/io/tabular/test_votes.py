import polars as pl
import pytest
from helpers import write, write_lines

import scorecheck
from scorecheck import InputError


def read(tmp_path, text):
    return scorecheck.load(write(tmp_path / "votes.csv", text)).votes


@pytest.mark.parametrize(
    ("spellings", "meaning"),
    [
        (["model_a", "A", "left", "First", "x"], "model_a"),
        (["model_b", "b", "Right", "second", "y"], "model_b"),
        (["tie", "Draw", "tie (bothbad)", "both_bad", "equal"], "tie"),
    ],
)
def test_spellings(tmp_path, spellings, meaning):
    rows = "".join(f"x,y,{each},{each}\n" for each in spellings)
    votes = read(tmp_path, f"model_a,model_b,winner,gold\n{rows}")
    assert {*votes["winner"], *votes["gold"]} == {meaning}


def test_an_unknown_verdict_names_its_row(tmp_path):
    with pytest.raises(InputError, match="maybe") as caught:
        read(tmp_path, "model_a,model_b,winner\nx,y,a\nx,y,maybe\n")
    assert "3" in caught.value.where


def test_an_unusable_reply_is_no_tie(tmp_path):
    text = "model_a,model_b,winner,judge\nx,y,a,j\nx,y,,j\nx,y,b,j\n"
    assert read(tmp_path, text)["winner"].to_list() == ["model_a", None, "model_b"]


def test_pair_counts_have_no_order(tmp_path):
    votes = read(tmp_path, "model_a,model_b,wins_a,wins_b,ties\nx,y,3,2,1\n")
    assert dict(votes.select("winner", "count").rows()) == {"model_a": 3, "model_b": 2, "tie": 1}
    assert not votes["order_known"].any()


def test_mt_bench_pairs_are_two_games(tmp_path):
    game = {
        "question_id": 81,
        "turn": 1,
        "model_1": "x",
        "model_2": "y",
        "judge": ["gpt-4", "pair-v2"],
    }
    path = write_lines(
        tmp_path / "pair.jsonl", [game | {"g1_winner": "model_1", "g2_winner": "model_1"}]
    )
    votes = scorecheck.load(path).votes.select("model_a", "winner", "judge")
    assert votes.rows() == [("x", "model_a", "gpt-4"), ("y", "model_b", "gpt-4")]


def test_llmbars_own_file_gives_its_published_accuracy(shared):
    votes = scorecheck.load(
        shared / "judges/originals/llmbar_natural_gpt4_vanilla_result.json"
    ).votes
    assert (votes["winner"] == votes["gold"]).mean() == pytest.approx(0.955)


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl"])
def test_converted_votes_read_back(tmp_path, suffix):
    rows = {
        "model_a": ["x", "y"],
        "model_b": ["y", "x"],
        "winner": ["x", None],
        "judge": "j",
        "item": "007",
    }
    assert (
        "2 votes"
        in scorecheck.convert(pl.DataFrame(rows), output=tmp_path / f"o.{suffix}").headline
    )
    again = scorecheck.load(tmp_path / f"o.{suffix}").votes
    assert again.select("winner", "item").rows() == [("model_a", "007"), (None, "007")]


def test_columns_that_only_look_like_ours(tmp_path):
    votes = read(
        tmp_path,
        "n,model_a,model_b,winner,annotator,preference,status\n1,x,y,a,ann,1,no_error\n2,x,y,a,ann,1,no_error\n",
    )
    assert {"count", "judge", "preference"}.isdisjoint(votes.columns)
    assert votes["winner"].to_list() == ["model_a"] * 2
    assert (
        read(tmp_path, "model_a,model_b,wins_a,wins_b,tie_rate\nx,y,3,2,10\n")["count"].sum() == 5
    )
