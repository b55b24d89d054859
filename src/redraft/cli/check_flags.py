"""Turns flags into checks."""

import importlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from redraft import checks
from redraft.checks.gather import as_checks
from redraft.checks.recipe import builtin
from redraft.cli.console import can_ask, confirm
from redraft.cli.flags import CheckFlags
from redraft.core.check import Check
from redraft.core.errors import describe
from redraft.files import read_text
from redraft.sandbox import why_unavailable


def checks_from(flags: CheckFlags) -> tuple[Check, ...]:
    return as_checks([*_on_text(flags), *_on_code(flags), *map(_imported, flags.check or ()), *(flags.rubric or ())])


def _on_text(flags: CheckFlags) -> Iterator[Check]:
    if flags.contains:
        yield checks.contains(*flags.contains)
    if flags.excludes:
        yield checks.excludes(*flags.excludes)
    yield from map(checks.regex, flags.regex or ())
    if flags.min_words is not None or flags.max_words is not None:
        yield checks.words(flags.min_words, flags.max_words)
    one_each: list[tuple[Callable[[str], Check], str | None]] = [
        (checks.schema, flags.schema),
        (checks.sql, flags.sql),
        (checks.citations, flags.cite),
        (checks.answer, flags.answer),
        (_reference, flags.reference),
    ]
    yield from (make(value) for make, value in one_each if value is not None)


def _on_code(flags: CheckFlags) -> Iterator[Check]:
    if flags.asserts or flags.command or flags.pytest is not None:
        sandbox = _sandbox(flags)
        yield from (checks.asserts(code, sandbox=sandbox) for code in flags.asserts or ())
        if flags.pytest is not None:
            yield checks.pytest(flags.pytest, flags.module or "solution", sandbox=sandbox)
        yield from (checks.command(argv, sandbox=sandbox, suffix=flags.suffix) for argv in flags.command or ())
    if flags.lint:
        yield checks.lint()


def _sandbox(flags: CheckFlags) -> Literal["auto", "none"]:
    if flags.no_sandbox:
        return "none"
    if not (reason := why_unavailable()):
        return "auto"
    unsafe = f"There is no sandbox here: {reason.rstrip('.')}. The model's code could read, change or send your files."
    if can_ask() and confirm(f"{unsafe} Run it anyway?"):
        return "none"
    raise ValueError(f"{unsafe} To accept that, give --no-sandbox.")


@builtin
def _reference(path: str) -> Check:
    """A built-in of its own, so that a batch can fill the path."""
    return checks.reference(read_text(path))


def _imported(reference: str) -> Any:
    module, _, name = reference.rpartition(":")
    if not (module and name):
        raise ValueError(f"--check takes module:function, such as my_checks:has_total, not {reference!r}.")
    folder = Path.cwd()
    if module.endswith(".py"):
        folder, module = (folder / module).parent, Path(module).stem
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        return getattr(importlib.import_module(module), name)
    except (Exception, SystemExit) as error:  # Importing runs the user's code, which can fail in any way.
        raise ValueError(f"Cannot load --check {reference} from {folder}. {describe(error)}") from None
