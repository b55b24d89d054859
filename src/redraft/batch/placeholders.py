"""Finds placeholders in a check's arguments that look like a misspelt column. They would silently stay as text."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence

from redraft.checks.recipe import texts_in
from redraft.core.check import Check
from redraft.tables.values import find_column, folded, listed

_PLACEHOLDER = re.compile(r"(?<!\{)\{([^\W\d][\w .-]*)\}(?!\})")
_TAKE_CODE = ("asserts", "command", "regex", "schema")


def misspelt(checks: Iterable[Check], columns: Sequence[str]) -> Iterator[str]:
    """A warning for each. Braces are common in code, so there a name must stand alone or resemble a column."""
    for check in checks:
        for text in texts_in(check):
            for name in _PLACEHOLDER.findall(text):
                if find_column(name, columns) or (check.name, name) == ("command", "file"):
                    continue
                resembles = difflib.get_close_matches(folded(name), map(folded, columns), cutoff=0.7)
                if resembles or check.name not in _TAKE_CODE or text.strip() == f"{{{name}}}":
                    yield (
                        f"{{{name}}} in the check {check.name} is not a column, so it stays as typed. "
                        f"The columns are: {listed(columns)}."
                    )
