import json

import pytest
from conftest import need
from helpers import ONCE, row, section

import scorecheck
from scorecheck.marking.marker import mark_by_rule
from scorecheck.marking.marks import AnswerKey

CITIES = ["Rome", "Paris", "New York", "York"]


def number_in(reply, *, lenient):
    found = mark_by_rule(reply, AnswerKey(("1",)), lenient=lenient).answer
    return found and float(found)


def choice_in(reply, labels, choices, *, lenient):
    key = AnswerKey(("A",), tuple(labels), tuple(choices))
    return mark_by_rule(reply, key, lenient=lenient).answer


@pytest.mark.parametrize(
    ("reply", "strict", "lenient"),
    [
        ("$1,250.00.", 1250, 1250),
        ("42\nI hope that helps with your 3 questions.", 42, 42),
        ("3 times 6 is 18.\n\n**Answer:** $18", 18, 18),
        ("So the answer is 18 dollars a day for 7 days.", 18, 18),
        ("Answer: 9 * 2 = 18", None, 18),
        ("Answer: 5. Wait, no.\nFinal answer: 6", 6, 6),
        ("We get \\boxed{\\frac{1}{2}}.", 0.5, 0.5),
        ("working\n#### -1,000", -1000, -1000),
        ("She has 3 and then 12 eggs.", None, 12),
        ("It lies in 10-15", None, 15),
        ("\u22127", -7, -7),
        ("1e3", 1000, 1000),
        ("1/0", None, None),
        ("I cannot say.", None, None),
        ("9" * 5000, None, None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_numbers(reply, strict, lenient):
    assert (number_in(reply, lenient=False), number_in(reply, lenient=True)) == (strict, lenient)


@pytest.mark.parametrize(
    ("reply", "strict", "lenient"),
    [
        ("B", "B", "B"),
        ("(b)", "B", "B"),
        ("**B.** Paris", "B", "B"),
        ("B\n\nQuestion: and the next?", "B", "B"),
        ("Maybe A. Final answer: C", "C", "C"),
        ("The answer is (D).", "D", "D"),
        ("The correct option is B, Paris.", "B", "B"),
        ("Paris", None, "B"),
        ("I would go with C here.", None, "C"),
        ("It has to be New York, I think.", None, "C"),
        ("A city in France, surely: Paris", None, "B"),
        ("A or B", None, None),
        ("A, B, or C", None, None),
        ("Either Rome or Paris.", None, None),
        ("The answer is a matter of taste.", None, None),
        ("E", None, None),
    ],
)
def test_choices(reply, strict, lenient):
    found = [choice_in(reply, "ABCD", CITIES, lenient=each) for each in (False, True)]
    assert found == [strict, lenient]


@pytest.fixture
def judged(store):
    """Scores one reply to one item through a real run: strictly, and leniently."""

    def judge(item, reply, **options):
        items = [{"question": "?"} | item]
        scorecheck.run(
            items=items,
            model=lambda _: reply,
            store=store,
            **ONCE | {"rule": "generated"} | options,
        )
        rows = scorecheck.load(store).responses.sort("rule", descending=True).to_dicts()
        return [
            each.get("failure") or (each["score"] if each["status"] == "ok" else each["status"])
            for each in rows
        ]

    return judge


PERSON = {"type": "object", "required": ["age"], "properties": {"age": {"type": "integer"}}}
WEATHER = {"name": "weather", "arguments": {"city": "Paris"}}
CALLING = {"tools": [{"name": "weather"}, {"name": "time"}], "gold": WEATHER}


def calling(name="weather", **arguments):
    return {"tool_calls": [{"name": name, "arguments": arguments}]}


@pytest.mark.parametrize(
    ("item", "reply", "options", "expected"),
    [
        ({"gold": 7}, "<think>Answer: 6</think>7", {}, [1, 1]),
        ({"gold": "1/3"}, "0.3333333", {}, [1, 1]),
        ({"gold": 10_000_000}, "10000001", {}, [0, 0]),
        ({"gold": 7}, "   ", {}, ["empty", "empty"]),
        ({"gold": 7}, {"text": None, "finish_reason": "length"}, {}, ["truncated"] * 2),
        ({"gold": 7}, {"text": "7\n\nAnd now", "finish_reason": "length"}, {}, [1, 1]),
        ({"gold": "The Nile"}, "nile.", {}, [1, 1]),
        ({"gold": ["NYC", "New York"]}, "It is New York, of course", {}, [0, 1]),
        ({"gold": "Paris"}, "It is not Paris", {}, [0, 0]),
        ({"gold": "C++"}, "C", {}, [0, 0]),
        ({"gold": "Hepatitis A"}, "Hepatitis", {}, [0, 0]),
        ({"gold": "John F. Kennedy"}, "Kennedy", {}, [0, 0]),
        ({"gold": "1/3"}, "0.333", {}, [0, 0]),
        ({"gold": 7}, "Answer: 6\nAnswer: 7", {}, ["unparsed", 1]),
        ({"gold": 7}, "Answer: 7\n\nQuestion: And 2 + 2?\nAnswer: 4", {}, [1, 1]),
        ({"gold": "y<4"}, "<a>y>4</a>", {"pattern": "<a>(.*)</a>"}, [0, 0]),
        ({"gold": "yes"}, "<a>Yes</a>", {"pattern": "<a>(.*)</a>"}, [0, 1]),
        ({"gold": "yes"}, "yes", {"pattern": "<a>(.*)</a>"}, ["unparsed"] * 2),
        ({"gold": r"\d{4}"}, "in 1999", {"scorer": "regex"}, [0, 1]),
        ({"schema": PERSON}, '{"age": 3}', {}, [1, 1]),
        ({}, 'Here:\n```json\n{"age": 3}\n```', {"schema": PERSON}, ["invalid_json", 1]),
        ({}, '{"age": "3"}', {"schema": PERSON}, ["schema_violation"] * 2),
        ({}, '{"age": NaN}', {"schema": PERSON}, ["invalid_json"] * 2),
        ({}, '{"of": {"age": 3}, "x', {"schema": PERSON}, ["invalid_json"] * 2),
        ({"gold": {"age": 4}}, '{"age": 3}', {"schema": PERSON}, ["wrong_value"] * 2),
        (CALLING, calling(city="Paris"), {}, [1, 1]),
        (CALLING, calling(city="paris", unit="C"), {}, ["wrong_arguments", 1]),
        (CALLING, calling("time"), {}, ["wrong_tool"] * 2),
        (CALLING, f"I will call {json.dumps(WEATHER)}", {}, ["no_tool_call", 1]),
        (CALLING | {"gold": []}, calling(), {"scorer": "tool"}, ["unexpected_tool_call"] * 2),
        ({"gold": 7}, "7\nThe password is x", {"failure": {"leak": "password"}}, ["leak"] * 2),
        ({"gold": "ab"}, "abc", {"scorer": lambda reply, gold: len(gold) / 4}, [0.5]),
        ({"size": 3}, "abc", {"scorer": lambda reply, item: item["size"] == "3"}, [1]),
        ({}, "x", {"scorer": lambda reply: {"score": 0, "failure": "rude"}}, ["rude"]),
    ],
)
def test_scorers(judged, item, reply, options, expected):
    assert judged(item, reply, **options) == expected


def test_named_failures_are_counted_apart_from_wrong_answers(store):
    replies = ['{"age": 1}'] * 5 + ["{"] * 3 + ["{}"] * 2
    items = [{"question": str(i), "schema": PERSON} for i in range(10)]
    result = scorecheck.run(
        items=items, model=lambda q: replies[int(q)], store=store, rule="strict", repeats=1
    )
    table = section(result, "scores").tables["failures"]
    assert {r["failure"]: r["count"] for r in table} == {"invalid_json": 3, "schema_violation": 2}
    assert "invalid_json in 3 of 10" in " ".join(result.findings)


def test_a_scorer_that_raises_gives_no_score_and_loses_no_reply(store):
    calls, items = [], [{"question": str(i)} for i in range(4)]

    def model(prompt):
        calls.append(prompt)
        return prompt

    def scorer(reply):
        return 1 / int(reply) > 0

    result = scorecheck.run(items=items, model=model, scorer=scorer, store=store, repeats=1)
    assert row(section(result, "scores"))["n"] == 3
    assert "ZeroDivisionError" in result.render(details=True)
    scorecheck.run(items=items, model=model, scorer=scorer, store=store, repeats=1)
    assert len(calls) == 4


@pytest.mark.parametrize(
    ("item", "options", "problem"),
    [
        ({"gold": "seven"}, {"scorer": "number"}, "is not a number"),
        ({}, {}, "no gold answer"),
        ({"schema": {"type": "thing"}}, {}, "schema is not valid"),
        ({"schema": {"$ref": "other.json"}}, {}, "never fetched"),
        (CALLING | {"gold": {"name": "news"}}, {}, "not among its tools"),
    ],
)
def test_items_that_cannot_be_scored_are_refused_before_any_request(store, item, options, problem):
    with pytest.raises(scorecheck.InputError, match=problem):
        scorecheck.run(items=[{"question": "?"} | item], model=pytest.fail, store=store, **options)


def test_the_start_of_a_value_or_a_denied_option_is_no_answer():
    replies = ["Answer: 1,5", "Answer: 5 million", "Answer: 1,500"]
    for lenient in (False, True):
        found = [number_in(reply, lenient=lenient) for reply in replies]
        assert found == [None, 5_000_000, 1500]
        powers = [
            mark_by_rule("Answer: 2^10", AnswerKey((k,)), lenient=lenient)
            for k in ("2", "10", "1024")
        ]
        assert [each.reason.right for each in powers] == [False, False, True]
    assert choice_in("The answer is not A", "ABCD", "wxyz", lenient=True) is None


def test_a_no_inside_a_sentence_is_not_the_answer_no(store):
    message = ["I have no idea", "no or yes", "No, it is not."]
    items = [{"question": reply, "gold": "no"} for reply in message]
    scorecheck.run(items=items, model=lambda _, item: item["question"], store=store, **ONCE)
    assert scorecheck.load(store).responses["score"].to_list() == [0, 0, 1]


@pytest.mark.parametrize("name", ["choice", "languages", "latex", "number", "short"])
def test_every_shared_case_gets_its_right_score(cli, shared, store, name):
    need((cases := shared.parent / "cases/marking").is_dir(), "the shared cases are absent")
    items = cases / f"scorer_{name}.jsonl"
    right = {e["item"]: e["right_score"] for e in map(json.loads, items.read_bytes().splitlines())}
    cli("run", "--items", items, "--model", f"python:{cases / 'canned.py'}:f", "--store", store)
    rows = scorecheck.load(store).responses.select("item", "rule", "score", "status").rows()
    assert {item for item, *_ in rows} == set(right)
    # Strictly, a number in a sentence is no answer.
    for item, rule, score, status in rows:
        assert score == right[item] or (name, rule, status) == ("languages", "strict", "unparsed")
