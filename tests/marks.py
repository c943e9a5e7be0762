"""A tiny model with words for tokens, and simulated texts with a watermark of known strength."""

import numpy as np
import tokenizers
import torch
import transformers

KEY, SIZE = 918273645, 403  # a quarter of this vocabulary is no whole number
WORDS = ["<s>", *(f"w{number}" for number in range(1, 400))]


def save_model(folder):
    words = tokenizers.models.WordLevel({word: i for i, word in enumerate(WORDS)}, "w1")
    inner = tokenizers.Tokenizer(words)
    inner.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=inner, bos_token="<s>")
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=SIZE, hidden_size=16, num_hidden_layers=1, num_attention_heads=2,
        intermediate_size=16, initializer_range=0.3, bos_token_id=0, eos_token_id=None,
    )  # fmt: skip
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    return folder


def green_words(key=KEY):
    """For each word, the green ones that may follow it, as transformers has them."""
    lists = transformers.WatermarkingConfig(hashing_key=key).construct_processor(SIZE, "cpu")
    found = (lists._get_greenlist_ids(torch.tensor([token])).numpy() for token in range(400))
    return [own[(own > 0) & (own < 400)] for own in found]


def simulated(green, forced, length, seed):
    """A share ``forced`` of the words are made green; the rest are green by chance."""
    rng, tokens = np.random.default_rng(seed), [1 + seed % 399]
    for _ in range(length):
        own = green[tokens[-1]]
        tokens.append(rng.choice(own) if rng.random() < forced else rng.integers(1, 400))
    return " ".join(WORDS[token] for token in tokens)
