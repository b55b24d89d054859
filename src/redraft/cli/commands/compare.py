"""`redraft compare`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from redraft.batch.estimate import estimate
from redraft.batch.plan import plan_for
from redraft.cli.console import INTERRUPTED, put, put_json, say
from redraft.cli.notices import announced_loop, with_sandbox_consent
from redraft.cli.options import Json, Quiet
from redraft.cli.rows import DryRun, RowsFile, Task, options_from, progress, show_estimate
from redraft.comparison.run import chosen, compare_plan
from redraft.core.check import Check
from redraft.core.threads import run_blocking
from redraft.report.html import comparison_page
from redraft.report.html.file import check_page_path, write_page
from redraft.report.wording import dollars
from redraft.settings.batch import BatchFlags
from redraft.settings.checks import CHECK_FLAGS, CheckFlags, checks_from
from redraft.settings.loop import LoopFlags
from redraft.settings.sources import parsed, with_settings
from redraft.store.home import default_journal


def compare(
    file: RowsFile,
    /,
    *,
    task: Task,
    strategies: Annotated[str | None, Parameter(help="A,B to compare with single. By default, all.")] = None,
    holdout: Annotated[
        list[str] | None,
        Parameter(help="FLAG=VALUE: a check that scores the results and that no loop sees. Repeatable."),
    ] = None,
    out: Annotated[Path | None, Parameter(help="Also write the comparison as an HTML page.")] = None,
    rows: BatchFlags | None = None,
    flags: LoopFlags | None = None,
    dry_run: DryRun = False,
    json: Json = False,
    quiet: Quiet = False,
) -> int:
    rows, flags, names = with_settings(rows or BatchFlags()), with_settings(flags or LoopFlags()), chosen(strategies)
    if out is not None:
        check_page_path(out)
    held_out = tuple(check for each in holdout or () for check in _held_out(each, flags))
    options = options_from(rows, flags, file, task, "compare", flags.max_attempts)
    plan = plan_for(
        announced_loop(flags, default_journal(), will_call=not dry_run), file, task, rows.id_column, held_out
    )
    if dry_run:
        show_estimate(estimate(plan, names), len(plan.rows), flags, json)
        return 0
    try:
        with progress(len(plan.rows), quiet) as advance:
            comparison = run_blocking(
                compare_plan(plan, names, options, lambda usd: advance(f"{dollars(usd)} counted"))
            )
    except KeyboardInterrupt:
        say("Interrupted. Run the same command again to finish.")
        return INTERRUPTED
    if json:
        put_json(comparison.to_dict())
    else:
        put(str(comparison))
    if out is not None:
        write_page(out, comparison_page(comparison.to_dict()))
    return 3 if comparison.errors else 0


def _held_out(given: str, flags: LoopFlags) -> tuple[Check, ...]:
    name, equals, value = given.partition("=")
    flag = name.strip().lstrip("-").replace("-", "_")
    if flag not in CHECK_FLAGS or not (equals or flag == "lint"):
        names = ", ".join(CHECK_FLAGS).replace("_", "-")
        raise ValueError(f"--holdout takes FLAG=VALUE, such as 'asserts={{test}}', where FLAG is one of: {names}.")
    chosen = parsed({flag: value if equals else "true"}, "--holdout")
    return checks_from(with_sandbox_consent(CheckFlags(**chosen, no_sandbox=flags.no_sandbox)))
