"""`redraft hook`."""

import contextlib
import os
import re
import shlex
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from redraft.cli.checking import Selection
from redraft.cli.console import put_json, read_input, say, stdout_kept_clean
from redraft.core.errors import describe
from redraft.core.identity import short_digest
from redraft.core.limits import Limits
from redraft.core.secrets import masked
from redraft.documents.text import decode, read_text
from redraft.integrations.hooks.agents import Stop, read_stop, settings_path, settings_with_hook, within_limit
from redraft.integrations.hooks.committed import Committed, repository
from redraft.integrations.hooks.conversation import Conversation
from redraft.projects.saving import save_all
from redraft.report.files import PROJECT, Finding, findings_in
from redraft.settings.file import FILE, settings_text
from redraft.settings.rules import RuleFlags, tables
from redraft.settings.sources import setting, with_settings
from redraft.store.home import default_journal

Agent = Literal["claude", "codex", "gemini", "cursor"]


def hook(
    *, install: Annotated[Agent | None, Parameter(help="Add the hook to this agent's settings in this folder.")] = None
) -> int:
    if install:
        _install(install)
        return 0
    if sys.stdin.isatty():
        raise ValueError("A coding agent runs this command. To set that up, give --install and the agent's name.")
    stop = Stop()
    try:
        with stdout_kept_clean():
            stop = read_stop(read_input("-"))
            for_agent, for_person = _messages(stop) if stop.is_done else ("", "")
    except Exception as error:  # Exit code 2 would send the agent back, to a fault that it cannot mend.
        cause = str(error) if isinstance(error, ValueError) else describe(error)
        for_agent, for_person = "", within_limit("redraft could not run its checks.", [masked(cause)])
    say(*filter(None, [for_person]))
    put_json(stop.answer(for_agent, for_person))
    return 0


def _messages(stop: Stop) -> tuple[str, str]:
    """For the agent, if it is to go on, and for the person."""
    records = default_journal().parent / "hooks"
    with contextlib.chdir(stop.folder), tempfile.TemporaryDirectory() as scratch:
        record = records / short_digest(stop.conversation, repository())
        conversation = Conversation.load(record)
        committed = Committed(Path(scratch), conversation.commit)
        os.chdir(_root(committed))
        with settings_text(read_text(committed.path_of(FILE))):
            max_attempts = setting("max_attempts", Limits.max_attempts)
            found, state = _check(committed, records)
        notes = [f"{name} differs from the commit, whose version was used." for name in dict.fromkeys(committed.edited)]
        if committed.read(Path(FILE)) is None:
            notes.append(f"{FILE} is not committed, so the agent could change the rules.")
    aside = " ".join(["redraft:", *notes]) if notes else ""
    if not found:
        record.unlink(missing_ok=True)
        return "", aside
    reason = conversation.why_give_up(state, max_attempts, can_mend=not found[0].is_error)
    conversation.commit = None if reason else committed.commit
    conversation.save(record)
    lines = list(map(str, found))
    if reason:
        return "", within_limit(" ".join([f"redraft let the agent stop with no pass, since {reason}.", *notes]), lines)
    request = "This project's checks fail. Fix the problems below, without weakening the rules or the tests."
    return within_limit(" ".join([request, *notes]), lines), aside


def _root(committed: Committed) -> Path:
    """The nearest folder with rules, since an agent may be working below it. Committed rules come first."""
    folders = [Path.cwd(), *Path.cwd().parents]
    for read in (committed.read, lambda file: file.is_file() and file.read_bytes()):
        for folder in folders:
            if (data := read(folder / FILE)) and "checks" in decode(data, FILE):
                return folder
    raise ValueError(f"There is no {FILE} with a [[checks]] table in {folders[0]} or above it.")


def _check(committed: Committed, records: Path) -> tuple[list[Finding], str]:
    """The problems and then the errors, and a digest that is the same for the same files and problems."""
    selection = Selection(flags := with_settings(RuleFlags()), own_files=records)
    if not (listed := tables(flags)):
        raise ValueError(f"{FILE} has no [[checks]] table. Add one, and commit it.")
    for table in listed:
        selection.add_table(table._replace(flags=_as_committed(table.flags, committed)))
    results = selection.run()
    found = sorted(findings_in(results), key=lambda finding: finding.is_error)
    contents = [selection.project.digest if each.path == PROJECT else each.attempt.draft for each in results]
    # A test runner prints other timings each time.
    return found, short_digest(contents, [re.sub(r"\d+", "", str(finding)) for finding in found])


def _as_committed(flags: RuleFlags, committed: Committed) -> RuleFlags:
    """A schema, a reference and a function of the user's own are rules too."""

    def kept(name: str) -> str:
        module, colon, attribute = name.rpartition(":")
        if not (colon and attribute.isidentifier()):
            return committed.path_of(name)
        file = module if module.endswith(".py") else f"{module.replace('.', '/')}.py"
        if (path := committed.path_of(file)) == file:
            return name
        sys.path += [str(Path.cwd()), str(Path(file).parent.absolute())]  # For what the copy imports.
        return f"{path}:{attribute}"

    schema, reference = (name and kept(name) for name in (flags.schema, flags.reference))
    return replace(flags, schema=schema, reference=reference, check=flags.check and list(map(kept, flags.check)))


def _install(agent: str) -> None:
    # Settings are often shared through git, so a path on this machine is the last resort.
    command = "redraft hook" if shutil.which("redraft") else f"{shlex.quote(sys.executable)} -P -m redraft hook"
    path = settings_path(agent)
    if (text := settings_with_hook(agent, command)) is None:
        say(f"{path} already has the hook.")
        return
    save_all({path.resolve(): text.encode()})
    say(f"Added `{command}` to {path}. It runs the [[checks]] tables of {FILE}, as they are committed.")
    if agent == "codex":
        say("Codex skips a new hook until you trust it: type /hooks there.")
