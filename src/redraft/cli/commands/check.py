"""`redraft check`."""

from typing import Annotated

from cyclopts import Parameter

from redraft.checks.gather import expanded
from redraft.cli.console import put, put_json, read_input, say
from redraft.cli.notices import announce, with_sandbox_consent
from redraft.cli.options import Json
from redraft.core.job import prepare_checks
from redraft.core.steps.budget import Budget, Ledger
from redraft.core.steps.run import Run
from redraft.core.threads import run_blocking
from redraft.evaluation import attempt_of
from redraft.models.resolve import as_responder
from redraft.report.terminal.plain import outcome, problem_lines
from redraft.settings.checks import CheckFlags, checks_from
from redraft.settings.models import judge_from, worker_from
from redraft.settings.sources import with_settings


def check(
    file: Annotated[str, Parameter(help="The text to check. - reads standard input.", allow_leading_hyphen=True)],
    /,
    *,
    flags: CheckFlags | None = None,
    task: Annotated[str, Parameter(help="What the text was written for.")] = "",
    json: Json = False,
) -> int:
    flags = with_settings(flags or CheckFlags())
    draft, checks = read_input(file), checks_from(with_sandbox_consent(flags))
    if not checks:
        raise ValueError("Give at least one check, such as --max-words 100. `redraft check --help` lists them.")
    judge = judge_from(flags)
    if any(each.judged for each in checks):
        judge = judge or worker_from(flags)
        announce(judge, by_default=flags.model is None and flags.judge_model is None)
    checks = expanded(checks, judge_named=judge is not None)
    responder = None if judge is None else as_responder(judge)
    prepare_checks(checks, responder, Budget())
    as_is = file.lower().endswith((".json", ".py", ".sql"))
    attempt = run_blocking(attempt_of(draft, checks, task, responder, Run("", Ledger(None)), as_is=as_is))
    if json:
        put_json(attempt.to_dict())
    else:
        put("\n".join([outcome(attempt), *problem_lines(attempt, most=None)]))
    if attempt.error:
        say(f"redraft: {attempt.error}")
        return 3
    return 0 if attempt.passed else 1
