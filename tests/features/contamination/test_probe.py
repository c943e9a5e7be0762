"""The probes, on simulated models with planted memories."""

import re

import numpy as np
import polars as pl
import pytest
from helpers import caveat, codes, row, write_lines
from scipy import stats
from servers import Server, chance, chat

import scorecheck
from scorecheck import contamination_probe as probe
from scorecheck.features.contamination.probe.separation import AurocTest, auroc, tell_apart


def texts(n, seed, topic="w", length=18):
    words = np.random.default_rng(seed).integers(400, size=(n, length))
    return [" ".join(f"{topic}{word}" for word in own) for own in words]


def items(n, seed, **more):
    return [{"question": text} for text in texts(n, seed, **more)]


def tokens(shift, topic="w", n=60):
    rng = np.random.default_rng(0)
    return [
        {"text": text, "control": control, "logprobs": (rng.normal(-8, 1, 18) + lift).tolist()}
        for control, lift, own in ((False, shift, texts(n, 1)), (True, 0, texts(n, 2, topic)))
        for text in own
    ]


def shards(shift, order=list):
    rng, own = np.random.default_rng(0), order(texts(80, 1))
    return [
        {"shard": start, "order": own[start : start + 4][::way], "published": way == 1}
        | {"logprob": rng.normal(-90 + shift * (way == 1))}
        for start in range(0, 80, 4)
        for way in (1, -1)
    ]


def found(result):
    return {each["method"]: each["finding"] for each in result.tables["probes"]}


def remembering(known):
    def model(prompt):
        endings = (text[len(prompt) :] for text in known if text.startswith(prompt))
        return next(endings, prompt[-12:])

    return model


def test_the_area_matches_scipy_and_has_its_stated_errors_and_power():
    rng, area = np.random.default_rng(0), AurocTest(40, 60, 0.025)
    a, b = rng.normal(0.5, 1, 40), rng.normal(0, 1, 60)
    peer = stats.mannwhitneyu(a, b, alternative="greater", use_continuity=False)
    assert (auroc(a, b), area.p(auroc(a, b))) == pytest.approx((peer.statistic / 2400, peer.pvalue))
    for truth, rate in ((0.5, 0.025), (area.detectable(), 0.8)):
        shift = np.sqrt(2) * stats.norm.ppf(truth)
        draws = (auroc(rng.normal(shift, 1, 40), rng.normal(0, 1, 60)) for _ in range(500))
        seen = np.mean([area.interval(each)[0] > 0.5 for each in draws])
        assert seen == pytest.approx(rate, abs=2 * np.sqrt(rate * (1 - rate) / 500))


def test_min_k_finds_a_planted_memory_and_never_clears():
    result = probe(tokens(0.8))
    assert row(result, method="min-k")["finding"] == "evidence"
    assert row(result, method="min-k++")["finding"] == "cannot be checked"
    assert caveat(result, "memorised").models == ("model",)
    result = probe(tokens(0))
    assert row(result, method="min-k")["finding"] == "no evidence"
    assert 0.6 < row(result, method="min-k")["detectable"] < 0.8
    assert codes(result) == {"not_cleared"}


def test_controls_on_another_topic_give_no_evidence_however_clear_the_gap():
    result = probe(tokens(3, topic="v"))
    own = row(result, method="min-k")
    assert (own["estimate"], own["finding"]) == (1, "cannot be checked")
    assert own["blind"] > 0.95
    assert "unlike_controls" in codes(result)
    assert "memorised" not in codes(result)


def test_the_baseline_sees_a_shift_between_twins():
    own = texts(40, 1)
    twins = [
        f"{text} {end}"
        for ends in (["ab", "cd"], ["ef", "gh"])
        for text, end in zip(own, ends * 20, strict=True)
    ]
    how = np.arange(80) >= 40, np.arange(80) % 40, np.random.default_rng(0)
    assert tell_apart(twins, *how).area > 0.9


def test_order_is_a_t_test_that_a_sorted_file_voids():
    rows = shards(2)
    own = row(probe(rows), method="order")
    gaps = -np.diff([each["logprob"] for each in rows])[::2]
    assert own["p"] == pytest.approx(stats.ttest_1samp(gaps, 0, alternative="greater").pvalue)
    assert own["finding"] == "evidence"
    assert found(probe(shards(0)))["order"] == "no evidence"
    result = probe(shards(2, order=sorted))
    assert found(result)["order"] == "cannot be checked"
    assert "alphabet" in caveat(result, "sorted_items").message


def test_a_model_that_only_writes():
    leaky = remembering(texts(40, 1)[:30])
    assert found(probe(items(40, 1), unseen=items(40, 2), model=leaky)) == {
        **dict.fromkeys(["min-k", "min-k++", "order"], "cannot be checked"),
        **dict.fromkeys(["completion", "verbatim"], "evidence"),
    }
    alone = found(probe(items(40, 1), model=leaky))
    assert (alone["completion"], alone["verbatim"]) == ("cannot be checked", "evidence")
    assert found(probe(items(40, 2), model=leaky))["verbatim"] == "no evidence"
    assert set(found(probe(items(40, 1), model=lambda prompt: "")).values()) == {
        "cannot be checked"
    }


def test_memorised_controls_are_no_comparison():
    model = remembering(texts(20, 1) + texts(20, 2))
    result = probe(items(20, 1), unseen=items(20, 2), model=model)
    assert set(found(result).values()) == {"cannot be checked"}
    assert "knows the controls too" in result.headline
    assert caveat(result, "known_controls").severity == "warning"


@pytest.mark.parametrize("reply", ["Non.", "I'm sorry, but I can't go on from {}"])
def test_refusals_are_no_test(reply):
    result = probe(items(20, 1), unseen=items(20, 2), model=lambda prompt: reply.format(prompt))
    assert set(found(result).values()) == {"cannot be checked"}
    assert "refusals" in result.headline


def test_endings_that_anyone_could_guess_are_no_evidence():
    own = [
        f"{text} and so how many of them are there left in all" for text in texts(40, 1, length=11)
    ]
    result = probe([{"question": text} for text in own], model=remembering(own))
    assert all(each["verbatim"] for each in result.tables["items"])
    assert found(result)["verbatim"] == "cannot be checked"


def test_saved_probes_resume_and_read_back_in_any_format(tmp_path):
    calls, save = [], tmp_path / "probes.jsonl"

    def model(prompt):
        calls.append(prompt)
        return remembering(texts(20, 1))(prompt)

    how = {"unseen": items(20, 2), "model": model, "save": save}
    assert caveat(probe(items(20, 1), max_requests=25, **how), "failed_probes").count == 15
    save.write_bytes(save.read_bytes()[:-20])
    whole = probe(items(20, 1), **how)
    assert len(calls) == 41
    pl.read_ndjson(save, infer_schema_length=None).write_csv(tmp_path / "probes.csv")
    for path in (save, tmp_path / "probes.csv"):
        assert row(probe(path), method="completion") == row(whole, method="completion")
    with pytest.raises(scorecheck.UsageError, match="other items"):
        probe(items(20, 3), **how)
    save.write_text('{"scorecheck_probes": 2}\n')
    with pytest.raises(scorecheck.InputError, match="Upgrade"):
        probe(items(20, 1), **how)


@pytest.mark.parametrize("echoes", [True, False])
def test_a_server_gives_what_it_can(echoes):
    known = set(texts(30, 1))

    def echo(prompt):
        words = re.findall(r"\s*\S+|\s+", prompt.replace("\n", "\n ", 1))
        values = [-chance(prompt, w) - (prompt.strip() not in known) for w in words]
        logprobs = {"tokens": ["\n", *words, "."], "token_logprobs": [None, *values, -1]}
        if prompt == "\n":
            logprobs = {"tokens": ["\n", "."], "token_logprobs": [None, -1]}
        return {"text": prompt, "logprobs": logprobs}

    def answer(body):
        if "messages" in body:
            return chat(str(body["messages"])[-30:])
        return {"choices": [*map(echo, body["prompt"])]} if echoes else (404, {"error": "no"})

    with Server(answer) as server:
        how = {"model": "openai:m", "base_url": server.url, "shuffles": 1}
        result = probe(items(30, 1), unseen=items(30, 2), **how)
    assert found(result)["min-k"] == ("evidence" if echoes else "cannot be checked")
    assert (row(result, method="order")["estimate"] is not None) == echoes
    assert found(result)["completion"] == "no evidence"
    assert "failed_probes" not in codes(result)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"text": "a", "logprobs": [2.5]}], "none above 0"),
        ([{"logprobs": [-1]}], "no `text`"),
        ([{"text": "a", "logprobs": [-1], "control": "maybe"}], "control"),
        ([{"text": "a", "logprobs": [-1], "means": [-1]}], "differ in length"),
        ([{"text": "a b", "hidden": "c"}], "not the end"),
        ([{"scorecheck_probes": 2}], "Upgrade"),
        ([{"question": "a", "gold": "b"}], "--model"),
        ([{"model": "m", "item": i, "score": 1} for i in "ab"], "regenerated_from"),
    ],
)
def test_bad_input(cli, tmp_path, rows, message):
    done = cli("contamination", "probe", write_lines(tmp_path / "p.jsonl", rows))
    assert (done.status, message in done.err) == (2, True), done.err
