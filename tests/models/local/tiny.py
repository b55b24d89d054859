"""A Llama model of a few hundred kilobytes with random weights, as a hub repo would hold it."""

import json

import numpy as np

from redraft.models.local.vocabulary import LLAMA_3_PATTERN

WIDTH, INNER, HEADS, KV_HEADS, HEAD, LAYERS, CONTEXT, ROPE_BASE = 64, 96, 4, 2, 32, 2, 512, 500.0
BYTES = [*range(33, 127), *range(161, 173), *range(174, 256), *range(256, 324)]
TOKENS = ["<|im_start|>", "<|im_end|>", *map(chr, BYTES), "ab", "12"]
VOCABULARY = len(TOKENS) + 4
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
DIGITS = {"type": "Digits", "individual_digits": True}


def weights(tied=True):
    random = np.random.default_rng(0)
    shapes = {"model.embed_tokens": (VOCABULARY, WIDTH), "model.norm": (WIDTH,)}
    if not tied:
        shapes["lm_head"] = (VOCABULARY, WIDTH)
    for n in range(LAYERS):
        shapes |= {
            f"model.layers.{n}.input_layernorm": (WIDTH,),
            f"model.layers.{n}.post_attention_layernorm": (WIDTH,),
            f"model.layers.{n}.self_attn.q_proj": (HEADS * HEAD, WIDTH),
            f"model.layers.{n}.self_attn.k_proj": (KV_HEADS * HEAD, WIDTH),
            f"model.layers.{n}.self_attn.v_proj": (KV_HEADS * HEAD, WIDTH),
            f"model.layers.{n}.self_attn.o_proj": (WIDTH, HEADS * HEAD),
            f"model.layers.{n}.mlp.gate_proj": (INNER, WIDTH),
            f"model.layers.{n}.mlp.up_proj": (INNER, WIDTH),
            f"model.layers.{n}.mlp.down_proj": (WIDTH, INNER),
        }
    # Sixty-fourths of this size are exact in every float type.
    return {
        f"{name}.weight": (random.integers(-16, 17, shape) / 64 + (len(shape) == 1)).astype(np.float32)
        for name, shape in shapes.items()
    }


def safetensors(tensors, dtype="BF16"):
    header, body = {}, b""
    for name, values in tensors.items():
        if dtype == "BF16":
            data = (values.view(np.uint32) >> 16).astype("<u2").tobytes()
        else:
            data = values.astype({"F32": "<f4", "F16": "<f2", "I8": "i1"}[dtype]).tobytes()
        offsets = [len(body), len(body) + len(data)]
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": offsets}
        body += data
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + body


def repo(config=None, tokenizer=None, settings=None):
    """File contents by name. Each argument overrides members of one JSON file."""
    documents = {
        "config.json": {
            "model_type": "llama",
            "hidden_size": WIDTH,
            "intermediate_size": INNER,
            "num_attention_heads": HEADS,
            "num_key_value_heads": KV_HEADS,
            "head_dim": HEAD,
            "num_hidden_layers": LAYERS,
            "max_position_embeddings": CONTEXT,
            "rms_norm_eps": 1e-5,
            "rope_theta": ROPE_BASE,
            "tie_word_embeddings": True,
            "vocab_size": VOCABULARY,
            **(config or {}),
        },
        "tokenizer.json": {
            "added_tokens": [{"id": n, "content": TOKENS[n], "special": True} for n in (0, 1)],
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": [DIGITS, BYTE_LEVEL]},
            "model": {
                "type": "BPE",
                "vocab": {token: n for n, token in enumerate(TOKENS)},
                "merges": [["a", "b"], "1 2"],
            },
            **(tokenizer or {}),
        },
        "tokenizer_config.json": {
            "bos_token": "<|im_start|>",
            "eos_token": {"content": "<|im_end|>"},
            "chat_template": "{% for m in messages %}<|im_start|>{{ m.content }}<|im_end|>{% endfor %}",
            **(settings or {}),
        },
    }
    files = {name: json.dumps(document).encode() for name, document in documents.items()}
    return files | {"model.safetensors": safetensors(weights())}


def smollm3():
    digits_by_threes = {"type": "Split", "pattern": {"Regex": LLAMA_3_PATTERN}, "behavior": "Isolated"}
    tokenizer = json.loads(repo()["tokenizer.json"])
    tokenizer["pre_tokenizer"]["pretokenizers"] = [digits_by_threes, BYTE_LEVEL | {"use_regex": False}]
    tokenizer["model"]["ignore_merges"] = True
    return repo({"model_type": "smollm3", "no_rope_layers": [1] * LAYERS}, tokenizer)


def next_token_logprobs(tensors, tokens):
    """The Llama forward pass, on the weights as Transformers lays them out."""
    count = len(tokens)
    angles = np.outer(np.arange(count), ROPE_BASE ** (-np.arange(0, HEAD, 2) / HEAD))
    angles = np.concatenate([angles, angles], axis=-1)

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * tensors[f"{name}.weight"]

    def project(x, name):
        return x @ tensors[f"{name}.weight"].T

    def heads(x):
        split = x.reshape(count, -1, HEAD).swapaxes(0, 1)
        return np.repeat(split, HEADS // len(split), axis=0)

    def rotate(x):
        turned = np.concatenate([-x[..., HEAD // 2 :], x[..., : HEAD // 2]], axis=-1)
        return x * np.cos(angles) + turned * np.sin(angles)

    x = tensors["model.embed_tokens.weight"][tokens].astype(np.float64)
    for layer in (f"model.layers.{n}" for n in range(LAYERS)):
        h = norm(x, f"{layer}.input_layernorm")
        q, k, v = (heads(project(h, f"{layer}.self_attn.{part}_proj")) for part in "qkv")
        scores = np.tril(np.exp(rotate(q) @ rotate(k).swapaxes(1, 2) / np.sqrt(HEAD)))
        mixed = (scores / scores.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(count, -1)
        x = x + project(mixed, f"{layer}.self_attn.o_proj")
        h = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = project(h, f"{layer}.mlp.gate_proj"), project(h, f"{layer}.mlp.up_proj")
        x = x + project(gate / (1 + np.exp(-gate)) * up, f"{layer}.mlp.down_proj")
    logits = project(norm(x, "model.norm")[-1], "lm_head" if "lm_head.weight" in tensors else "model.embed_tokens")
    return logits - np.log(np.exp(logits).sum())
