"""Finds the files that names, folders and globs stand for."""

import codecs
import glob
import itertools
import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from redraft.documents.text import read_bytes
from redraft.projects.listing import list_files


def find_files(patterns: Sequence[str]) -> tuple[list[str], list[str]]:
    """The files, each once, and the patterns that gave none. A pattern after `!` takes files out again."""
    negated = [pattern for pattern in patterns if pattern.startswith("!") and not Path(pattern).exists()]
    left_out = {os.path.normpath(file) for pattern in negated for file in _files(pattern[1:])}
    found = {
        pattern: [file for file in _files(pattern) if os.path.normpath(file) not in left_out]
        for pattern in patterns
        if pattern not in negated or negated == list(patterns)
    }
    once = {os.path.normpath(file): file for file in itertools.chain(*found.values())}
    return list(once.values()), [pattern for pattern, files in found.items() if not files]


def is_one_file(pattern: str) -> bool:
    """Whether it names a single file, which need not exist."""
    path = Path(pattern)
    return not path.is_dir() if path.exists() else not _is_glob(pattern)


def _files(pattern: str) -> list[str]:
    if is_one_file(pattern):
        return [pattern]
    parts = Path(pattern).parts
    if Path(pattern).is_dir():
        found = _below(Path(pattern), ())
    elif "**" in parts:
        plain = list(itertools.takewhile(lambda part: not _is_glob(part), parts))
        found = _below(Path(*plain), parts[len(plain) :])
    else:
        found = [file for match in sorted(glob.glob(pattern)) for file in _files(match)]  # noqa: PTH207
    # Pictures and the like are passed over, unless the pattern asks for their ending.
    return found if Path(pattern).suffix and not Path(pattern).is_dir() else list(filter(_may_be_text, found))


def _below(folder: Path, pattern: Sequence[str]) -> list[str]:
    """Without what git ignores, such as `node_modules`."""
    paths = list_files(folder.resolve()) if folder.is_dir() else []
    files = (folder / path for path in paths if _matches(path.split("/"), pattern))
    return [file.as_posix() for file in files if not file.is_dir()]


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_matches(parts[start:], pattern[1:]) for start in range(len(parts)))
    return bool(parts) and fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])


def _is_glob(pattern: str) -> bool:
    return glob.escape(pattern) != pattern


def _may_be_text(file: str) -> bool:
    """Git's own test, and UTF-16 besides."""
    try:
        start = read_bytes(file, 8000)
    except ValueError:
        return True  # It is reported when it is checked.
    return b"\0" not in start or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
