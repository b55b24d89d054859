"""Every process and thread of one run, followed with ptrace: neither setsid nor a double fork escapes it."""

# pathlib would make the server larger, and each fork slower.
# ruff: noqa: PTH110, PTH123

import contextlib
import os
import signal

from . import requests
from .libc import syscall, words

_CONTINUE, _EVENT_MESSAGE, _SEIZE, _LISTEN = 7, 0x4201, 0x4206, 0x4208
_FORK, _VFORK, _CLONE, _EXEC, _SECCOMP, _STOP = 1, 2, 3, 4, 7, 128
_KILL_ON_EXIT = 1 << 20
_OPTIONS = _KILL_ON_EXIT | sum(1 << event for event in (_FORK, _VFORK, _CLONE, _EXEC, _SECCOMP))
_THREADS_TOO = 0x40000000
_PR_SET_CHILD_SUBREAPER = 36


class Family:
    def __init__(self, first: int, folder: str) -> None:
        self.first = first
        self.folder = folder
        self.tasks = {first}
        self._ended: set[int] = set()
        self.exit_code: int | None = None
        syscall("prctl", _PR_SET_CHILD_SUBREAPER, 1)
        syscall("ptrace", _SEIZE, first, 0, _OPTIONS)

    def attend(self) -> bool:
        """Deal with one task that stopped or ended, if any has. A new task waits here before it runs."""
        task, status = self._next(os.WNOHANG)
        if task and os.WIFSTOPPED(status):
            with contextlib.suppress(ProcessLookupError):
                self._resume(task, status >> 16, os.WSTOPSIG(status))
        return bool(task)

    def end(self) -> None:
        for task in self.tasks:
            _kill(task)
        with contextlib.suppress(ChildProcessError):
            while True:
                task, status = self._next(0)
                if os.WIFSTOPPED(status):
                    _kill(task)

    def has_more_tasks_than(self, limit: int) -> bool:
        """Zombies count too, since each holds a process id until its parent waits for it."""
        if len(self.tasks) + len(self._ended) > limit:
            self._ended = {task for task in self._ended if _number(task, "status", "PPid:") in self.tasks}
        return len(self.tasks) + len(self._ended) > limit

    def uses_more_memory_than(self, limit: int) -> bool:
        # The first count is quick, but counts shared pages in every process that has them.
        processes = {_number(task, "status", "Tgid:") for task in self.tasks}
        return all(
            sum(_number(process, file, label) for process in processes) * 1024 > limit
            for file, label in (("status", "VmRSS:"), ("smaps_rollup", "Pss:"))
        )

    def _next(self, flags: int) -> tuple[int, int]:
        task, status = os.waitpid(-1, _THREADS_TOO | flags)
        if task and os.WIFSTOPPED(status):
            self.tasks.add(task)
        elif task:
            self.tasks.discard(task)
            self._ended.add(task)
            if task == self.first and self.exit_code is None:
                self.exit_code = os.waitstatus_to_exitcode(status)
        return task, status

    def _resume(self, task: int, event: int, stopped_by: int) -> None:
        if event == _SECCOMP:
            requests.answer(task, self.folder, self._may_signal)
        elif event == _EXEC:  # A thread that calls exec takes its leader's id, and its own never ends.
            syscall("ptrace", _EVENT_MESSAGE, task, 0, former := words(1))
            self.tasks -= {former[0]} - {task}
        paused = event == _STOP and stopped_by != signal.SIGTRAP
        syscall("ptrace", _LISTEN if paused else _CONTINUE, task, 0, 0 if event else stopped_by)

    def _may_signal(self, target: int) -> bool:
        if target <= 0:
            groups = set()
            for task in self.tasks:
                with contextlib.suppress(ProcessLookupError):
                    groups.add(os.getpgid(task))
            return target == 0 or -target in groups
        return (
            _number(target, "status", "TracerPid:") == os.getpid()
            or _number(target, "status", "PPid:") in self.tasks
            or not os.path.exists(f"/proc/{target}")
        )


def _kill(task: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(task, signal.SIGKILL)


def _number(task: int, file: str, label: str) -> int:
    with contextlib.suppress(OSError), open(f"/proc/{task}/{file}", errors="replace", newline="\n") as lines:
        return next((int(line.split()[1]) for line in lines if line.startswith(label)), 0)
    return 0
