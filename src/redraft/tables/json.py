"""Reads JSON Lines and JSON arrays, one row at a time."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from redraft.documents.text import parse_json
from redraft.tables.records import MAX_ROW_CHARACTERS, Record, Records, lines_of, open_text, too_long
from redraft.tables.values import TypedNumber

_PIECE = 2**16
# A whole string, else a bracket or comma, else the quote of a string that the buffer cuts off.
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{},"]', re.S)


def json_records(path: Path) -> Records:
    with open_text(path) as file:
        is_array = file.read(_PIECE).lstrip().startswith("[")
        file.seek(0)
        if is_array:
            for number, (line, text) in enumerate(_elements(file), 1):
                yield _record(path, line, text, f" (row {number})")
        else:
            for line, text in enumerate(lines_of(file), 1):
                if text.strip():
                    yield _record(path, line, text)


def _record(path: Path, line: int, text: str, row: str = "") -> Record:
    """`row` places an element of an array, which may be one long line."""
    advice = "Give an array of objects, or one whole object on each line."
    place = f"line {_first_line(line, text)}{row}"
    try:
        values = parse_json(text.rstrip(), parse_float=TypedNumber)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").lower() if text.strip() else "a comma has no row after it"
        where = f"{path}, line {line + error.lineno - 1}{row}"
        raise ValueError(f"{where} is not valid JSON: {cause}.{'' if row else ' ' + advice}") from None
    except ValueError as error:
        raise ValueError(f"{path}, {place} cannot be read: {error}.") from None
    if not isinstance(values, dict):
        raise ValueError(f"{path}, {place} is not a JSON object. {advice}")
    return place, values


def _first_line(line: int, text: str) -> int:
    return line + text[: len(text) - len(text.lstrip())].count("\n")


def _elements(file: TextIO) -> Iterator[tuple[int, str]]:
    """The text of each element of the array, and the line where that text starts."""
    before, _, buffer = file.read(_PIECE).partition("[")
    line, start, position, depth, count = 1 + before.count("\n"), 0, 0, 0, 0
    while True:
        token = _TOKEN.search(buffer, position)
        if token is None or token[0] == '"':
            position = (token.start() if token else len(buffer)) - start
            buffer, start = _extended(buffer[start:], file, line), 0
            continue
        position = token.end()
        if depth or token[0] not in (",", "]"):
            depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
            continue
        text, start, count = buffer[start : token.start()], position, count + 1
        if text.strip() or count > 1 or token[0] == ",":
            yield line, text
        line += text.count("\n")
        if token[0] == "]":
            if (buffer[position:] + file.read(MAX_ROW_CHARACTERS)).strip():
                raise ValueError(f"{file.name}, line {line}: there is text after the array. Make it one array.")
            return


def _extended(buffer: str, file: TextIO, line: int) -> str:
    place = f"line {_first_line(line, buffer)}"
    if len(buffer) > MAX_ROW_CHARACTERS:
        raise too_long(file.name, place)
    if not (more := file.read(max(_PIECE, len(buffer)))):
        raise ValueError(f"{file.name}, {place}: a quote or a bracket is never closed. Is the file cut off?")
    return buffer + more
