"""The OpenAI client against llama-server and transformers serve, each with a real small model."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import need
from helpers import ONCE, caveat, stored
from programs import installed, serving
from servers import choices, sums

import scorecheck

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TENSORS = {
    "embed_tokens": "token_embd",
    "norm": "output_norm",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.o_proj": "attn_output",
    **{f"self_attn.{part}_proj": f"attn_{part}" for part in "qkv"},
    **{f"mlp.{part}_proj": f"ffn_{part}" for part in ("gate", "up", "down")},
}


def write_gguf(folder, path):
    """A Llama-layout model in float32, so that llama.cpp's numbers can be set against ours."""
    import gguf
    from safetensors.torch import load_file

    config, tokens, extras = (
        json.loads((folder / f"{name}.json").read_text())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    writer, heads = gguf.GGUFWriter(path, "llama"), config["num_attention_heads"]
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    vocabulary = sorted(tokens["model"]["vocab"], key=tokens["model"]["vocab"].get)
    special = {each["content"] for each in tokens["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(vocabulary)
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in vocabulary])
    merges = tokens["model"]["merges"]
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(extras["chat_template"])
    half = config["hidden_size"] // heads // 2
    for name, tensor in load_file(folder / "model.safetensors").items():
        parts, values = name.split(".")[1:-1], tensor.float().numpy()
        block, part = (f"blk.{parts[1]}.", parts[2:]) if parts[0] == "layers" else ("", parts)
        if part[-1] in ("q_proj", "k_proj"):  # llama.cpp rotates neighbours, not halves
            by_head = values.reshape(-1, 2, half, values.shape[1])
            values = by_head.swapaxes(1, 2).reshape(values.shape)
        writer.add_tensor(f"{block}{TENSORS['.'.join(part)]}.weight", values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def results(store, column):
    return [v for (v,) in stored(store, f"SELECT {column} FROM results ORDER BY item, variant")]


def same_replies(server, local, tmp_path):
    how = {"items": sums(3), "max_tokens": 6, **ONCE}
    result = scorecheck.run(**how, **server, store=tmp_path / "served")
    scorecheck.run(**how, model=local, store=tmp_path / "local")
    for column in ("output", "tokens"):
        assert results(tmp_path / "served", column) == results(tmp_path / "local", column)
    assert caveat(result, "truncated").count


def refusal(server, rule, store):
    with pytest.raises(scorecheck.UsageError) as raised:
        scorecheck.run(items=choices(8), rule=rule, store=store, **server)
    assert stored(store, "SELECT count(*) FROM failures") == [(1,)]
    assert stored(store, "SELECT count(*) FROM replies") == [(0,)]
    return str(raised.value)


def test_llama_server(pretrained, tmp_path):
    need(program := shutil.which("llama-server"), "llama-server is not on the PATH")
    folder, weights = Path(pretrained(MODEL)), tmp_path / "model.gguf"
    write_gguf(folder, weights)
    with serving(program, "-m", weights, "-c", 1024, "-np", 2, "-t", 1, "--offline") as url:
        weights.unlink()
        server, local = {"model": "openai:smol", "base_url": url}, f"hf:{folder}"
        same_replies(server, local, tmp_path)

        how = {"items": choices(3), "template": "question", "rule": "letter", "chat": False}
        scorecheck.run(**how, **server, store=tmp_path / "a")
        scorecheck.run(**how, model=local, store=tmp_path / "b")
        theirs, ours = (
            [
                value
                for text in results(tmp_path / n, "choice_logprobs")
                for value in json.loads(text)
            ]
            for n in "ab"
        )
        assert theirs == pytest.approx(ours, abs=0.05)  # its cache holds half precision

        assert "would work are letter, strict and lenient" in refusal(
            server, "text", tmp_path / "c"
        )

        items = [*sums(1), {"item": "long", "question": "word " * 2000, "gold": 1}]
        scorecheck.run(items=items, max_tokens=2, **ONCE, **server, store=tmp_path / "d")
        assert stored(tmp_path / "d", "SELECT kind FROM failures") == [("too_long",)]


def test_transformers_serve(pretrained, tmp_path, monkeypatch):
    folder = pretrained(MODEL)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # for the server, which has the folder
    with serving(installed("transformers"), "serve", folder, "--dtype", "float32") as url:
        server = {"model": f"openai:{folder}", "base_url": url}
        same_replies(server, f"hf:{folder}", tmp_path)
        for rule in ("letter", "text"):
            assert "would work are strict and lenient" in refusal(server, rule, tmp_path / rule)
