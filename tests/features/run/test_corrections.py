"""Stores that an earlier marker marked."""

import re

import pytest
from helpers import ONCE, caveat, codes, stored

import scorecheck
from scorecheck.data import store as stores
from scorecheck.features.run.scorers import answers
from scorecheck.marking import marker
from scorecheck.marking.marks import Mark, Reason

REPLIES = ["Answer: 6", "Answer: 5", "Answer: 6 \\times 10^{5}", "答案是6", "Answer: 6", "7"]
ITEMS = [{"item": str(n), "question": str(n), "gold": 6} for n in range(len(REPLIES))]


def model(prompt, item):
    return REPLIES[int(item["question"])]


def another(prompt, item):
    return model(prompt, item)


def first_digits(reply, key, **_):
    """A careless marker, which passes 6 times 10^5 and reads no Chinese."""
    if not (found := re.match(r"(?:Answer: )?(\d+)", reply)):
        return Mark(Reason.NO_ANSWER)
    return Mark(Reason.STATED if found[1] in key.answers else Reason.OTHER, found[1])


def run(store, **more):
    return scorecheck.run(**{"items": ITEMS, "model": model, "store": store} | ONCE | more)


@pytest.fixture
def old(store, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(marker, "VERSION", 1)
        earlier.setattr(answers, "mark_by_rule", first_digits)
        run(store)
    return store


def forge(folder, item, **changes):
    """An edit by someone who computes the checksum anew."""
    with stores.writing(folder) as store:
        store.update("results", store.first("results", item=item), **changes)
        store.commit()


def test_replay_says_that_the_marker_was_corrected(old):
    result = scorecheck.replay(old)
    assert (
        result.headline == "The marker was corrected since this run, which changes 2 of 6 scores."
    )
    assert "altered" not in codes(result)
    verified = scorecheck.verify(old)
    assert verified.gate.passed
    assert "would change 2 scores" in " ".join(verified.findings)
    assert stored(old, "SELECT score FROM results ORDER BY item") == [
        (s,) for s in (1, 0, 1, 0, 1, 0)
    ]


@pytest.mark.parametrize(
    ("item", "changes"),
    [
        ("1", {"score": 1.0}),
        ("1", {"score": 1.0, "answer": "6"}),
        ("0", {"score": 0.0}),
        ("0", {"score": 0.0, "answer": None, "status": "unparsed"}),
        ("1", {"score": 1.0, "answer": "6", "output": "Answer: 6"}),
    ],
)
def test_a_forged_mark_is_still_caught(old, item, changes):
    forge(old, item, **changes)
    assert caveat(scorecheck.replay(old), "altered").count == 1
    assert not scorecheck.verify(old).gate.passed


def test_an_edit_that_could_have_been_a_mark_is_caught_by_its_checksum(old):
    stored(old, "UPDATE results SET answer = '10' WHERE item = '2'")
    assert caveat(scorecheck.replay(old), "altered").count == 1


def test_a_new_store_has_no_such_excuse(store):
    run(store)
    forge(store, "2", score=1.0, answer="6")
    assert caveat(scorecheck.replay(store), "altered").count == 1


def test_adding_to_an_old_store_keeps_its_marks_and_says_that_there_are_two_markers(old):
    assert "two_markers" not in codes(run(old))
    assert "2 earlier scores" in caveat(run(old, model=another), "two_markers").message
    assert "two_markers" in codes(scorecheck.compare(old))
    assert stored(old, "SELECT score FROM results WHERE item = '2' ORDER BY rowid") == [(1,), (0,)]
    assert scorecheck.verify(old).gate.passed


def test_a_live_replay_compares_both_runs_under_one_marker(old):
    assert "replicated exactly" in scorecheck.replay(old, live=True, model=model).headline
