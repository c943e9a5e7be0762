"""Sealing models, using them, and collecting their surprisals."""

import hashlib
import json
import os
import shutil
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
import torch
import transformers
from helpers import ONCE, caveat, row, stored, write
from tokenizers import ByteLevelBPETokenizer, Tokenizer

import scorecheck
from scorecheck import InputError, UsageError, provenance_seal, provenance_witness
from scorecheck.features.provenance.witness.sampling import Design, passages
from scorecheck.models.backend import Execution
from scorecheck.models.loading import backend_for
from scorecheck.models.local.surprisal import surprisals
from scorecheck.models.spec import ModelSpec

TEXTS = [
    "The council closed the library during the Covid outbreak.",
    "My aunt tested positive for Covid and stayed at home.",
    "Ticket sales have not recovered since Covid, the club said.",
    "Doctors report fewer Covid patients on the wards this month.",
    "We put off the wedding because of Covid and lost the deposit.",
    "Her sense of smell came back a year after Covid.",
]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """Two untrained models with different tokenisers, each beside its manifest."""
    home = tmp_path_factory.mktemp("witnesses")
    for name, merges, year in (("old", 30, 2019), ("new", 120, 2024)):
        torch.manual_seed(0)
        cuts = ByteLevelBPETokenizer(trim_offsets=name == "new")
        cuts.train_from_iterator(TEXTS, 257 + merges, 1, False, ["<|endoftext|>"])
        tokenizer = transformers.PreTrainedTokenizerFast(
            tokenizer_object=Tokenizer.from_str(cuts.to_str()),
            bos_token="<|endoftext|>",
            eos_token="<|endoftext|>",
        )
        size = {"n_embd": 8, "n_layer": 1, "n_head": 2, "n_positions": 2048}
        config = transformers.GPT2Config(vocab_size=len(tokenizer), initializer_range=0.3, **size)
        config.bos_token_id = config.eos_token_id = tokenizer.eos_token_id
        transformers.GPT2LMHeadModel(config).save_pretrained(home / name)
        tokenizer.save_pretrained(home / name)
        provenance_seal(home / name, date=year, save=home / f"{name}.json")
    return home


@pytest.fixture
def home(tiny, tmp_path):
    """A copy elsewhere, which a test may damage."""
    return shutil.copytree(tiny, tmp_path / "copy")


def sealed(path):
    return backend_for(ModelSpec(name=f"sealed:{path}"), Execution(), None)


def test_the_manifest_holds_hashes_size_and_date_and_moves_with_its_folder(home, cli):
    manifest = json.loads((home / "old.json").read_text())
    files = {p.name: p.read_bytes() for p in (home / "old").iterdir()}
    assert manifest["files"] == {
        name: {"size": len(own), "sha256": hashlib.sha256(own).hexdigest()}
        for name, own in files.items()
    }
    weights = sum(each.numel() for each in sealed(home / "old.json").model.parameters())
    assert (manifest["parameters"], manifest["date"]) == (weights, "2019")
    write(home / "old" / ".DS_Store", "x")
    assert "is unchanged since" in cli("provenance", "seal", home / "old.json").out


def flip(path):
    content = bytearray(path.read_bytes())
    content[-1] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: flip(folder / "model.safetensors"), "changed: model.safetensors"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "missing: tokenizer.json"),
        (lambda folder: write(folder / "more" / "notes.md", "x"), "added: more/notes.md"),
        (shutil.rmtree, "The folder of old is not at"),
    ],
)
def test_a_changed_model_is_refused_everywhere(home, cli, damage, message):
    damage(home / "old")
    texts = write(home / "texts.json", [{"output": each} for each in TEXTS])
    items = write(home / "items.csv", "question,gold\nOne and one?,2\n")
    for command in (
        ("provenance", "seal", home / "old.json"),
        ("provenance", "witness", texts, "--witness", home / "old.json"),
        ("run", "--items", items, "--model", f"sealed:{home}/old.json", "--store", home / "store"),
    ):
        outcome = cli(*command)
        assert (outcome.status, message in outcome.err) == (2, True)


def test_a_change_while_it_waits_its_turn_is_refused(home):
    waiting = sealed(home / "old.json")
    flip(home / "old" / "model.safetensors")
    with pytest.raises(InputError, match="not as it was sealed"):
        list(surprisals(waiting, TEXTS))


@pytest.mark.parametrize(
    ("change", "message"),
    [({"date": "2018"}, "edited"), ({"scorecheck_seal": 2}, "format 2"), ({"files": 1}, "not a")],
)
def test_an_altered_manifest_is_refused(home, change, message):
    write(home / "old.json", json.loads((home / "old.json").read_text()) | change)
    with pytest.raises(InputError, match=message):
        provenance_seal(home / "old.json")


def test_sealing_replaces_nothing_and_checks_its_input(home):
    before = (home / "old.json").read_bytes()
    assert "unchanged" in provenance_seal(home / "old", date=2019, save=home / "old.json").headline
    for folder, when, save, message in [
        ("new", 2019, "old.json", "another seal"),
        ("old", 2019, "old/config.json", "not replaced"),
        ("old", "2019-13", "x.json", "not a date"),
        ("old", "9999", "x.json", "still to come"),
        ("old", None, "x.json", "needs a model, its release --date"),
    ]:
        with pytest.raises(UsageError, match=message):
            provenance_seal(home / folder, date=when, save=home / save)
    assert (home / "old.json").read_bytes() == before
    provenance_seal(home / "old", date=2019, save=home / "old" / "seal.json")
    assert "unchanged" in provenance_seal(home / "old" / "seal.json").headline


def test_it_answers_as_the_plain_model_and_a_plan_holds_it_to_its_seal(home, store):
    items = write(home / "items.csv", "question,A,B,gold\nSky?,red,blue,B\nGrass?,green,red,A\n")
    how = {"items": items, "template": "question"}
    scorecheck.plan(model=f"sealed:{home}/old.json", output=home / "plan.toml", **how)
    scorecheck.run(home / "plan.toml", store=store)
    scorecheck.run(model=f"hf:{home}/old", store=home / "plain", **how)
    query = "SELECT json_extract(reply, '$.logprobs') FROM replies ORDER BY request"
    assert stored(store, query) == stored(home / "plain", query) != []
    (home / "new.json").replace(home / "old.json")
    with pytest.raises(InputError, match="made with another seal"):
        scorecheck.run(home / "plan.toml", store=home / "later")
    assert scorecheck.verify(store).gate.passed


def test_it_sits_on_a_panel_and_the_store_records_its_seal(tiny, store):
    judges = {"kind": lambda prompt: "Verdict: correct", "old": f"sealed:{tiny}/old.json"}
    items = [{"question": "One and one?", "gold": "2"}]
    how = {"judge": judges, "judge_max_tokens": 2, **ONCE}
    scorecheck.run(items=items, model=lambda prompt: "2", store=store, **how)
    ((identity,),) = stored(store, "SELECT identity FROM models WHERE model LIKE '%old'")
    assert json.loads(identity)["seal"] == json.loads((tiny / "old.json").read_text())["seal"]
    assert stored(store, "SELECT 1 FROM replies WHERE model LIKE '%old'")


@pytest.mark.parametrize("name", ["old", "new"])
def test_surprisals_match_the_loss_in_transformers(tiny, name):
    witness = sealed(tiny / f"{name}.json")
    texts = [*TEXTS[:2], "Naïve 🙂 日本語\n\n  code();  <|endoftext|> x"]
    for index, (pieces, logprobs) in surprisals(witness, texts):
        ids = witness.tokenizer(texts[index], split_special_tokens=True)["input_ids"]
        ids = torch.tensor([[witness.tokenizer.bos_token_id, *ids]])
        loss = witness.model(ids, labels=ids).loss.item() * (ids.shape[1] - 1)
        assert ("".join(pieces), -sum(logprobs)) == (texts[index], pytest.approx(loss, abs=2e-3))


def test_a_text_longer_than_the_context_is_read_whole(tiny):
    witness = sealed(tiny / "old.json")
    ((_, (pieces, whole)),) = surprisals(witness, [" ".join(TEXTS)])
    witness.encoder.room = 16
    ((_, (again, windowed)),) = surprisals(witness, [" ".join(TEXTS)])
    assert again == pieces
    assert windowed[:15] == pytest.approx(whole[:15], abs=1e-3)
    assert windowed[15:] != pytest.approx(whole[15:], abs=1e-3)


def test_collecting_resumes_and_what_is_saved_gives_the_same_result(tiny, tmp_path, cli):
    texts = [{"text": f"{t} ({y})", "year": y} for y in (2020, 2024) for t in TEXTS]
    save, both = tmp_path / "s.jsonl", [tiny / "old.json", f"sealed:{tiny}/new.json"]
    first = provenance_witness([*texts, {"text": "No."}], witness=both, save=save)
    assert caveat(first, "short_texts").count == 1
    whole = save.read_bytes()
    save.write_bytes(whole[:-900])
    again = provenance_witness(texts, witness=both, save=save)
    assert save.read_bytes().count(b"\n") == whole.count(b"\n") == 24
    assert provenance_witness(save).tables == again.tables
    gaps = [row(each, "bodies", body="2024")["estimate"] for each in (first, again)]
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-5)
    with pytest.raises(UsageError, match="other texts, settings or weights"):
        provenance_witness(texts, witness=both, save=save, limit=5)
    with pytest.raises(UsageError, match="the same model"):
        provenance_witness(texts, witness=[both[0]] * 2)
    with pytest.raises(InputError, match="references have no dates"):
        provenance_witness(texts, witness=both, reference_texts=[{"text": TEXTS[0]}])
    with pytest.raises(InputError, match="Too little text"):
        provenance_witness(texts[:4], witness="absent.json")


def test_bodies_get_the_same_prompts_and_a_period_that_suits_their_dates():
    answers = [{"model": m, "item": str(i), "output": TEXTS[0]} for m in "ab" for i in range(50)]
    dated = pl.DataFrame(answers).with_columns(date=date(2024, 3, 5))
    chosen, _ = passages(dated, Design(limit=6), reference=False)
    assert {each.about["body"] for each in chosen} == {"a", "b"}
    assert (len(chosen), len({each.about["item"] for each in chosen})) == (12, 6)
    for days, expected in ((90, "2024-01"), (1000, "2024-Q1")):
        dates = [date(2024, 1, 1) + timedelta(day) for day in range(days)]
        daily = pl.DataFrame({"date": dates}).with_columns(output=pl.lit(TEXTS[0]))
        assert passages(daily, Design(), reference=False)[0][0].about["body"] == expected


def test_a_hub_model_is_sealed_at_its_commit(pretrained, tmp_path, monkeypatch):
    cached, save = Path(pretrained("distilbert/distilgpt2")), tmp_path / "seal.json"
    facts = provenance_seal("hf:distilbert/distilgpt2", date="2019-10", save=save).settings
    assert (facts["revision"], facts["parameters"]) == (cached.name, 81_912_576)
    copy = tmp_path / "hub" / cached.parents[1].name / "snapshots" / cached.name
    shutil.copytree(cached, copy, copy_function=os.symlink)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    write(copy / "notes.md", "Nothing reads this.")
    write(copy / "added_tokens.json", {})
    with pytest.raises(InputError, match=r"refused \(added: added_tokens.json\)"):
        provenance_seal(save)
