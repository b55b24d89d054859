"""Finds where worked text gives its final answer, and any other answer that it keeps open."""

import re
from dataclasses import dataclass, replace

from redraft.checks.normal_form import plain_characters

HEDGE = re.compile(
    r"\b(?:or|either|maybe|perhaps|possibly|alternatively|otherwise|(?:could|might|may)(?: also)? be)\b", re.I
)
QUALIFIER = (
    r"(?i:(?:\b(?:not|than(?: or equal to)?|at (?:least|most)|(?<=\bis )up to|^up to|over|under|above|below"
    r"|almost|nearly)|n't(?: be)?|[<>]=?|[≠≤≥]|\\[lgn]eq?) ?)"
)
"""Before a value, says that the answer is some other value."""
_MARKER = re.compile(
    r"\banswers?(?: to [^.:\n]{1,60}?)?(?: (?:is|are|would be|must be|should be)\b ?:?|\"? ?[:=]|(?=\n))\s*"
    r"|<answer>\s*|^#### ?(?=.*\Z)",
    re.I | re.M,
)
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z][a-z]\.) +|\s*\n\s*")
_REASON = re.compile(r",? (?:because|since|which|as (?=[a-z]))|, not\b| \((?=[^()]*[a-z]{3})(?!or\b)[^()]*\)")
_BOLD = re.compile(r"(?<![\w)])\*\*(?=\S)(.+?)(?<=\S)\*\*(?![\w(])")
_COURTESY = re.compile(r"let me know|hope (?:this|that|it|the|my)|feel free|would you like", re.I)
_REMARK = re.compile(
    r"(?:(?:helpful|useful|clear|correct|right|reasonable)[.!]|(?:based on|rounded|consistent)\b[^:=\n]*$)", re.M
)
_LEAD_IN = re.compile(r"(?:(?:the|my|final|correct|so|thus|therefore)\b\W*)*", re.I)
_LONGEST_ENDING = 10_000


@dataclass(frozen=True)
class Ending:
    statement: str
    marked: bool = False
    """Whether the draft itself calls the statement its answer."""
    rivals: tuple[str, ...] = ()
    opening: str = ""
    """The first sentence, where a reply may answer before it explains."""


def ending_of(draft: str) -> Ending:
    text = plain_but_ranges(re.sub(r"[^\S\n]+", " ", draft.rpartition("</think>")[2]).strip()[-_LONGEST_ENDING:])
    text = re.sub(r"`+|</answer>|^(?:\$\$|\\\[|\\\])$", "", text, flags=re.M)
    plain = _BOLD.sub(r"\1", text).strip()
    markers = [marker for marker in _MARKER.finditer(plain) if _announces(marker)]
    boxes = list(_BOX.finditer(plain))
    if boxes and not (markers and markers[-1].start() > boxes[-1].start()):
        return _boxed(plain, boxes)
    if markers:
        return _narrowed(_marked(plain, markers), text)
    return _unmarked(text)


def plain_but_ranges(text: str) -> str:
    """A long dash after a number is a range or a pause, and so must not become a minus."""
    return re.sub(r"(?:(?<!\d)(?<!\d )[–—]|[^–—])+", lambda part: plain_characters(part[0]), text)


def _announces(marker: re.Match[str]) -> bool:
    """Whether an answer follows, and not a remark such as "I hope this answer is helpful"."""
    before, after = marker.string[: marker.start()], marker.string[marker.end() :]
    if marker[0].rstrip().endswith(("is", "are", "be")):
        sentence = _SENTENCE_END.split(before[-200:])[-1] + _SENTENCE_END.split(after, maxsplit=1)[0]
        remark = _COURTESY.search(sentence) and not re.search(r"\d", sentence)
        if remark or (_REMARK.match(after) and _MARKER.search(before)):
            return False
    return bool(after.strip())


def _qualified(before: str, value: str) -> str:
    """A value that was picked out of its sentence keeps a "more than" or "not" that stood before it."""
    qualifier = re.search(rf"({QUALIFIER})[*$\\( ]*$", before)
    return qualifier[1] + value if qualifier else value


def _boxed(text: str, boxes: list[re.Match[str]]) -> Ending:
    last = boxes[-1]
    statement = _braced(text, last.end())
    line_start = text.rfind("\n", 0, last.start()) + 1
    sentences = _sentences(text[last.end() + len(statement) :])
    beside = [_braced(text, box.end()) for box in boxes[:-1] if box.start() >= line_start]
    lead = _SENTENCE_END.split(text[: last.start()])[-1]
    hedges = _hedges(sentences) + ([lead] if HEDGE.search(lead) and not beside else [])
    return Ending(_qualified(lead, statement), True, (*beside, *hedges))


def _marked(text: str, markers: list[re.Match[str]]) -> Ending:
    last = markers[-1]
    statement, *later = _sentences(text[last.end() :]) or [""]
    statement = re.split(r', "\w+":', statement)[0]  # The next member of a JSON object.
    rivals = _hedges(later)
    if len(markers) > 1:
        # A second answer corrects the first only if something stands between them that is no hedge.
        earlier, *between = _sentences(text[markers[-2].end() : last.start()]) or [""]
        gap = " ".join(between)
        is_heading = _LEAD_IN.fullmatch(earlier)
        if not is_heading and (HEDGE.search(gap or earlier) or re.fullmatch(r"(?:the)?", gap, re.I)):
            rivals.append(_without_reason(earlier))
    return Ending(_without_reason(statement), True, tuple(rivals))


def _narrowed(ending: Ending, text: str) -> Ending:
    """In "Answer: over 2 days she sold **72**", the bold part is the answer."""
    line = next((line for line in reversed(text.split("\n")) if ending.statement in _BOLD.sub(r"\1", line)), "")
    bold = [part for part in _BOLD.findall(line) if part in ending.statement]
    if (
        len(bold) == 1
        and not HEDGE.search(ending.statement)
        and not re.search(r",|\b(?:and|not)\b", ending.statement.replace(bold[0], ""))
    ):
        return replace(ending, statement=_qualified(ending.statement.rpartition(bold[0])[0], bold[0]))
    return ending


def _unmarked(text: str) -> Ending:
    sentences = [sentence for sentence in _sentences(text) if not _COURTESY.search(sentence)]
    if not sentences:
        return Ending("")
    last, opening = sentences[-1], _BOLD.sub(r"\1", sentences[0])
    if len(bold := _BOLD.findall(last)) == 1 and not bold[0].endswith(":") and not HEDGE.search(last):
        return Ending(_qualified(last.partition("**")[0], bold[0]), opening=opening)
    rivals = sentences[-2:-1] if HEDGE.match(last) else []
    return Ending(_without_reason(_BOLD.sub(r"\1", last)), rivals=tuple(rivals), opening=opening)


def _sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if re.search(r"\w", sentence)]


def _hedges(sentences: list[str]) -> list[str]:
    """Sentences that open another possibility, as opposed to explaining with an "or" in them."""
    opens = re.compile(r"^\W*or\b|\b(?:maybe|perhaps|possibly|alternatively|(?:could|might|may)(?: also)? be)\b", re.I)
    return [sentence for sentence in sentences if opens.search(sentence) and not _COURTESY.search(sentence)]


def _without_reason(statement: str) -> str:
    reason = _REASON.search(statement)
    if not reason or HEDGE.search(statement, reason.start()):
        return statement
    return statement[: reason.start()] + (statement[reason.end() :] if reason[0].endswith(")") else "")


def _braced(text: str, start: int) -> str:
    depth = 1
    for index in range(start, len(text)):
        depth += {"{": 1, "}": -1}.get(text[index], 0)
        if not depth:
            return text[start:index]
    return ""
