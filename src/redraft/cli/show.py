"""`redraft show`."""

from redraft.cli.console import put, put_json
from redraft.cli.flags import Json
from redraft.cli.journal_file import JournalFile, RunId, journal_at
from redraft.report.plain import closing_lines, heading, problem_lines
from redraft.report.wording import printable
from redraft.store.history import live_status
from redraft.store.journal import get


def show(run_id: RunId, /, *, journal: JournalFile = None, json: Json = False) -> int:
    with journal_at(journal) as database:
        entry = get(database, run_id)
        status = live_status(database, run_id, entry.status)
    result = entry.result
    if json:
        put_json({**(result.to_dict() if result else {"run_id": run_id, "task": entry.task}), "status": status})
    elif result:
        attempts = [line for each in result.attempts for line in (heading(each), *problem_lines(each))]
        put(printable("\n".join([f"Task: {entry.task}", *attempts, *closing_lines(result), "", result.output])))
    else:
        put(printable(f"Task: {entry.task}\nRun {run_id} is {status}, with {len(entry.steps)} steps done."))
    return 0
