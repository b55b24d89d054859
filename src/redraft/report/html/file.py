"""Puts a page on disk, whole or not at all."""

import secrets
from pathlib import Path

from redraft.tables.output import staging, writable_place


def check_page_path(path: Path) -> None:
    """To be called before any work, so that none is done for a page that cannot be written."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"Cannot write a page to {path}. End its name in .html.")
    try:
        writable_place(path)
    except OSError as error:
        raise _unwritable(path, error) from None


def write_page(path: Path, page: str) -> None:
    target = path.resolve()
    partial = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        with staging(partial, target) as file:
            file.write(page.encode())
        partial.replace(target)
    except OSError as error:
        raise _unwritable(path, error) from None
    finally:
        partial.unlink(missing_ok=True)


def _unwritable(path: Path, error: OSError) -> ValueError:
    return ValueError(f"Cannot write {path}: {error.strerror}. Choose another path.")
