"""The one place that turns a user's file into text, however it was saved."""

import codecs
import io
import os
import warnings
from pathlib import Path
from typing import BinaryIO

MAX_TEXT_BYTES = 16 * 2**20

# Each further code page makes chardet misread more Western files, so the others need `encoding=`.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1252", "cp1251", "cp932", "gb18030"),
)
_PIECE = 2**16


def read_text(path: str | os.PathLike[str], encoding: str | None = None) -> str:
    """The file's text, with `\\n` line ends. Raises `ValueError` with what to do."""
    return decode(read_bytes(path, MAX_TEXT_BYTES + 1), str(path), encoding)


def read_bytes(path: str | os.PathLike[str], most: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    if len(data) > MAX_TEXT_BYTES:
        raise ValueError(f"{name} is over the limit of {MAX_TEXT_BYTES // 2**20} MiB for a text file.")
    text = data.decode(encoding_of(io.BytesIO(data), name, encoding))
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def exact_encoding(data: bytes, name: str, encoding: str | None = None) -> str:
    """A codec that gives the same bytes back: it keeps a byte-order mark in the text, as U+FEFF."""
    found = encoding_of(io.BytesIO(data), name, encoding).removesuffix("-sig")
    return found + ("-le" if data.startswith(b"\xff") else "-be") if found in ("utf-16", "utf-32") else found


def encoding_of(file: BinaryIO, name: str, encoding: str | None = None) -> str:
    """The codec that reads the whole file, in bounded memory. Raises `ValueError` if the file is not text.

    `encoding` is for a file that is not Unicode. Without it, chardet's guess is used and named in a warning.
    """
    import chardet

    found = chardet.detect(_sample(file), include_encodings=_ENCODINGS, compat_names=False)
    if found["encoding"] is None and found["mime_type"] not in (None, "application/octet-stream"):
        raise ValueError(f"{name} is not text: it is {found['mime_type']}. Give a text file here.")
    guess = found["encoding"] or "ascii"
    if guess.startswith("utf"):
        encoding = guess
    elif encoding is None and guess != "ascii":
        encoding = guess
        warnings.warn(
            f"{name} is not Unicode, and was read as {guess}. If that is wrong, name its encoding "
            "with --encoding (encoding= in Python).",
            stacklevel=1,
        )
    encoding = codec_name(encoding or "utf-8")
    file.seek(0)
    if fault := _first_fault(file, encoding):
        raise ValueError(f"{name} is not text in {encoding}: {fault}. Save it as UTF-8 text.")
    return encoding


def codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}. Give one such as cp1250, latin-1 or big5.") from None
    return codecs.lookup(encoding).name


def _sample(file: BinaryIO) -> bytes:
    """The file's start, and its first piece past ASCII, however late that comes."""
    pieces = iter(lambda: file.read(_PIECE), b"")
    start = next(pieces, b"")
    return start + next((piece for piece in pieces if not (start + piece).isascii()), b"")


def _first_fault(file: BinaryIO, encoding: str) -> str:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    while True:
        piece = file.read(_PIECE)
        try:
            text = decoder.decode(piece, final=not piece)
        except UnicodeError as error:
            line += piece[: getattr(error, "start", 0)].count(b"\n")
            return f"line {line} has bytes of another encoding"
        if "\0" in text:
            line += text.partition("\0")[0].count("\n")
            return f"line {line} has a zero byte (NUL)"
        if not piece:
            return ""
        line += text.count("\n")
