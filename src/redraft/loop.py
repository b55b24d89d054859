"""`Loop`: turns a user's arguments into the engine's parts."""

import os
import re
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

from redraft.checks.gather import CheckLike, as_checks, expanded
from redraft.checks.judged.rubric import SelfCritique
from redraft.core.job import Job
from redraft.core.limits import Limits
from redraft.core.nesting import InnerLoop
from redraft.core.records.events import Event
from redraft.core.records.result import Result
from redraft.core.steps.budget import Budget
from redraft.core.steps.calls import Responder
from redraft.core.strategies import strategy_named
from redraft.core.streams import blocking_stream, stream_of
from redraft.core.threads import run_blocking
from redraft.forms.choice import form_for
from redraft.models.resolve import Worker, as_responder
from redraft.models.tools import as_tools
from redraft.runs.arguments import History, PromptSource, as_input, as_prompts, as_reviser
from redraft.runs.driver import Setup, drive


class Loop:
    """Has a model draft, checks the draft, and tries again. Immutable, and safe to share between threads and tasks.

    Args:
        worker: Who writes: a name such as "openai:gpt-5.4-mini" or "local", a `Model`, a function of the prompt,
            another library's agent, or another `Loop`.
        checks: What a draft must pass: built-ins from `redraft.checks`, functions of the draft, and plain
            sentences, which a model judges. With none, the model critiques its own draft.
        judge: Who judges the sentences. By default, the worker.
        reviser: Who writes the drafts that follow feedback: a model, or a function of `(draft, problems)`.
        instructions: The system prompt.
        tools: Typed functions that the worker may call.
        strategy: How the next draft is asked for: "adaptive", "revise", "resample" or "reflexion".
        max_attempts: The most drafts.
        min_attempts: The fewest drafts, even after a pass.
        patience: Stop after this many attempts with no gain.
        memory_window: How many recent reflections the worker is shown.
        budget: Caps on dollars, tokens, calls and seconds.
        prompts: Texts or paths to use in place of our prompts, by name, as in {"revise": "..."}.
        journal: A SQLite file that records each step, so that a run resumes without paying twice.
        lessons: The name of a scope of lessons, which runs learn and later runs are shown.
        on_event: A function that is given each `Event`.
        max_tool_calls: The most tool calls for one draft.
        planning: Whether one call makes a plan before the first draft.
        reflection_style: For "reflexion": "self-critique", "error-focused", "comparative" or "incremental".

    Example:
        loop = Loop("openai:gpt-5.4-mini", [checks.words(max=150), "Names a concrete next step"])
        result = loop.run("Write the summary of today's outage.")
        print(result.output, result.passed, result.usage.cost)
    """

    _setup: Setup

    def __init__(
        self,
        worker: Worker,
        checks: CheckLike | Iterable[CheckLike] = (),
        *,
        judge: Worker | None = None,
        reviser: Worker | Callable[[str, list[str]], Any] | None = None,
        instructions: str | None = None,
        tools: Iterable[Callable[..., Any]] = (),
        strategy: str = "adaptive",
        max_attempts: int = 4,
        min_attempts: int = 1,
        patience: int | None = None,
        memory_window: int = 3,
        budget: Budget | None = None,
        prompts: Mapping[str, PromptSource] | None = None,
        journal: str | os.PathLike[str] | None = None,
        lessons: str | None = None,
        on_event: Callable[[Event], Any] | None = None,
        max_tool_calls: int = 10,
        planning: bool = False,
        reflection_style: str | None = None,
    ) -> None:
        _require(budget, Budget, "budget must be a Budget, as in Budget(usd=0.50).")
        _require(instructions, str, "instructions must be text.")
        _require(journal, str | os.PathLike, "journal must be the path of a file.")
        _require(lessons, str, 'lessons must be the name of a scope, as in lessons="support".')
        if on_event is not None and not callable(on_event):
            raise ValueError("on_event must be a function of one event.")
        if lessons is not None and not lessons.strip():
            raise ValueError("The name of a lessons scope cannot be empty.")
        if reflection_style is not None and strategy != "reflexion":
            raise ValueError('Only strategy="reflexion" writes reflections, so choose it with a reflection style.')
        writer = as_responder(worker)
        given = as_checks(checks) or (SelfCritique(),)
        listed = expanded(given, judge_named=judge is not None)
        job = Job(
            worker=writer,
            judge=writer.plain() if judge is None else as_responder(judge),
            checks=listed,
            form=form_for(listed),
            reviser=as_reviser(reviser),
            instructions=instructions or "",
            tools=as_tools(tools) if tools else (),
            strategy=strategy_named(strategy),
            limits=Limits(max_attempts, min_attempts, patience, memory_window, max_tool_calls),
            budget=budget,
            prompts=as_prompts(prompts, reflection_style),
            planning=planning,
        )
        for model in (job.worker, job.reviser):
            if job.tools and isinstance(model, Responder) and not model.takes_tools:
                raise ValueError(f"{model.name} cannot call tools. Name a model, or leave out tools=.")
        path = None if journal is None else Path(journal).expanduser().absolute()
        object.__setattr__(self, "_setup", Setup(job, given, judge is not None, path, lessons, on_event))

    def run(self, task: str, *, history: History = (), draft: str | None = None, run_id: str | None = None) -> Result:
        """Returns the best draft that was checked, whether or not it passed.

        Args:
            task: What to write.
            history: A chat's earlier messages, each {"role": ..., "content": ...}.
            draft: Your own text, which is checked as the first attempt, at no cost.
            run_id: A name for the run. With a journal, the same name goes on where the run stopped.

        Raises:
            ValueError: For misuse, before any call.
            ModelError: If the model fails before there is any draft.
        """
        return run_blocking(self.arun(task, history=history, draft=draft, run_id=run_id))

    async def arun(
        self, task: str, *, history: History = (), draft: str | None = None, run_id: str | None = None
    ) -> Result:
        """`run`, for async code."""
        return await drive(self._setup, as_input(task, history, draft), run_id)

    def stream(
        self, task: str, *, history: History = (), draft: str | None = None, run_id: str | None = None
    ) -> Iterator[Event]:
        """Events as they happen; the last holds the result. Closing the stream stops the run."""
        return blocking_stream(self.astream(task, history=history, draft=draft, run_id=run_id))

    def astream(
        self, task: str, *, history: History = (), draft: str | None = None, run_id: str | None = None
    ) -> AsyncIterator[Event]:
        """`stream`, for async code."""
        start = as_input(task, history, draft)
        return stream_of(lambda send: drive(self._setup, start, run_id, stream_to=send))

    def stream_output(
        self, task: str, *, history: History = (), draft: str | None = None, run_id: str | None = None
    ) -> Iterator[str]:
        """The final output alone, in chunks. None comes before the run ends, since any draft may yet lose."""
        yield from chunks_of(self.run(task, history=history, draft=draft, run_id=run_id).output)

    async def astream_output(
        self, task: str, *, history: History = (), draft: str | None = None, run_id: str | None = None
    ) -> AsyncIterator[str]:
        """`stream_output`, for async code."""
        for chunk in chunks_of((await self.arun(task, history=history, draft=draft, run_id=run_id)).output):
            yield chunk

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A Loop cannot be changed. Make another.")

    def __repr__(self) -> str:
        job = self._setup.job
        return f"<Loop {job.worker.name}: {', '.join(check.name for check in job.checks)}>"

    def _as_responder(self) -> Responder:
        if self._setup.lessons is not None:
            raise ValueError("A loop inside a loop keeps no lessons of its own. Move lessons= to the outer loop.")
        return InnerLoop(self._setup.job)


def chunks_of(text: str) -> list[str]:
    return re.findall(r"\S+\s*|\s+", text)


def _require(value: object, kind: Any, message: str) -> None:
    if value is not None and not isinstance(value, kind):
        raise ValueError(message)
