"""Reads a folder of sources and gives each an id."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from redraft.documents.text import read_text

MAX_SOURCES = 1_000
MAX_CHARACTERS = 2_000_000
_DOCUMENTS = {".pdf", ".doc", ".docx", ".odt", ".rtf", ".epub", ".ppt", ".pptx", ".xls", ".xlsx"}
_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__"}


@dataclass(frozen=True)
class Source:
    id: str
    path: str
    text: str


def read_sources(folder: Path) -> tuple[Source, ...]:
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder. Name a folder that holds the sources as text files.")
    texts: dict[Path, str] = {}
    characters = 0
    for path in _files(folder):
        if (text := _read(path)).strip():
            texts[path.relative_to(folder)] = text
        if (characters := characters + len(text)) > MAX_CHARACTERS:
            raise ValueError(
                f"The sources in {folder} are over the limit of {MAX_CHARACTERS:,} characters. "
                "Every request holds them all, so keep only those that the task needs."
            )
    if not texts:
        raise ValueError(f"{folder} holds no sources. Put a text file in it for each.")
    stems = Counter(_citable(path.stem).casefold() for path in texts)
    sources: dict[str, Source] = {}
    for path, text in texts.items():
        name = _citable(path.stem if stems[_citable(path.stem).casefold()] == 1 else path.as_posix())
        if twin := sources.get(name.casefold()):
            raise ValueError(f"{twin.path} and {path} in {folder} would both be cited as [{name}]. Rename one.")
        sources[name.casefold()] = Source(name, path.as_posix(), text)
    return tuple(sources.values())


def _files(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise ValueError(f"Cannot read {error.filename}: {error.strerror}.")

    files: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = filter(_is_visible, folders)
        files += (Path(parent, name) for name in names if _is_visible(name))
        if len(files) > MAX_SOURCES:
            raise ValueError(f"{folder} is over the limit of {MAX_SOURCES:,} sources. Name a smaller folder.")
    return sorted(files)


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.casefold() not in _SYSTEM_FILES


def _read(path: Path) -> str:
    advice = "Save it as plain text or Markdown, or move it out of the folder."
    if path.suffix.lower() in _DOCUMENTS or not path.is_file():
        raise ValueError(f"The source {path} is not a text file. {advice}")
    return read_text(path)


def _citable(name: str) -> str:
    return " ".join(re.sub(r'[][,;"“”<>`]', " ", name).split()) or "source"
