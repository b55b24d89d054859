"""Decides whether a draft ends on an expected answer that is no maths: a name, a letter, yes or no."""

import re

from redraft.checks.answers.finding import HEDGE, Ending
from redraft.checks.normal_form import normal

_OPPOSITES = {"yes": "no", "no": "yes", "true": "false", "false": "true"}
_DENIAL = re.compile(r"\b(?:not|never|neither|nor|cannot|whether|than|wrong|incorrect)\b|n't\b", re.I)
_JOINED = re.compile(r"(?:\band|[/&]) ?@|@ ?(?:and\b|[/&?])|@, \w+,|\w+, \w+, @")
_LONGER_NAME = re.compile(r"[a-z] [A-Z]\w+ @|^(?:New|Old|North|South|East|West|San|Saint) @|@ [A-Z]|\w-@|@-\w")
_FILLER = r"\W*(?:(?:the|an?|option|choice|letter|it is|it's|clearly|therefore)\W+)*"


def says(ending: Ending, expected: str) -> bool:
    expected = _plain(expected).rstrip(".") or expected
    expected = re.sub(r"^\(?([A-Za-z])\)$", r"\1", expected)
    if not all(_states(rival, expected, False) for rival in ending.rivals):
        return False
    if _states(ending.statement, expected, ending.marked):
        return True
    # "Yes. The reason is ..." answers first.
    leads = re.match(rf"\W*{re.escape(expected)}(?:[.!,:)]|$)", _plain(ending.opening), re.I)
    taken_back = HEDGE.match(ending.statement) or re.match(r"(?i)actually|wait", ending.statement)
    listed = len(ending.statement.split()) < 3 or re.match(r"\W*[A-Za-z][.)]", ending.statement)
    return bool(leads and not taken_back and not listed and _states(ending.opening, expected, True))


def _states(statement: str, expected: str, marked: bool) -> bool:
    statement = _plain(statement)
    if statement.rstrip(".").casefold() == expected.casefold():
        return True
    is_letter = len(expected) == 1 and expected.isascii()
    # Within a sentence, "a" is an article and "A" an option.
    pattern = rf"{expected.upper()}(?! (?!is\b)[a-z])|{expected.lower()}(?=\))" if is_letter else None
    pattern = pattern or "(?i:" + " ?".join(map(re.escape, re.findall(r"\d+|[^\s\d]+", expected))) + ")"
    rest, found = re.subn(rf"(?<![A-Za-z0-9])(?:{pattern})(?![A-Za-z0-9+#])", "@", statement.replace("@", " "))
    if not found or HEDGE.search(rest):
        return False
    leads = bool(re.match(rf"{_FILLER}@", rest, re.I))
    if opposite := _OPPOSITES.get(expected.casefold()):
        alone = re.search(r"(?:^\W*|, |: |\bis )@(?:[^\w ]| -|$)", rest)
        return bool(alone) and not re.search(rf"\b{opposite}\b(?! \w)|@\?", rest, re.I)
    if is_letter:
        return not re.search(r"\b[A-H]\b(?! [a-z]{4})", rest) and (leads or not _DENIAL.search(rest))
    if _DENIAL.search(rest) or _JOINED.search(rest) or _LONGER_NAME.search(rest):
        return False
    return leads or not marked or bool(re.search(r"\b(?:is|was|are|of) (?:the )?@", rest))


def _plain(text: str) -> str:
    text = re.sub(r"\\text(?:bf)?\{([^{}]*)\}", r"\1", normal(text))
    return " ".join(re.sub(r'[*"]', "", text).split())
