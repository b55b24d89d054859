"""Installs each library, measures them all, and prints the tables.

With --own-share it installs nothing, and measures only redraft against `pydantic_ai.direct`, in this environment.
"""

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from .environments import OUT, REQUIREMENTS, ROOT, install, loopback_only, program
from .measuring import DIRECT, ENTRANTS, JOURNALED, REDRAFT, Bench
from .server import serving
from .tables import own_share, report


def measure(own_share_only: bool) -> None:
    load_before = os.getloadavg()[0]
    OUT.mkdir(parents=True, exist_ok=True)
    with serving() as server, tempfile.TemporaryDirectory(dir=OUT) as home:
        bench = Bench(server, Path(home), (lambda library: sys.executable) if own_share_only else program)
        if not own_share_only:
            bench.start_up()
        bench.run_job([DIRECT, REDRAFT, JOURNALED] if own_share_only else ENTRANTS)
        bench.profile()
    print(own_share(bench) if own_share_only else report(bench))
    print(
        f"\nPython {platform.python_version()} on {os.cpu_count()} CPUs. "
        f"The load average was {load_before:.1f} before the run and {os.getloadavg()[0]:.1f} at its end."
    )


def install_and_measure() -> int:
    for library in REQUIREMENTS:
        install(library)
    if not (confined := loopback_only()):
        print("This system allows no network namespace. Only their settings keep the peers offline.", file=sys.stderr)
    return subprocess.run([*confined, sys.executable, "-m", __package__, "--installed"], cwd=ROOT).returncode


if __name__ == "__main__":
    if sys.argv[1:] in (["--installed"], ["--own-share"]):
        measure(own_share_only=sys.argv[1] == "--own-share")
    else:
        sys.exit(install_and_measure())
