"""The flags that name models, and the models that they make."""

import functools
from dataclasses import dataclass, replace
from typing import Annotated

from cyclopts import Group, Parameter

from redraft.models.model import Model, split_name

_model = functools.partial(Parameter, group=Group("Model", sort_key=2))


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ModelFlags:
    model: Annotated[str | None, _model(help="provider:model, or local (the default).")] = None
    base_url: Annotated[str | None, _model(help="The address of a compatible server.")] = None
    judge_model: Annotated[str | None, _model(help="The judge, if it is not --model.")] = None
    max_tokens: Annotated[int | None, _model(help="The longest reply.")] = None
    temperature: Annotated[float | None, _model(help="The worker's temperature.")] = None
    seed: Annotated[int | None, _model(help="A seed for sampling, where the model takes one.")] = None
    thinking: Annotated[str | None, _model(help="How much to reason: off, low, medium or high.")] = None
    timeout: Annotated[float | None, _model(help="Seconds of silence before a call is given up (120).")] = None
    price: Annotated[str | None, _model(help="IN,OUT in dollars for a million tokens.")] = None


def worker_from(flags: ModelFlags) -> Model:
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
        thinking=flags.thinking,
    )


def model_from(name: str, flags: ModelFlags) -> Model:
    """Another model than --model, with the same settings where they apply to it."""
    if flags.model is None:
        return worker_from(replace(flags, model=name))
    worker = worker_from(flags)
    # An address and a price given for one provider say nothing about another.
    same_provider = split_name(name)[0] == split_name(worker.name)[0]
    base_url, price = (worker.base_url, worker.price) if same_provider else (None, None)
    return replace(worker, name=name, base_url=base_url, price=price)


def judge_from(flags: ModelFlags) -> Model | None:
    return None if flags.judge_model is None else model_from(flags.judge_model, replace(flags, temperature=None))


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
