"""Finds a quotation in a source, as a person would: by its words, whatever the layout."""

import re

from redraft.checks.normal_form import UNSPACED, plain_characters

_NOTE = "\ufdd0"
"""Starts the token of a footnote's mark, which a quotation may leave out."""
_BRACKETED_NOTE = re.compile(r"\[(?:\d+(?:[,–-] ?\d+)*|\^[^]\s]+|[a-z]|(?:note|nb?) \d+|\w+ needed)\]", re.I)
# After a word of one or two characters, as in 10⁶ or km², a raised number is a power.
_RAISED = re.compile(r"((?<![^\W_])[^\W_⁰¹²³⁴-⁹]{1,2})?([⁰¹²³⁴-⁹]+)")
_LETTER = rf"(?:[^\W\d_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0981-\u0dff])"
_TOKEN = re.compile(
    rf"{_LETTER}+|{_NOTE}\d*|(?:(?<!\w)-)?\d+(?:[.,]\d+)*|[%$€£\n\f{UNSPACED}]|(?<=[^\W\d])-(?=\s|[^\W\d])"
)
_GAP = re.compile(r"\[[^\]]*\](?:\([^()\s]*\))?|…|\. ?\. ?\.")
# Where a PDF's column or page ends, its footnotes, footer and the next header interrupt the sentence.
_PAST_A_BREAK = r"(?: \n(?:[^\n\f]*\n){0,15} \f \n(?:[^\n]*\n){0,5})?"


def searchable(text: str) -> str:
    """Words, numbers, hyphens and notes' marks, with a space around each. Only a text with pages keeps its lines."""
    text = _BRACKETED_NOTE.sub(f" {_NOTE} ", re.sub(r"\u00ad\s*\n", "-\n", text))
    text = _RAISED.sub(lambda raised: f"{raised[1]} {raised[2]} " if raised[1] else f" {_NOTE}{raised[2]} ", text)
    text = plain_characters(text).casefold()
    tokens = _TOKEN.findall(text if "\f" in text else text.replace("\n", " "))
    return f" {' '.join(tokens)} "


def appears(quotation: str, source: str) -> bool:
    """`source` is searchable text. The pieces around an ellipsis or [an edit] must come in order."""
    position = 0
    for piece in _GAP.split(re.sub(r"\[(\w)\](?=\w)", r"\1", quotation)):
        tokens = [token for token in searchable(piece).split() if not token.startswith(_NOTE)]
        if tokens and (position := _end_of(tokens, source, position)) < 0:
            return False
    return True


def _end_of(tokens: list[str], source: str, start: int) -> int:
    """Where the tokens first end in the source, or -1."""
    exact = f" {' '.join(tokens)} "
    if (found := source.find(exact, start)) >= 0:
        return found + len(exact) - 1
    interruption = _PAST_A_BREAK if "\f" in source else ""
    space = rf"(?: [-\n\f]| {_NOTE}\d*)*{interruption} {_NOTE}?"
    # Any word may be hyphenated at a line's end, and a hyphen may be a space, a dash or nothing.
    hyphen = rf"(?: -(?: [\n\f])*{interruption} )?"
    words = " ".join(tokens).strip("- ").split(" - ")
    pattern = f"(?:{space})?".join(
        space.join(hyphen.join(map(re.escape, token)) if token.isalpha() else re.escape(token) for token in run.split())
        for run in words
    )
    match = re.compile(f" {pattern}(?= )").search(source, start)
    return match.end() if match else -1
