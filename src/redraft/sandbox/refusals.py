"""Tells from a failure's text that the sandbox was its cause."""

import os
import re
import shutil

ADVICE = 'To run the checks with your own rights, pass --no-sandbox (sandbox="none" in Python).'

# The filter of system calls answers EPERM, which little else does, and Landlock answers EACCES.
_FILTERED = re.compile(
    r"operation not permitted|\bEPERM\b|EAI_AGAIN|failure in name resolution|(could not|couldn't) resolve host", re.I
)
_DENIED = re.compile(r"permission denied|\bEACCES\b", re.I)
_PROGRAM = re.compile(r" ([\w.+-]+): Permission denied")
_ABSOLUTE_PATH = re.compile(r"(?<![\w.])/[^\s'\"`:,)]+")


def refused_call(text: str) -> str:
    """A sentence on a refused socket or the like, if the text shows one."""
    if not _lines_with(_FILTERED, text):
        return ""
    return f"The sandbox refused a system call: it allows no network connection, not even to localhost. {ADVICE}"


def refused_file(text: str) -> str:
    """A sentence on a file outside that was refused, if the text shows one."""
    # What stands before the first colon is the program that complains, such as /bin/sh.
    lines = "\n".join(line.partition(":")[2] or line for line in _lines_with(_DENIED, text))
    paths = [*_ABSOLUTE_PATH.findall(lines), *filter(None, map(shutil.which, _PROGRAM.findall(lines)))]
    path = next((path for path in paths if os.access(path, os.R_OK) or not os.path.lexists(path)), None)
    return f"The sandbox refused {path}, which is outside the folder that the checks run in. {ADVICE}" if path else ""


def _lines_with(pattern: re.Pattern[str], text: str) -> list[str]:
    return [line for line in text.splitlines() if pattern.search(line) and not re.search(r"\bwarn", line, re.I)]
