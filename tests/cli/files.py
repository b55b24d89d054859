"""Lays out files and repositories in the working folder."""

import subprocess
from pathlib import Path

TABLES = '[[checks]]\nfiles = ["docs/**/*.md"]\nexcludes = ["TODO"]\n'


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode())


def commit(files):
    write(files)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Add files"]):
        subprocess.run([*git, *arguments], check=True)
