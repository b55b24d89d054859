"""The runner's side of the report: one signed line for each event, written as it happens."""

# ruff: noqa: PTH - pathlib would make the server larger, and each fork slower

import contextlib
import json
import os
import random
import sys
from hashlib import blake2b
from typing import Any, NoReturn

JOB_FILE = ".redraft-job"
REPORT_FILE = ".redraft-report"


def signature(key: str, text: str) -> str:
    return blake2b(text.encode(), key=key.encode(), digest_size=16).hexdigest()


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
        random.seed(0)
        if tempfile := sys.modules.get("tempfile"):
            vars(tempfile)["tempdir"] = None

    def say(self, event: str, test: str = "", text: str = "") -> None:
        if self._getpid() != self._process:  # The draft forked, and its copy came back here.
            self._exit(0)
        line = self._dumps([event, test, text])
        self._file.write(f"\n{signature(self._key, line)} {line}\n".encode())

    def finish(self) -> NoReturn:
        """Exits at once: the draft's threads and exit handlers are not waited for."""
        self.say("finished")
        with contextlib.suppress(Exception):
            sys.stdout.flush()
        self._exit(0)
