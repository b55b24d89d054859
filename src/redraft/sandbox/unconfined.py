"""`sandbox="none"`: a clean environment and limits on time and output, on any system."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from redraft.sandbox.environment import DEFAULT, Environment
from redraft.sandbox.limits import KEPT_OUTPUT_BYTES, Limits
from redraft.sandbox.protocol import Outcome
from redraft.sandbox.running import POLL_SECONDS, raise_if_cancelled, turn


@dataclass(frozen=True)
class Unconfined:
    environment: Environment = DEFAULT

    def run(self, argv: Sequence[str], folder: Path, *, timeout: float, readable: Sequence[Path]) -> Outcome:
        with turn(), tempfile.TemporaryFile() as output:
            process = subprocess.Popen(
                argv,
                cwd=folder,
                env=self.environment.variables(folder, argv[0]),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                limit = _wait(process, output, time.monotonic() + timeout)
            finally:
                _end(process)
            output.seek(0)
            return Outcome(process.returncode, output.read(KEPT_OUTPUT_BYTES).decode(errors="replace"), limit)


def _wait(process: subprocess.Popen[bytes], output: IO[bytes], deadline: float) -> Literal["time", "output"] | None:
    while time.monotonic() < deadline:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(POLL_SECONDS)
            return None
        raise_if_cancelled()
        if os.fstat(output.fileno()).st_size > Limits.output:
            return "output"
    return "time"


def _end(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        elif sys.platform == "win32" and process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.kill()
    process.wait()
