"""`redraft resume`."""

import contextlib
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from redraft.cli.commands.consent import report_outcome
from redraft.cli.commands.run import report, run_and_report
from redraft.cli.console import EXIT_CODES
from redraft.cli.journal_file import JournalFile, RunId, journal_at
from redraft.cli.options import Json, Quiet
from redraft.core.records.result import UNFINISHED
from redraft.pipeline.outcome import Outcome, outcome_of
from redraft.settings.loop import LoopFlags
from redraft.settings.sources import given
from redraft.store.approvals import records
from redraft.store.journal import Entry, get


def resume(
    run_id: RunId,
    /,
    *,
    max_attempts: Annotated[int | None, Parameter(help="A new limit on drafts.")] = None,
    budget: Annotated[float | None, Parameter(help="A new cap in dollars, for the whole run.")] = None,
    price: Annotated[str | None, Parameter(help="IN,OUT in dollars for a million tokens.")] = None,
    max_tokens: Annotated[int | None, Parameter(help="A new longest reply.")] = None,
    timeout: Annotated[float | None, Parameter(help="A new limit on silence, in seconds.")] = None,
    base_url: Annotated[str | None, Parameter(help="A new address for the server.")] = None,
    journal: JournalFile = None,
    json: Json = False,
    quiet: Quiet = False,
) -> int:
    changes = LoopFlags(
        max_attempts=max_attempts, budget=budget, price=price, max_tokens=max_tokens, timeout=timeout, base_url=base_url
    )
    with journal_at(journal) as database:
        entry = get(database, run_id)
        outcome = outcome_of(entry)
        finished = outcome and not _can_go_on(entry, outcome, more_attempts=max_attempts is not None)
    if outcome and finished:
        return report_outcome(outcome, database.path, json=json, quiet=quiet)
    result = None if outcome else entry.result
    if result and entry.status == result.status and result.status not in UNFINISHED and max_attempts is None:
        report(result, json=json, quiet=quiet)
        return EXIT_CODES[result.status]
    if (command := entry.command) is None:
        raise ValueError(_how_to_resume(entry))
    if command["needs_base_url"] and base_url is None:
        raise ValueError(
            f"The address that run {run_id} used may hold a secret, so it was not stored. Give --base-url."
        )
    if not Path(command["folder"]).is_dir():
        raise ValueError(f"Run {run_id} began in {command['folder']}, which is gone. Restore it to go on.")
    flags = LoopFlags(**command["flags"] | given(changes))
    with contextlib.chdir(command["folder"]):
        task, draft, then = command["task"], command["draft"], command.get("then")
        return run_and_report(task, draft, flags, run_id, database.path, then, json=json, quiet=quiet)


def _can_go_on(entry: Entry, outcome: Outcome, *, more_attempts: bool) -> bool:
    if outcome.status == "rejected":
        return bool(records(entry)[-1].detail)
    return outcome.status in (*UNFINISHED, "interrupted") or (more_attempts and not outcome.result.passed)


def _how_to_resume(entry: Entry) -> str:
    if entry.batch:
        return f"Run {entry.id} is a row of batch {entry.batch}. To go on, repeat the command or call that began it."
    return f"Run {entry.id} was begun in Python. To go on, repeat the same call with run_id={entry.id!r}."
