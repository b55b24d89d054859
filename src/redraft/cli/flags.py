"""The flags that commands share. Each can also be a `REDRAFT_*` variable or a key in `redraft.toml`."""

import itertools
from dataclasses import dataclass, fields
from typing import Annotated

from cyclopts import Group, Parameter

_CHECKS = Group("Checks", sort_key=1)
_MODEL = Group("Model", sort_key=2)
_LOOP = Group("Loop", sort_key=3)


def _check(help: str) -> Parameter:
    return Parameter(group=_CHECKS, help=help, allow_leading_hyphen=True)


def _model(help: str) -> Parameter:
    return Parameter(group=_MODEL, help=help)


def _loop(help: str) -> Parameter:
    return Parameter(group=_LOOP, help=help)


Json = Annotated[bool, Parameter(help="Print JSON.")]
Quiet = Annotated[bool, Parameter(name=["--quiet", "-q"], help="Show no progress.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class CheckFlags:
    contains: Annotated[list[str] | None, _check("The draft holds this text. Repeatable.")] = None
    excludes: Annotated[list[str] | None, _check("The draft does not hold this text. Repeatable.")] = None
    regex: Annotated[list[str] | None, _check("This pattern matches somewhere. Repeatable.")] = None
    min_words: Annotated[str | None, _check("At least this many words.")] = None
    max_words: Annotated[str | None, _check("At most this many words.")] = None
    schema: Annotated[str | None, _check("The draft is JSON that fits this JSON Schema file.")] = None
    sql: Annotated[str | None, _check("The draft is a query that runs on this SQLite file.")] = None
    asserts: Annotated[list[str] | None, _check("The draft is Python that passes these asserts. Repeatable.")] = None
    pytest: Annotated[str | None, _check("The draft is the module that these tests import.")] = None
    command: Annotated[list[str] | None, _check("'PROGRAM {file}' exits with 0 on the draft. Repeatable.")] = None
    lint: Annotated[bool | None, _check("The draft is Python that ruff accepts.")] = None
    cite: Annotated[str | None, _check("The draft cites and quotes the sources in this folder.")] = None
    answer: Annotated[str | None, _check("The draft's final answer equals this.")] = None
    reference: Annotated[str | None, _check("The draft is close to the text in this file.")] = None
    rubric: Annotated[list[str] | None, _check("A sentence that a model judges. Repeatable.")] = None
    check: Annotated[list[str] | None, _check("Your own check, as module:function. Repeatable.")] = None
    module: Annotated[str | None, _check("The draft's module name for --pytest, if the tests leave doubt.")] = None
    suffix: Annotated[str | None, _check("The ending of {file} for --command, such as .rs.")] = None
    no_sandbox: Annotated[bool | None, _check("Run the model's code with no sandbox.")] = None

    model: Annotated[str | None, _model("provider:model, or local (the default).")] = None
    base_url: Annotated[str | None, _model("The address of a compatible server.")] = None
    judge_model: Annotated[str | None, _model("The judge, if it is not --model.")] = None
    max_tokens: Annotated[int | None, _model("The longest reply.")] = None
    temperature: Annotated[float | None, _model("The worker's temperature.")] = None
    seed: Annotated[int | None, _model("A seed for sampling, where the model takes one.")] = None
    timeout: Annotated[float | None, _model("Seconds of silence before a call is given up (120).")] = None
    price: Annotated[str | None, _model("IN,OUT in dollars for a million tokens.")] = None


CHECK_FLAGS = tuple(itertools.takewhile(lambda name: name != "module", (field.name for field in fields(CheckFlags))))
"""The flags that each make a check."""


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class LoopFlags(CheckFlags):
    max_attempts: Annotated[int | None, _loop("The most drafts (4).")] = None
    min_attempts: Annotated[int | None, _loop("The fewest drafts, even after a pass (1).")] = None
    patience: Annotated[int | None, _loop("Stop after this many attempts with no gain.")] = None
    strategy: Annotated[str | None, _loop("adaptive (the default), revise, resample or reflexion.")] = None
    instructions: Annotated[str | None, _loop("The worker's system prompt.")] = None
    prompts: Annotated[str | None, _loop("A folder of prompts to use in place of ours, such as revise.md.")] = None
    budget: Annotated[float | None, _loop("The most to spend, in dollars.")] = None
    lessons: Annotated[str | None, _loop("Use and learn lessons in this scope.")] = None


@Parameter(name="*", group=Group("Batch", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class BatchFlags:
    id_column: Annotated[str | None, Parameter(help="The column of row ids. By default, a row's number.")] = None
    concurrency: Annotated[int | None, Parameter(help="Rows in flight, in all (8).")] = None
    rpm: Annotated[float | None, Parameter(help="The most requests a minute.")] = None
    batch_id: Annotated[str | None, Parameter(help="Name the batch. A new name starts it afresh.")] = None
    ray: Annotated[str | None, Parameter(help="The address of a Ray cluster to run on.")] = None
