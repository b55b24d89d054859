import contextlib
import os
import pty
import subprocess


def in_terminal(command, **variables):
    """All that the command writes to a terminal."""
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"} | variables
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        screen = b""
        with contextlib.suppress(OSError):  # Linux reports the end as an error.
            while chunk := os.read(ours, 65536):
                screen += chunk
    os.close(ours)
    return screen.decode()
