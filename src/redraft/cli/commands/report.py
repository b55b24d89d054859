"""`redraft report`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from redraft.cli.commands.show import result_so_far
from redraft.cli.console import say
from redraft.cli.options import JournalFile, journal_at
from redraft.core.records.result import Result
from redraft.core.records.usage import total
from redraft.report.html import batch_page, run_page
from redraft.report.html.file import check_page_path, write_page
from redraft.store.history import batch_entries, ids_named, live_status
from redraft.store.journal import Entry, find


def report(
    name: Annotated[str, Parameter(name="ID", help="The id of a run or a batch.")],
    /,
    *,
    out: Annotated[Path, Parameter(help="The page to write, FILE.html.")],
    journal: JournalFile = None,
) -> int:
    check_page_path(out)
    with journal_at(journal) as database:
        if entry := find(database, name):
            page = run_page(_as_it_stands(entry))
        elif ids_named(database, name):
            page = batch_page(name, map(_as_paid_for, batch_entries(database, name)))
        else:
            raise ValueError(f"There is no run or batch {name!r} in {database.path}. `redraft runs` lists them.")
    write_page(out, page)
    say(f"Wrote {out}.")
    return 0


def _as_it_stands(entry: Entry) -> Result:
    """An action that waits or has failed changes a run's status after its loop has ended."""
    return replace(result_so_far(entry), status=live_status(entry.database, entry.id, entry.status))


def _as_paid_for(entry: Entry) -> Result:
    """The runs of a comparison share calls, which the batch's total must count once."""
    return replace(
        _as_it_stands(entry),
        usage=total((step.role, step.usage) for step in entry.steps if step.usage and step.charge.calls),
    )
