"""An audit of 2,000 small CSV files: 20 models by 100 benchmarks, with 50 simulated items each.

Folders and files name the models and benchmarks, or else columns do. The time is of the processor.
"""

import os
import random
import tempfile
from pathlib import Path

from measure import command, program, report, time_taken

MODELS, BENCHMARKS, ITEMS = 20, 100, 50
DOCUMENTED = {"named by their paths": 10, "with a model column": 10}


def write(folder, with_columns):
    rng = random.Random(2026)
    for model in range(MODELS):
        (own := folder / f"model{model}").mkdir()
        for benchmark in range(BENCHMARKS):
            lines = ["model,benchmark,item,score" if with_columns else "item,score"]
            names = f"model{model},bench{benchmark}," if with_columns else ""
            for item in range(ITEMS):
                lines.append(f"{names}b{benchmark}q{item},{int(rng.random() < 0.4 + model / 50)}")
            (own / f"bench{benchmark}.csv").write_text("\n".join(lines) + "\n")


def rows():
    for layout, documented in DOCUMENTED.items():
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder), "column" in layout)
            before = sum(os.times()[2:4])
            command(program("scorecheck"), "audit", folder)()
            yield time_taken(f"2,000 files, {layout}", sum(os.times()[2:4]) - before, documented)


if __name__ == "__main__":
    report(rows())
