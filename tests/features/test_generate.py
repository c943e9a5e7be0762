"""Generated items against answers worked out from their words alone."""

import json
import re
from collections import Counter
from fractions import Fraction
from itertools import permutations, product

import pytest
from helpers import ONCE, ROOT, codes, row, write

import scorecheck
from scorecheck.features.generate import templates
from scorecheck.features.generate.formulas import Formula, FormulaError

SOLVED = {
    "stock": lambda a, b, c: a - b + c,
    "change": lambda n, price, paid: paid - n * price,
    "boxes": lambda total, kept, size: (total - kept) / size,
    "journey": lambda a, b, c, d: a * b + c * d,
    "discount": lambda price, off, fee: price - price * off / 100 + fee,
    "savings": lambda start, weekly, goal: (goal - start) / weekly,
    "shares": lambda times, total: total * times / (times + 1),
    "average": lambda a, b, c, mean: 4 * mean - a - b - c,
}


def made(*given, **options):
    return scorecheck.generate(*given, **options).tables["items"].rows


def template(folder, more="", question="{a} and {b}?", answer="a + b", b="{ min = 1, max = 99 }"):
    text = f'format = 1\n[[template]]\nquestion = "{question}"\nanswer = "{answer}"\n{more}\n'
    return write(folder / "t.toml", text + f"[template.variables]\na = [1, 2, 3, 4]\nb = {b}\n")


def test_word_problems_have_the_answers_that_their_words_give():
    items = made(size=400, seed=3)
    assert len({item["question"] for item in items}) == 400
    assert Counter(item["recipe"] for item in items) == dict.fromkeys(SOLVED, 50)
    for item in items:
        numbers = map(Fraction, re.findall(r"\d+", item["question"]))
        assert SOLVED[item["recipe"]](*numbers) == int(item["gold"]) > 0


def race(question, choices):
    ahead = re.findall(r"(\w+) finished before (\w+)", question)
    ahead += [pair[::-1] for pair in re.findall(r"(\w+) finished after (\w+)", question)]
    place = ["first", "second", "third", "fourth", "fifth"].index(question.split()[-1][:-1])
    return [
        o[place] for o in permutations(choices) if all(o.index(a) < o.index(b) for a, b in ahead)
    ]


def liars(question, choices):
    message = dict(re.findall(r'(\w+) says: "(.*?)\."', question))
    honest = {"both honest": [2], "both liars": [0], "Exactly": [1], "same": [0, 2]}
    honest |= {"is a liar": [0, 1], "is honest": [1, 2]}
    return [
        " and ".join(name for name in message if world[name]) or "nobody"
        for world in (dict(zip(message, w, strict=True)) for w in product([0, 1], repeat=3))
        if all(
            world[name]
            == (
                sum(world.get(word, 0) for word in claim.split())
                in next(counts for words, counts in honest.items() if words in claim)
            )
            for name, claim in message.items()
        )
    ]


def kinds(question, choices):
    rules = dict(re.findall(r"Every (\w+) is a (\w+)", question))
    known = [re.findall(r"is a (\w+)", question)[-1]]
    while known[-1] in rules:
        known.append(rules[known[-1]])
    return [choice for choice in choices if choice[2:] in known]


def test_each_puzzle_has_one_solution_and_no_favourite_place():
    items = made(family="logic", size=240, seed=3)
    for item in items:
        choices, solve = json.loads(item["choices"]), globals()[item["recipe"]]
        assert solve(item["question"], choices) == [choices["ABCDE".index(item["gold"])]]
    assert max(Counter(item["gold"] for item in items).values()) < 80


def test_a_seed_fixes_the_items_and_more_only_add():
    few, many, other = (
        {item["question"] for item in made(size=count, seed=seed)}
        for count, seed in ((20, 1), (50, 1), (50, 2))
    )
    assert few < many
    assert not many & other


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_the_documented_template_runs_and_only_copies_are_marked(cli, tmp_path, store, suffix):
    page = (ROOT / "docs" / "generating.md").read_text()
    path = write(tmp_path / "t.toml", re.findall(r"```toml\n(.*?)```", page, re.DOTALL)[0])
    items = tmp_path / f"items{suffix}"
    assert cli("generate", path, "--paired", "--copies", 5, "-o", items).status == 0

    def solver(prompt):
        count, price, paid = map(Fraction, re.findall(r"\d+(?:\.\d+)?", prompt))
        return float(paid - count * price)

    scorecheck.run(items=items, model=solver, store=store, **ONCE)
    responses = scorecheck.load(store).responses
    assert responses["score"].to_list() == [1] * 6
    assert responses["generated"].to_list() == [None, *["true"] * 5]
    assert responses["regenerated_from"].to_list() == [None, *["pens"] * 5]


def test_the_drop_of_a_model_that_knows_only_the_originals(cli, tmp_path, store):
    published = made(family="logic", size=30, seed=1)
    paired = made(family="logic", originals=published, copies=2, seed=1)
    keys = {item["question"]: item["gold"] for item in paired}
    seen = {item["question"] for item in published}
    assert len(keys) == 90
    models = {
        "leaky": lambda prompt, item: keys[item["question"]] if item["question"] in seen else "A",
        "guessing": lambda prompt: "A",
    }
    scorecheck.run(items=paired, model=models, store=store, **ONCE)
    result = scorecheck.Result.from_json(cli("contamination", "probe", store, "--format=json").out)
    leaky, guessing = (row(result, "drops", model=name) for name in models)
    lucky = sum(item["gold"] == "A" for item in paired if item["generated"]) / 60
    assert (leaky["finding"], leaky["n"]) == ("evidence", 30)
    assert leaky["estimate"] == pytest.approx(1 - lucky)
    assert guessing["finding"] == "no evidence"
    assert 0 < guessing["detectable"] < 1
    assert {"memorised", "harder_copies"} <= codes(result)


def test_wrong_options_are_distinct_and_the_key_follows_the_shuffle(tmp_path):
    path = template(tmp_path, 'wrong = ["a * b", "b / a"]\nconstraints = "b < 30"')
    for item in made(path, size=40):
        a, b = map(int, re.findall(r"\d+", item["question"]))
        choices = json.loads(item["choices"])
        assert b < 30
        assert sorted(map(Fraction, choices)) == sorted({a + b, a * b, Fraction(b, a)})
        assert choices["ABC".index(item["gold"])] == str(a + b)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0.1 + 0.2 == 0.3", True),
        ("-2^2 + 7 // 2 * (7 % 4)", 5),
        ("round(2.5) + round(-0.125, 2)", Fraction("2.87")),
        ("'x^y' if 1 < 2 < 2 or not whole(1 / 2) else 1 / 0", "x^y"),
        ("lcm(4, 6) + gcd(4, 6) + max(1, 2, 3)", 17),
    ],
)
def test_formulas(text, value):
    assert Formula(text)({}) == value


@pytest.mark.parametrize(
    "text",
    ["9^9^9", "2^0.5", "round(1, 10^9)", "'a' * 10^9", "9^900 * 9^900", "1e999", "open('f')",
     "a.real", "[1][0]", "1 << 9", "(lambda: 1)()", "min()", "1 if 1 else 2", "1 +"],
)  # fmt: skip
def test_what_formulas_refuse(text):
    with pytest.raises(FormulaError):
        Formula(text)({})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"more": 'constraints = ["a > 0", "a > 9"]'}, "'a > 9' does not hold"),
        ({"answer": "a / (b - b)"}, "divides by zero"),
        ({"answer": "a + c"}, "uses 'c'"),
        ({"answer": "9^9^(8 + a)"}, "too large"),
        ({"question": "{a}?"}, "depends on b"),
        ({"question": "{a} {b.real}"}, "no variable"),
        ({"question": "{a} {b:999999999}"}, "format for b"),
        ({"b": "[1, 2]"}, "run out of new questions"),
        ({"b": "{ min = 5, max = 1 }"}, "fewer than two"),
        ({"more": "constraint = []"}, "Did you mean 'constraints'"),
        ({"more": "original = { a = 1, b = 2, answer = 4 }"}, "the template gives 3"),
        ({"more": "= 1"}, "line 5"),
    ],
)
def test_a_faulty_template_is_named_and_nothing_is_written(
    cli, tmp_path, monkeypatch, change, message
):
    monkeypatch.setattr(templates, "MOST_DRAWS", 200)
    done = cli("generate", template(tmp_path, **change), "-o", tmp_path / "out.csv")
    assert (done.status, message in done.err) == (2, True), done.err
    assert not (tmp_path / "out.csv").exists()


def test_a_later_format_and_an_output_over_the_originals_are_refused(cli, tmp_path):
    assert "Upgrade" in cli("generate", write(tmp_path / "t.toml", "format = 2")).err
    assert cli("generate", "--size", 3, "-o", path := tmp_path / "a.csv").status == 0
    assert "is an input" in cli("generate", "--originals", path, "-o", path).err
