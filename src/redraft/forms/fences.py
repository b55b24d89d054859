"""Splits a reply into fenced blocks and the prose between them, as models write them."""

import re
import textwrap
from collections.abc import Collection
from typing import NamedTuple

LINE = re.compile(r".*")
_STRING = r"""Q{3}(?:\\[\s\S]|(?!Q{3})[\s\S])*(?:Q{3})?|Q(?:\\.|[^Q\n])*Q?"""
PYTHON_LINE = re.compile("(?:#.*|{}|{}|.)*".format(_STRING.replace("Q", '"'), _STRING.replace("Q", "'")))
"""A line, or several where a string goes on over them."""
PYTHON_TAGS = ("python", "python3", "py", "py3")
PAGE_TAGS = ("markdown", "md")

# A fence opens a line, or ends a line of chat.
_OPENING = re.compile(
    r"^(?P<indent>[ \t]*+)(?:(?=```|~~~)|(?![#>*/-])[^`\n]++(?=`{3,}+[\w+#.-]*+[ \t]*+$))"
    r"(?P<fence>`{3,}+|~{3,}+)[ \t]*+(?P<language>[\w+#.-]*+)[^`\n]*+(?<![{\[])$\n?",
    re.MULTILINE,
)
_FENCE = re.compile(r"^(?P<indent>[ \t]*+)(?P<fence>`{3,}+|~{3,}+)(?P<label>[^`\n]*+)$", re.MULTILINE)


class Block(NamedTuple):
    language: str | None
    """None where there is no fence."""
    text: str
    lead: str = ""
    """The prose that comes before it."""


def in_fence(text: str, language: str) -> str:
    """For a prompt. The fence is longer than any that the text holds."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def fenced_blocks(reply: str) -> list[Block]:
    return [block for block in split(reply) if block.language is not None]


def split(reply: str, pages: Collection[str] = PAGE_TAGS) -> list[Block]:
    """The prose and the blocks, in order. A block whose language is in `pages` may hold unlabelled blocks."""
    reply = reply.replace("\r\n", "\n")
    blocks, position = [], 0
    while opening := _OPENING.search(reply, position):
        prose, language = reply[position : opening.start("fence")], opening["language"].lower()
        end, position = _closing(opening, PYTHON_LINE if language in (*PYTHON_TAGS, "") else LINE, language in pages)
        text = reply[opening.end() : end]
        text = textwrap.dedent(text) if opening["indent"] else text
        blocks += [Block(None, prose), Block(language, text.strip("\n"), prose)]
    return [block for block in (*blocks, Block(None, reply[position:])) if block.text.strip()]


def _closing(opening: re.Match[str], lines: re.Pattern[str], is_page: bool) -> tuple[int, int]:
    """Where the block's text ends, and where its closing fence does. With none, it runs to the end."""
    reply, fence, position, depth = opening.string, opening["fence"], opening.end(), 0
    while position < len(reply) and (line := lines.match(reply, position)):
        inner, text = _FENCE.fullmatch(line[0]), line[0].rstrip()
        if inner and inner["fence"].startswith(fence) and len(inner["indent"]) < len(opening["indent"]) + 4:
            following = _FENCE.search(reply, line.end()) if is_page and not depth else None
            opens = inner["label"].strip() or (following and not following["label"].strip() and fence == "```")
            depth += 1 if opens else -1
            if depth < 0:
                return position, line.end()
        elif not is_page and text.endswith(fence) and text.count(fence) == 1 and not re.match(r"\s*[#>*/`~]", text):
            return position + len(text.rstrip(fence[0])), line.end()  # It closes at the end of a line of code.
        position = line.end() + 1
    return len(reply), len(reply)
