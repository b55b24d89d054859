"""Adds up a batch for its page."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from redraft.core.records.result import Result
from redraft.core.records.usage import Usage, total

ROWS_AT_ONCE = 100
_PREVIEW = 240
_FITS_A_LINE = 80


class Row(NamedTuple):
    id: str
    status: str
    task: str
    problem: str
    attempts: int
    usage: Usage
    body: str


class Batch(NamedTuple):
    id: str
    rows: Sequence[Row]
    statuses: Counter[str]
    passed_at_once: int
    failing: Counter[str]
    """For each check, the runs whose output still fails it."""
    usage: Usage


def summarise(batch_id: str, results: Iterable[Result], body_of: Callable[[Result], str]) -> Batch:
    rows, at_once, failing = [], 0, Counter[str]()
    for result in results:
        problem = "" if result.passed else _one_line(next(iter(result.problems), result.message))
        row_id = result.run_id.removeprefix(f"{batch_id}/")
        rows.append(
            Row(row_id, result.status, result.task, problem, len(result.attempts), result.usage, body_of(result))
        )
        at_once += result.passed and any(first.passed for first in result.attempts[:1])
        failing.update({verdict.check for verdict in (result.best.verdicts if result.best else ()) if verdict.problems})
    skipped = _shared_start([row.task for row in rows])
    rows = [row._replace(task="… " * bool(skipped) + _one_line(row.task[skipped:])) for row in rows]
    usage = total(("", row.usage) for row in rows)
    return Batch(batch_id, rows, Counter(row.status for row in rows), at_once, failing, usage)


def _shared_start(tasks: Sequence[str]) -> int:
    """The tasks come from one template, whose opening words would fill every line of the list."""
    first, last = min(tasks, default=""), max(tasks, default="")
    same = sum(1 for _ in itertools.takewhile(bool, map(str.__eq__, first, last)))
    shared = first[:same] if first != last else ""
    whole_words = max(shared.rfind(" "), shared.rfind("\n")) + 1
    return whole_words if max(map(len, tasks), default=0) > _FITS_A_LINE else 0


def _one_line(text: str) -> str:
    return " ".join(text[:_PREVIEW].split())
