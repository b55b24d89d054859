"""`redraft run`."""

import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from redraft.cli.commands.consent import report_outcome
from redraft.cli.console import EXIT_CODES, INTERRUPTED, put, put_json, read_input, say
from redraft.cli.notices import announced_loop
from redraft.cli.options import Json, Quiet
from redraft.cli.watching import Watcher
from redraft.core.errors import JournalError, ModelError
from redraft.core.job import RunInput
from redraft.core.records.result import UNFINISHED, Result
from redraft.core.threads import run_blocking
from redraft.pipeline.outcome import Outcome
from redraft.pipeline.pipeline import drive_pipeline
from redraft.pipeline.program import program_actions, words_of
from redraft.report.terminal.plain import closing_lines
from redraft.runs.arguments import as_input
from redraft.runs.driver import Setup, drive, new_id
from redraft.settings.loop import LoopFlags
from redraft.settings.sources import given, with_settings
from redraft.store.home import default_journal
from redraft.store.journal import Origin


def run(
    task: Annotated[str, Parameter(help="What to write. - reads it from standard input.", allow_leading_hyphen=True)],
    /,
    *,
    flags: LoopFlags | None = None,
    draft: Annotated[str | None, Parameter(help="Start from this file.", allow_leading_hyphen=True)] = None,
    run_id: Annotated[str | None, Parameter(help="Name the run. The same name goes on with it.")] = None,
    then: Annotated[
        str | None, Parameter(help="Once you approve, run this command with the passing draft on its standard input.")
    ] = None,
    json: Json = False,
    quiet: Quiet = False,
) -> int:
    if re.fullmatch(r"--?\w\S*", task):  # A task may start with a hyphen, but this is a mistyped flag.
        raise ValueError(f"There is no flag {task}, and no task was given. See --help.")
    words = None if then is None else words_of(then)
    task = read_input(task).strip() if task == "-" else task
    text = None if draft is None else read_input(draft)
    settings = with_settings(flags or LoopFlags())
    run_id = new_id() if run_id is None else run_id
    return run_and_report(task, text, settings, run_id, default_journal(), words, json=json, quiet=quiet)


def run_and_report(
    task: str,
    draft: str | None,
    flags: LoopFlags,
    run_id: str,
    journal: Path,
    then: list[str] | None,
    *,
    json: bool,
    quiet: bool,
) -> int:
    start = as_input(task, draft=draft)
    watcher = Watcher(quiet)
    origin = Origin(command=_command(task, draft, flags) | {"then": then})
    setup = replace(announced_loop(flags, journal)._setup, on_event=watcher, streaming=watcher.live, origin=origin)
    go_on = f"Go on with: redraft resume {shlex.quote(run_id)}"
    try:
        with watcher.showing():
            result = run_blocking(_drive(setup, start, run_id, then))
    except KeyboardInterrupt:
        report(watcher.so_far(task, run_id, f"This is the best draft so far. {go_on}"), json=json, quiet=False)
        return INTERRUPTED
    except ModelError as error:
        if json:
            put_json(Result(status="model_error", message=str(error), task=task, run_id=run_id).to_dict())
        raise
    except JournalError as error:
        if (partial := watcher.so_far(task, run_id, str(error))).best:
            _put_result(partial, json)
        raise
    if isinstance(result, Outcome):
        return report_outcome(result, journal, json=json, quiet=quiet)
    report(result, json=json, quiet=quiet)
    if result.status in UNFINISHED:
        say(go_on)
    return EXIT_CODES[result.status]


def report(result: Result, *, json: bool, quiet: bool) -> None:
    if not (quiet and result.passed and not result.warnings):
        say(*closing_lines(result))
    _put_result(result, json)


async def _drive(setup: Setup, start: RunInput, run_id: str, then: list[str] | None) -> Result | Outcome:
    if then is None:
        return await drive(setup, start, run_id)
    # With no approver, so that the question comes after the live view has left the terminal.
    return await drive_pipeline(setup, start, run_id, program_actions(then, str(Path.cwd())), fixed={"command": then})


def _put_result(result: Result, json: bool) -> None:
    if json:
        put_json(result.to_dict())
    else:
        put(result.output)


def _command(task: str, draft: str | None, flags: LoopFlags) -> dict[str, Any]:
    """What `resume` needs. An address that holds a password or a token is left for the user to give again."""
    stored = given(flags)
    if withheld := bool(re.search(r"[@?]", stored.get("base_url", ""))):
        del stored["base_url"]
    return {"folder": str(Path.cwd()), "task": task, "draft": draft, "flags": stored, "needs_base_url": withheld}
