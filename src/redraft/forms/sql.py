"""Finds the query in a reply."""

import re
from collections.abc import Iterator

from redraft.forms.candidates import answer_among, is_correction, unfenced
from redraft.forms.fences import Block, split
from redraft.forms.text import TextForm

QUOTED = re.compile(
    r"""'(?:[^']|'')*+'?|--[^\n]*|/\*.*?(?:\*/|\Z)|`[^`]*`|\[[^\[\]]*\]|"((?:[^"]|"")*)"|;""", re.DOTALL
)
_LINE = re.compile(rf"(?:{QUOTED.pattern}|[^\n])*+", re.DOTALL)
_VERBS = "SELECT|WITH|VALUES|EXPLAIN|INSERT|UPDATE|DELETE|DROP|CREATE|ALTER|REPLACE|PRAGMA|ATTACH|VACUUM|BEGIN"
_KEYWORDS = (
    f"{_VERBS}|ALL|AND|AS|ASC|BETWEEN|BY|CASE|COLLATE|CROSS|CURRENT|DESC|DISTINCT|ELSE|END|ESCAPE|EXCEPT|EXISTS|FILTER"
    "|FIRST|FOLLOWING|FROM|FULL|GLOB|GROUP|HAVING|IN|INNER|INTERSECT|INTO|IS|JOIN|LAST|LEFT|LIKE|LIMIT|MATCH|NATURAL"
    "|NOT|NULLS?|OFFSET|ON|OR|ORDER|OUTER|OVER|PARTITION|PRECEDING|RANGE|RECURSIVE|RIGHT|SET|THEN|UNION|USING|WHEN"
    "|WHERE|WINDOW"
)
_KEYWORD = re.compile(rf"\b(?:{_KEYWORDS})\b", re.IGNORECASE)
_STATEMENT = re.compile(rf"(?:\(*+(?:{_VERBS})\b(?!:)|--|/\*)", re.IGNORECASE)
_INLINE = re.compile(rf"`((?:{_VERBS})\s[^`]++)`", re.IGNORECASE)
_LITERAL = re.compile(r"""(?<!\w)'[^']*+'?|"[^"]*+"|--.*|/\*.*""")
# No three names follow one another in SQL.
_THREE_WORDS = re.compile(r"(?<![\w.])(?:[^\W\d][\w'’]*+ ){2}[^\W\d]")


class SqlForm(TextForm):
    name = "sql"

    def extract(self, text: str) -> str:
        found = [each for block in split(text) for each in _candidates(block)]
        return (answer_among(found, _rank).text if found else text).strip()


def _candidates(block: Block) -> Iterator[Block]:
    if block.language is None:
        for match in _INLINE.finditer(block.text):
            yield Block("inline", match[1], block.text[max(0, match.start() - 100) : match.start()])
        for each in unfenced(block.text, _start, _is_chat, _LINE):
            yield each._replace(text=_before_chat(each.text))
    elif "sql" in block.language or _STATEMENT.match(block.text.lstrip()):
        yield block


def _rank(block: Block) -> tuple[bool, ...]:
    """Below a query come comments alone, the tables and rows that it is meant for, and SQL that a sentence quotes."""
    first = re.search(r"\w+", QUOTED.sub("", block.text))
    is_query = first and first[0].upper() not in ("CREATE", "INSERT")
    return bool(is_query) or is_correction(block), block.language != "inline"


def _start(line: str) -> int | None:
    """A statement starts a line, or follows a colon."""
    for column in (len(line) - len(line.lstrip()), line.find(": ") + 2):
        if _STATEMENT.match(line, column) and not _is_chat(line[column:]):
            return column
    return None


def _is_chat(line: str) -> bool:
    """A line that might be a broken clause is not, since the query could pass without it."""
    if re.match(r"\*\*\w|#+ ", line):
        return True
    words = _LITERAL.sub("0", line).rstrip(" *").removeprefix("- ").removeprefix("(")
    if not re.match(r"[^\W\d]", words) or re.match("[A-Z]{2}", words):
        return bool(re.search(r"[^\W\d]:$", words))
    if re.search(r"[^\W\d][:!?]$|[。：！]$|^\w+: ", words):
        return True
    ends_sentence = words.endswith(".")
    if ends_sentence and not _KEYWORD.match(words) and not re.search("[=<>]", words):
        return True
    return (ends_sentence or words[0].isupper()) and bool(_THREE_WORDS.search(_KEYWORD.sub("0", words)))


def _before_chat(query: str) -> str:
    """A second statement stays, so that it is reported and not quietly dropped."""
    end = next((found.end() for found in QUOTED.finditer(query) if found[0] == ";"), len(query))
    return query if _STATEMENT.match(query[end:].lstrip()) else query[:end]
