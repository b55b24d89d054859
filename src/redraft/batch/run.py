"""A run for each row."""

import os
from collections.abc import Callable
from contextlib import ExitStack, aclosing
from typing import Any

from redraft.batch.ordered import in_order
from redraft.batch.plan import BatchPlan, PlannedRow, RowSource, plan_for
from redraft.batch.runner import BatchOptions, running
from redraft.core.records.result import UNFINISHED, Result
from redraft.core.threads import run_blocking
from redraft.loop import Loop
from redraft.tables.output import check_output, output
from redraft.tables.rows import Row

OutPath = str | os.PathLike[str]


def run_batch(
    loop: Loop,
    rows: RowSource,
    task: str,
    concurrency: int = 8,
    batch_id: str | None = None,
    *,
    id_column: str | None = None,
    out: OutPath | None = None,
    requests_per_minute: float | None = None,
    ray: str | None = None,
) -> list[Result]:
    """Runs the loop once for each row, and returns the results in the rows' order.

    Args:
        loop: Its budget caps the whole batch. `{column}` is filled in the arguments of its built-in checks.
        rows: Dicts, plain strings if the task has one placeholder, or the path of a CSV, JSON or xlsx file.
        task: The task, with `{column}` for a row's values.
        concurrency: How many rows are in flight at once.
        batch_id: With a journal on the loop, the same id goes on where the batch stopped.
        id_column: The column that names each row. By default, a row's number does.
        out: A .jsonl, .csv, .tsv or .xlsx file to write the results to.
        requests_per_minute: A limit on the rate of model calls.
        ray: The address of a Ray cluster on which to run the calls and checks.

    Example:
        loop = Loop("openai:gpt-5.4-mini", checks.contains("{product}"))
        results = run_batch(loop, "tickets.csv", task="Summarise: {body}", out="summaries.csv")
    """
    more: dict[str, Any] = {"id_column": id_column, "out": out, "requests_per_minute": requests_per_minute, "ray": ray}
    return run_blocking(arun_batch(loop, rows, task, concurrency, batch_id, **more))


async def arun_batch(
    loop: Loop,
    rows: RowSource,
    task: str,
    concurrency: int = 8,
    batch_id: str | None = None,
    *,
    id_column: str | None = None,
    out: OutPath | None = None,
    requests_per_minute: float | None = None,
    ray: str | None = None,
) -> list[Result]:
    """The async form of `run_batch`."""
    options = BatchOptions(concurrency, batch_id, requests_per_minute, ray)
    if out is not None:
        check_output(out, rows if isinstance(rows, str | os.PathLike) else None)
    results: dict[int, Result] = {}
    await run_plan(plan_for(loop, rows, task, id_column), options, out, results.__setitem__)
    return [results[position] for position in sorted(results)]


async def run_plan(
    plan: BatchPlan, options: BatchOptions, out: OutPath | None, on_result: Callable[[int, Result], None]
) -> None:
    """Calls `on_result` as each row ends. Nothing is kept, so memory does not grow with the rows."""
    with ExitStack() as stack:
        writer = None if out is None else stack.enter_context(output(out, plan.rows.columns))
        async with running(plan, options) as runner:
            if runner.resumed:
                for item in plan:
                    runner.handle_changes(item, runner.run_id(item), item.job, options.redo_changed)

            async def run_row(item: PlannedRow) -> dict[str, Any]:
                result = await runner.run_row(item)
                on_result(item.position, result)
                return _record(item.row, result)

            async with aclosing(in_order(plan, run_row, options.concurrency)) as records:
                async for record in records:
                    if writer:
                        writer.write(record)


def _record(row: Row, result: Result) -> dict[str, Any]:
    return {
        "id": row.id,
        "status": result.status,
        "passed": result.passed,
        "output": result.output,
        "problems": [*([result.message] if result.status in UNFINISHED else []), *result.problems],
        "attempts": len(result.attempts),
        "cost": result.usage.cost,
        "run_id": result.run_id,
        "row": row.values,
    }
