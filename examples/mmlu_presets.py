"""The three MMLU implementations on three small models: which verdicts survive?

    python examples/mmlu_presets.py TEST DEV STORE [ITEMS]

TEST and DEV are MMLU's test and development sets, as tables or as hf:cais/mmlu:all:test and
hf:cais/mmlu:all:dev. It runs a seeded sample of ITEMS questions (200), and resumes if stopped.
"""

import sys

import scorecheck

MODELS = [
    "HuggingFaceTB/SmolLM2-135M",
    "HuggingFaceTB/SmolLM2-360M-Instruct",
    "EleutherAI/pythia-70m",
]

if __name__ == "__main__":
    test, dev, store, *count = sys.argv[1:]
    scorecheck.run(
        items=test,
        examples=dev,
        model=[f"hf:{name}" for name in MODELS],
        preset="mmlu",
        shuffle=True,
        limit=int(count[0]) if count else 200,
        store=store,
    )
    print(scorecheck.stability(store).render(details=True))
