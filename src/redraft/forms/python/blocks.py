"""Finds each piece of Python in a reply, fenced or not."""

import keyword
import re
import textwrap

from redraft.forms.candidates import unfenced
from redraft.forms.fences import PYTHON_LINE, PYTHON_TAGS, Block, split
from redraft.forms.python.syntax import parsed

_DEFINES = re.compile(r"^(?:async def|def|class) \w+ ?[(:\[]", re.MULTILINE)
_STARTS_CODE = re.compile(
    rf"{_DEFINES.pattern}|import \w|from [\w.]++ import |@\w|[\w.]++(?:: [^=]++| ?)= ?\S|[\w.]++\(.*\)$|\"{{3}}|#!"
    r"|(?:for|while|if|with) (?=.*[=(<>]).*:$"
)
_SENTENCE = re.compile(
    r"(?:[-*>]+ |\d+\. )?[*`(]*+(?P<first>[\w'’]++)[*`,!:.，]*+(?: +[*`]*+\w|(?<=[,!:.*`])\s*$|.*[。：！]$)|---+$|```$"
)


def python_blocks(reply: str) -> list[Block]:
    blocks = split(reply)
    fenced = [block for block in blocks if block.language is not None]
    if not fenced and not any(map(_is_chat, reply.split("\n"))):
        return [Block(None, textwrap.dedent(reply))]
    if not fenced or _ends_in_string(fenced[0].lead):
        return _unfenced(reply)
    found: list[Block] = []
    for block in blocks:
        if block.language is None:
            found += (each for each in _unfenced(block.text) if _DEFINES.search(each.text))
        elif block.language in (*PYTHON_TAGS, ""):
            found.append(block if parsed(block.text) else block._replace(text=textwrap.dedent(block.text)))
    return found or fenced


def _unfenced(prose: str) -> list[Block]:
    prose = textwrap.dedent(prose.replace("\r\n", "\n"))
    return list(unfenced(prose, lambda line: 0 if _STARTS_CODE.match(line) else None, _is_chat, PYTHON_LINE))


def _ends_in_string(prose: str) -> bool:
    return any(code.text.count(quotes) % 2 for code in _unfenced(prose)[-1:] for quotes in ('"""', "'''"))


def _is_chat(line: str) -> bool:
    """A line that might be broken code is not."""
    if not (sentence := _SENTENCE.match(line)) or _STARTS_CODE.match(line):
        return False
    first = sentence["first"] or ""
    return not (keyword.iskeyword(first) or first == "print" or re.match(r"[a-z]\w* \w+\(", line) or parsed(line))
