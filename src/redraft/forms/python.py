"""Finds the code in a reply."""

import ast
import keyword
import re
import textwrap
import warnings
from collections.abc import Collection, Sequence

from redraft.core.form import Form
from redraft.forms.fences import Block, fenced_blocks
from redraft.forms.text import TextForm

_PYTHON_TAGS = ("python", "python3", "py", "py3", "")
_NOT_CODE_TAGS = ("text", "txt", "plaintext", "output", "console", "pycon", "bash", "sh", "shell")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_THINKING = re.compile(r"\A\s*(<(think|thinking)>.*?</\2>\s*)+", re.DOTALL)
_STARTS_CODE = re.compile(r"(async def|def|class) \w+ ?[(:\[]|import \w|from [\w.]+ import |@\w|[\w.]+ ?= ?\S")
_SENTENCE = re.compile(r"(?:[-*#>]+ |\d+\. )?[*`]*(?P<first>[\w'’]+)[*`,!:.]*( +[*`]*\w|[,!:.][*`]*\s*$)")
_MOST_LINES_OF_CHAT = 40


def parse(source: str, name: str = "<draft>") -> ast.Module:
    # A draft's odd escapes are no reason to print warnings on the user's terminal.
    warnings.filterwarnings("ignore", module=re.escape(name))
    return ast.parse(source, name)


def parsed(source: str) -> ast.Module | None:
    try:
        return parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def python_in(reply: str, wanted: Collection[str] = ()) -> str:
    """`wanted` holds the names that the tests use, which tell a solution from an example."""
    # Each pass only removes text, and code that parses is final, so this ends and is idempotent.
    while not parsed(reply) and (code := _narrowed(reply, wanted)) != reply:
        reply = code
    return reply


def code_in(reply: str, tags: Collection[str], prose: bool = False) -> str:
    """For languages that we cannot parse: the longest block, of the right language if there is one."""
    while True:
        text = _THINKING.sub("", reply)
        # A document's own examples are not the draft. Only a block that wraps it is.
        wrapped = re.match(r"\s*(.{0,200}:\s*)?(`{3,}+|~{3,}+)(\w*)\n", text)
        if not prose or (wrapped and wrapped[3] in (*tags, "", "text") and len(fenced_blocks(text)) == 1):
            text = _longest_block(text, tags)
        if text == reply:
            return reply
        reply = text


def _longest_block(reply: str, tags: Collection[str]) -> str:
    blocks = fenced_blocks(reply)
    if not blocks or _fence_is_quoted(reply):
        return reply
    return max(blocks, key=lambda b: (b.language in tags, b.language not in _NOT_CODE_TAGS, len(b.text))).text


def _fence_is_quoted(text: str) -> bool:
    """Whether the first fence lies in a comment or a string of bare code."""
    before = re.split("```|~~~", text, maxsplit=1)[0]
    line = before.rpartition("\n")[2]
    in_comment = before.count("/*") > before.count("*/") or re.match(r"\s*(//|--|# )", line)
    return bool(
        in_comment or before.count('"""') % 2 or line.count('"') % 2 or line.endswith("'") or "#!" in before[:2]
    )


def _narrowed(reply: str, wanted: Collection[str]) -> str:
    if _THINKING.match(reply):
        return _THINKING.sub("", reply)
    if (bare := _without_chat(reply)) and ("```" in bare or not fenced_blocks(reply)):
        return bare
    blocks = fenced_blocks(reply)
    if not blocks or (_STARTS_CODE.match(reply) and _fence_is_quoted(reply)):
        return bare or reply
    python = [block for block in blocks if block.language in _PYTHON_TAGS] or blocks
    return _assembled([*filter(None, [bare]), *(_whole(block, reply) for block in python)], wanted)


def _whole(block: Block, reply: str) -> str:
    """A fence inside one of the code's strings ends a block too soon. Read on to the one that fits."""
    start = reply.find(block.text)
    if start >= 0 and not parsed(block.text):
        for fence in list(re.finditer("```", reply[start:]))[:10]:
            if parsed(code := reply[start : start + fence.start()].rstrip()):
                return code
    return block.text if parsed(block.text) else textwrap.dedent(block.text)


def _assembled(blocks: list[str], wanted: Collection[str]) -> str:
    """The block that holds the solution, with any others that supply names which it or the tests need."""
    defined = [_defined(block) for block in blocks]

    def merit(index: int) -> tuple[int, bool, int]:
        names = _functions(blocks[index])
        # Of two versions of the same functions, the later is the corrected one.
        superseded = bool(names) and any(names <= _functions(later) for later in blocks[index + 1 :])
        return len(names.intersection(wanted)), bool(names) and not superseded, len(blocks[index])

    chosen = [max(range(len(blocks)), key=merit)]
    if not _functions(blocks[chosen[0]]):
        chosen = [max(range(len(blocks)), key=lambda index: (len(defined[index] & set(wanted)), -index))]
    for _ in blocks:
        have = set().union(*(defined[index] for index in chosen))
        used = set().union(*(_used(blocks[index]) for index in chosen))
        for index in reversed(range(len(blocks))):
            needed = (defined[index] & used | _functions(blocks[index]).intersection(wanted)) - have
            if needed and (_functions(blocks[index]) & needed or index < max(chosen)):
                chosen.append(index)
                break
    return "\n\n\n".join(blocks[index] for index in sorted(chosen))


def _functions(code: str) -> set[str]:
    """By pattern, so that a solution with a syntax error still wins over a valid example."""
    names = re.findall(r"^(?:async def|def|class) +(\w+)", code, re.MULTILINE)
    return {name for name in names if not re.match("test_|Test[A-Z]", name)}


def _defined(code: str) -> set[str]:
    names = _functions(code)
    for statement in tree.body if (tree := parsed(code)) else ():
        if isinstance(statement, _IMPORTS):
            names |= {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
        elif not isinstance(statement, _DEFINITIONS):
            names |= _names(statement, ast.Store)
    return names


def _used(code: str) -> set[str]:
    if not (tree := parsed(code)):
        return set()
    parameters = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    return _names(tree, ast.Load) - _names(tree, ast.Store) - parameters


def _names(tree: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, use)}


def _without_chat(reply: str) -> str:
    """Bare code less the sentences around it, or nothing. A line of broken code is never dropped."""
    lines = textwrap.dedent(reply).split("\n")
    start = next((index for index, line in enumerate(lines) if _STARTS_CODE.match(line)), None)
    if start is None or any("```" in line or "~~~" in line for line in lines[:start]):
        return ""
    if not all(_is_chat(line) or not line.strip() or line.startswith("#") for line in lines[:start]):
        return ""
    ends = [index for index in range(start, len(lines)) if _is_chat(lines[index]) or lines[index] == "```"]
    for end in [len(lines), *ends[:_MOST_LINES_OF_CHAT]]:
        rest_is_chat = not any(re.match("(def|class) ", line) for line in lines[end:])
        if rest_is_chat and parsed(code := "\n".join(lines[start:end]).rstrip()):
            return code
    return ""


def _is_chat(line: str) -> bool:
    sentence = _SENTENCE.match(line)
    return bool(sentence and not keyword.iskeyword(sentence["first"]) and not parsed(line))


class PythonForm(TextForm):
    name = "python"

    def __init__(self, names: frozenset[str] = frozenset()) -> None:
        self.names = names

    def extract(self, text: str) -> str:
        return python_in(text, self.names)

    def joined(self, others: Sequence[Form]) -> Form:
        names = self.names.union(*(other.names for other in others if isinstance(other, PythonForm)))
        return self if names == self.names else PythonForm(names)


class CodeForm(TextForm):
    name = "code"

    def __init__(self, suffix: str, tags: Collection[str]) -> None:
        self.suffix, self.tags = suffix, tags

    def extract(self, text: str) -> str:
        return code_in(text, self.tags, prose=self.suffix in (".md", ".txt", ".rst"))
