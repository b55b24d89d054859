"""Makes every Python that a project's check starts import the copy, even where the project is installed as editable.

Python imports a module of this name at start-up, after it has read the installed packages' `.pth` files.
"""

# pathlib would slow the start of every process.
# ruff: noqa: PTH110

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from typing import Any


def in_copy(path: str) -> str:
    """The same place in the copy, if the path leads to the project's own code."""
    real, original = os.path.realpath(path), os.environ["REDRAFT_PROJECT"]
    moved = os.environ["REDRAFT_COPY"] + real[len(original) :]
    is_own = (real + os.sep).startswith(original + os.sep) and os.path.realpath(moved) != real
    return moved if is_own and os.path.exists(moved) else path


class CopyFinder:
    """Asks the other finders, since an editable install may add one that knows only the original's paths."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        path = path and [in_copy(entry) for entry in path]
        finders = (finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec and spec.has_location and spec.origin and (origin := in_copy(spec.origin)) != spec.origin:
            return spec_from_file_location(name, origin)
        return spec


if "REDRAFT_COPY" in os.environ:
    sys.path[:] = map(in_copy, sys.path)
    sys.meta_path.insert(0, CopyFinder())
