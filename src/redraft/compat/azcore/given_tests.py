"""`test_results` from the tests that the user gave."""

import os
from collections.abc import Sequence
from typing import Any, cast

from redraft.checks.code.asserts import asserts
from redraft.checks.code.pytest.check import pytest
from redraft.checks.code.suite import Findings, TestsCheck
from redraft.core.check import Check
from redraft.core.records.verdict import Verdict

Tests = str | Sequence[str] | os.PathLike[str] | Check


class GivenTests:
    def __init__(self, tests: Tests) -> None:
        self._check = _as_check(tests)
        self.requirement, self.form = self._check.requirement, self._check.form

    def prepare(self) -> None:
        self._check.prepare()

    def results(self, draft: str) -> dict[str, Any] | Verdict:
        findings = self._check.findings(draft)
        return verdict if (verdict := findings.verdict()).error else counted(findings)


def counted(findings: Findings) -> dict[str, Any]:
    verdict, outcomes = findings.verdict(), list(findings.results.values())
    errors = [verdict.error] if verdict.error else list(verdict.problems)
    return tally(outcomes.count("passed"), len(findings.planned) - outcomes.count("skipped"), errors)


def tally(passed: int, total: int, errors: list[str]) -> dict[str, Any]:
    # A failure outside any test counts as one, so that passed / total is defined, and is 1 only for a pass.
    total = max(total, passed + bool(errors))
    return {"all_passed": not errors, "passed": passed, "failed": total - passed, "total": total, "errors": errors}


def _as_check(tests: Tests) -> TestsCheck:
    if isinstance(tests, TestsCheck):
        return tests
    if isinstance(tests, os.PathLike) or (isinstance(tests, str) and tests.endswith(".py") and "\n" not in tests):
        return cast(TestsCheck, pytest(tests))
    return cast(TestsCheck, asserts(cast(str, tests)))
