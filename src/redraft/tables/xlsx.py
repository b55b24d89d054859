"""Reads a workbook as a stream.

openpyxl holds every string of a workbook in memory, and cannot tell an empty cell from a formula that was
never calculated. So the XML is walked here, and the strings wait on disk.
"""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from sqlite3 import Connection
from xml.etree.ElementTree import Element, ParseError, iterparse

from redraft.tables.header import LOOK_AHEAD, Line, find_header, records_under_header, without_gaps
from redraft.tables.number_formats import as_shown
from redraft.tables.records import Records, scratch_database
from redraft.tables.values import listed

MAX_UNPACKED_BYTES = 2 * 2**30
MAX_COMPRESSION = 200
_SMALL_BYTES = 16 * 2**20
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_DAMAGED = (zipfile.BadZipFile, zlib.error, ParseError, LookupError, EOFError, RuntimeError)


def xlsx_records(path: Path, needs: Sequence[str]) -> Records:
    try:
        with zipfile.ZipFile(path) as archive, closing(scratch_database("strings (text BLOB)")) as strings:
            _check_size(archive, path)
            book = _Workbook(path, archive, strings)
            yield from records_under_header(book.lines(_choose_sheet(book, needs)), str(path), needs, sheet=True)
    except _DAMAGED:
        raise ValueError(
            f"{path} is damaged, has a password, or is not an xlsx workbook. Open it and save it as .xlsx or .csv."
        ) from None


def _check_size(archive: zipfile.ZipFile, path: Path) -> None:
    # zipfile reads no further than the size that an entry declares.
    unpacked = sum(entry.file_size for entry in archive.infolist())
    if unpacked > min(MAX_UNPACKED_BYTES, max(_SMALL_BYTES, MAX_COMPRESSION * path.stat().st_size)):
        raise ValueError(
            f"{path} unpacks to {unpacked // 2**20:,} MiB, over the limit of "
            f"{MAX_UNPACKED_BYTES // 2**30} GiB or {MAX_COMPRESSION} times its size. Save the rows as CSV."
        )


def _choose_sheet(book: "_Workbook", needs: Sequence[str]) -> str:
    tops = {sheet: top for sheet in book.sheets if (top := list(islice(book.lines(sheet, False), LOOK_AHEAD)))}
    if len(tops) <= 1:
        return next(iter(tops or book.sheets), "")
    fitting = [sheet for sheet, top in tops.items() if top[find_header(top, needs)].names(needs) and top[1:]]
    if not fitting:
        raise ValueError(f"No sheet of {book.path} ({listed(tops)}) has rows under the columns: {listed(needs)}.")
    if len(fitting) > 1:
        raise ValueError(
            f"{book.path} has several sheets that could hold the rows: {listed(fitting)}. "
            "Hide the others, or save one as a file of its own."
        )
    return fitting[0]


class _Workbook:
    def __init__(self, path: Path, archive: zipfile.ZipFile, strings: Connection) -> None:
        self.path, self._archive, self._strings = path, archive, strings
        parts, kinds = {}, {}
        for link in self._each("xl/_rels/workbook.xml.rels", "Relationship"):
            part = posixpath.normpath(posixpath.join("xl", link.attrib["Target"])).lstrip("/")
            parts[link.attrib["Id"]] = kinds[posixpath.basename(link.attrib["Type"])] = part
        self.sheets = {
            sheet.attrib["name"]: parts[link_id]
            for sheet in self._each("xl/workbook.xml", "sheet")
            for attribute, link_id in sheet.attrib.items()
            if attribute.endswith("}id") and sheet.get("state", "visible") == "visible"
        }
        self._from_1904 = self._has_flag("workbookPr", "date1904")
        self._never_calculated = self._has_flag("calcPr", "fullCalcOnLoad")
        self._formats = self._number_formats(kinds["styles"]) if "styles" in kinds else []
        if "sharedStrings" in kinds:
            texts = ((_text(item).encode(errors="surrogatepass"),) for item in self._each(kinds["sharedStrings"], "si"))
            strings.executemany("INSERT INTO strings VALUES (?)", texts)

    def lines(self, sheet: str, strict: bool = True) -> Iterator[Line]:
        return without_gaps(self._rows(sheet, strict))

    def _rows(self, sheet: str, strict: bool) -> Iterator[Line]:
        from openpyxl.utils import column_index_from_string

        number = 0
        for row in self._each(self.sheets[sheet], "row"):
            previous, cells = number, list[str]()
            try:
                number = int(row.get("r", number + 1))
                for cell in row.iterfind("{*}c"):
                    if letters := cell.get("r", "").rstrip("0123456789"):
                        cells += [""] * (column_index_from_string(letters) - 1 - len(cells))
                    cells.append(self._shown(cell, strict))
            except ValueError as error:
                raise ValueError(f"{self.path}, row {number}: {error}") from None
            if number > previous + 1:
                yield Line(number - 1, [])
            yield Line(number, cells)

    def _shown(self, cell: Element, strict: bool) -> str:
        kind, value = cell.get("t", "n"), cell.findtext("{*}v")
        # Libraries that write formulas leave the result out, or put 0 in its place.
        unsaved = value is None or (not value and kind != "str") or (value == "0" and self._never_calculated)
        if strict and unsaved and cell.find("{*}f") is not None:
            raise ValueError(
                f"the formula in {cell.get('r', 'a cell')} has no saved result. "
                "Open the file in a spreadsheet program and save it."
            )
        if kind == "inlineStr":
            return "".join(map(_text, cell.iterfind("{*}is")))
        if not value:
            return ""
        if kind == "s":
            found = self._strings.execute("SELECT text FROM strings WHERE rowid = ?", (int(value) + 1,))
            return str(found.fetchall()[0][0].decode(errors="surrogatepass"))
        if kind == "b":
            return "TRUE" if value in ("1", "true") else "FALSE"
        if kind == "n":
            number_format = self._formats[int(cell.get("s", 0))] if self._formats else "General"
            return as_shown(value, number_format, self._from_1904)
        return value.removesuffix("T00:00:00") if kind == "d" else _unescaped(value)

    def _has_flag(self, tag: str, flag: str) -> bool:
        return any(element.get(flag) in ("1", "true") for element in self._each("xl/workbook.xml", tag))

    def _number_formats(self, part: str) -> list[str]:
        from openpyxl.styles.numbers import BUILTIN_FORMATS

        # The ids left out of that table are the dates of East Asian editions.
        codes = dict.fromkeys((*range(27, 37), *range(50, 59)), "yyyy-mm-dd") | BUILTIN_FORMATS
        codes |= {int(own.attrib["numFmtId"]): own.attrib["formatCode"] for own in self._each(part, "numFmt")}
        styles = (style for group in self._each(part, "cellXfs") for style in group)
        return [codes.get(int(style.get("numFmtId", 0)), "General") for style in styles]

    def _each(self, part: str, tag: str) -> Iterator[Element]:
        """Each element of this name. Whatever has been passed is dropped from the tree."""
        parents: list[Element] = []
        inside = 0
        with self._archive.open(part) as file:
            for event, element in iterparse(file, ("start", "end")):
                wanted = element.tag.rpartition("}")[2] == tag
                if event == "start":
                    parents.append(element)
                    inside += wanted
                    continue
                parents.pop()
                inside -= wanted
                if wanted:
                    yield element
                if parents and not inside:
                    parents[-1].remove(element)


def _text(item: Element) -> str:
    """Plain or in styled runs, without the phonetic guides that sit beside them."""
    return _unescaped("".join(run.text or "" for run in (*item.iterfind("{*}t"), *item.iterfind("{*}r/{*}t"))))


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text).replace("\r\n", "\n")
