"""Turns flags into checks."""

import importlib
import sys
from pathlib import Path
from typing import Any

from redraft import checks
from redraft.checks.gather import as_checks
from redraft.cli.flags import CheckFlags
from redraft.core.check import Check
from redraft.core.errors import describe


def checks_from(flags: CheckFlags) -> tuple[Check, ...]:
    chosen: list[Any] = []
    if flags.contains:
        chosen.append(checks.contains(*flags.contains))
    if flags.excludes:
        chosen.append(checks.excludes(*flags.excludes))
    chosen += map(checks.regex, flags.regex or ())
    if flags.min_words is not None or flags.max_words is not None:
        chosen.append(checks.words(flags.min_words, flags.max_words))
    if flags.schema is not None:
        chosen.append(checks.schema(flags.schema))
    if flags.sql is not None:
        chosen.append(checks.sql(flags.sql))
    chosen += map(_imported, flags.check or ())
    return as_checks([*chosen, *(flags.rubric or ())])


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
