"""Finds the fenced blocks in a reply, as models write them."""

import re
import textwrap
from dataclasses import dataclass

# A fence may open at the end of a line of chat, and may close at the end of a line of code.
_OPENING = re.compile(r"(?P<before>[^`]*?)(?P<fence>`{3,}|^\s*~{3,})[ \t]*(?P<language>[\w+#.-]*)[^`]*")


@dataclass(frozen=True)
class Block:
    language: str
    text: str


def fenced_blocks(reply: str) -> list[Block]:
    """Every fenced block, in order. One that is never closed runs to the end."""
    blocks = []
    lines = iter(reply.replace("\r\n", "\n").split("\n"))
    for line in lines:
        if not ("```" in line or "~~~" in line) or not (opening := _OPENING.fullmatch(line)):
            continue
        fence = opening["fence"].strip()
        indent = len(line) - len(line.lstrip())
        body = []
        for inner in lines:
            stripped = inner.strip()
            nested = len(inner) - len(inner.lstrip()) > indent + 3
            if stripped.startswith(fence) and not stripped.strip(fence[0]) and not nested:
                break
            if stripped.endswith(fence) and inner.count(fence[0] * 3) == 1 and stripped.strip(fence[0]):
                body.append(inner.rstrip().rstrip(fence[0]))
                break
            body.append(inner)
        text = "\n".join(body)
        blocks.append(Block(opening["language"].lower(), (textwrap.dedent(text) if indent else text).strip("\n")))
    return [block for block in blocks if block.text.strip()]
