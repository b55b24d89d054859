"""The one form in which checks compare text, so that what reads the same is the same."""

import re
import unicodedata

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
"""For a regular expression's `[...]`: the scripts that put no space between words, such as Chinese and Thai."""

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"))
_ALIKE = {"'": "‘’‚‛′ʼ´‹›", '"': "“”„‟″«»", "-": "‐‑‒–—―−﹘"}
_PLAIN = _INVISIBLE | {ord(mark): plain for plain, marks in _ALIKE.items() for mark in marks}
_MARKS = re.compile(f"[{''.join(map(chr, _PLAIN))}]")  # Many times faster than translating the whole text.
# NFKC would turn 7² into 72, and run the digits of 1½ together.
_AFTER_A_DIGIT = re.compile(r"(?<=\d)([¹²³⁰-₉¼-¾⅐-⅞]+)")


def normal(text: str) -> str:
    """The text with plain characters, and one space for each run of white space. Case stays."""
    return " ".join(plain_characters(text).split())


def plain_characters(text: str) -> str:
    """NFKC, with straight quotes, a hyphen for every dash and no invisible characters. Lines stay."""
    if text.isascii():
        return text
    parts = _AFTER_A_DIGIT.split(_MARKS.sub(lambda mark: mark[0].translate(_PLAIN), text))
    parts[::2] = [unicodedata.normalize("NFKC", part) for part in parts[::2]]
    return "".join(parts)
