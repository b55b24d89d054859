"""The loop: write, check, and go on until there is a reason to stop."""

from dataclasses import replace
from typing import Any

from redraft.core import learning
from redraft.core.checking import artifact, not_whole, verdicts_on
from redraft.core.errors import ModelError, OverBudget
from redraft.core.job import Job, RunInput, brief_for
from redraft.core.limits import Stop, passing, reason_to_stop
from redraft.core.records.attempt import Attempt, best
from redraft.core.records.messages import Request
from redraft.core.records.result import UNFINISHED, Result
from redraft.core.records.verdict import Verdict
from redraft.core.steps.run import Run
from redraft.core.strategies import Move
from redraft.core.writing import Written, write, written_from

_UNCHECKED = Stop("exhausted", "The limit was reached, and the last refinement is returned unchecked.")


class Engine:
    """Drives one run, once."""

    def __init__(self, job: Job, start: RunInput, run: Run, memory: learning.Memory | None = None) -> None:
        self._job = job
        self._start = start
        self._run = run
        self._memory = memory
        self._brief = brief_for(start, job.checks, job.instructions)
        self._attempts: list[Attempt] = []

    async def result(self) -> Result:
        """Raises `ModelError` only where the model failed before there was any draft."""
        try:
            await self._get_ready()
            while not (stop := self._reason_to_stop()):
                await self._attempt()
        except OverBudget as error:
            stop = Stop("over_budget", str(error))
        except ModelError as error:
            if not self._attempts:
                raise
            stop = Stop("model_error", str(error))
        return await self._conclude(stop)

    async def _get_ready(self) -> None:
        if self._memory:
            lessons = await learning.recall(self._memory, self._run, self._start.task)
            self._brief = replace(self._brief, lessons=lessons)
        if self._job.planning:
            request = Request(self._job.prompts.plan(self._brief))
            plan = written_from(await self._job.worker.plain().respond(self._run, "plan", "planner", request))
            self._brief = replace(self._brief, plan=plan.text.strip() if plan.finish != "refused" else "")

    def _reason_to_stop(self) -> Stop | None:
        if self._attempts and not self._attempts[-1].checked:
            return _UNCHECKED
        return reason_to_stop(self._attempts, self._job.limits)

    async def _attempt(self) -> None:
        number = len(self._attempts) + 1
        run = self._run.under(str(number), number=number)
        with run.tracer.span("attempt", str(number)) as finish:
            move = self._job.strategy(self._attempts) if self._attempts else Move()
            if move.reflect:
                await self._reflect(run)
            written = await self._write(run, move)
            draft = artifact(written.text, self._job.checks) if written.finish == "whole" else written.text
            attempt = Attempt(draft, number=number, base=move.base.number if move.base else None, finish=written.finish)
            await run.emit("draft", text=draft)
            await self._check(run, attempt)
            finish(self._attempts[-1])
        await run.emit("attempt", attempt=self._attempts[-1])

    async def _reflect(self, run: Run) -> None:
        last, job = self._attempts[-1], self._job
        if job.reflector:
            note = await job.reflector(run, self._brief, last, self._notes())
        else:
            request = Request(job.prompts.reflect(self._brief, last, self._notes()), sample=last.number)
            written = written_from(await job.worker.plain().respond(run, "reflect", "reflection", request))
            note = "" if written.finish == "refused" else written.text.strip()
        self._attempts[-1] = replace(last, reflection=note or None)
        await replace(run, number=last.number).emit("reflection", text=note)

    def _notes(self) -> list[str]:
        notes = [attempt.reflection for attempt in self._attempts if attempt.reflection]
        return notes[-self._job.limits.memory_window :]

    async def _write(self, run: Run, move: Move) -> Written:
        if (given := self._start.draft) is not None and not self._attempts:
            return Written(given, "whole" if given.strip() else "empty")
        written = await write(self._job, run, self._brief, move, self._notes())
        self._brief = self._brief.with_tool_results(written.tool_results)
        return written

    async def _check(self, run: Run, attempt: Attempt) -> None:
        """Adds the attempt to the run, even if the budget ends before its last verdict."""
        job = self._job
        twin = next((a for a in self._attempts if (a.draft, a.finish) == (attempt.draft, attempt.finish)), None)
        verdicts: list[Verdict] = []

        async def hear(verdict: Verdict) -> None:
            verdicts.append(verdict)
            await run.emit("verdict", verdict=verdict)

        try:
            if twin and not job.recheck_repeats:
                attempt = replace(attempt, repeat=True)
                verdicts += twin.verdicts
            elif attempt.finish != "whole":
                await hear(not_whole(attempt.finish))
            elif job.check_last or attempt.number < job.limits.max_attempts:
                async for verdict in verdicts_on(attempt.draft, job.checks, run, job.judge, self._brief, job.prompts):
                    await hear(verdict)
                if note := self._start.objections.get(attempt.draft):
                    await hear(Verdict([note], check="reviewer", judged=True))
        except OverBudget:
            verdicts.append(Verdict(error="It ran out before this draft was fully checked.", check="budget"))
            raise
        finally:
            self._attempts.append(replace(attempt, verdicts=tuple(verdicts), usage=run.usage()))

    async def _conclude(self, stop: Stop) -> Result:
        run, attempts, leader, learned = self._run, self._attempts, None, None
        if attempts:
            leader = attempts[-1] if stop is _UNCHECKED else best(attempts)
        if leader and leader.passed and stop.status != "passed":
            # Only min_attempts goes on after a pass, and what fails then does not undo it.
            run.warn(stop.message)
            stop = passing(leader)
        if self._memory and stop.status not in UNFINISHED:
            learned = await learning.learn(self._memory, self._job, run, self._brief, attempts)
        return Result(
            status=stop.status,
            message=stop.message,
            task=self._start.task,
            run_id=run.id,
            best=leader,
            attempts=tuple(attempts),
            usage=run.usage(),
            value=value_of(leader, self._job),
            max_attempts=self._job.limits.max_attempts,
            plan=self._brief.plan or None,
            lessons=self._brief.lessons,
            learned=learned,
            warnings=tuple(run.warnings),
        )


def value_of(attempt: Attempt | None, job: Job) -> Any:
    if attempt is None or attempt.finish != "whole":
        return None
    passed = {v.check for v in attempt.verdicts} - {v.check for v in attempt.verdicts if not v.passed}
    values = (check.value(attempt.draft) for check in job.checks if check.name in passed)
    return next((value for value in values if value is not None), None)
