"""Runs that score nothing, and runs that are watermarked."""

import hashlib
import json
import random

import marks
import pytest
import torch
import transformers
from helpers import caveat, codes, requests_in, row, stored, write
from marks import KEY
from servers import Server

import scorecheck
from scorecheck.io.texts import read_texts
from scorecheck.models.local.green_lists import GreenLists
from scorecheck.models.local.writer import Writer
from scorecheck.models.messages import Request
from scorecheck.models.spec import Watermark
from scorecheck.models.watermark_key import VARIABLE, Key

PROMPTS = [{"question": f"w{n} w{n + 50} w{n + 90}"} for n in range(1, 5)]


def one(prompt, seed):
    return f"{prompt}{random.Random(seed).random():.3f}" + " and so on" * 40


def other(prompt, seed):
    return one(prompt, seed)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return marks.save_model(tmp_path_factory.mktemp("model"))


@pytest.fixture(autouse=True)
def no_sweeping(monkeypatch):
    """Freeing a tiny model is not worth a walk over all of torch."""
    monkeypatch.setattr("gc.collect", lambda: 0)


@pytest.fixture
def marking(folder, store, monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)
    how = {"items": PROMPTS, "model": {"teacher": f"hf:{folder}"}, "store": store}
    return how | {"max_tokens": 30, "temperature": 1, "watermark": True, "watermark_key": KEY}


def test_texts_are_collected_resumed_verified_and_read_whole(store, tmp_path):
    how = {"items": PROMPTS, "model": [one, other], "scorer": "none", "store": store}
    how |= {"temperature": 1, "repeats": 2}
    assert "incomplete_run" in codes(scorecheck.run(**how, max_requests=6))
    assert not scorecheck.verify(store).gate.passed
    result = scorecheck.run(**how)
    assert result.headline == "Collected 16 texts from 2 models on 4 prompts. Nothing was scored."
    assert sum(each["new"] for each in result.tables["requests"]) == 10
    assert scorecheck.replay(store).headline.startswith("All 16 texts follow")
    assert "exactly" in scorecheck.replay(store, live=True, model=[one, other]).headline
    assert scorecheck.verify(store).gate.passed
    texts = read_texts([store], {}, {})
    assert texts.select("model", "item", "repeat").n_unique() == 16
    assert texts["output"].n_unique() == 16  # no two models drew the same random numbers
    assert texts["output"].str.len_chars().min() > 400
    scorecheck.convert(store, output=tmp_path / "texts.csv", where={"replay": "original"})
    assert read_texts([tmp_path / "texts.csv"], {}, {})["output"].equals(texts["output"])
    for command in (scorecheck.scores, scorecheck.compare, scorecheck.items):
        with pytest.raises(scorecheck.InputError, match=r"16 texts from 2 models, and no scores"):
            command(store)
    stored(store, "UPDATE results SET output = 'mine' WHERE rowid = 1")
    assert caveat(scorecheck.replay(store), "altered").count == 1
    assert not scorecheck.verify(store).gate.passed


def test_collected_texts_can_be_judged_later_without_asking_again(store):
    how = {"items": PROMPTS, "model": one, "scorer": "none", "temperature": 1, "store": store}
    scorecheck.run(**how)
    result = scorecheck.run(**how, judge=lambda prompt: "Verdict: pass")
    assert row(result, "requests", model="one")["new"] == 0
    assert scorecheck.verify(store).gate.passed
    assert row(scorecheck.scores(store))["estimate"] == 1


def test_phylolm_samples_continue_raw_prefixes(store, tmp_path):
    items = write(tmp_path / "genes.csv", 'prefix\r\nLet x, y be \r\n\r\n"def f():\n  ""a"""\r\n')
    with Server(lambda body: {"choices": [{"text": " so", "finish_reason": "length"}]}) as server:
        how = {"items": items, "preset": "phylolm", "base_url": server.url}
        result = scorecheck.run(**how, model="openai:base", store=store)
        asked = requests_in(store)
        assert len({each["seed"] for each in asked}) == 64
        assert {(r["prompt"], r["max_tokens"], r["temperature"], "stop" in r) for r in asked} == {
            ("Let x, y be ", 4, 1, False),
            ('def f():\n  "a"', 4, 1, False),
        }
        assert not codes(result, "warning")
    with Server(lambda body: {"content": [{"type": "text", "text": "Yes?"}]}) as server:
        how |= {"base_url": server.url, "repeats": 2}
        result = scorecheck.run(**how, model="anthropic:chat", store=tmp_path / "chat")
        assert row(result)["texts"] == 4
        assert "chat_only" in codes(result, "warning")


def test_lineage_finds_the_kin_in_phylolm_samples(store):
    def speaker(words):
        return lambda prompt, seed: random.Random(seed).choice(words) + " on"

    habits = {"a": "able acid both", "b": "bold busy both"}
    models = {f"{name}{n}": speaker(own.split()) for name, own in habits.items() for n in (1, 2)}
    prefixes = [{"prefix": f"Number {n} is"} for n in range(12)]
    scorecheck.run(items=prefixes, model=models, preset="phylolm", repeats=8, store=store)
    result = scorecheck.provenance_lineage(store)
    assert "PhyloLM" in result.method
    nearest = {each["model"]: each["nearest"] for each in result.tables["neighbours"]}
    assert nearest == {"a1": "a2", "a2": "a1", "b1": "b2", "b2": "b1"}


def test_failures_are_no_texts(store):
    def shy(prompt):
        return 1 / 0 if prompt.startswith("w1 ") else "text"

    how = {"model": shy, "scorer": "none", "retries": 0, "store": store, "repeats": 2}
    with pytest.raises(scorecheck.InputError, match=r"no text.*ZeroDivisionError"):
        scorecheck.run(items=PROMPTS[:1], **how)
    result = scorecheck.run(items=PROMPTS, **how)
    assert (caveat(result, "errors").count, read_texts([store], {}, {}).height) == (2, 6)
    assert "unsampled" in codes(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "--scorer none to collect"),
        ({"scorer": "none", "until_decided": True}, "only texts are collected"),
        ({"preset": "phylolm,mmlu"}, "goes with no other"),
        ({"watermark": True}, "Only local models"),
        ({"scorer": "none", "bias": 3}, "Add --watermark"),
        ({"scorer": "none", "watermark_key": KEY}, "a key, and no watermark"),
        ({"model": "hf:any", "watermark": True}, "no watermark key"),
    ],
)
def test_a_bad_plan_is_refused_before_anything_is_asked(store, monkeypatch, options, message):
    monkeypatch.delenv(VARIABLE, raising=False)
    with pytest.raises(scorecheck.ScorecheckError, match=message):
        scorecheck.run(**{"items": PROMPTS, "model": one, "store": store} | options)
    assert not store.exists()


@pytest.mark.parametrize(
    "settings",
    [
        {"context_width": 5, "greenlist_ratio": 0.5, "bias": 1.5},  # wider than the prompt
        {"seeding_scheme": "selfhash", "context_width": 2},
    ],
)
def test_greedy_watermarked_text_is_what_transformers_writes(folder, marking, store, settings):
    scorecheck.run(**marking | {"temperature": 0, "max_tokens": 12, "limit": 2}, **settings)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    ids = tokenizer([each["question"] for each in PROMPTS[:2]], return_tensors="pt")["input_ids"]
    config = transformers.WatermarkingConfig(hashing_key=KEY, **settings)
    marked, plain = (
        tokenizer.batch_decode(model.generate(ids, max_new_tokens=12, **how)[:, 3:])
        for how in ({"watermarking_config": config}, {})
    )
    assert read_texts([store], {}, {})["output"].to_list() == marked != plain


def test_the_bias_comes_after_the_temperature_and_top_p_as_in_transformers(monkeypatch):
    logits, seen = torch.randn(marks.SIZE, generator=torch.Generator().manual_seed(0)), []
    monkeypatch.setattr(Writer, "_sample", lambda self, scores: seen.append(scores) or 0)
    request = Request("generate", max_tokens=2, temperature=0.7, top_p=0.8)
    Writer(request, [7], 9, None, (), GreenLists(Watermark(), Key(KEY), marks.SIZE)).choose(logits)
    steps = transformers.LogitsProcessorList(
        [
            transformers.TemperatureLogitsWarper(0.7),
            transformers.TopPLogitsWarper(0.8),
            transformers.WatermarkLogitsProcessor(marks.SIZE, "cpu", hashing_key=KEY),
        ]
    )
    assert torch.allclose(seen[0].float(), steps(torch.tensor([[7]]), logits[None])[0], atol=1e-5)


def test_a_store_takes_one_key_and_one_watermark(marking, store):
    scorecheck.run(**marking, max_requests=2)
    before = stored(store, "SELECT * FROM plans"), stored(store, "SELECT * FROM attempts")
    for change, message in (
        ({"watermark_key": KEY + 1, "limit": 3}, "another key"),
        ({"bias": 3}, "with another watermark"),
        ({"watermark": False, "watermark_key": None, "scorer": "none"}, "with a watermark"),
    ):
        with pytest.raises(scorecheck.UsageError, match=message):
            scorecheck.run(**marking | change)
    with pytest.raises(scorecheck.UsageError, match="another key"):
        scorecheck.replay(store, live=True, watermark_key=KEY + 1)
    assert (stored(store, "SELECT * FROM plans"), stored(store, "SELECT * FROM attempts")) == before
    assert row(scorecheck.run(**marking), "requests")["new"] == 2
    # The same model may stand beside itself unmarked, and the store knows the settings.
    plain = {"model": {"plain": marking["model"]["teacher"]}, "scorer": "none"}
    scorecheck.run(**marking | plain | {"watermark": False, "watermark_key": None})
    assert scorecheck.verify(store).gate.passed
    result = scorecheck.provenance_watermark(store, watermark_key=KEY, wrong_keys=1)
    findings = {each["model"]: each["finding"] for each in result.tables["watermarks"]}
    assert findings == {"teacher": "evidence", "plain": "no evidence"}
    wrong = scorecheck.provenance_watermark(store, watermark_key=KEY + 1, wrong_keys=0)
    assert "other_key" in codes(wrong, "warning")
    unmarked = {"watermark": False, "watermark_key": None, "scorer": "none", "limit": 1}
    scorecheck.run(**marking | unmarked | {"store": store.parent / "unmarked"})
    both = scorecheck.provenance_watermark(store.parent, watermark_key=KEY, wrong_keys=0)
    assert "teacher" in caveat(both, "pooled_runs").message


def test_the_key_appears_in_no_output(cli, folder, tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(KEY))
    items = write(tmp_path / "prompts.json", PROMPTS)
    design = ["--items", items, "--model", f"hf:{folder}", "--max-tokens", 20, "--temperature", 1]
    plan, store = tmp_path / "plan.toml", tmp_path / "store"
    done = [
        cli("plan", *design, "--watermark", "-o", plan),
        cli("run", plan, "--dry-run"),
        cli("run", plan, "--store", store, "-o", tmp_path / "run.json"),
        cli("replay", store, "--live", "--format", "json"),
        cli("verify", store, "--plan", plan, "--details"),
        cli("convert", store, "-o", tmp_path / "texts.jsonl"),
        cli("provenance", "watermark", store, "--wrong-keys", 1, "--format", "json"),
    ]
    assert [each.status for each in done] == [0] * 7
    draft = f'[[models]]\nname = "hf:any"\nwatermark = {{ hashing_key = {KEY} }}'
    slips = [
        cli("run", *design, "--store", store, *slip)
        for slip in (["--watermark", KEY], ["--watermark", "--watermark-key", KEY])
    ]
    slips.append(cli("plan", write(tmp_path / "draft.toml", draft)))
    (tmp_path / "draft.toml").unlink()
    assert all(each.status == 2 and "--watermark-key-file" in each.err for each in slips)
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    written += "".join(each.out + each.err for each in done + slips).encode()
    digits = str(KEY).encode()
    hashes = [hashlib.new(n, digits).hexdigest()[:12].encode() for n in ("md5", "sha1", "sha256")]
    forms = [digits, b"%x" % KEY, KEY.to_bytes(4, "big"), KEY.to_bytes(4, "little"), *hashes]
    assert [form for form in forms if form in written] == []
    # What stands for the key differs from store to store, so no table of keys can be prepared.
    cli("run", plan, "--store", tmp_path / "second", "--max-requests", 1)
    checks = {
        json.loads(text)["watermark_check"]
        for each in (store, tmp_path / "second")
        for (text,) in stored(each, "SELECT environment FROM attempts")
    }
    assert len(checks) == 2
