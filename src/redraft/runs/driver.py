"""Connects the engine to the world for one run: its journal, budget, lessons, listeners and tracer."""

import inspect
import secrets
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from redraft.core.check import Check
from redraft.core.engine import Engine, value_of
from redraft.core.errors import ModelError
from redraft.core.identity import run_identity
from redraft.core.job import Job, RunInput
from redraft.core.learning import Memory
from redraft.core.records.events import Event
from redraft.core.records.result import UNFINISHED, Result
from redraft.core.steps.budget import Ledger, add
from redraft.core.steps.rate_limiter import RateLimiter
from redraft.core.steps.run import Run, Step
from redraft.integrations.otel.tracer import current_tracer
from redraft.runs.rechecking import still_holds
from redraft.store.home import default_journal
from redraft.store.journal import Entry, Origin, claim
from redraft.store.lessons.memory import ScopeMemory

Listener = Callable[[Event], Awaitable[None]]

_LONGEST_RUN_ID = 200


@dataclass(frozen=True)
class Setup:
    """All that a `Loop` holds."""

    job: Job
    given_checks: tuple[Check, ...] = ()
    """As the user gave them, for a batch to fill."""
    judge_named: bool = False
    journal: Path | None = None
    lessons: str | None = None
    on_event: Callable[[Event], Any] | None = None
    streaming: bool = True
    """Whether `on_event` wants text as it is written."""
    origin: Origin = field(default_factory=Origin)


@dataclass(frozen=True)
class BatchResources:
    """What the runs of a batch share."""

    ledger: Ledger
    limiter: RateLimiter
    steps: Sequence[Step] = ()
    """Steps that another run paid for, which this one takes as its own."""


@dataclass(frozen=True)
class OpenRun:
    """A run whose lock this process holds."""

    setup: Setup
    run: Run
    entry: Entry | None

    async def result(self, start: RunInput) -> Result:
        result = await self._stored(start) or await self._go_on(start)
        await self.run.emit("result", result=result)
        return result

    async def _stored(self, start: RunInput) -> Result | None:
        stored, job = self.entry and self.entry.result, self.setup.job
        if not stored or stored.status in UNFINISHED or stored.output in start.objections:
            return None
        if stored.status == "exhausted" and job.limits.max_attempts > len(stored.attempts):
            return None  # The user raised the limit, as the result told them to.
        if not await still_holds(stored, job, start, self.run):
            return None
        return replace(stored, value=value_of(stored.best, job))

    async def _go_on(self, start: RunInput) -> Result:
        job, run = self.setup.job, self.run
        with run.tracer.span("run", run.id, job) as finish:
            try:
                job.prepare(run.ledger.budget)
                kept = self.entry.result.attempts if self.entry and self.entry.result else ()
                result = await Engine(job, start, run, _memory(self.setup), kept).result()
            except ModelError:
                if self.entry:
                    self.entry.set_status("model_error")
                raise
            if self.entry:
                self.entry.finish(result)
            finish(result)
        return result


async def drive(
    setup: Setup,
    start: RunInput,
    run_id: str | None,
    *,
    stream_to: Listener | None = None,
    shared: BatchResources | None = None,
) -> Result:
    with open_run(setup, start, run_id, stream_to=stream_to, shared=shared) as opened:
        return await opened.result(start)


@contextmanager
def open_run(
    setup: Setup,
    start: RunInput,
    run_id: str | None,
    *,
    stream_to: Listener | None = None,
    shared: BatchResources | None = None,
    more_identity: Mapping[str, str] | None = None,
) -> Iterator[OpenRun]:
    run_id = new_id() if run_id is None else checked_id(run_id)
    with ExitStack() as stack:
        entry = None
        if setup.journal:
            identity = run_identity(setup.job, start) | dict(more_identity or {})
            held = claim(setup.journal, run_id, start.task, setup.job.worker.name, identity, setup.origin)
            entry = stack.enter_context(held)
        steps = entry.steps if entry else []
        shared = shared or BatchResources(_ledger_after(setup.job, steps), RateLimiter())
        run = Run(
            run_id,
            shared.ledger,
            shared.limiter,
            {step.key: step for step in (*shared.steps, *steps)},
            write=entry.write if entry else None,
            listener=_listener(setup.on_event, stream_to),
            streaming=bool(stream_to or (setup.on_event and setup.streaming)),
            tracer=current_tracer(),
        )
        yield OpenRun(setup, run, entry)


def new_id() -> str:
    return secrets.token_hex(6)


def checked_id(given: object) -> str:
    if not (isinstance(given, str) and given.strip() and given.isprintable() and len(given) <= _LONGEST_RUN_ID):
        raise ValueError(f"An id is 1 to {_LONGEST_RUN_ID} printable characters, not {given!r:.60}.")
    return given


def _ledger_after(job: Job, steps: Sequence[Step]) -> Ledger:
    return Ledger(job.budget, add(step.charge for step in steps), max((step.clock for step in steps), default=0))


def _memory(setup: Setup) -> Memory | None:
    return None if setup.lessons is None else ScopeMemory(setup.journal or default_journal(), setup.lessons)


def _listener(on_event: Callable[[Event], Any] | None, stream_to: Listener | None) -> Listener | None:
    if on_event is None:
        return stream_to

    async def tell(event: Event) -> None:
        try:
            if inspect.isawaitable(returned := on_event(event)):
                await returned
        finally:
            if stream_to:
                await stream_to(event)

    return tell
