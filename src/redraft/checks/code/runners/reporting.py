"""The runner's side of the report: one signed line for each event, written as it happens."""

# pathlib would make the server larger, and each fork slower.
# ruff: noqa: PTH107, PTH109, PTH123

import contextlib
import itertools
import json
import os
import random
import sys
from hashlib import blake2b
from typing import Any, NoReturn

JOB_FILE = ".redraft-job"
REPORT_FILE = ".redraft-report"


def signature(key: str, number: int, text: str) -> str:
    """Covers the line's number too, so that no line can be dropped unnoticed."""
    return blake2b(f"{number} {text}".encode(), key=key.encode(), digest_size=16).hexdigest()


class Reporter:
    """Reads the job, and removes it with its key before any of the draft runs."""

    def __init__(self) -> None:
        with open(JOB_FILE, encoding="utf-8") as file:
            self.job: dict[str, Any] = json.load(file)
        os.remove(JOB_FILE)
        self.folder = os.getcwd()
        self._key = self.job.pop("key")
        self._file = open(REPORT_FILE, "ab", buffering=0)  # noqa: SIM115 - open until the process ends
        # Held here, since tests often patch these.
        self._dumps, self._getpid, self._exit = json.JSONEncoder().encode, os.getpid, os._exit
        self._process = os.getpid()
        self._numbers = itertools.count()
        random.seed(0)
        if tempfile := sys.modules.get("tempfile"):
            vars(tempfile)["tempdir"] = None

    def say(self, event: str, test: str = "", text: str = "") -> None:
        if self._getpid() != self._process:  # The draft forked, and its copy came back here.
            self._exit(0)
        line = self._dumps([event, test, text])
        self._file.write(f"\n{signature(self._key, next(self._numbers), line)} {line}\n".encode())

    def finish(self) -> NoReturn:
        """Exits at once: the draft's threads and exit handlers are not waited for."""
        self.say("finished")
        with contextlib.suppress(Exception):
            sys.stdout.flush()
        self._exit(0)
