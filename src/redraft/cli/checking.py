"""What `check` and `hook` share: from settings to what the checks found."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from redraft.checks.gather import expanded
from redraft.cli.console import read_input
from redraft.cli.notices import announce, with_sandbox_consent
from redraft.core.check import Check
from redraft.core.steps.budget import Budget
from redraft.core.threads import run_blocking
from redraft.models.model import Model
from redraft.models.resolve import as_responder
from redraft.projects.snapshot import Snapshot
from redraft.report.files import PROJECT, Checked
from redraft.rules.files import find_files
from redraft.rules.running import Rule, check_all
from redraft.settings.checks import CheckFlags, checks_from
from redraft.settings.models import judge_from, worker_from
from redraft.settings.rules import RuleFlags, RuleSettings


class Selection:
    """The rules to run, gathered from flags and tables."""

    def __init__(self, flags: RuleFlags, own_files: Path | None = None) -> None:
        self.rules: list[Rule] = []
        self.project = Snapshot(Path.cwd(), encoding=flags.encoding, journal=own_files)
        self._budget = Budget(usd=flags.budget)
        self._unmatched: list[str] = []

    def find(self, patterns: Sequence[str]) -> list[str]:
        paths, unmatched = find_files(patterns)
        self._unmatched += unmatched
        return paths

    def add(self, paths: Sequence[str], flags: RuleFlags, task: str, *, as_is: bool = True) -> None:
        checks, judge = checks_and_judge(flags)
        checks = expanded(checks, judge_named=judge is not None)
        if paths == [PROJECT]:
            checks = tuple(check.for_project(self.project) for check in checks)
        responder = None if judge is None else as_responder(judge)
        self.rules.append(Rule(paths, checks, responder, task, flags.encoding, as_is))

    def add_table(self, table: RuleSettings, only: Collection[str] | None = None) -> None:
        """`only` holds absolute paths, and leaves the table's other files out."""
        if table.files is None:
            self.add([PROJECT], table.flags, table.task)
            return
        paths = [path for path in self.find(table.files) if only is None or os.path.realpath(path) in only]
        for flags, group in _by_suffix(paths, table.flags):
            self.add(group, flags, table.task)

    def run(self) -> list[Checked]:
        unmatched = [
            Checked.unreadable(each, "No file matches, apart from any that git ignores.") for each in self._unmatched
        ]
        return [*unmatched, *run_blocking(check_all(self.rules, self._budget, read_input))]


def checks_and_judge(flags: CheckFlags) -> tuple[tuple[Check, ...], Model | None]:
    checks, judge = checks_from(with_sandbox_consent(flags)), judge_from(flags)
    if any(check.judged for check in checks):
        judge = judge or worker_from(flags)
        announce(judge, by_default=flags.model is None and flags.judge_model is None)
    return checks, judge


def _by_suffix(paths: Sequence[str], flags: RuleFlags) -> Iterator[tuple[RuleFlags, list[str]]]:
    """A command gets a copy of each file, which must end as the file does."""
    groups: dict[str | None, list[str]] = {}
    for path in paths:
        groups.setdefault(Path(path).suffix if flags.command and flags.suffix is None else flags.suffix, []).append(
            path
        )
    return ((replace(flags, suffix=suffix), group) for suffix, group in groups.items())
