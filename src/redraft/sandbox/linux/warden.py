"""Watches one run from outside the sandbox, and ends every process of it."""

import contextlib
import os
import select
import signal
import time

from .child import Job, Main, become
from .family import Family

Report = tuple[str, int, bytes, str | None]
"""A failure of the sandbox itself, the exit code, the output, and the limit that was reached."""

_MEMORY_POLL_SECONDS = 0.05
_DISK_POLL_SECONDS = 0.25


class Warden:
    def __init__(self, job: Job, caller: int) -> None:
        self.job = job
        self.caller = caller
        self.kept = b""
        self.printed = 0

    def run(self, main: Main) -> Report:
        (traced, go), (output, printing), (failures, failing) = os.pipe(), os.pipe(), os.pipe()
        if not (first := os.fork()):
            os.close(go)
            become(self.job, main, traced, printing, failing)
        os.close(failing)
        os.set_blocking(output, False)
        family = Family(first, self.job["folder"])
        try:
            changes = _signal_pipe()
            os.write(go, b".")
            limit = self._watch(family, output, changes)
        finally:
            family.end()
        while self._collect(output):
            pass
        if family.exit_code == -signal.SIGXFSZ:
            limit = "disk"
        return os.read(failures, 4096).decode(errors="replace"), family.exit_code or 0, self.kept, limit

    def _watch(self, family: Family, output: int, changes: int) -> str | None:
        now = time.monotonic()
        deadline = now + self.job["time"]
        memory_due = now + _MEMORY_POLL_SECONDS
        disk_due = now + _DISK_POLL_SECONDS
        while family.exit_code is None:
            wait = 0 if family.attend() else _MEMORY_POLL_SECONDS
            ready = select.select([self.caller, output, changes], [], [], wait)[0]
            now = time.monotonic()
            if changes in ready:
                os.read(changes, 4096)
            if output in ready and self._collect(output) and self.printed > self.job["output"]:
                return "output"
            if family.has_more_tasks_than(self.job["processes"]):
                return "processes"
            if now > deadline or self.caller in ready:
                return "time"
            if now > memory_due:
                if family.uses_more_memory_than(self.job["memory"]):
                    return "memory"
                memory_due = time.monotonic() + _MEMORY_POLL_SECONDS
            if now > disk_due:
                if _size(self.job["folder"]) > self.job["disk"]:
                    return "disk"
                # Measuring a large project takes a while, and the command may be waiting for the warden.
                disk_due = time.monotonic() + max(_DISK_POLL_SECONDS, 20 * (time.monotonic() - now))
        return None

    def _collect(self, output: int) -> bool:
        try:
            chunk = os.read(output, 2**16)
        except BlockingIOError:
            return False
        self.printed += len(chunk)
        self.kept += chunk[: self.job["kept_output"] - len(self.kept)]
        return bool(chunk)


def _signal_pipe() -> int:
    """Becomes readable when a task stops or ends."""
    reading, writing = os.pipe2(os.O_NONBLOCK)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(writing, warn_on_full_buffer=False)
    return reading


def _size(folder: str) -> int:
    total, unvisited = 0, [folder]
    while unvisited:
        with contextlib.suppress(OSError), os.scandir(unvisited.pop()) as entries:
            for entry in entries:
                total += max(4096, entry.stat(follow_symlinks=False).st_blocks * 512)
                if entry.is_dir(follow_symlinks=False):
                    unvisited.append(entry.path)
    return total
