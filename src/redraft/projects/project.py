"""`Project`: the folder that a user hands to a run."""

import os
from collections.abc import Iterable
from pathlib import Path

from redraft.projects.saving import save_all
from redraft.projects.snapshot import Snapshot

PathLike = str | os.PathLike[str]


class Project:
    """A folder to revise. The output of a run on it is a unified diff, and no file changes before `apply`.

    Args:
        root: The folder. Its files are those that git does not ignore, as they are when a run starts.
        files: The files and folders that may be edited, from `root`. By default that is all of them. Tests, their
            settings and CI's may be edited only when they are named one by one.
        encoding: For the files that are not Unicode. By default it is guessed.

    Example:
        project = Project(".", files=["src"])
        result = Loop(model, [checks.command("cargo test")]).run("Fix the cart total", project=project)
        if result.passed:
            project.apply(result.output)
    """

    def __init__(
        self, root: PathLike = ".", files: PathLike | Iterable[PathLike] | None = None, *, encoding: str | None = None
    ) -> None:
        self.root = Path(root).expanduser().resolve()
        if not self.root.is_dir():
            raise ValueError(f"A project is a folder, and {root} is not one. Check the path.")
        self.files = tuple(map(self._named, [files] if isinstance(files, str | os.PathLike) else files or ()))
        self.encoding = encoding

    def apply(self, patch: str) -> None:
        """Writes all of the patch's files. Raises `ValueError`, and writes none, if one has changed meanwhile."""
        changes = Snapshot(self.root, self.files, self.encoding).changes(patch)
        save_all({self.root / path: data for path, data in changes.items()})

    def __repr__(self) -> str:
        return f"<Project {self.root}>"

    def _named(self, given: PathLike) -> str:
        path = (self.root / Path(given).expanduser()).resolve()
        if not path.is_relative_to(self.root):
            raise ValueError(f"{given} is outside the project {self.root}, so it cannot be edited.")
        if not (path.exists() or path.suffix):  # With a suffix, it is a file to create.
            raise ValueError(f"There is no {given} in {self.root}. Check the path.")
        return path.relative_to(self.root).as_posix()
