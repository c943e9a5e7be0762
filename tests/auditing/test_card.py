"""The checklist, declarations, and the card that carries them."""

import hashlib
import re
import shlex
import sqlite3
from contextlib import closing

import pytest
from helpers import flips, row, table, write
from markdown_it import MarkdownIt

import scorecheck

ITEMS = [{"question": f"What is {i} + 1?", "gold": str(i + 1)} for i in range(20)]


def statuses(result):
    return {each["key"]: each["status"] for each in result.tables["checklist"]}


def test_a_bare_table_verifies_nothing():
    assert set(statuses(scorecheck.audit(flips(100, 12, 0))).values()) == {"missing"}


def test_a_declaration_is_never_verification(tmp_path):
    text = """
        attempts = 4
        preregistered = "registered on 1 March"
        prompts = true
        complete = true
        settings = "in the appendix"
        private = true
        variation = "three seeds"
        replayable = "make eval"
    """
    result = scorecheck.audit(flips(100, 40, 0), declarations=write(tmp_path / "d.toml", text))
    assert set(statuses(result).values()) == {"declared"}
    assert row(result, "checklist", key="replayable")["evidence"] == "The author says: make eval"
    assert row(result, "selection")["tries"] == 4


def test_declared_dates_are_used(tmp_path):
    with pytest.raises(scorecheck.UsageError, match="private test"):
        scorecheck.audit(table(m=[0, 1]), private=True, published="2020-01")
    text = "published = 2025-03-01\n[cutoff]\nm = 2024-06-30\n"
    result = scorecheck.audit(table(m=[0, 1]), declarations=write(tmp_path / "d.toml", text))
    assert row(result, "questions", key="training")["status"] == "ok"
    assert statuses(result)["contamination"] == "declared"


def test_a_store_is_verified_and_an_edit_undoes_a_declaration(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "adder.py", "def reply(prompt):\n    return '7'\n")
    how = {"items": ITEMS, "model": "python:adder.py:reply"}
    scorecheck.run(**how, store="loose")
    assert statuses(scorecheck.audit("loose"))["preregistered"] == "missing"
    write(tmp_path / "q.csv", "question,gold\n" + "".join(f"{i}+1?,{i + 1}\n" for i in range(20)))
    scorecheck.plan(**how | {"items": "q.csv"}, output="plan.toml")
    scorecheck.run("plan.toml", store="planned", trust_plan=True)
    found = statuses(result := scorecheck.audit("planned"))
    assert {key for key, status in found.items() if status != "verified"} == {"contamination"}
    assert row(result, "questions", key="attempts")["status"] == "ok"
    assert statuses(scorecheck.audit("planned", where={"item": "1"}))["complete"] == "missing"
    with closing(sqlite3.connect("planned/store.sqlite")) as store, store:
        store.execute("UPDATE results SET score = 1")
    result = scorecheck.audit("planned", declarations={"replayable": True})
    assert result.blocked
    assert "Altered" in result.headline
    message = row(result, "checklist", key="replayable")
    assert (message["status"], message["evidence"][:14]) == ("missing", "Declared, but ")


def test_the_card_has_the_hashes_and_its_command_makes_it_again(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my results").mkdir()
    flips(100, 12, 0).write_csv(results := tmp_path / "my results" / "r.csv")
    stated = write(tmp_path / "d.toml", "attempts = 2")
    card = tmp_path / "card.md"
    scorecheck.audit("my results", margin=0.01, level=0.9, declarations="d.toml", card="card.md")
    first = card.read_text()
    assert f"{hashlib.sha256(results.read_bytes()).hexdigest()}  my results/r.csv" in first
    assert f"{hashlib.sha256(stated.read_bytes()).hexdigest()}  d.toml" in first
    card.unlink()
    assert cli(*shlex.split(re.search(r"```sh\n(.*)", first)[1])[1:]).status == 0
    assert card.read_text() == first


def test_names_and_declarations_stay_text_in_a_card(tmp_path):
    nasty = "<img src=x> | [a](b) ``` **c**"
    table(**{nasty: [0, 1, 1]}).write_csv(path := tmp_path / "```.csv")
    card = tmp_path / "card.md"
    scorecheck.audit(path, declarations={"prompts": f"x\n# {nasty}"}, card=card)
    page = MarkdownIt("gfm-like", {"linkify": False}).render(card.read_text())
    assert not re.search(r"<img|<a |<h1|<strong>c", page)
    assert page.count("<pre>") == 2


def test_a_card_never_replaces_an_input(tmp_path):
    flips(100, 12, 0).write_csv(path := tmp_path / "r.csv")
    with pytest.raises(scorecheck.UsageError, match="overwritten"):
        scorecheck.audit(path, card=path)
