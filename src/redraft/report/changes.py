"""What changed from one draft to the next, word by word."""

import difflib
import re
from typing import Literal, NamedTuple

# Comparing takes quadratic time at worst, so long drafts are compared by line.
_MOST_WORDS = 3000


class Change(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str


def changes(before: str, after: str) -> list[Change]:
    old, new = (re.findall(r"\S+[ \t]*|\s", text) for text in (before, after))
    by_line = max(len(old), len(new)) > _MOST_WORDS
    if by_line:
        old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    found = []
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=by_line)
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        found.append(Change("same" if operation == "equal" else "removed", "".join(old[old_start:old_end])))
        if operation != "equal":
            found.append(Change("added", "".join(new[new_start:new_end])))
    return [change for change in found if change.text]
