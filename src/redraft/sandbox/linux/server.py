"""Forks a warden for each socket that arrives on standard input, until the caller is gone."""

import contextlib
import gc
import marshal
import os
import signal
import socket

from . import seccomp
from .child import Main, landlock_version
from .landlock import GOVERNS_UNIX_SOCKETS
from .warden import Report, Warden


def serve(main: Main) -> None:
    door = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with contextlib.suppress(OSError):
        seccomp.program(min(landlock_version(), GOVERNS_UNIX_SOCKETS))  # Assembled once, for every fork.
    gc.freeze()  # A collection in a fork would otherwise copy every page.
    while callers := socket.recv_fds(door, 1, 1)[1]:
        if not os.fork():
            try:
                door.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                _answer(socket.socket(fileno=callers[0]), main)
            finally:
                os._exit(0)
        os.close(callers[0])
    os._exit(0)


def _answer(caller: socket.socket, main: Main) -> None:
    size = int.from_bytes(caller.recv(4, socket.MSG_WAITALL))
    job = marshal.loads(caller.recv(size, socket.MSG_WAITALL))
    report: Report
    try:
        report = Warden(job, caller.fileno()).run(main)
    except OSError as error:
        report = (error.strerror or str(error), 0, b"", None)
    try:
        caller.sendall(marshal.dumps(report))
        caller.shutdown(socket.SHUT_WR)
    except BrokenPipeError:  # The caller was killed, so nobody else will remove its scratch folder.
        if os.path.basename(job["folder"]).startswith("redraft-"):  # noqa: PTH119
            import shutil

            shutil.rmtree(job["folder"], ignore_errors=True)
