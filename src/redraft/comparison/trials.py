"""Runs every strategy on one task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from redraft.batch.plan import PlannedRow
from redraft.batch.runner import BatchRunner
from redraft.comparison.tally import Point, Trial
from redraft.core.errors import OverBudget
from redraft.core.job import Job
from redraft.core.records.attempt import Attempt, best
from redraft.core.records.result import UNFINISHED, Result
from redraft.core.records.usage import total
from redraft.core.steps.run import Run, Step
from redraft.core.strategies import STRATEGIES
from redraft.evaluation import attempt_of

_HOLDOUT = "holdout"

Outcomes = dict[str, Trial | str]
"""For each strategy, its trial or the error that it met."""


class _Unscored(Exception):
    pass


def job_for(item: PlannedRow, strategy: str) -> Job:
    if strategy == "single":
        limits = replace(item.job.limits, max_attempts=1, min_attempts=1)
        return replace(item.job, strategy=STRATEGIES["resample"], limits=limits)
    return replace(item.job, strategy=STRATEGIES[strategy])


async def try_each(runner: BatchRunner, item: PlannedRow, strategies: Sequence[str]) -> Outcomes:
    """Every strategy starts from the draft of `single`, which is paid for once and counted in each one's cost."""
    with runner.open(item, runner.run_id(item, "single"), job_for(item, "single")) as single:
        result = await runner.result(item, single)
        first = [step for step in single.run.steps.values() if not step.key.startswith(_HOLDOUT)]
        # The holdout's verdicts are steps of this one run, so no draft is scored twice.
        scorer = replace(single.run.under(_HOLDOUT), listener=None)
        outcomes = {"single": await _outcome(runner, item, scorer, result, {step.key: step for step in first})}
        for name in strategies:
            if isinstance(outcomes["single"], str):
                outcomes[name] = outcomes["single"]
                continue
            with runner.open(item, runner.run_id(item, name), job_for(item, name), first) as run:
                outcomes[name] = await _outcome(runner, item, scorer, await runner.result(item, run), run.run.steps)
    return outcomes


async def _outcome(
    runner: BatchRunner, item: PlannedRow, scorer: Run, result: Result, steps: Mapping[str, Step]
) -> Trial | str:
    if result.status in UNFINISHED:
        return result.message
    points = []
    for limit in range(1, len(result.attempts) + 1):
        # A run is the same under a lower limit until it gets there, so one run gives the whole curve.
        later = tuple(f"{number}/" for number in range(limit + 1, len(result.attempts) + 1))
        used = total(("", step.usage) for step in steps.values() if step.usage and not step.key.startswith(later))
        try:
            solved = await _solved(runner, item, scorer, best(result.attempts[:limit]))
        except (_Unscored, OverBudget) as error:
            return str(error)
        points.append(Point(solved, replace(used, by_role={})))
    outermost = (step for key, step in steps.items() if key.rpartition("/")[0] not in steps)
    return Trial(points, result.passed, sum(step.seconds for step in outermost))


async def _solved(runner: BatchRunner, item: PlannedRow, scorer: Run, attempt: Attempt) -> bool:
    if not item.holdout or attempt.finish != "whole":
        return attempt.passed
    checks = list(map(runner.cluster.check, item.holdout)) if runner.cluster else item.holdout
    scored = await attempt_of(attempt.draft, checks, item.start.task, item.job.judge, scorer)
    if scored.error:
        raise _Unscored(f"The holdout gave no verdict. {scored.error}")
    return scored.passed
