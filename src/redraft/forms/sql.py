"""Finds the query in a reply."""

import re

from redraft.forms.fences import fenced_blocks
from redraft.forms.text import TextForm

QUOTED = re.compile(r"""'(?:[^']|'')*'|--[^\n]*|/\*.*?\*/|`[^`]*`|\[[^\]]*\]|"((?:[^"]|"")*)"|;""", re.DOTALL)
_VERBS = "SELECT|INSERT|UPDATE|DELETE|DROP|CREATE|ALTER|REPLACE|PRAGMA|ATTACH|VACUUM|BEGIN|VALUES"
_STATEMENT = re.compile(
    rf"(?:^|(?<=: )|(?<=`))[ \t]*(?:(?:{_VERBS})\b|WITH\s+(?:RECURSIVE\s+)?\S+\s*(?:\([^)]*\)\s*)?AS\b|--|/\*)",
    re.IGNORECASE | re.MULTILINE,
)


class SqlForm(TextForm):
    name = "sql"

    def extract(self, text: str) -> str:
        blocks = [block for block in fenced_blocks(text) if _STATEMENT.search(block.text)]
        if blocks:
            queries = (block for block in blocks if re.search(r"\bselect\b", block.text, re.IGNORECASE))
            return next(queries, blocks[0]).text.strip()
        if not (start := _STATEMENT.search(text)):
            return text.strip()
        query = text[start.start() :].strip()
        if text[: start.start()].endswith("`"):
            return query.partition("`")[0].strip()
        end = next((found.end() for found in QUOTED.finditer(query) if found[0] == ";"), None)
        # A second statement stays, so that it is reported and not quietly dropped.
        if end and not _STATEMENT.match(query[end:].lstrip()):
            return query[:end]
        return re.split(r"\n\s*\n(?=(?:This|The|It|Here|Note|Explanation)\b)", query)[0]
