"""Fill in a CSV sheet of the guides as a faultless reviewer would: python reviewer.py SHEET"""

import csv
import re
import sys
from pathlib import Path


def labels(row: dict[str, str]) -> dict[str, str]:
    if "output" in row:  # a sheet from `adjudicate`
        return {"label": "pass" if "right" in row["output"] else "fail"}
    question = row["question"]
    a, b = map(int, re.findall(r"\d+", question))
    truth = a + b if "plus" in question else a - b if "minus" in question else a * b
    (key,) = re.findall(rf"^([A-D])\. {truth}$", row["options"], re.MULTILINE)
    label = next(name for name in row if name.startswith("label"))
    return {label: "ok"} if key == row["gold"] else {label: "wrong_key", "corrected_answer": key}


if __name__ == "__main__":
    sheet = Path(sys.argv[1])
    with sheet.open(newline="", encoding="utf-8-sig") as file:
        rows = [row | labels(row) for row in csv.DictReader(file)]
    with sheet.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
