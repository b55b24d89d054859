"""Puts a page on disk, whole or not at all."""

import os
import secrets
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path


def check_page_path(path: Path) -> None:
    """To be called before any work, so that none is done for a page that cannot be written."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"Cannot write a page to {path}. End its name in .html.")
    target = path.resolve()
    if not target.parent.is_dir():
        raise ValueError(f"Cannot write {path}: its folder does not exist. Create it first.")
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot write {path}: it is not a file. Choose another name.")
    try:
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise _unwritable(path, error) from None


def write_page(path: Path, page: str) -> None:
    target = path.resolve()
    partial = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        with partial.open("xb") as file:
            with suppress(OSError):  # There may be no earlier page, or no modes on this drive.
                shutil.copymode(target, partial)
            file.write(page.encode())
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise _unwritable(path, error) from None
    finally:
        partial.unlink(missing_ok=True)


def _unwritable(path: Path, error: OSError) -> ValueError:
    return ValueError(f"Cannot write {path}: {error.strerror}. Choose another path.")
