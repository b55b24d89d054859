"""What each row's run will be. Every row is validated before the first call."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

from redraft.checks.gather import expanded
from redraft.checks.recipe import filled
from redraft.core.check import Check
from redraft.core.job import Job, RunInput, prepare_checks
from redraft.core.steps.budget import Budget
from redraft.forms.choice import form_for
from redraft.loop import Loop
from redraft.runs.arguments import as_input
from redraft.runs.driver import Setup
from redraft.tables.rows import Row, Rows, Table, rows_from
from redraft.tables.template import Template
from redraft.tables.values import folded, listed

RowSource: TypeAlias = Iterable[Mapping[str, Any]] | Iterable[str] | str | os.PathLike[str]


class PlannedRow(NamedTuple):
    position: int
    row: Row
    start: RunInput
    job: Job
    holdout: tuple[Check, ...]


@dataclass(frozen=True)
class BatchPlan:
    setup: Setup
    rows: Rows
    task: Template
    holdout: tuple[Check, ...] = ()

    def __iter__(self) -> Iterator[PlannedRow]:
        return (self._item(position, row) for position, row in enumerate(self.rows))

    def validate(self) -> None:
        budget = self.setup.job.budget or Budget()
        replace(self.setup.job, checks=()).prepare(budget)
        varies = bool(Template(self.task.text, self.rows.columns).names)
        for item in self:
            own_checks = item.job is not self.setup.job
            varies |= own_checks
            if own_checks or item.position == 0 or self.holdout:
                with _naming(item.row):
                    prepare_checks((*item.job.checks, *item.holdout), item.job.judge, budget)
        if len(self.rows) > 1 and not varies:
            raise ValueError(
                "The task names no column, so every row would get the same one. "
                f"Put a column in braces. There are: {listed(self.rows.columns)}."
            )

    def _item(self, position: int, row: Row) -> PlannedRow:
        setup, job = self.setup, self.setup.job
        with _naming(row):
            start = as_input(self.task.fill(row.values))
            checks = [_for_row(check, row) for check in setup.given_checks]
            if any(new is not old for new, old in zip(checks, setup.given_checks, strict=True)):
                job = replace(job, checks=expanded(checks, setup.judge_named), form=form_for(checks))
            holdout = expanded((_for_row(check, row) for check in self.holdout), setup.judge_named)
        return PlannedRow(position, row, start, job, holdout)


def plan_for(
    loop: Loop, rows: RowSource, task: str, id_column: str | None, holdout: tuple[Check, ...] = ()
) -> BatchPlan:
    if not isinstance(loop, Loop):
        raise ValueError(f"The first argument must be a Loop, not {loop!r:.60}.")
    if not isinstance(task, str):
        raise ValueError('task must be a template, as in task="Summarise: {body}".')
    template = Template(task)
    if isinstance(rows, str | os.PathLike):
        return BatchPlan(loop._setup, Table(rows, needs=template.names, id_column=id_column), template, holdout)
    given: Any = rows
    if (
        len(template.names) == 1
        and isinstance(rows, Iterable)
        and not (isinstance(rows, Mapping) or hasattr(rows, "to_dict"))
    ):
        given = ({template.names[0]: row} if isinstance(row, str) else row for row in rows)
    return BatchPlan(loop._setup, rows_from(given, needs=template.names, id_column=id_column), template, holdout)


def _for_row(check: Check, row: Row) -> Check:
    values = row.values
    if check.recipe and check.recipe.factory.__name__ == "command":  # There, {file} is the draft.
        values = {name: value for name, value in values.items() if folded(name) != "file"}
    return filled(check, lambda text: Template(text).fill_known(values))


@contextmanager
def _naming(row: Row) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Row {row.id}: {error}") from None
