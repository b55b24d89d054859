"""What the readers of every format have in common."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any, TextIO

from redraft.documents.text import encoding_of

MAX_COLUMNS = 2_000
MAX_ROW_CHARACTERS = 16_000_000

Record = tuple[str, dict[str, Any]]
"""Where a row is, as its user would look for it ("line 7"), and its values."""
Records = Generator[Record, None, None]


def open_text(path: Path) -> TextIO:
    with path.open("rb") as file:
        encoding = encoding_of(file, str(path))
    return path.open(encoding=encoding)


def lines_of(file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_ROW_CHARACTERS:
            raise too_long(file.name, f"line {number}")
        # Files that were joined keep their byte-order marks, and old DOS tools end one with Ctrl-Z.
        if line != "\x1a":
            yield line.lstrip("\ufeff")


def too_long(name: object, place: str) -> ValueError:
    return ValueError(f"{name}, {place} is over the limit of {MAX_ROW_CHARACTERS:,} characters for a row.")
