"""Finds placeholders in a check's arguments that would silently stay as text, for want of a column."""

import difflib
import re
from collections.abc import Iterable, Iterator

from redraft.checks.recipe import texts_in
from redraft.core.check import Check
from redraft.tables.rows import Rows
from redraft.tables.values import find_column, folded, listed

_PLACEHOLDER = re.compile(r"(?<!\{)\{([^\W\d][\w .-]*)\}(?!\})")
_TAKE_CODE = ("asserts", "command", "regex", "schema")


def unfilled(checks: Iterable[Check], rows: Rows) -> Iterator[str]:
    """A warning for each. Braces are common in code, so there a name must stand alone or resemble a column."""
    arguments = dict.fromkeys((check.name, text) for check in checks for text in texts_in(check))
    for check, text in arguments:
        for name in _PLACEHOLDER.findall(text):
            if (check, name) == ("command", "file"):
                continue
            stays = f"{{{name}}} in the check {check} stays as typed"
            if find_column(name, rows.columns):
                if lacking := next((row for row in rows if not find_column(name, row.values)), None):
                    yield f"{stays} in rows that lack the column, such as row {lacking.id}."
            elif check not in _TAKE_CODE or text.strip() == f"{{{name}}}" or _resembles(name, rows.columns):
                yield f"{stays}, since it is no column. The columns are: {listed(rows.columns)}."


def _resembles(name: str, columns: Iterable[str]) -> bool:
    return bool(difflib.get_close_matches(folded(name), map(folded, columns), cutoff=0.7))
