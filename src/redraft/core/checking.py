"""Puts one draft through the checks: code first, then judges, then people."""

import itertools
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

from redraft.core.check import Check, CheckContext
from redraft.core.errors import Halt, JournalError, ModelError, describe
from redraft.core.identity import verdict_key
from redraft.core.judging.asking import Judging
from redraft.core.prompts.brief import Brief, Prompts
from redraft.core.records.attempt import Finish
from redraft.core.records.verdict import Verdict, verdict_from
from redraft.core.replies import Answer
from redraft.core.steps.calls import Responder
from redraft.core.steps.run import Run, StepResult

_NOT_WHOLE: dict[Finish, str] = {
    "cut_off": "The reply was cut off before its end. A shorter one is needed, or a higher max_tokens.",
    "refused": "The model refused to answer.",
    "empty": "The reply was empty.",
}


def not_whole(answer: Answer) -> Verdict:
    return Verdict([answer.problem or _NOT_WHOLE[answer.finish]], check="reply")


async def verdicts_on(
    draft: str, checks: Sequence[Check], run: Run, judge: Responder | None, brief: Brief, prompts: Prompts
) -> AsyncIterator[Verdict]:
    """Every check of a stage runs, so that one revision can mend all the problems. A failure ends the later stages."""
    ordered = enumerate(sorted(checks, key=_stage), 1)
    for _, stage in itertools.groupby(ordered, key=lambda pair: _stage(pair[1])):
        failed = False
        for place, check in stage:
            # An error is never replayed.
            key = run.first_key(verdict_key(place, check, draft), usable=lambda step: step.value["error"] is None)
            judging = Judging(run.under(key), check.judge or judge, brief, prompts)
            verdict = await _verdict(check, draft, run, key, CheckContext(brief.task, run.number, judging))
            failed |= not verdict.passed
            yield verdict
        if failed:
            return


def _stage(check: Check) -> tuple[bool, bool]:
    return check.last, check.judged


async def _verdict(check: Check, draft: str, run: Run, key: str, context: CheckContext) -> Verdict:
    async def work() -> StepResult:
        try:
            verdict = await check.verdict(draft, context)
        except (Halt, JournalError):
            raise
        except ModelError as error:
            verdict = Verdict(error=str(error))
        except (Exception, SystemExit) as error:
            verdict = Verdict(error=describe(error))
        return StepResult(replace(verdict, check=check.name, judged=check.judged).to_dict())

    return verdict_from(await run.step(key, work, kind="check", name=check.name))
