"""`compare`."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from redraft.batch.ordered import in_order
from redraft.batch.plan import BatchPlan, PlannedRow, RowSource, plan_for
from redraft.batch.runner import BatchOptions, running
from redraft.checks.gather import CheckLike, as_checks
from redraft.comparison.comparison import Comparison, comparison_of
from redraft.comparison.tally import Tally, Trial
from redraft.comparison.trials import Outcomes, job_for, try_each
from redraft.core.strategies import STRATEGIES, strategy_named
from redraft.core.threads import run_blocking
from redraft.loop import Loop


def compare(
    loop: Loop,
    rows: RowSource,
    task: str,
    strategies: Iterable[str] | None = None,
    holdout: CheckLike | Iterable[CheckLike] = (),
    *,
    concurrency: int = 8,
    batch_id: str | None = None,
    id_column: str | None = None,
    requests_per_minute: float | None = None,
    ray: str | None = None,
) -> Comparison:
    """Runs `single` (one draft) and each strategy on the same tasks, and recommends one.

    Args:
        loop: The loop whose strategy is varied. Its budget caps the whole comparison.
        rows, task, concurrency, batch_id, id_column, requests_per_minute, ray: As for `run_batch`.
        strategies: The names to compare with `single`. By default, all.
        holdout: Checks that score the results, and that no loop sees. By default, the loop's own checks score.

    Example:
        loop = Loop("openai:gpt-5.4-mini", checks.asserts("{tests}"))
        print(compare(loop, "tasks.jsonl", task="{task}", holdout=checks.asserts("{hidden_tests}")))
    """
    more: dict[str, Any] = {"id_column": id_column, "requests_per_minute": requests_per_minute, "ray": ray}
    return run_blocking(
        acompare(loop, rows, task, strategies, holdout, concurrency=concurrency, batch_id=batch_id, **more)
    )


async def acompare(
    loop: Loop,
    rows: RowSource,
    task: str,
    strategies: Iterable[str] | None = None,
    holdout: CheckLike | Iterable[CheckLike] = (),
    *,
    concurrency: int = 8,
    batch_id: str | None = None,
    id_column: str | None = None,
    requests_per_minute: float | None = None,
    ray: str | None = None,
) -> Comparison:
    """The async form of `compare`."""
    names, options = chosen(strategies), BatchOptions(concurrency, batch_id, requests_per_minute, ray)
    return await compare_plan(plan_for(loop, rows, task, id_column, as_checks(holdout)), names, options)


def chosen(strategies: Iterable[str] | None) -> list[str]:
    given = strategies.split(",") if isinstance(strategies, str) else STRATEGIES if strategies is None else strategies
    names = [name for name in dict.fromkeys(str(name).strip() for name in given) if name != "single"]
    for name in names:
        strategy_named(name)
    if not names:
        raise ValueError(f"Name at least one strategy to compare with single: {', '.join(STRATEGIES)}.")
    return names


async def compare_plan(
    plan: BatchPlan, names: Sequence[str], options: BatchOptions, on_row: Callable[[float], None] = lambda usd: None
) -> Comparison:
    """As each row ends, `on_row` gets the dollars spent so far."""
    if not len(plan.rows):
        raise ValueError("There are no rows to compare on.")
    notes = ["Lessons were left out, since one strategy would have learned from another."] * bool(plan.setup.lessons)
    plan = replace(plan, setup=replace(plan.setup, lessons=None))
    everyone = ["single", *names]
    async with running(plan, options) as runner:
        for item in plan if runner.resumed else ():
            for name in everyone:
                runner.handle_changes(item, runner.run_id(item, name), job_for(item, name), options.redo_changed)

        async def run_row(item: PlannedRow) -> Outcomes:
            if runner.is_stopped(runner.run_id(item, "single")):
                return dict.fromkeys(everyone, str(runner.shared.limiter.fatal))
            outcomes = await try_each(runner, item, names)
            on_row(runner.shared.ledger.spent.usd)
            return outcomes

        async with aclosing(in_order(plan, run_row, options.concurrency)) as finished:
            rows = [outcomes async for outcomes in finished]
    tallies = {name: _tally(name, rows) for name in everyone}
    return comparison_of(runner.id, len(rows), tallies, bool(plan.holdout), [*notes, *_about_errors(rows)])


def _errors(outcomes: Outcomes) -> list[str]:
    return [outcome for outcome in outcomes.values() if isinstance(outcome, str)]


def _tally(name: str, rows: Sequence[Outcomes]) -> Tally:
    """A row counts only if every strategy finished it, so that all are scored on the same tasks."""
    trials = [trial for row in rows if isinstance(trial := row[name], Trial) and not _errors(row)]
    return Tally(name, trials, errors=sum(isinstance(row[name], str) for row in rows))


def _about_errors(rows: Sequence[Outcomes]) -> list[str]:
    if not (errors := Counter(_errors(row)[0] for row in rows if _errors(row))):
        return []
    [(commonest, _)] = errors.most_common(1)
    return [
        f"{errors.total()} of {len(rows)} rows met an error and are left out; run again to finish them. {commonest}"
    ]
