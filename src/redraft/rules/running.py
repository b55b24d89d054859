"""Puts files through their checks, several at a time and on one budget."""

import asyncio
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from redraft.core.check import Check
from redraft.core.errors import OverBudget
from redraft.core.job import prepare_checks
from redraft.core.records.attempt import Attempt
from redraft.core.records.usage import total
from redraft.core.records.verdict import Verdict
from redraft.core.steps.budget import Budget, Ledger
from redraft.core.steps.calls import Responder
from redraft.core.steps.run import Run
from redraft.evaluation import attempt_of
from redraft.report.files import PROJECT, Checked

_AT_ONCE = min(32, (os.cpu_count() or 1) + 4)
_NEVER_REPLIES = (".json", ".py", ".sql")


@dataclass(frozen=True)
class Rule:
    """Checks, and the files that must pass them. For a project they are bound to it, and its path is `PROJECT`."""

    paths: Sequence[str]
    checks: Sequence[Check]
    judge: Responder | None = None
    task: str = ""
    encoding: str | None = None
    as_is: bool = True
    """Otherwise a file may be a model's reply, from which the checks take their JSON, SQL or code."""


async def check_all(rules: Sequence[Rule], budget: Budget, read: Callable[[str, str | None], str]) -> list[Checked]:
    """One result for each file, however many rules name it."""
    for rule in rules:
        prepare_checks(rule.checks, rule.judge, budget)
    ledger = Ledger(budget)
    work = [(rule, path) for rule in rules for path in rule.paths]
    done: dict[int, Checked] = {}

    async def take_turns(waiting: Iterator[tuple[int, tuple[Rule, str]]]) -> None:
        for place, (rule, path) in waiting:
            try:
                text = "" if path == PROJECT else read(path, rule.encoding)
            except ValueError as error:
                done[place] = Checked.unreadable(path, str(error))
            else:
                done[place] = await _check(rule, path, text, Run("", ledger))

    waiting = enumerate(work)
    await asyncio.gather(*(take_turns(waiting) for _ in range(_AT_ONCE)))
    by_path: dict[str, Checked] = {}
    for _, checked in sorted(done.items()):
        key = os.path.normpath(checked.path)
        by_path[key] = _joined(by_path[key], checked) if key in by_path else checked
    return list(by_path.values())


async def _check(rule: Rule, path: str, text: str, run: Run) -> Checked:
    # An empty file on its own is a missing reply. Among others it is a file like any, such as `__init__.py`.
    as_is = rule.as_is or (path.lower().endswith(_NEVER_REPLIES) and bool(text.strip() or rule.paths[1:]))
    try:
        attempt = await attempt_of(text, rule.checks, rule.task, rule.judge, run, as_is=as_is)
    except OverBudget as error:
        attempt = Attempt(text, (Verdict(error=str(error), check="budget"),), usage=run.usage())
    # Lines count from the draft's start, which in a reply comes after chat and a fence.
    start = text.find(attempt.draft)
    return Checked(path, attempt, None if start < 0 else text.count("\n", 0, start), tuple(run.warnings))


def _joined(one: Checked, other: Checked) -> Checked:
    first, second = one.attempt, other.attempt
    usage = total([*first.usage.by_role.items(), *second.usage.by_role.items()])
    verdicts = first.verdicts + tuple(verdict for verdict in second.verdicts if verdict not in first.verdicts)
    return one._replace(
        attempt=replace(first, verdicts=verdicts, usage=usage),
        lines_above=one.lines_above if one.lines_above == other.lines_above else None,
        warnings=one.warnings + other.warnings,
    )
