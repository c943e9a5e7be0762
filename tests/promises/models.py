"""Simulated models and judges. A saved store holds the hash of their source: do not edit them."""

import re


def _number(prompt):
    return int(re.findall(r"What is (\d+) plus", str(prompt))[-1])


def able(prompt):
    n = _number(prompt)
    return f"So {n} + 7 = {n + 7 + (n % 4 == 0)}.\nAnswer: {n + 7 + (n % 5 == 3)}"


def weak(prompt):
    n = _number(prompt)
    return "I cannot say." if n == 2 else f"Answer: {n + 7 + n % 2}"


def judge(prompt):
    if "first_answer" in prompt:
        return f"Verdict: {'FIRST' if _number(prompt) % 3 else 'SECOND'}"
    return f"Verdict: {'PASS' if _number(prompt) % 3 else 'FAIL'}"


def parrot(prompt):
    return "and so on, and so on"


def oracle(case):
    return int(case["item"]) < 6
