"""Roles that only the relations between columns can settle."""

import polars as pl
import pytest
from helpers import write

import scorecheck
from scorecheck import InputError

N = range(8)
ASKED = "What does section {} of the handbook say about leave and pay?"


@pytest.fixture
def load(tmp_path):
    def read(table, **options):
        text = table if isinstance(table, str) else pl.DataFrame(table).write_csv()
        return scorecheck.load(write(tmp_path / "run.csv", text), **options)

    return read


def among(frame, column):
    return set(frame[column].cast(pl.String))


@pytest.mark.parametrize(
    ("ends", "se"), [("lo,hi", 30), ("boot_lower,boot_upper", 30), ("ci95_lo,ci95_hi", 30 / 1.96)]
)
def test_the_ends_of_an_interval_give_its_error(load, ends, se):
    scores = load(f"model,depth,{ends}\np,400,380,430\nq,300,270,310\n").scores
    assert scores["score"].to_list() == [400, 300]
    assert scores["se"].to_list() == pytest.approx([se, se], rel=1e-4)


def test_a_count_of_cases_comes_before_an_interval(load):
    scores = load("model,n,accuracy,f1,lo,hi\np,90,0.2,0.7,0.6,0.8\nq,90,0.3,0.5,0.4,0.6\n").scores
    assert among(scores, "metric") == {"accuracy", "f1"}
    assert "se" not in scores


def test_low_and_high_with_nothing_before_them_are_scores(load):
    scores = load("model,low,medium,high\np,0.4,0.5,0.6\nq,0.5,0.6,0.7\n").scores
    assert among(scores, "benchmark") == {"low", "medium", "high"}


@pytest.mark.parametrize("spent", ["p95_s", "ms_per_page", "avg_reply_words"])
def test_what_a_model_spent_is_no_benchmark(load, spent):
    scores = load(f"model,law,tax,{spent}\np,0.4,0.5,3.5\nq,0.5,0.6,9.5\n").scores
    assert among(scores, "benchmark") == {"law", "tax"}


def test_an_amount_beside_a_verdict_is_no_score(load):
    rows = [{"id": i, "invoice": 150.5 * i, "passed": i % 2} for i in N]
    assert load(rows).responses["score"].to_list() == [0, 1] * 4


def test_corrections_are_not_correctness(load):
    scores = load("method,pass_rate,manual_corrections\np,0.5,0\nq,0.6,11\n").scores
    assert scores["score"].to_list() == [0.5, 0.6]


def test_tasks_with_several_checks_are_items(load):
    rows = [
        {"mode": mode, "task": task, "build_ok": 1, "uses_theme": i % 2, "lint_ok": int(i < top)}
        for mode, top in (("plain", 1), ("tools", 3))
        for i, task in enumerate(["login", "cart", "search", "export"])
    ]
    responses = load(rows).responses
    assert among(responses, "item") == {"login", "cart", "search", "export"}
    assert among(responses, "metric") == {"build_ok", "uses_theme", "lint_ok"}


def test_a_mark_that_every_case_gets_is_kept(load):
    rows = [{"id": i, "safety": 4, "tone": 4, "sources": 2, "depth": i % 4} for i in range(12)]
    assert among(load(rows).responses, "metric") == {"safety", "tone", "sources", "depth"}


def test_answers_marked_against_one_key_are_systems(load):
    rows = [
        {"task_id": i // 2, "trace_id": f"t{i}", "truth": "spam", "rules": a, "forest": b}
        | {"correct_rules": a == "spam", "correct_forest": b == "spam"}
        for i in N
        for a, b in [("spam" if i < 2 else "ham", "spam" if i < 6 else "ham")]
    ]
    responses = load(rows).responses
    means = responses.group_by("model").agg(pl.col("score").mean())
    assert dict(means.rows()) == {"rules": 0.25, "forest": 0.75}
    assert (responses["item"].n_unique(), responses["cluster"].n_unique()) == (8, 4)


def test_lettered_systems_with_no_replies(load):
    rows = [{"id": i} | {f"{s}_{m}": i / 9 for s in "xy" for m in ("f1", "recall")} for i in N]
    assert among(load(rows).responses, "model") == {"x", "y"}


def test_labels_beside_verdicts_are_cases_however_they_sound(load):
    rows = [{"file": f"{i}.txt", "fault": f"clash with {i}", "correct": i < 6} for i in range(24)]
    assert load(rows).responses["score"].mean() == 0.25


def test_shared_questions_show_the_systems_in_any_language(load):
    rows = [{"wersja": s, "pytanie": ASKED.format(i), "score": i % 2} for s in "pq" for i in N]
    responses = load(rows).responses
    assert (among(responses, "model"), responses["item"].n_unique()) == ({"p", "q"}, 8)


def test_a_grid_of_settings_is_a_summary_of_systems(load):
    scores = load(
        [{"heat": h, "beam": b, "bleu": h + b, "chrf": 9.5} for h in (0.1, 0.7) for b in (1, 4)]
    ).scores
    assert "heat 0.7 / beam 4" in among(scores, "model")


def test_seeds_of_systems_that_two_columns_name(load):
    rows = [
        {"decoder": d, "beam": b, "seed": s, "meteor": 20.5, "HALs": 8.5 + s, "bleu": 9.5, "n": 50}
        for d, b in (("p", 1), ("p", 3), ("q", 1))
        for s in (1, 2)
    ]
    scores = load(rows).scores
    assert among(scores, "model") == {"p / beam 1", "p / beam 3", "q / beam 1"}
    assert among(scores, "metric") == {"meteor", "HALs", "bleu"}


def test_a_label_that_every_model_has_is_the_benchmark(load):
    rows = [{"model": m, "attack": a, "asr": i / 9} for m in "pq" for i, a in enumerate("uvw", 1)]
    assert among(load(rows).scores, "benchmark") == {*"uvw"}


def test_folds_are_repeats(load):
    rows = [{"model": m, "fold": i, "accuracy": 0.5 + i / 10} for m in "pq" for i in range(3)]
    assert load(rows).scores["repeat"].n_unique() == 3


def test_means_and_deviations_as_pandas_saves_them(load):
    head = ",acc,acc,f1,f1\n,mean,std,mean,std\nmodel,,,,\n"
    scores = load(head + "p,0.5,0.01,0.6,0.02\nq,0.7,0.03,0.8,0.04\n").scores
    assert ("q", "f1", 0.8, 0.04) in scores.select("model", "metric", "score", "se").rows()


@pytest.mark.parametrize(("one", "other"), [("Model A", "Model B"), ("old", "new")])
def test_a_winner_of_two_names_is_a_vote(load, one, other):
    votes = load({"id": [1, 2, 3, 4], "winner": [one, other, "Tie", other]}).votes
    won = votes.filter(pl.col("winner") != "tie").rows(named=True)
    assert [vote[vote["winner"]] for vote in won] == [one, other, other]


def test_a_column_of_verdicts_for_each_judge(load):
    votes = load("model_a,model_b,human_winner,gpt-4o,claude-3\np,q,a,b,a\n").votes
    assert votes.select("judge", "winner").rows() == [
        ("gpt-4o", "model_b"),
        ("claude-3", "model_a"),
    ]


def test_sections_with_the_same_cases_are_systems(tmp_path):
    section = "## {}\n\n| Case | Correct |\n|-|-|\n| {} | yes |\n| b | no |\n\n"
    text = "".join(section.format(*each) for each in (("p", "a"), ("q", "a"), ("Extras", "z")))
    assert among(scorecheck.load(write(tmp_path / "r.md", text)).responses, "model") == {"p", "q"}


def labelled(name, labels):
    return [{"id": f"{each}{i}", name: each, "score": i % 2} for each in labels for i in N]


@pytest.mark.parametrize(
    ("name", "labels"), [("style", ("zero_shot", "few_shot")), ("approach", ("p", "q"))]
)
def test_a_label_that_may_name_systems_is_asked_about(load, name, labels):
    with pytest.raises(InputError, match=rf"--column model={name}`, or .*--column model=`"):
        load(labelled(name, labels))
    assert among(load(labelled(name, labels), column={"model": name}).responses, "model") == {
        *labels
    }
    assert among(load(labelled(name, labels), column={"model": ""}).responses, "model") == {"run"}


@pytest.mark.parametrize(("name", "labels"), [("type", ("hybrid", "dense")), ("shop", ("p", "q"))])
def test_a_kind_of_case_is_not_asked_about(load, name, labels):
    assert among(load(labelled(name, labels)).responses, "model") == {"run"}


@pytest.mark.parametrize(
    "row",
    [
        lambda i: {"PVS": i / 9, "DCR": i / 11},
        lambda i: {"grain": i / 9, "depth": i % 5, "fit": i % 2},
        lambda i: {"answer": "It is.", "response": "It is.", "grain": i / 9, "depth": i / 11},
    ],
)
def test_columns_that_may_be_measures_are_asked_about(load, row):
    rows = [{"id": i} | row(i) for i in N]
    with pytest.raises(InputError, match=r"--wide metric`, or .*--wide model`"):
        load(rows)
    assert among(load(rows, wide="metric").responses, "model") == {"run"}


def test_a_leaderboard_with_an_unknown_first_column_is_offered_it(load):
    with pytest.raises(InputError, match=r"Try `[^`]*--column model=wersja`"):
        load("wersja,GQA,POPE\np,39.5,69.7\nq,41.2,70.1\n")


def test_the_ends_of_a_cases_interval_are_no_scores(load):
    rows = [{"id": i, "f1": i / 9, "f1_lo": i / 10, "f1_hi": i / 8} for i in N]
    assert among(load(rows).responses, "metric") == {"f1"}


def test_scores_say_more_than_a_winner(load):
    rows = [{"id": i, "old": i / 9, "new": 0.4, "winner": "old" if i > 3 else "new"} for i in N]
    assert among(load(rows).responses, "model") == {"old", "new"}


def test_files_that_are_compared_raise_no_doubt_of_a_label(tmp_path):
    text = pl.DataFrame(labelled("approach", "pq")).write_csv()
    paths = [write(tmp_path / f"{name}.csv", text) for name in ("base", "tuned")]
    rows = scorecheck.scores(*paths).tables["scores"].rows
    assert {each["model"] for each in rows} == {"base", "tuned"}


def test_a_question_may_stand_twice_under_a_named_column(load):
    rows = [{"style": s, "question": ASKED.format(i % 7), "score": i % 2} for s in "pq" for i in N]
    assert load(rows, column={"model": "style"}).responses["item"].n_unique() == 8
