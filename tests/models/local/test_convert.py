import json

import gguf
import pytest

from redraft.models import local
from redraft.models.local.convert import Quantization
from redraft.models.local.vocabulary import Unconvertible
from tests.models.local import tiny
from tests.models.local.helpers import converted, post

WEIGHTS = tiny.weights()


@pytest.mark.parametrize(("dtype", "tied"), [("BF16", True), ("F16", False), ("F32", True)])
def test_a_converted_model_predicts_what_its_weights_predict(dtype, tied, tmp_path):
    weights, tokens = tiny.weights(tied), list(range(5, 125, 3))
    files = tiny.repo({"tie_word_embeddings": tied}) | {"model.safetensors": tiny.safetensors(weights, dtype)}
    endpoint = local.serve(f"local:{converted(files, tmp_path, Quantization.F16)}")
    reply = post(endpoint, "/completion", prompt=tokens, n_predict=1, n_probs=20, grammar='root ::= "x"')
    likeliest = reply["completion_probabilities"][0]["top_logprobs"]
    expected = tiny.next_token_logprobs(weights, tokens)[[token["id"] for token in likeliest]]
    assert len(likeliest) == 20
    assert [token["logprob"] for token in likeliest] == pytest.approx(expected, abs=0.03)


def test_shards_and_newer_config_files_give_the_same_model(tiny_gguf, tmp_path):
    files = tiny.repo(
        {"rope_theta": None, "rope_parameters": {"rope_type": "default", "rope_theta": tiny.ROPE_BASE}},
        settings={"chat_template": None},
    )
    files["chat_template.jinja"] = json.loads(tiny.repo()["tokenizer_config.json"])["chat_template"].encode()
    files["model.safetensors"] = tiny.safetensors(dict(list(WEIGHTS.items())[:7]))
    files["model-2.safetensors"] = tiny.safetensors(dict(list(WEIGHTS.items())[7:]))
    (tmp_path / "new").mkdir()
    assert converted(files, tmp_path / "new").read_bytes() == tiny_gguf.read_bytes()


@pytest.mark.parametrize(
    ("tokenizer", "pieces"), [({}, ["ab", "1", "2"]), ({"pre_tokenizer": tiny.BYTE_LEVEL}, ["ab", "12"])]
)
def test_digits_are_split_only_where_the_tokenizer_splits_them(tokenizer, pieces, tmp_path):
    endpoint = local.serve(f"local:{converted(tiny.repo(tokenizer=tokenizer), tmp_path)}")
    assert post(endpoint, "/tokenize", content="ab12")["tokens"] == [tiny.TOKENS.index(p) for p in pieces]


def test_smollm3_is_converted_with_its_own_architecture_and_tokenizer(tmp_path):
    model = converted(tiny.smollm3(), tmp_path)
    assert gguf.GGUFReader(model).fields["general.architecture"].contents() == "smollm3"
    tokens = post(local.serve(f"local:{model}"), "/tokenize", content="1212")["tokens"]
    assert tokens == [tiny.TOKENS.index(piece) for piece in ("12", "1", "2")]  # At most three digits go together.


def with_weights(data):
    return tiny.repo() | {"model.safetensors": data}


REFUSED = {
    "its type is qwen2": tiny.repo({"model_type": "qwen2"}),
    "every fourth layer": tiny.repo({"model_type": "smollm3", "no_rope_layers": [0, 1]}),
    "scales its RoPE": tiny.repo({"rope_scaling": {"rope_type": "llama3"}}),
    "part of each head": tiny.repo({"partial_rotary_factor": 0.5}),
    "not SiLU": tiny.repo({"hidden_act": "gelu"}),
    "attention_bias": tiny.repo({"attention_bias": True}),
    "quantization_config": tiny.repo({"quantization_config": {"bits": 4}}),
    "no lm_head.weight": tiny.repo({"tie_word_embeddings": False}),
    "gate_proj.weight of shape": tiny.repo({"intermediate_size": 128}),
    "a Llama model has no model.layers.1": tiny.repo({"num_hidden_layers": 1}),
    "more tokens than": tiny.repo({"vocab_size": 100}),
    "byte-level BPE": tiny.repo(tokenizer={"pre_tokenizer": {"type": "Metaspace"}}),
    "tokenizer is not": tiny.repo(tokenizer={"normalizer": {"type": "NFC"}}),
    "SmolLM or GPT-2": tiny.repo(tokenizer={"pre_tokenizer": tiny.BYTE_LEVEL | {"add_prefix_space": True}}),
    "no chat template": tiny.repo(settings={"chat_template": None}),
    "weights are I8": with_weights(tiny.safetensors(WEIGHTS, "I8")),
    "damaged": with_weights(tiny.safetensors(WEIGHTS)[:-100]),
    "unknown form": tiny.repo() | {"config.json": b"[1"},
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_would_be_converted_wrongly_is_refused(reason, tmp_path):
    with pytest.raises(Unconvertible, match=reason):
        converted(REFUSED[reason], tmp_path)
