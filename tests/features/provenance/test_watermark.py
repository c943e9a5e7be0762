"""Against transformers' detector, on planted marks, and where there is none."""

import marks
import numpy as np
import pytest
import torch
import transformers
from helpers import caveat, codes, row, write, write_lines
from marks import KEY, SIZE, simulated
from scipy import stats

import scorecheck
from scorecheck.models.watermark_key import VARIABLE
from scorecheck.stats import greenlist


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return marks.save_model(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def green():
    return marks.green_words()


@pytest.fixture
def detect(folder, monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)

    def run(texts, **options):
        rows = [{"output": each} if isinstance(each, str) else each for each in texts]
        how = {"tokenizer": folder, "watermark_key": KEY, "wrong_keys": 2}
        return scorecheck.provenance_watermark(rows, **how | options)

    return run


@pytest.mark.parametrize(("size", "green"), [(7, 6), (403, 100), (50257, 12564)])
def test_a_token_is_followed_to_where_torch_shuffles_it(size, green):
    tokens = np.random.default_rng(0).integers(size, size=300)
    for seed in (0, 1, 2**32 - 1):
        first = torch.randperm(size, generator=torch.Generator().manual_seed(seed))[:green]
        expected = np.isin(tokens, first).tolist()
        assert greenlist.Shuffle(size, green).holds(seed, tokens.tolist()) == expected


@pytest.mark.parametrize(
    ("key", "settings"),
    [
        (KEY, {}),
        (2**63 - 25, {"context_width": 3, "greenlist_ratio": 0.5}),
        (KEY, {"seeding_scheme": "selfhash"}),
        (2**62 + 3, {"seeding_scheme": "selfhash", "context_width": 3}),
    ],
)
def test_z_scores_equal_those_of_transformers(detect, folder, green, key, settings):
    texts = [simulated(green, 0.5, 90, 1), "<s> " + " ".join([simulated(green, 0, 20, 2)] * 3)]
    result = detect(texts, watermark_key=key, wrong_keys=0, **settings)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    config = transformers.WatermarkingConfig(hashing_key=key, **settings)
    peer = transformers.WatermarkDetector(
        transformers.AutoConfig.from_pretrained(folder), "cpu", config
    )
    for text, ours in zip(texts, result.tables["texts"], strict=True):
        for end in ("", "_distinct"):
            peer.ignore_repeated_ngrams = bool(end)
            theirs = peer(tokenizer(text, return_tensors="pt")["input_ids"], return_dict=True)
            assert ours[f"n{end}"] == theirs.num_tokens_scored[0]
            assert ours[f"z{end}"] == pytest.approx(theirs.z_score[0], abs=1e-12)


def test_the_tail_the_interval_and_the_power_are_the_binomials(detect, green):
    found = row(detect([simulated(green, 0.2, 90, 3)]))
    exact = stats.binomtest(found["green"], found["n"], 100 / SIZE, alternative="greater")
    assert found["p"] == pytest.approx(exact.pvalue, rel=1e-9)
    both = stats.binomtest(found["green"], found["n"]).proportion_ci()
    assert (found["low"], found["high"]) == pytest.approx(tuple(both))
    most = stats.binom.isf(stats.norm.sf(4), found["n"], 100 / SIZE)
    assert stats.binom.sf(most, found["n"], found["detectable"]) == pytest.approx(0.8)


def test_planted_marks_are_found_with_their_size_and_only_under_their_key(detect, green):
    rows = [
        {"model": name, "output": simulated(green, forced, 150, 100 * index + seed)}
        for index, (name, forced) in enumerate({"teacher": 0.5, "heir": 0.1, "other": 0}.items())
        for seed in range(12)
    ]
    result = detect([*rows, {"model": "terse", "output": "w1 w2 w3"}], level=0.99)
    findings = {each["model"]: each["finding"] for each in result.tables["watermarks"]}
    assert list(findings.items()) == [
        ("teacher", "evidence"),
        ("heir", "evidence"),
        ("other", "no evidence"),
        ("terse", "cannot be checked"),
    ]
    heir = row(result, model="heir")
    assert heir["low"] < 0.1 + 0.9 * 100 / SIZE < heir["high"]
    assert heir["wrong_z"] < 3
    assert "teacher and heir" in result.headline
    assert codes(result) == {"absence", "little_text"}
    assert "Green tokens beyond the 25%" in result.render("html")
    wrong = detect(rows, watermark_key=KEY + 2)
    assert wrong.headline.startswith("No watermark of this key")
    assert "clears nobody" in caveat(wrong, "absence").message
    assert row(detect(rows, by="none"))["texts"] == 36


def test_false_alarms_keep_their_rate_on_texts_that_repeat_themselves(detect, green):
    texts = [f"{simulated(green, 0, 15, 0)} " * 4 + simulated(green, 0, 3, n) for n in range(12)]
    chances = np.array([each["p"] for each in detect(texts, wrong_keys=400).tables["controls"]])
    assert 0.01 < np.mean(chances <= 0.05) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 400)


def test_a_green_phrase_counts_once_however_it_recurs(detect, green):
    phrase = simulated(green, 1, 6, 0)
    texts = [f"{simulated(green, 0, 3, seed)} {phrase}" for seed in range(1, 60)]
    assert row(detect(texts))["finding"] == "no evidence"
    # lefthash looks only one token back, so a wider window is no new toss of the coin.
    pair = " ".join(phrase.split()[:2])
    texts = [f"w{n} {pair}" for n in range(1, 99)] + [simulated(green, 0, 60, 1)]
    assert row(detect(texts, context_width=2))["n"] == 1 + 59


def test_the_list_that_all_keys_share_is_no_evidence_for_one(detect, green):
    texts = [f"w7 <s> {marks.WORDS[token]}" for token in marks.green_words(KEY + 2)[0]]
    result = detect([*texts, simulated(green, 0, 60, 1)])
    assert all(each["green"] >= 1 for each in result.tables["texts"])
    assert row(result)["finding"] == "no evidence"


def test_repeating_a_marked_prompt_is_not_inheriting(detect, green):
    prompts = [simulated(green, 0.9, 40, seed) for seed in range(4)]
    echoes = [f"{each} {simulated(green, 0, 30, 9 + n)}" for n, each in enumerate(prompts)]
    assert row(detect(echoes))["finding"] == "evidence"
    result = detect([{"question": q, "output": e} for q, e in zip(prompts, echoes, strict=True)])
    assert row(result)["finding"] == "no evidence"
    assert "marked_prompts" in codes(result, "warning")


def test_one_text_says_nothing_of_its_author_and_a_near_miss_is_undecided(detect, green):
    text = simulated(green, 0.4, 150, 5)
    result = detect([text])
    assert "does not say who wrote it" in caveat(result, "single_text").message
    assert row(result)["z"] == row(result, "texts")["z_distinct"]
    near = detect([text], threshold=row(result)["z"] + 1)
    assert near.headline.startswith("Undecided")
    assert near.next[0].startswith("Collect at least")
    strong = simulated(green, 1, 300, 1)
    rows = [{"model": "heir", "output": text}, {"model": "teacher", "output": strong}]
    assert "undecided for heir" in detect(rows, threshold=row(result)["z"] + 1).headline


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["w1 w2 w3", ""], {}, r"2 tokens can be scored.*needs about 33.*about 5,"),
        ([""], {}, "too little text"),
        (["w1"], {"watermark_key": None}, f"no watermark key.*{VARIABLE}"),
        (["w1"], {"watermark_key": 0}, "not a whole number"),
        (["w1"], {"watermark_key_file": "key.txt"}, "given twice"),
        (["w1"], {"tokenizer": None}, "Add --tokenizer"),
        (["w1"], {"vocab_size": 50}, "less than the tokeniser's 400"),
        (["w1"], {"seeding_scheme": "left"}, "--seeding-scheme should be 'lefthash' or"),
        (["w1"], {"greenlist_ratio": 25}, "--greenlist-ratio should be less than 1"),
        (["w1"], {"greenlist_ratio": 0.001}, "makes no token green"),
        (["w1"], {"device": "abacus"}, "no device 'abacus'"),
        (["w1"], {"by": "batch"}, "no column 'batch'"),
        (["w1"], {"threshold": 0.05}, "z-score"),
        (["w1"], {"wrong_keys": -1}, "from 0"),
    ],
)
def test_bad_input_says_what_is_needed(detect, texts, options, message):
    with pytest.raises(scorecheck.ScorecheckError, match=message):
        detect(texts, **options)


def test_a_tokeniser_alone_needs_the_size(detect, folder, green, tmp_path):
    transformers.AutoTokenizer.from_pretrained(folder).save_pretrained(tmp_path)
    texts = [simulated(green, 0.5, 90, 0)]
    with pytest.raises(scorecheck.UsageError, match="--vocab-size"):
        detect(texts, tokenizer=tmp_path)
    assert row(detect(texts, tokenizer=tmp_path, vocab_size=SIZE)) == row(detect(texts))


def test_the_key_is_read_from_files_as_they_are_saved_and_never_shown(cli, folder, green, tmp_path):
    rows = [{"batch": n % 2, "reply": simulated(green, n % 2 / 2, 80, n)} for n in range(4)]
    command = ["provenance", "watermark", write_lines(tmp_path / "texts.jsonl", rows)]
    command += ["--tokenizer", f"hf:{folder}", "--by", "batch", "--wrong-keys", 1]
    for encoding, form in {"utf-8-sig": "json", "utf-16": "text", "ascii": "markdown"}.items():
        file = write(tmp_path / "key.txt", f"{KEY}\r\n".encode(encoding))
        done = cli(*command, "--watermark-key-file", file, "--format", form, "--details")
        assert "shows in the texts of batch 1" in done.out
        assert str(KEY) not in done.out + done.err
    done = cli(*command[:3], KEY, *command[3:], "--watermark-key-file", file)
    assert "given as an input" in done.err
    assert str(KEY) not in done.err
    write(file, f"key = {KEY}")
    for slip in (
        ["--watermark-key-file", file],
        ["--watermark-key-file", KEY],
        ["--watermark-key", KEY],
        [f"--hashing-key={KEY}"],
        ["-k", KEY],
    ):
        done = cli(*command, *slip)
        assert done.status == 2
        assert str(KEY) not in done.out + done.err
