"""The numbers in a text, by value, however they are written."""

import re
from collections.abc import Iterator
from decimal import Decimal

# A dash after a word or a number is a hyphen, as in INV-20 or 10-20.
_NUMBER = re.compile(
    r"(?P<before>(?<![\w)%-])-(?:[$€£¥] ?)?|\((?:[$€£¥] ?)?)?"
    r"(?P<digits>(?:(?<![\w.])\.)?\d+(?:[.,']\d+)*)(?P<power>e[-+]?\d{1,2}\b)?(?P<after>-(?!\w)| ?%|\))?"
)
_SPACED = re.compile(r"(?<![\d.,])(?=(-?\d{1,3}(?: \d{3}){1,6}(?:[.,]\d+)?)(?!\d))")
_CENTS = re.compile(r"\d([.,])\d\d(?![.,]?\d)")
_WRITTEN = {
    point: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{group}']\d\d)*(?:[{group}']\d{{3}})+)(?:[{point}](\d+))?")
    for point, group in (".,", ",.")
}
"""A whole number with its decimals, by the decimal mark. Groups of two digits are Indian."""


def numbers_in(text: str) -> set[Decimal]:
    """`text` is in normal form. 1,250 is read by the decimal mark of the text's prices, or else both ways."""
    points = set(_CENTS.findall(text)) or {".", ","}
    # A space may divide thousands, or two cells of a table.
    joined = " ; ".join(number.replace(" ", "") for number in _SPACED.findall(text))
    found = set()
    for number in _NUMBER.finditer(f"{text} ; {joined}"):
        before, after = number["before"] or " ", (number["after"] or "").strip()
        for digits in _values(number["digits"], points):
            value = Decimal(f"{'-' * (before[0] == '-')}{digits}{number['power'] or ''}")
            found.add(value)
            if after == "%":
                found.add(value / 100)
            elif after == "-" or before[0] + after == "()":  # An accountant's minus, or just punctuation.
                found.add(-value)
    return found


def _values(digits: str, points: set[str]) -> Iterator[str]:
    readings = {point: match for point, written in _WRITTEN.items() if (match := written.fullmatch(digits))}
    for point, match in readings.items():
        if point in points or len(readings) == 1:
            yield re.sub(r"\D", "", f"0{match[1]}") + f".{match[2] or 0}"
    if not readings:  # A date, a version or a list.
        for part in digits.split("," if "," in digits else "'" if "'" in digits else "."):
            yield from _values(part, points) if part else ()
