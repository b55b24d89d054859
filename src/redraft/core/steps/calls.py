"""The interface of a model, and the one layer that reserves, retries and journals each call."""

import asyncio
import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from redraft.core.errors import CallFailed, ModelError
from redraft.core.records.messages import OnText, Reply, Request
from redraft.core.records.usage import Usage
from redraft.core.steps.budget import Budget, Spend, is_metered
from redraft.core.steps.run import Run, Step, StepResult

_TRIES = 4
_TRIES_WHEN_RATE_LIMITED = 6
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 120.0


class Responder(ABC):
    """A model, a function or a whole loop."""

    name: str
    takes_tools: bool = False
    takes_edits: bool = False
    """Whether it can be asked for edits to a draft, in place of a whole new one."""

    @abstractmethod
    async def respond(self, run: Run, key: str, role: str, request: Request, *, live: bool = False) -> Reply:
        """With `live`, listeners get the text as it is written."""

    @abstractmethod
    def prepare(self, budget: Budget) -> None:
        """Raise before any call if this cannot work, or cannot be held to the budget."""

    def check_media(self, attachments: Sequence[Any]) -> None:
        """Raise before any call if it cannot be shown those attachments that have no text."""
        if unread := next((each for each in attachments if each.text is None), None):
            raise ValueError(
                f"{self.name} takes only text, and {unread.name} has none. Use a model that reads images and PDFs."
            )

    def plain(self) -> "Responder":
        """The underlying model, without any nested loop or agent. It writes reflections, plans and verdicts."""
        return self


class CallInfo(NamedTuple):
    """What a tracer is told about a call."""

    role: str
    request: Request


class Backend(Responder):
    """A responder that answers each request with one call."""

    max_tokens: int | None = None

    @abstractmethod
    async def send(self, request: Request, on_text: OnText | None) -> Reply:
        """One try. Raises `ModelError`, or `CallFailed` to say more."""

    def most_cost(self, input_tokens: int, output_tokens: int) -> float | None:
        return None

    def prepare(self, budget: Budget) -> None:
        if is_metered(budget):
            raise ValueError(
                f"A dollar or token budget cannot hold {self.name}, which does not report its tokens. "
                "Use Budget(calls=) or Budget(seconds=), or name a model (with --price if it is unknown)."
            )

    def worst_case(self, request: Request, max_tokens: int) -> Spend:
        input_tokens = request.most_input_tokens()
        return Spend(self.most_cost(input_tokens, max_tokens) or 0.0, input_tokens + max_tokens, 1)

    async def respond(self, run: Run, key: str, role: str, request: Request, *, live: bool = False) -> Reply:
        async def on_text(text: str) -> None:
            await run.emit("text", text=text)

        async def work() -> StepResult:
            return await self._retry(run, key, request, on_text if live and run.streaming else None)

        return Reply(**await run.step(key, work, kind="call", name=self.name, role=role, about=CallInfo(role, request)))

    async def _retry(self, run: Run, key: str, request: Request, on_text: OnText | None) -> StepResult:
        tries = 0
        while True:
            try:
                return await self._try(run, key, request, on_text)
            except CallFailed as failure:
                tries += 1
                wait = _wait_after(failure, tries)
                await run.emit("retry", text=f"{failure} Trying again in {wait:.1f} s.")
                if failure.rate_limited:
                    run.limiter.back_off(wait)
                else:
                    await asyncio.sleep(wait)

    async def _try(self, run: Run, key: str, request: Request, on_text: OnText | None) -> StepResult:
        def worst() -> Spend:
            nonlocal request
            if self.max_tokens is None and is_metered(run.ledger.budget):
                affordable = run.ledger.affordable_tokens(lambda tokens: self.worst_case(request, tokens))
                request = replace(request, max_tokens=affordable)
            return self.worst_case(request, request.max_tokens or self.max_tokens or 0)

        hold = await run.ledger.reserve(worst if is_metered(run.ledger.budget) else lambda: Spend(calls=1))
        charge, hold_key = Spend(), None
        try:
            await run.limiter.turn()
            if run.ledger.capped:
                # Journaled first, because a call that is in flight at a crash is billed all the same.
                hold_key = run.prefix + run.first_key(f"{key}/hold")
                run.record(Step(hold_key, "hold", self.name, charge=hold))
            charge = hold
            reply = await self.send(request, on_text)
            if tokens := reply.input_tokens + reply.output_tokens:  # With no count, the worst case stands.
                charge = Spend(reply.cost or 0.0, tokens, 1)
            return StepResult(
                _stored(reply),
                Usage(1, reply.input_tokens, reply.output_tokens, reply.cost, reasoning_tokens=reply.reasoning_tokens),
                charge,
                hold_key,
            )
        except ModelError as error:
            if error.fatal:
                run.limiter.fatal = error
            if isinstance(error, CallFailed) and not error.maybe_billed:
                charge = Spend()
                if hold_key:
                    run.record(Step(hold_key, "hold", self.name))
            raise
        finally:
            run.ledger.settle(hold, charge)


def _stored(reply: Reply) -> dict[str, Any]:
    return {**vars(reply), "tool_calls": list(reply.tool_calls)}


def _wait_after(failure: CallFailed, tries: int) -> float:
    """Raises when it is time to give up."""
    if not failure.retry:
        raise ModelError(str(failure), fatal=failure.fatal) from failure.__cause__
    if tries >= (_TRIES_WHEN_RATE_LIMITED if failure.rate_limited else _TRIES):
        raise ModelError(f"{failure} Gave up after {tries} tries.") from failure.__cause__
    if failure.wait is None:
        return _FIRST_WAIT * 2.0 ** (tries - 1) * random.uniform(0.75, 1)
    if failure.wait > _LONGEST_WAIT:
        raise ModelError(f"{failure} It asks for a wait of {failure.wait:.0f} s.") from failure.__cause__
    return failure.wait
