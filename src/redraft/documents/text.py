"""The one place that turns a user's file into text, however it was saved."""

import codecs
import io
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

MAX_TEXT_BYTES = 16 * 2**20
MAX_NESTING = 100

# UTF-32 comes first, since its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
# Nearly any bytes decode as Windows-1252. These show that they were something else.
_MISREAD = re.compile(
    r"Ã[¡-¿]|Â[£§©°]|â€"  # Damaged UTF-8
    r"|(?=[À-ÿ]{4})[À-ÿ]{0,3}[ðÐþÞýÿ÷×ò]"  # Cyrillic or Greek
    r"|(?:[°-¿][À-þ]|[À-þ][°-¿]){2}|(?:[ƒ‚]\S){3}"  # Chinese, Korean or Japanese
    r"|[a-z]Ž"  # Mac Roman
)


def read_text(path: str | os.PathLike[str]) -> str:
    """The file's text, with `\\n` line ends. Raises `ValueError` with what to do."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return decode(data, str(path))


def decode(data: bytes, name: str) -> str:
    if len(data) > MAX_TEXT_BYTES:
        raise ValueError(f"{name} is over the limit of {MAX_TEXT_BYTES // 2**20} MiB for a text file.")
    text = data.decode(encoding_of(io.BytesIO(data), name))
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(file: BinaryIO, name: str) -> str:
    """The encoding that fits the whole file, which is read in pieces. Raises `ValueError` if none does."""
    faults = []
    for encoding in encodings_to_try(file.read(4096)):
        file.seek(0)
        if not (fault := _first_fault(file, encoding)):
            return encoding
        faults.append(fault)
    raise ValueError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252: {faults[0]}. Save it as UTF-8 text.")


def _first_fault(file: BinaryIO, encoding: str) -> str:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    while True:
        piece = file.read(2**16)
        try:
            text = decoder.decode(piece, final=not piece)
        except UnicodeDecodeError as error:
            line += error.object[: error.start].count(b"\n")
            return f"line {line} has bytes of another encoding"
        if "\0" in text:
            line += text.partition("\0")[0].count("\n")
            return f"line {line} has a zero byte (NUL)"
        if encoding == "cp1252" and _MISREAD.search(text):
            return "it is in another encoding"
        if not piece:
            return ""
        line += text.count("\n")


def encodings_to_try(start: bytes) -> tuple[str, ...]:
    """The encodings that a file with these first bytes may have, the likeliest first."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return (encoding,)
    sample = start[:4096]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    # UTF-16 with no mark shows as zero bytes on one side of its Latin characters.
    if max(even, odd) > max(len(sample) // 8, 4 * min(even, odd)):
        return ("utf-16-le" if odd > even else "utf-16-be",)
    return ("utf-8", "cp1252")


def parse_json(text: str, parse_float: Callable[[str], Any] = float) -> Any:
    """Strict JSON: no NaN, no repeated key, no endless nesting. Raises `ValueError` with the cause."""
    try:
        value = json.loads(
            text, parse_float=parse_float, parse_constant=_refuse_constant, object_pairs_hook=_refuse_repeats
        )
    except RecursionError:
        raise ValueError(f"it is nested more than {MAX_NESTING} levels deep") from None
    check_nesting(value)
    return value


def read_json(path: str | os.PathLike[str]) -> Any:
    text = read_text(path)
    try:
        return parse_json(text)
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}.") from None


def check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    raise ValueError(f"it is nested more than {MAX_NESTING} levels deep")


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON value")


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {json.dumps(key)} appears twice in one object")
        members[key] = value
    return members
