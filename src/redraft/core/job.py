"""The parts that the engine works with. A job is immutable, and serves any number of runs."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from redraft.core.check import Check
from redraft.core.checking import prepare_checks
from redraft.core.limits import Limits
from redraft.core.prompts.brief import Brief, Messages, Prompts
from redraft.core.records.attempt import Attempt
from redraft.core.records.messages import Tool
from redraft.core.steps.budget import Budget
from redraft.core.steps.calls import Responder
from redraft.core.steps.run import Run
from redraft.core.strategies import Strategy, adaptive

Reflector = Callable[[Run, Brief, Attempt, Sequence[str]], Awaitable[str]]


@dataclass(frozen=True, kw_only=True)
class Job:
    worker: Responder
    judge: Responder
    checks: tuple[Check, ...]
    reviser: Responder | Callable[[str, list[str]], Any] | None = None
    instructions: str = ""
    tools: tuple[Tool, ...] = ()
    strategy: Strategy = adaptive
    limits: Limits = field(default_factory=Limits)
    budget: Budget | None = None
    prompts: Prompts = field(default_factory=Prompts)
    planning: bool = False
    # The rest exist for facades, whose documents promise what the native loop does not.
    reflector: Reflector | None = None
    """Writes the note on an attempt, in place of one call with the `reflect` prompt."""
    recheck_repeats: bool = False
    check_last: bool = True
    """If false, a draft at the attempt limit is returned unchecked."""

    def prepare(self, budget: Budget) -> None:
        """Raises for anything that is known to fail, before any call."""
        prepare_checks(self.checks, self.judge, budget)
        for model in (self.worker, self.reviser):
            if isinstance(model, Responder):
                model.prepare(budget)


@dataclass(frozen=True)
class RunInput:
    """What one run is given."""

    task: str
    history: Messages = ()
    draft: str | None = None
    objections: Mapping[str, str] = field(default_factory=dict)
    """Drafts that a person turned down, each with their note."""


def brief_for(start: RunInput, checks: Sequence[Check], instructions: str = "") -> Brief:
    stated = [line for check in checks for line in check.requirements()]
    return Brief(
        start.task,
        instructions,
        start.history,
        # A person's note holds for every later draft, whichever one that is revised from.
        requirements=tuple(dict.fromkeys([*stated, *start.objections.values()])),
        sources=tuple(dict.fromkeys(check.sources for check in checks if check.sources)),
    )
