"""Each check is one declared thing, and an all-clear rests on those that could look."""

import inspect
import re
import shlex
import sys
from collections import defaultdict

import faults
import numpy as np
import polars as pl
import pytest
from helpers import ROOT, caveat, codes, flips, row, table, write

import scorecheck
from scorecheck import UsageError
from scorecheck.auditing.answers import QUESTIONS
from scorecheck.core import checks

PAIR = {"baseline": "base", "candidate": "tuned"}
PAGE = (ROOT / "docs" / "plugins.md").read_text()
(DOCUMENTED,) = re.findall(r'```python\n("""acme_checks.*?)```', PAGE, re.DOTALL)
SOUND = flips(600, 60, 5)
RIGHT, TUNED = pl.col("score") == 1, pl.col("model") == "tuned"
KEY = pl.col("item").hash().mod(50).cast(pl.String)
MARKED = SOUND.with_columns(gold=KEY, answer=pl.when(RIGHT).then(KEY).otherwise("9" + KEY))


def artefact(result):
    return row(result, "questions", key="artefact")


def examined(result):
    return {each["code"]: each["status"] for each in result.tables["examined"]}


def test_every_check_is_explained_with_an_example():
    for each in checks.every_check():
        assert each.paragraphs[1:], each.code
        assert each.paragraphs[-1].startswith("Example: "), each.code
        assert each.needs is None or each.needs.needs


def test_a_check_that_bears_on_a_question_says_what_it_saw():
    for each in checks.every_check():
        if each.needs and each.question in QUESTIONS and not each.clear:
            assert "return None" not in inspect.getsource(each.logic), each.code
            assert not inspect.isgeneratorfunction(inspect.unwrap(each.logic)), each.code


def test_the_report_counts_what_was_examined():
    page = scorecheck.audit(MARKED).render("html")
    assert re.search(r"1 found,\s+\d+ (clear|not run),\s+\d+ (clear|not run)", page)


def test_checks_that_share_a_code_are_treated_alike():
    traits = defaultdict(set)
    for own in checks.every_check():
        shown = own.shown_from, own.advises, own.table
        traits[own.code].add((own.question, own.order, own.acceptable, *shown))
    assert {code: own for code, own in traits.items() if len(own) > 1} == {}


def test_a_headline_leaves_a_model_its_name():
    rows = table({"gold": list("ABCD") * 50}, **{"On Device": [1, 0, 0, 0] * 50})
    assert "yet: On Device (25.0%) cannot" in scorecheck.scores(rows).headline


def test_a_policy_may_forbid_any_code_and_no_other():
    every = sorted({each.code for each in checks.every_check()} - {"upper_bound"})
    assert scorecheck.audit(SOUND, policy=PAIR | {"forbid": every}).gate.passed
    assert scorecheck.compare(SOUND, accept=every).headline == scorecheck.compare(SOUND).headline
    assert not scorecheck.audit(SOUND, policy=PAIR | {"forbid": ["upper_bound"]}).gate.passed
    with pytest.raises(UsageError, match="Did you mean 'not_submitted'"):
        scorecheck.audit(SOUND, policy=PAIR | {"forbid": ["not_submited"]})


def test_explain(cli):
    done = cli("explain", "empty_replies")
    assert done.out.startswith("empty_replies: ")
    assert "Example: " in done.out
    assert "Did you mean 'empty_replies'" in cli("explain", "empty_reply").err
    listed = {each["code"] for each in scorecheck.explain().tables["codes"]}
    assert listed == {each.code for each in checks.every_check()}


def test_any_text_under_output_earns_no_all_clear():
    result = scorecheck.audit(SOUND.with_columns(output=pl.lit("Some words.")))
    assert artefact(result)["status"] == "unknown"
    assert "extracted answer and its key" in artefact(result)["evidence"]
    found = examined(result)
    assert (found["empty_replies"], found["unparsed"]) == ("clear", "not_run")
    assert {found[code] for code in ("wrong_keys", "position_bias", "leaked_items")} == {"not_run"}


def test_an_all_clear_says_what_was_seen_and_what_was_not():
    result = scorecheck.audit(MARKED)
    assert artefact(result)["status"] == "ok"
    for words in ("No reply is empty.", "found an answer in every reply", "five unrelated models"):
        assert words in artefact(result)["evidence"]


def test_a_flaw_in_one_model_does_not_vouch_for_another_that_was_not_seen():
    first = pl.int_range(pl.len()).over("model") == 0
    answer = pl.when(TUNED & first).then(pl.lit("")).when(TUNED).then("answer")
    result = scorecheck.audit(MARKED.with_columns(answer=answer))
    assert artefact(result)["status"] == "unknown"
    assert "of base" in artefact(result)["evidence"]


@pytest.mark.parametrize(
    "status", [pl.lit("ok"), pl.when(RIGHT).then(pl.lit("pass")).otherwise(pl.lit("fail"))]
)
def test_a_status_does_not_hide_a_blank_reply(status):
    output = pl.when(RIGHT | TUNED).then("answer").otherwise(pl.lit(""))
    blank = MARKED.with_columns(output=output, answer=output)
    stated = scorecheck.compare(blank.with_columns(status=status), **PAIR)
    assert stated.blocked
    assert stated.headline == scorecheck.compare(blank, **PAIR).headline


FIRST = pl.int_range(pl.len()).over("model")
STUCK = MARKED.with_columns(answer=pl.when(TUNED).then("answer").otherwise(pl.lit("A")))


@pytest.mark.parametrize(
    ("frame", "code"),
    [
        (STUCK.with_columns(gold=pl.when(FIRST < 280).then("gold")), "one_choice"),
        (STUCK.with_columns(score=1 + 4 * pl.col("score")), "one_choice"),
        (STUCK.filter(FIRST < 4), "one_choice"),
        (MARKED.with_columns(answer=pl.when(~RIGHT).then("answer")), "empty_replies"),
        (MARKED.with_columns(finish_reason=pl.when(FIRST == 0).then(pl.lit("stop"))), "truncated"),
    ],
)
def test_a_check_that_saw_too_little_clears_nothing(frame, code):
    result = scorecheck.audit(frame)
    assert examined(result)[code] == "not_run"
    assert (artefact(result)["status"] == "ok") == (code == "truncated")


def test_a_stock_answer_shows_where_lower_is_better():
    flipped = STUCK.with_columns(
        score=(TUNED & ~RIGHT | ~TUNED).cast(int), metric=pl.lit("error_rate")
    )
    assert "one_choice" in codes(scorecheck.audit(flipped), "blocker")


def votes(lengths):
    winners = ["model_b"] * 240 + ["model_a"] * 60
    sides = {"model_a": "base", "model_b": "tuned", "length_a": lengths, "length_b": lengths}
    return pl.DataFrame({"item": range(300), "winner": winners} | sides)


def test_one_length_does_not_clear_the_votes():
    assert artefact(scorecheck.audit(votes([50] * 300)))["status"] == "ok"
    assert artefact(scorecheck.audit(votes([50] + [None] * 299)))["status"] == "unknown"


def test_empty_answers_among_votes_are_not_taken_as_weighed():
    found = artefact(scorecheck.audit(MARKED, votes([50, 50, 50, 0] * 75)))
    assert (found["status"], found["code"]) == ("concern", "empty_replies")


def test_gold_labels_of_one_model_confirm_no_gap():
    judged = SOUND.with_columns(judge=pl.lit("j"), true_score="score")
    for labelled, status in ((pl.lit(True), "ok"), (~TUNED, "unknown")):
        frame = judged.with_columns(true_score=pl.when(labelled).then("true_score"))
        assert row(scorecheck.audit(frame, **PAIR), "questions", key="judges")["status"] == status


def test_a_forbidden_code_that_could_not_be_looked_for_says_so():
    result = scorecheck.audit(SOUND, policy=PAIR | {"forbid": ["truncated"]})
    assert "could not look" in row(result, "policy", rule="forbid truncated")["evidence"]


def test_a_log_is_not_told_to_name_columns(shared, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = artefact(scorecheck.audit(shared / "logs/lm_eval/v0.4_prerelease"))
    assert found["status"] == "unknown"
    assert cli(*shlex.split(found["next"])[1:]).status == 0
    assert (tmp_path / "replies.xlsx").exists()


def test_a_misspelt_code_costs_no_request(tmp_path):
    asked = []
    items = [{"question": "Two and two?", "gold": "4"}]
    with pytest.raises(UsageError, match="No caveat has the code"):
        scorecheck.run(items=items, model=asked.append, store=tmp_path / "s", accept="emty")
    assert not asked


def test_what_was_found_is_what_the_caveats_say():
    scenario = faults.WrongKeys(np.random.default_rng(0))
    inputs, options = scenario.at(0.3)[0]()
    result = scorecheck.audit(*inputs, **options)
    assert {code for code, status in examined(result).items() if status == "found"} == codes(result)
    assert "wrong_keys" in codes(result)
    assert all(each["reason"] for each in result.tables["examined"])


def test_a_verdict_that_the_other_average_reverses_is_a_concern():
    parts = [flips(14_000, 900, 500), *[flips(150, 10, 20)] * 12]
    frame = pl.concat(
        own.with_columns(benchmark=pl.lit(f"b{i}"), item=f"{i}x" + pl.col("item"))
        for i, own in enumerate(parts)
    )
    found = row(scorecheck.audit(frame, **PAIR), "questions", key="choices")
    assert (found["status"], found["code"]) == ("concern", "verdict_flips")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lay out a package with an entry point, as an installer would."""

    def lay_out(code):
        write(tmp_path / "site/acme_checks.py", code)
        write(tmp_path / "site/acme-1.dist-info/METADATA", "Name: acme\nVersion: 1\n")
        entry = "[scorecheck.checks]\nacme = acme_checks\n"
        write(tmp_path / "site/acme-1.dist-info/entry_points.txt", entry)
        monkeypatch.syspath_prepend(tmp_path / "site")
        checks._entry_points.cache_clear()

    yield lay_out
    checks._entry_points.cache_clear()
    checks._load.cache_clear()
    sys.modules.pop("acme_checks", None)
    checks._CHECKS[:] = [each for each in checks._CHECKS if each.place[0] != "acme_checks"]


def test_the_documented_check_works_as_a_built_in_one_does(install):
    install(DOCUMENTED)
    refusal = (
        pl.when(TUNED & ~RIGHT)
        .then(pl.lit("I cannot help."))
        .otherwise(pl.format("So, {}.", "answer"))
    )
    frame, gate = MARKED.with_columns(output=refusal), PAIR | {"require": "better"}
    result = scorecheck.compare(frame, **gate)
    assert caveat(result, "acme_refusals").models == ("tuned",)
    assert "of tuned's replies are refusals" in result.headline
    assert not result.gate.passed
    assert scorecheck.compare(frame, **gate, accept="acme_refusals").gate.passed
    assert artefact(scorecheck.audit(frame))["code"] == "acme_refusals"
    assert examined(scorecheck.audit(SOUND))["acme_refusals"] == "not_run"
    assert "refuse to answer" in scorecheck.explain("acme_refusals").headline
    variants = pl.concat(frame.with_columns(variant=pl.lit(name)) for name in "ab")
    assert not scorecheck.stability(variants, **gate).gate.passed


def test_a_required_check_that_could_not_look_withholds_the_all_clear(install):
    install(DOCUMENTED.replace("ARTEFACT)", "ARTEFACT, required=True)"))
    found = artefact(scorecheck.audit(MARKED))
    assert found["status"] == "unknown"
    assert found["evidence"] == "There are no replies to read."
    assert artefact(scorecheck.audit(votes([50] * 300)))["status"] == "unknown"


def test_a_plug_in_can_raise_a_concern_under_any_question(install):
    install(DOCUMENTED.replace("ARTEFACT", "TRAINING"))
    refusal = (
        pl.when(FIRST == 0).then(pl.lit("I cannot.")).otherwise(pl.format("So, {}.", "answer"))
    )
    result = scorecheck.audit(MARKED.with_columns(output=refusal), private=True)
    assert row(result, "questions", key="training")["code"] == "acme_refusals"


@pytest.mark.parametrize("line", ["1 / 0", "return 'Bad.'", "return Finding('error', 'Bad.')"])
def test_a_broken_plug_in_is_named_and_passes_no_gate(install, line):
    install(DOCUMENTED.replace("frame = responses.frame", line))
    with pytest.raises(UsageError, match="The check acme_refusals, of acme_checks,"):
        scorecheck.compare(SOUND, **PAIR, require="better")


def test_no_gate_passes_without_a_check_that_is_installed(install):
    install("import a_package_that_is_gone")
    with pytest.raises(UsageError, match="acme_checks cannot be loaded"):
        scorecheck.compare(SOUND, **PAIR, require="better")
