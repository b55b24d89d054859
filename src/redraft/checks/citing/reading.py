"""Finds the paragraphs, citations and quotations in a draft."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from redraft.checks.normal_form import UNSPACED

BRACKETS = re.compile(r"\[\^?([^\[\]\n]{1,300})\](\([^()\s]*\))?")
_IN_A_WORD = rf"[^\W_{UNSPACED}]"
_PAIRS = ("“”", "„“”", "””", "«»", "»«", "‹›", "「」", "『』", "〝〞〟", "＂＂")
"""An opening mark, and those that may close it."""
# A straight quote after a digit is inches, and a single one inside a word an apostrophe.
QUOTATION = re.compile(
    "".join(f"{marks[0]}([^{marks}]+)[{marks[1:]}]|" for marks in _PAIRS) + r'(?<!\d)["“„]([^"“”]+)["”]'
    rf"|(?<!{_IN_A_WORD})(?<!['’])(?:[‘‚]|'(?=[*_]*[^\W\d]))"
    rf"((?:[^'‘’]|(?<={_IN_A_WORD})['’](?={_IN_A_WORD}))+)['‘’](?!{_IN_A_WORD})"
)
_CODE_BLOCK = re.compile(r"^ *(```+|~~~+)[^\n`]*\n.*?^ *\1 *$", re.M | re.S)
_HEADING = re.compile(r"^ *#{1,6} .*$|^.{1,100}\n *(?:={3,}|-{3,}) *$|^ *\*\*[^*\n]{1,100}(?<![.!])\*\*:? *$", re.M)
_SOURCE_LIST = re.compile(r"\W*(?:sources?|references|bibliography|works cited)\W*$", re.I | re.M)
_LONGEST_TITLE = 8


class Paragraph(NamedTuple):
    text: str
    line: int


def paragraphs(draft: str) -> list[Paragraph]:
    """A lead-in joins the list or quotation that it leads to, and a lone citation the text above it."""
    text = _CODE_BLOCK.sub(_blank_lines, draft.replace("\r\n", "\n"))
    text = re.sub(r"`[^`\n]*`", lambda code: re.sub(r"[][\"']", " ", code[0]), text)
    found: list[Paragraph] = []
    line = 1
    for block in re.split(r"(\n\s*\n)", _HEADING.sub(_blank_lines, text)):
        if re.search(r"\w", block):
            first = line + block.startswith("\n")
            if found and (_only_cites(block) or found[-1].text.endswith(":")):
                above, start = found.pop()
                found.append(Paragraph(above + "\n" * (first - start - above.count("\n")) + block.strip(), start))
            else:
                found.append(Paragraph(block.strip(), first))
        line += block.count("\n")
    return found


def needs_citation(paragraph: str) -> bool:
    """False for a title, a greeting or a sign-off: a few words that make no sentence."""
    short = len(paragraph.split()) <= _LONGEST_TITLE and len(paragraph) < 80
    states = re.search(r"[.!](?:\W|$)|[。！]|^ *[-*>|] |\d ?%", paragraph, re.M) or QUOTATION.search(paragraph)
    return not (short and not states)


def is_source_list(paragraph: str) -> bool:
    return bool(_SOURCE_LIST.match(paragraph)) or _only_cites(paragraph)


def quotations(paragraph: str) -> Iterator[tuple[str, int, int]]:
    """Each quotation, with where it starts and ends."""
    for match in QUOTATION.finditer(paragraph):
        yield next(filter(None, match.groups())), match.start(), match.end()
    for match in re.finditer(r"(?:^ *>.*\n?)+", paragraph, re.M):
        if not QUOTATION.match(match[0].lstrip("> *_")):
            quoted = re.sub(r"^ *> *(?:[—–]|--).*", "", match[0], flags=re.M)
            cited = re.search(r"(?:\s*\[[^\]]*\])*\W*$", quoted)
            yield quoted, match.start(), match.start() + (cited.start() if cited else len(quoted))


def _only_cites(text: str) -> bool:
    return not re.search(r"\w", BRACKETS.sub("", text))


def _blank_lines(removed: re.Match[str]) -> str:
    return "\n" * removed[0].count("\n")
