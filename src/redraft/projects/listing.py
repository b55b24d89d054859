"""Finds the files that belong to a project."""

import contextlib
import os
import shutil
import stat
import subprocess
from collections.abc import Iterator
from pathlib import Path

MAX_FILES = 100_000
MAX_BYTES = 2 * 2**30

# What no project means to include, whether or not it has a .gitignore. The last line is our own output, redirected.
_NEVER = (
    *(".git", ".hg", ".svn", "node_modules", ".venv", "__pycache__", "*.egg-info", ".DS_Store", ".redraft-*"),
    *("/*.patch", "/*.diff", "/*.log"),
)
_MARKS_OF_GENERATED_FOLDERS = ("pyvenv.cfg", "CACHEDIR.TAG")


def list_files(root: Path) -> list[str]:
    """What git tracks or does not ignore, with or without a repository. Links are listed, and not followed."""
    found, size = set(), 0
    for path in _candidates(root):
        with contextlib.suppress(OSError):  # Git also lists a file that was deleted since its last commit.
            status = None if path in found else os.lstat(f"{root}/{path}")
            if status and (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
                found.add(path)
                size += status.st_size
        if len(found) > MAX_FILES or size > MAX_BYTES:
            raise ValueError(
                f"{root} is over the limit for a project, which is {MAX_FILES:,} files and {MAX_BYTES // 2**30} GiB. "
                "Work in a subfolder, or list what the checks do not need in .gitignore."
            )
    return sorted(found)


def _candidates(root: Path) -> Iterator[str]:
    import rignore

    if shutil.which("git"):  # Git goes on tracking a file that its rules ignore.
        tracked = subprocess.run(["git", "ls-files", "-z"], cwd=root, capture_output=True, check=False).stdout
        yield from filter(None, os.fsdecode(tracked).split("\0"))
    walk = rignore.walk(
        root,
        ignore_hidden=False,
        read_ignore_files=False,
        require_git=False,
        overrides=[f"!{pattern}" for pattern in _NEVER],
        should_exclude_entry=lambda path: (
            path.is_dir() and any((path / m).exists() for m in _MARKS_OF_GENERATED_FOLDERS)
        ),
    )
    start = len(root.as_posix().rstrip("/")) + 1
    yield from (path.as_posix()[start:] for path in walk)
