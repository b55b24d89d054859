"""`redraft batch`."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from redraft.batch.estimate import estimate
from redraft.batch.plan import plan_for
from redraft.batch.run import run_plan
from redraft.cli.console import EXIT_CODES, INTERRUPTED, put_json, say
from redraft.cli.notices import announced_loop
from redraft.cli.options import Json, Quiet
from redraft.cli.rows import DryRun, RowsFile, Task, options_from, progress, show_estimate
from redraft.core.records.result import UNFINISHED, Result
from redraft.core.records.usage import Usage, total
from redraft.core.threads import run_blocking
from redraft.report.wording import count, dollars, spending
from redraft.settings.batch import BatchFlags
from redraft.settings.loop import LoopFlags
from redraft.settings.sources import with_settings
from redraft.store.home import default_journal
from redraft.tables.output import check_output

_KINDS_SHOWN = 5
_KINDS_COUNTED = 1000


def batch(
    file: RowsFile,
    /,
    *,
    task: Task,
    out: Annotated[Path | None, Parameter(help="Where the results go: .jsonl, .csv or .xlsx.")] = None,
    rows: BatchFlags | None = None,
    flags: LoopFlags | None = None,
    dry_run: DryRun = False,
    json: Json = False,
    quiet: Quiet = False,
) -> int:
    rows, flags = with_settings(rows or BatchFlags()), with_settings(flags or LoopFlags())
    if out is not None:
        check_output(out, file)
    elif not dry_run:
        raise ValueError("Say where the results go, as in --out results.csv.")
    options = options_from(rows, flags, file, task)
    plan = plan_for(announced_loop(flags, default_journal(), will_call=not dry_run), file, task, rows.id_column)
    if dry_run:
        show_estimate(estimate(plan), len(plan.rows), flags, json)
        return 0
    summary = Summary()
    try:
        with progress(len(plan.rows), quiet) as advance:
            run_blocking(run_plan(plan, options, out, lambda _, result: advance(summary.add(result))))
    except KeyboardInterrupt:
        say(*summary.lines(), f"Interrupted, so {out} was not written. Run the same command again to finish.")
        return INTERRUPTED
    say(*summary.lines(), f"Wrote {out}. For a page to browse: redraft report {options.batch_id} --out report.html")
    if summary.statuses.keys() & UNFINISHED:
        say("Run the same command again to go on with the rows that met an error or the budget.")
    if json:
        put_json({"batch_id": options.batch_id, **summary.to_dict()})
    return max(EXIT_CODES[status] for status in summary.statuses)


class Summary:
    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self._usage = Usage()
        self._problems: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, result: Result) -> str:
        self.statuses[result.status] += 1
        self._usage = total([*self._usage.by_role.items(), *result.usage.by_role.items()])
        problems = [result.message] if result.status in UNFINISHED else result.problems
        shown = (" ".join(problem.split())[:200] for problem in problems)
        # Problems that differ only in their numbers are one kind, for which the first stands.
        for kind, example in {re.sub(r"\d+", "", text): text for text in shown}.items():
            if kind in self._examples or len(self._examples) < _KINDS_COUNTED:
                self._problems[self._examples.setdefault(kind, example)] += 1
        return f"{self.statuses['passed']:,} passed, {dollars(self._usage.cost)}"

    def lines(self) -> list[str]:
        statuses = ", ".join(f"{number:,} {status}" for status, number in self.statuses.most_common())
        problems = [
            f"  {count(number, 'row')} like: {example}" for example, number in self._problems.most_common(_KINDS_SHOWN)
        ]
        heading = ["Commonest problems:"] if problems else []
        return [
            f"{count(self.statuses.total(), 'row')}: {statuses or 'none ended'}. {spending(self._usage)}.",
            *heading,
            *problems,
        ]

    def to_dict(self) -> dict[str, Any]:
        problems = dict(self._problems.most_common(_KINDS_SHOWN))
        return {"statuses": dict(self.statuses), "usage": self._usage.to_dict(), "problems": problems}
