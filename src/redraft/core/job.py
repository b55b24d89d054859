"""The parts that the engine works with. A job is immutable, and serves any number of runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from redraft.core.check import Check
from redraft.core.form import Form
from redraft.core.limits import Limits
from redraft.core.prompts.brief import Brief, Messages, Prompts
from redraft.core.records.messages import Request, Tool
from redraft.core.steps.budget import Budget
from redraft.core.steps.calls import Responder
from redraft.core.strategies import Move, Strategy, adaptive


@dataclass(frozen=True, kw_only=True)
class Job:
    worker: Responder
    judge: Responder
    checks: tuple[Check, ...]
    form: Form
    reviser: Responder | Callable[[str, list[str]], Any] | None = None
    instructions: str = ""
    tools: tuple[Tool, ...] = ()
    strategy: Strategy = adaptive
    limits: Limits = field(default_factory=Limits)
    budget: Budget | None = None
    prompts: Prompts = field(default_factory=Prompts)
    planning: bool = False

    def request(self, brief: Brief, move: Move, notes: Sequence[str] = (), sample: int = 0) -> Request:
        return Request(self.prompts.write(brief, move, notes), self.form.schema, self.tools, sample=sample)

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


def prepare_checks(checks: Sequence[Check], judge: Responder | None, budget: Budget) -> None:
    for check in checks:
        check.prepare()
        if check.judged and not check.last:
            if (responder := check.judge or judge) is None:
                raise ValueError(f'The check {check.name} needs a model to judge it. Pass one, as in judge="local".')
            responder.prepare(budget)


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
