"""What it takes for llama.cpp's server to let the process end.

Its destructor stops the model first and then waits for every open request, which now never finishes.
"""

import ctypes
import os
import socket
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path

_OPEN_FILES = Path("/dev/fd")
_PATIENCE_SECONDS = 10


def hang_up(port: int) -> bool:
    """Ends the server's connections from its own side. True once none is left."""
    if not _OPEN_FILES.is_dir():
        return False
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while sum(_shut(int(file.name), port) for file in _OPEN_FILES.iterdir()):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


def abandon(server: object) -> None:
    """Keeps the destructors from running, where they would wait for ever."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(server))
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "on_exit"):
        # After Python's own clean-up, this leaves with the same status before C++ has its turn.
        libc.on_exit(libc._exit, None)


def _shut(descriptor: int, port: int) -> bool:
    with suppress(OSError):
        if stat.S_ISSOCK(os.fstat(descriptor).st_mode):
            with socket.socket(fileno=os.dup(descriptor)) as copy:
                if copy.type == socket.SOCK_STREAM and copy.getsockname() == ("127.0.0.1", port):
                    copy.shutdown(socket.SHUT_RDWR)
                    return True
    return False
