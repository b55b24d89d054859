"""The process that gives up its rights and becomes the command."""

import contextlib
import os
import resource
import signal
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from . import landlock, seccomp
from .libc import syscall, words
from .syscalls import MACHINE

Job = dict[str, Any]
Main = Callable[[], None] | None

_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION = 0x20080522
_FAILURES = 3


def landlock_version() -> int:
    if MACHINE not in ("x86_64", "aarch64") or sys.maxsize < 2**32:
        raise OSError(f"it needs a 64-bit Python on x86_64 or aarch64, and this machine is {MACHINE}")
    return landlock.version()


def become(job: Job, main: Main, traced: int, output: int, failures: int) -> NoReturn:
    """What goes wrong before the command starts is written to `failures`, which the command never holds."""
    try:
        if not os.read(traced, 1):
            os._exit(1)
        os.dup2(output, 1)
        os.dup2(output, 2)
        failures = os.dup2(failures, _FAILURES, inheritable=False)
        os.closerange(_FAILURES + 1, 1024)
        _confine(job)
        if main is None or job["argv"]:
            for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored_by_python, signal.SIG_DFL)
            _execute(job["argv"], job["environment"])
        os.environ.update(job["environment"])
        os.close(failures)
    except BaseException as error:
        os.write(failures, str(error).encode(errors="replace") or b"the sandbox could not be set up")
        os._exit(1)
    try:
        main()
    except SystemExit:  # Its traceback would bury what the program said before it left.
        sys.stdout.flush()
        sys.stderr.flush()
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
    finally:
        os._exit(1)


def _execute(argv: list[str], environment: dict[str, str]) -> NoReturn:
    try:
        os.execve(argv[0], argv, environment)
    except OSError as error:
        raise OSError(f"{argv[0]} could not be started: {error.strerror}") from None


def _confine(job: Job) -> None:
    abi = min(landlock_version(), job["newest_landlock"])
    os.setsid()
    os.chdir(job["working_folder"])
    # DATA, not AS: Java, Node and Go reserve far more address space than they use.
    _limit(resource.RLIMIT_DATA, job["memory"])
    _limit(resource.RLIMIT_FSIZE, job["file"])
    _limit(resource.RLIMIT_NOFILE, 1024)
    _limit(resource.RLIMIT_CORE, 0)
    syscall("prctl", _PR_SET_NO_NEW_PRIVS, 1)
    landlock.restrict(abi, job["folder"], job["read"], job["list_only"])
    syscall("capset", words(1, _CAPABILITY_VERSION), words(3))
    seccomp.restrict(abi)


def _limit(kind: int, most: int) -> None:
    with contextlib.suppress(ValueError):  # The user's own limit is already lower.
        resource.setrlimit(kind, (most, most))
