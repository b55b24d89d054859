"""Writes several files: all of them, or none."""

import contextlib
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path


def save_all(contents: Mapping[Path, bytes]) -> None:
    """Each file is written beside its place first, with its mode, so a full disk or a crash leaves no half file."""
    with contextlib.ExitStack() as cleanup, contextlib.ExitStack() as undo:
        staged = {}
        for path, data in contents.items():
            for folder in reversed(path.parents):
                if not folder.exists():
                    folder.mkdir()
                    undo.callback(folder.rmdir)
            staged[path] = _beside(path, undo)
            with staged[path].open("xb") as file:
                if path.exists():
                    shutil.copymode(path, staged[path])
                file.write(data)
        for path, new in staged.items():
            if path.exists():
                backup = shutil.copy2(path, _beside(path, cleanup))
                new.replace(path)
                undo.callback(Path(backup).replace, path)
            else:
                new.replace(path)
                undo.callback(path.unlink)
        undo.pop_all()


def _beside(path: Path, stack: contextlib.ExitStack) -> Path:
    temporary = path.with_name(f".redraft-{secrets.token_hex(6)}")
    stack.callback(temporary.unlink, missing_ok=True)
    return temporary
