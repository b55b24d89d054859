"""Finds the paragraphs, citations and quotations in a draft, and a quotation in a source."""

import re
import unicodedata
from collections.abc import Iterator

BRACKETS = re.compile(r"\[\^?([^\[\]\n]{1,300})\](\([^()\s]*\))?")
# A straight quote after a digit is inches, and a single one inside a word an apostrophe.
QUOTATION = re.compile(
    r'(?<!\w)["“]([^"“”]+)["”]|„([^„“”]+)[“”]|«([^«»]+)»|「([^「」]+)」'
    r"|(?<![\w'’])['‘](?=[^\W\d])((?:[^'‘’]|(?<=\w)['’](?=\w))+)['’](?!\w)"
)
_CODE_BLOCK = re.compile(r"^ *(```+|~~~+)[^\n`]*\n.*?^ *\1 *$", re.M | re.S)
_HEADING = re.compile(r"^ *#{1,6} .*$|^.{1,100}\n *(?:={3,}|-{3,}) *$|^ *\*\*[^*\n]{1,100}(?<![.!])\*\*:? *$", re.M)
_SOURCE_LIST = re.compile(r"\W*(?:sources?|references|bibliography|works cited)\W*$", re.I | re.M)
_GAP = re.compile(r"\[[^\]]*\]|…|\. ?\. ?\.")
_LONGEST_TITLE = 8


def paragraphs(draft: str) -> list[str]:
    """A lead-in joins the list or quotation that it leads to, and a lone citation the text above it."""
    text = re.sub(
        r"`[^`\n]*`",
        lambda code: re.sub(r"[][\"']", " ", code[0]),
        _CODE_BLOCK.sub("", draft.replace("\r\n", "\n")),
    )
    found: list[str] = []
    for block in re.split(r"\n\s*\n", _HEADING.sub("\n", text)):
        if not re.search(r"\w", block):
            continue
        only_cites = not re.search(r"\w", BRACKETS.sub("", block))
        if found and (only_cites or found[-1].endswith(":")):
            found[-1] += "\n" + block.strip()
        else:
            found.append(block.strip())
    return found


def needs_citation(paragraph: str) -> bool:
    """False for a title, a greeting or a sign-off: a few words that make no sentence."""
    short = len(paragraph.split()) <= _LONGEST_TITLE and len(paragraph) < 80
    states = re.search(r"[.!。](?:\W|$)|^ *[-*>|] |\d ?%", paragraph, re.M) or QUOTATION.search(paragraph)
    return not (short and not states)


def is_source_list(paragraph: str) -> bool:
    return bool(_SOURCE_LIST.match(paragraph)) or not re.search(r"\w", BRACKETS.sub("", paragraph))


def quotations(paragraph: str) -> Iterator[tuple[str, int, int]]:
    """Each quotation, with where it starts and ends."""
    for match in QUOTATION.finditer(paragraph):
        yield next(filter(None, match.groups())), match.start(), match.end()
    for match in re.finditer(r"(?:^ *>.*\n?)+", paragraph, re.M):
        if not QUOTATION.match(match[0].lstrip("> ")):
            quoted = re.sub(r"^ *> *(?:[—–]|--).*", "", match[0], flags=re.M)
            cited = re.search(r"(?:\s*\[[^\]]*\])*\W*$", quoted)
            yield quoted, match.start(), match.start() + (cited.start() if cited else len(quoted))


def searchable(text: str) -> str:
    """Only the words, so that line wraps, case, emphasis and the style of quotes make no difference."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u00ad", "")
    text = re.sub(r"(?<=[^\W\d])[-‐]\s*(?=[^\W\d])", "", text).replace("−", "-")
    words = re.findall(r"(?:(?<!\w)-)?\d+(?:[.,]\d+)*|[%$€£\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+", text)
    return f" {' '.join(words)} "


def appears(quotation: str, source: str) -> bool:
    """`source` is searchable text. The pieces around an ellipsis or [an edit] must come in order."""
    position = 0
    for piece in _GAP.split(re.sub(r"\[(\w)\](?=\w)", r"\1", quotation)):
        if (words := searchable(piece)).strip():
            if (position := source.find(words, position)) < 0:
                return False
            position += len(words) - 1
    return True
