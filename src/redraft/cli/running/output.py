"""Gives the user a run's output: printed, as a diff, or written to the files."""

import sys
from pathlib import Path

from redraft.cli.console import EXIT_CODES, put, put_json, say
from redraft.cli.running.invocation import Invocation
from redraft.core.records.result import Result
from redraft.projects.patches import diff
from redraft.projects.saving import save_all
from redraft.projects.snapshot import Snapshot
from redraft.projects.text_file import TextFile, ending_like
from redraft.report.terminal.plain import closing_lines

Change = tuple[TextFile | None, TextFile]


def deliver(result: Result, asked: Invocation | None, *, json: bool, quiet: bool) -> int:
    """Returns the exit code. The output is printed first, so a file that cannot be written loses nothing."""
    if not (quiet and result.passed and not result.warnings):
        say(*closing_lines(result))
    print_result(result, asked, json=json)
    if asked and asked.apply and not result.passed:
        say("No file was changed, since --apply writes only a result that passed.")
    elif asked and asked.apply:
        try:
            written = _apply(result.output, asked)
        except (ValueError, OSError) as error:
            say(f"redraft: No file was changed. {error}")
            return EXIT_CODES["action_failed"]
        if written and not quiet:
            say(f"Wrote {', '.join(written)}.")
    return EXIT_CODES.get(result.status, 1)


def print_result(result: Result, asked: Invocation | None, *, json: bool) -> None:
    if json:
        more = {"diff": _as_patch(result.output, asked)} if asked and asked.diff and result.best else {}
        put_json(result.to_dict() | more)
    elif result.best:
        print_output(result.output, asked)


def print_output(output: str, asked: Invocation | None) -> None:
    """A piped patch is in its files' own encodings, which is how `git apply` needs it."""
    if not (asked and (asked.diff or asked.files is not None)):
        put(output)
    elif sys.stdout.isatty():
        put(_as_patch(output, asked).replace("\r\n", "\n"))
    else:
        try:
            data = "".join(diff(*change, bytewise=True) for change in _changes(output, asked)).encode("latin-1")
        except ValueError:  # A file has changed since, or its encoding lacks one of the new characters.
            data = _as_patch(output, asked).encode(errors="backslashreplace")
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def _as_patch(output: str, asked: Invocation) -> str:
    if not asked.draft_file:
        return output
    old, new = _draft_change(output, asked)
    return diff(old, new._replace(encoding="utf-8"))  # As text, it may hold what the file's encoding cannot.


def _apply(output: str, asked: Invocation) -> list[str]:
    contents = {new.name: new.data for old, new in _changes(output, asked) if new != old}
    if (old := asked.draft_file) and contents and Path(old.name).read_bytes() != old.data:
        raise ValueError(f"{old.name} has changed since it was read.")
    save_all({Path(name).resolve(): data for name, data in contents.items()})
    return list(contents)


def _changes(output: str, asked: Invocation) -> list[Change]:
    if asked.draft_file:
        return [_draft_change(output, asked)]
    now = Snapshot(Path.cwd().resolve(), encoding=asked.flags.encoding)
    return [(now.original(path), new) for path, new in now.patched(output).items()]


def _draft_change(output: str, asked: Invocation) -> Change:
    assert asked.draft_file
    return asked.draft_file, asked.draft_file.with_text(ending_like(asked.draft_file.text, output))
