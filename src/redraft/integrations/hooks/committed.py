"""Reads files as they are committed, where an agent's edits do not reach."""

import os
import shutil
import subprocess
from pathlib import Path


class Committed:
    """The files of one commit, by default the present one. Outside a repository there are none."""

    def __init__(self, scratch: Path, commit: str | None = None) -> None:
        self._scratch = scratch
        found = _git("rev-parse", "--verify", f"{commit or 'HEAD'}^{{commit}}")
        self.commit = found.decode().strip() if found else None
        self.edited: list[str] = []
        """The files that were asked for and differ from the working copy."""

    def read(self, file: Path) -> bytes | None:
        path = Path(os.path.relpath(file)).as_posix()
        data = _git("cat-file", "blob", f"{self.commit}:./{path}") if self.commit else None
        # For a link, git holds only where it leads.
        return self.read(file.resolve()) if file.is_symlink() and data == bytes(file.readlink()) else data

    def path_of(self, name: str) -> str:
        """The file itself if it is unchanged or was never committed, and else a copy of it as committed."""
        file = Path(name)
        data = self.read(file)
        # Git may change line ends as it checks a file out.
        if data is None or (file.is_file() and file.read_bytes().splitlines() == data.splitlines()):
            return name
        self.edited.append(name)
        copy = self._scratch / str(len(self.edited)) / file.name
        copy.parent.mkdir()
        copy.write_bytes(data)
        return str(copy)


def repository() -> bytes | None:
    return _git("rev-parse", "--show-toplevel")


def _git(*arguments: str) -> bytes | None:
    if not shutil.which("git"):
        return None
    done = subprocess.run(["git", *arguments], capture_output=True, check=False)
    return None if done.returncode else done.stdout
