"""Turns flags into models, and tells the user before anything is downloaded."""

import os
from dataclasses import replace

from redraft.cli.console import can_ask, confirm, say
from redraft.cli.flags import CheckFlags
from redraft.models import local
from redraft.models.model import Model, split_name

_CHOICES = {"OPENAI_API_KEY": "openai:gpt-5.4-mini", "ANTHROPIC_API_KEY": "anthropic:claude-haiku-4-5"}


def worker_from(flags: CheckFlags) -> Model:
    if flags.model is None and flags.base_url:
        raise ValueError("--base-url needs --model openai:NAME, with the model's name on that server.")
    return Model(
        "local" if flags.model is None else flags.model,
        base_url=flags.base_url,
        temperature=flags.temperature,
        seed=flags.seed,
        max_tokens=flags.max_tokens,
        timeout=flags.timeout,
        price=_price(flags.price),
    )


def judge_from(flags: CheckFlags) -> Model | None:
    if flags.judge_model is None:
        return None
    if flags.model is None:
        return replace(worker_from(replace(flags, model=flags.judge_model)), temperature=None)
    worker = worker_from(flags)
    # An address and a price given for one provider say nothing about another.
    same_provider = split_name(flags.judge_model)[0] == split_name(worker.name)[0]
    base_url, price = (worker.base_url, worker.price) if same_provider else (None, None)
    return replace(worker, name=flags.judge_model, base_url=base_url, price=price, temperature=None)


def announce(*models: Model | None, by_default: bool) -> None:
    if by_default:
        choices = [f"--model {name}" for variable, name in _CHOICES.items() if os.environ.get(variable)]
        others = f" Your keys also allow {' or '.join(choices)}." if choices else " Choose another with --model."
        say(f"No model is set, so this uses the embedded one (local), which is free and weak.{others}")
    for name in {model.name for model in models if model and split_name(model.name)[0] == "local"}:
        if download := local.pending_download(name):
            if by_default and can_ask() and not confirm(f"Download {download}?"):
                raise ValueError("Nothing was downloaded. Choose a model with --model.")
            local.serve(name)  # Now, so that its progress bar has the terminal to itself.


def _price(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        for_input, for_output = (float(part.strip().lstrip("$")) for part in text.split(","))
    except ValueError:
        raise ValueError(
            f"--price takes IN,OUT in dollars for a million tokens, such as 0.25,2, not {text!r}."
        ) from None
    return for_input, for_output
