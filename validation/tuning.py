"""Fine-tuning a small real model on one text. A dose is a number of passes over it."""

import numpy as np
from simulate import SEED

WINDOW, BATCH, RATE = 128, 2, 1e-4


def checkpoints(name, text, doses, folder):
    """Yields each dose once its weights are in the folder. The embeddings are frozen, for speed."""
    import torch
    import transformers

    torch.manual_seed(SEED)
    rng = np.random.default_rng([SEED, 1])
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    for part in (model.get_input_embeddings(), model.get_output_embeddings()):
        part.requires_grad_(False)
    trained = [each for each in model.parameters() if each.requires_grad]
    optimiser = torch.optim.AdamW(trained, RATE, fused=True)
    tokens = torch.tensor(tokenizer(text)["input_ids"])
    for dose in range(doses[-1] + 1):
        if dose:  # windows are cut anew on each pass, and wrap around to be whole
            starts = rng.permutation(np.arange(0, len(tokens), WINDOW)) + rng.integers(WINDOW)
            windows = tokens[(starts[:, None] + np.arange(WINDOW)) % len(tokens)]
            for batch in windows.split(BATCH):
                model(input_ids=batch, labels=batch).loss.backward()
                torch.nn.utils.clip_grad_norm_(trained, 1.0)
                optimiser.step()
                optimiser.zero_grad()
        if dose in doses:
            model.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
            yield dose
