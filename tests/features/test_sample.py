import numpy as np
import polars as pl
import pytest
from helpers import caveat, row, section, write_lines
from matrices import WORDS

import scorecheck
from scorecheck.io.questions import read_items
from scorecheck.stats.similar import NEAR, duplicates, folded

MIX = {"billing": 0.7, "returns": 0.27, "legal": 0.03}


@pytest.fixture(scope="module")
def traffic():
    """Simulated: 6,000 requests, in which some prompts recur."""
    rng = np.random.default_rng(0)
    intents = rng.choice(list(MIX), 6000, p=list(MIX.values()))
    numbers = np.where(rng.random(6000) < 0.2, rng.integers(0, 40, 6000), np.arange(6000) + 100)
    return [
        {
            "prompt": f"Help with {intent}, order {number}",
            "intent": str(intent),
            "api_key": "sk-abcdefgh12345",
        }
        for intent, number in zip(intents, numbers, strict=True)
    ]


def test_it_is_as_large_as_power_asks_and_holds_no_duplicate(traffic):
    result = scorecheck.sample(traffic, gap=0.08)
    drawn, needed = result.tables["items"].to_polars(), row(scorecheck.power(gap=0.08))["n_needed"]
    assert needed <= result.settings["effective_size"] <= drawn.height < 1.2 * needed
    assert drawn["question"].is_unique().all()
    for intent in MIX:
        share = drawn.filter(subject=intent)["weight"].sum() / drawn["weight"].sum()
        assert share == pytest.approx(np.mean([each["intent"] == intent for each in traffic]))
    assert (
        scorecheck.sample(traffic, gap=0.08)
        == result
        != scorecheck.sample(traffic, gap=0.08, seed=1)
    )


def test_weights_count_the_duplicates_that_were_removed(traffic):
    def common(question):
        return int(question.split()[-1]) < 40

    means = [
        np.average([common(r["question"]) for r in rows], weights=[r["weight"] for r in rows])
        for rows in (
            scorecheck.sample(traffic[:1500], size=100, seed=s).tables["items"] for s in range(30)
        )
    ]
    truth = np.mean([common(each["prompt"]) for each in traffic[:1500]])
    assert np.mean(means) == pytest.approx(truth, abs=2 * np.std(means) / np.sqrt(30))


def test_the_exported_sheet_once_labelled_gives_scores_that_follow_the_mix(traffic, cli, tmp_path):
    sheet, source = tmp_path / "items.csv", write_lines(tmp_path / "traffic.jsonl", traffic)
    assert cli("sample", source, "--size", 30, "--export", sheet).status == 0
    assert "sk-abc" not in sheet.read_text()
    pl.read_csv(sheet).with_columns(gold=pl.lit("yes")).write_csv(sheet)
    assert pl.read_csv(sheet).filter(subject="legal").height == 5  # far more than its share

    def model(prompt):
        return "no" if "legal" in prompt else "yes"

    result = scorecheck.run(items=sheet, model=model, store=tmp_path / "store", repeats=1)
    expected = np.mean([each["intent"] != "legal" for each in traffic])
    assert section(result, "scores").tables["scores"].rows[0]["estimate"] == pytest.approx(expected)


def test_too_little_traffic_and_unclear_columns(traffic):
    result = scorecheck.sample([{"text": each["prompt"]} for each in traffic[:60]])
    assert "there are no more" in caveat(result, "few_items").message
    assert {each["stratum"] for each in result.tables["strata"]} <= {"short", "medium", "long"}
    with pytest.raises(scorecheck.InputError, match="Both 'prompt' and 'text'"):
        scorecheck.sample([each | {"text": "reply"} for each in traffic[:9]])
    with pytest.raises(scorecheck.UsageError, match="Did you mean 'intent'"):
        scorecheck.sample(traffic[:9], by="intnet")


def test_near_duplicates_are_those_that_comparing_every_pair_finds():
    rng = np.random.default_rng(0)
    letters = [*"".join(WORDS), *"\u732b\u72ac\u5c71\u5ddd"]
    texts = ["".join(rng.choice(letters, rng.integers(1, 200))) for _ in range(150)]
    texts += [text[: -rng.integers(1, 40)] + "zz" for text in texts]
    pieces = [{folded(t)[i : i + 5] for i in range(max(1, len(t) - 4))} for t in texts]
    expected = [
        next(j for j, other in enumerate(pieces) if len(own & other) >= NEAR * len(own | other))
        for own in pieces
    ]
    assert 40 < sum(i != j for i, j in enumerate(expected)) < 140
    assert duplicates(texts)[1].tolist() == expected


def test_prompts_come_back_from_a_sheet_unchanged_or_are_refused(tmp_path):
    traffic = [{"prompt": f"-{i} = @sum"} for i in range(20)]
    scorecheck.sample(traffic, export=tmp_path / "s.csv")
    assert "'-1 = @sum" in (tmp_path / "s.csv").read_text()
    back, _ = read_items(tmp_path / "s.csv", column={}, where={})
    assert {item.question for item in back} == {each["prompt"] for each in traffic}
    with pytest.raises(scorecheck.UsageError, match="does not fit"):
        scorecheck.sample([*traffic, {"prompt": "long " * 9000}], export=tmp_path / "s.xlsx")


def test_one_prompt_that_is_most_of_the_traffic_is_named(traffic):
    flooded = traffic[:400] + traffic[:1] * 600
    assert "60% of the traffic" in caveat(scorecheck.sample(flooded, size=40), "few_items").message
    assert scorecheck.sample(flooded, size=40, distinct=True).settings["effective_size"] > 30
