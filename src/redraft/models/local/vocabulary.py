"""A byte-level BPE tokenizer and its chat template, in the form that GGUF stores."""

from dataclasses import dataclass
from typing import Any

import gguf

Json = dict[str, Any]

# llama.cpp knows each way of splitting text by a name, and cannot be given another.
LLAMA_3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_SPLITTERS = {("Digits", "ByteLevel"): "smollm", ("ByteLevel",): "gpt-2", (LLAMA_3_PATTERN, "ByteLevel"): "llama-bpe"}


class Unconvertible(ValueError):
    """The model has a trait that the conversion would lose."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Unconvertible(otherwise)


@dataclass(frozen=True)
class Vocabulary:
    splitter: str
    tokens: list[str]
    kinds: list[gguf.TokenType]
    merges: list[str]
    start: int | None
    end: int
    chat_template: str

    @classmethod
    def read(cls, tokenizer: Json, settings: Json, size: int) -> "Vocabulary":
        """From the contents of tokenizer.json and tokenizer_config.json, padded to the model's size."""
        splitter = _splitter(tokenizer)
        added = {token["id"]: token for token in tokenizer["added_tokens"]}
        ids = tokenizer["model"]["vocab"] | {token["content"]: id_ for id_, token in added.items()}
        texts = {id_: text for text, id_ in ids.items()}
        require(max(texts) < size, "its tokenizer has more tokens than its weights")
        require(isinstance(settings.get("chat_template"), str), "it has no chat template")
        return cls(
            splitter=splitter,
            tokens=[texts.get(id_, f"[PAD{id_}]") for id_ in range(size)],
            kinds=[_kind(added.get(id_)) if id_ in texts else gguf.TokenType.UNUSED for id_ in range(size)],
            merges=[m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]],
            start=ids.get(_text(settings.get("bos_token"))),
            end=ids[_text(settings["eos_token"])],
            chat_template=settings["chat_template"],
        )

    def write(self, writer: gguf.GGUFWriter) -> None:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(self.splitter)
        writer.add_token_list(self.tokens)
        writer.add_token_types(self.kinds)
        writer.add_token_merges(self.merges)
        writer.add_bos_token_id(self.end if self.start is None else self.start)
        writer.add_eos_token_id(self.end)
        # A chat template writes the start token itself, where the model wants one.
        writer.add_add_bos_token(False)
        writer.add_chat_template(self.chat_template)


def _splitter(tokenizer: Json) -> str:
    model, splitting = tokenizer["model"], tokenizer.get("pre_tokenizer") or {"type": None}
    steps = splitting.get("pretokenizers", [splitting])
    name = _SPLITTERS.get(tuple(step.get("pattern", {}).get("Regex", step["type"]) for step in steps), "")
    llama_3 = name == "llama-bpe"
    extras = ("byte_fallback", "continuing_subword_prefix", "end_of_word_suffix")
    require(
        name
        and model["type"] == "BPE"
        and not any(model.get(extra) for extra in extras)
        and not tokenizer.get("normalizer")
        and bool(model.get("ignore_merges")) == llama_3
        and steps[-1].get("use_regex", True) != llama_3
        and all(step.get("individual_digits", True) for step in steps)
        and not any(step.get("add_prefix_space") for step in steps)
        and not any(t.get("lstrip") or t.get("rstrip") for t in tokenizer["added_tokens"]),
        "its tokenizer is not the byte-level BPE of Llama 3, SmolLM or GPT-2",
    )
    return name


def _kind(added: Json | None) -> gguf.TokenType:
    if added is None:
        return gguf.TokenType.NORMAL
    return gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED


def _text(token: str | Json | None) -> str | None:
    return token["content"] if isinstance(token, dict) else token
