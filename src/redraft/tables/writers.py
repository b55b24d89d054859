"""One result as a line of JSON, a line of CSV, or a row of a workbook."""

import codecs
import csv
import re
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

from redraft.tables.values import as_json, as_text, folded

FIELDS = ("id", "status", "passed", "output", "problems", "attempts", "cost", "run_id")
MAX_CELL = 32_767

_FORMULA = re.compile(r"[\t\r]|[\s\x00-\x1f\ufeff]*[-=+@＝＋－＠]")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)*(?:[eE][-+]?\d+)?%?")
_OTHER_LINE_ENDS = re.compile("[\x85\u2028\u2029]")
# What XML cannot hold, and the start of any text that would be read as such an escape.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_OVERFLOW_SHEET = "long cells"
_CONTINUED = f' [continued on the sheet "{_OVERFLOW_SHEET}"]'


class JsonLines:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def write(self, record: Mapping[str, Any]) -> None:
        line = as_json({field: record[field] for field in (*FIELDS, "row")})
        line = _OTHER_LINE_ENDS.sub(lambda end: f"\\u{ord(end[0]):04x}", line)
        # For a lone surrogate, Python's escape is also JSON's.
        self._file.write(f"{line}\n".encode(errors="backslashreplace"))

    def close(self) -> None:
        pass


class Delimited:
    def __init__(self, file: BinaryIO, columns: list[str], separator: str) -> None:
        # Without the byte-order mark, Excel misreads UTF-8.
        text = codecs.getwriter("utf-8-sig")(file, "backslashreplace")
        self._writer = csv.writer(text, delimiter=separator)
        self._columns = columns
        self._writer.writerow(map(_inert, _header(columns)))

    def write(self, record: Mapping[str, Any]) -> None:
        self._writer.writerow(_inert(as_text(cell)) for cell in _cells(record, self._columns))

    def close(self) -> None:
        pass


class Workbook:
    def __init__(self, file: BinaryIO, columns: list[str]) -> None:
        import openpyxl

        self._file, self._columns, self._header = file, columns, _header(columns)
        self._book = openpyxl.Workbook(write_only=True)
        self._results = self._book.create_sheet("results")
        self._results.freeze_panes = "A2"
        self._overflow: Any = None
        self._rows = 0
        self._append(self._header)

    def write(self, record: Mapping[str, Any]) -> None:
        self._append(_cells(record, self._columns))

    def close(self) -> None:
        self._book.save(self._file)

    def _append(self, cells: list[Any]) -> None:
        self._rows += 1
        self._results.append([self._cell(value, column) for value, column in zip(cells, self._header, strict=True)])

    def _cell(self, value: Any, column: str) -> Any:
        # Any other number would lose digits or its spelling.
        if type(value) in (bool, int, float) and abs(value) < 10**15:
            return value
        if not (text := as_text(value).encode(errors="backslashreplace").decode()):
            return None
        if _size(text) <= MAX_CELL:
            return self._text_cell(text)
        if self._overflow is None:
            self._overflow = self._book.create_sheet(_OVERFLOW_SHEET)
            self._overflow.append(["row", "column", "part", "text"])
        first, *rest = _pieces(text)
        for part, piece in enumerate(rest, 2):
            self._overflow.append([self._rows, self._text_cell(column[:200]), part, self._text_cell(piece)])
        return self._text_cell(first + _CONTINUED)

    def _text_cell(self, text: str) -> Any:
        from openpyxl.cell import WriteOnlyCell

        cell = WriteOnlyCell(self._results, _escaped(text))
        cell.data_type = "s"
        if _FORMULA.match(text):
            cell.quotePrefix = True  # So that it stays text when someone edits the cell.
        return cell


def _header(columns: list[str]) -> list[str]:
    taken = {*FIELDS, *map(folded, columns)}
    header = list(FIELDS)
    for name in columns:
        if folded(name) in FIELDS:
            while folded(name) in taken:
                name = f"row.{name}"
            taken.add(folded(name))
        header.append(name)
    return header


def _cells(record: Mapping[str, Any], columns: list[str]) -> list[Any]:
    ours = {**record, "problems": "\n".join(record["problems"])}
    return [*(ours[field] for field in FIELDS), *(record["row"].get(column) for column in columns)]


def _inert(text: str) -> str:
    text = text.replace("\0", r"\x00")  # Many readers stop at a zero byte.
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda character: f"_x{ord(character[0]):04X}_", text)


def _size(text: str) -> int:
    """Excel counts UTF-16 units, and openpyxl cuts by the escaped length."""
    return len(_escaped(text).encode("utf-16-le")) // 2


def _pieces(text: str) -> Iterator[str]:
    room, start = MAX_CELL - len(_CONTINUED), 0
    while piece := text[start : start + room]:
        while _size(piece) > room:
            piece = piece[: len(piece) * room // _size(piece)]
        yield piece
        start += len(piece)
