"""What every run has, confined or not: a scratch folder, a clean environment and a way to be cancelled."""

import asyncio
import contextlib
import os
import shutil
import site
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from redraft.core.threads import in_thread

T = TypeVar("T")

POLL_SECONDS = 0.05
_CLEAN_UP_SECONDS = 5
_cancelled: ContextVar[threading.Event | None] = ContextVar("cancelled", default=None)
_turns: dict[int, threading.Semaphore] = {}


class Cancelled(Exception):
    """Unwinds a thread whose result nobody waits for."""


async def cancellable(work: Callable[[], T]) -> T:
    """Do blocking work in a thread. Cancelling stops its command, and waits for its folder to go."""
    cancelled = threading.Event()

    def watched() -> T:
        _cancelled.set(cancelled)
        return work()

    running = asyncio.ensure_future(in_thread(watched))
    running.add_done_callback(lambda done: done.cancelled() or done.exception())
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        cancelled.set()
        await asyncio.wait([running], timeout=_CLEAN_UP_SECONDS)
        raise


def raise_if_cancelled() -> None:
    if (cancelled := _cancelled.get()) and cancelled.is_set():
        raise Cancelled


@contextlib.contextmanager
def turn() -> Iterator[None]:
    """Limits how many commands run at once, so that a large batch does not time out for lack of cores."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    turns = _turns.setdefault(os.getpid(), threading.Semaphore(max(4, 2 * cores)))
    while not turns.acquire(timeout=POLL_SECONDS):
        raise_if_cancelled()
    try:
        raise_if_cancelled()
        yield
    finally:
        turns.release()


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="redraft-")).resolve()
    try:
        yield folder
    finally:
        _remove(folder)


def _remove(folder: Path) -> None:
    """Not `TemporaryDirectory`, which in some versions follows a draft's link when it mends permissions."""
    with contextlib.suppress(RecursionError, OSError):
        shutil.rmtree(folder, ignore_errors=True)
        for parent, names, _ in os.walk(folder):  # What is left lies in read-only folders.
            for inner in (Path(parent, name) for name in names):
                if not inner.is_symlink():
                    inner.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)


def package_folders() -> list[str]:
    return [entry for entry in map(str, sys.path) if entry.endswith(("site-packages", "dist-packages"))]


def environment(folder: Path | None = None, program: str = sys.executable) -> dict[str, str]:
    """Holds nothing of the caller's but where its Python, its packages and (on Windows) the system are."""
    programs = [str(Path(program).parent), str(Path(sys.executable).parent), "/usr/local/bin", os.defpath]
    variables = {
        "PATH": os.pathsep.join(dict.fromkeys(programs)),
        "LANG": "C.UTF-8",
        "NO_COLOR": "1",
        "OMP_NUM_THREADS": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
    }
    own = (*site.getsitepackages(), site.getusersitepackages())
    if added := [entry for entry in package_folders() if entry not in own]:  # As Nix and Ray add them.
        variables["PYTHONPATH"] = os.pathsep.join(added)
    if site.ENABLE_USER_SITE:
        variables["PYTHONUSERBASE"] = site.getuserbase()
    if sys.platform == "win32":
        variables["SYSTEMROOT"] = os.environ.get("SYSTEMROOT", r"C:\Windows")
    if folder:
        variables |= dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(folder))
    return variables
