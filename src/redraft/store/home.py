"""Where state lives when the user names no file."""

import os
from pathlib import Path


def default_journal() -> Path:
    if not (home := os.environ.get("REDRAFT_HOME")):
        from platformdirs import user_data_dir

        home = user_data_dir("redraft", appauthor=False)
    return Path(home).expanduser().absolute() / "journal.db"
