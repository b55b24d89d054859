"""Installs each library, measures them all, and prints the tables of docs/performance.md."""

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

from .environments import OUT, REQUIREMENTS, ROOT, install, loopback_only
from .measuring import Bench
from .server import serving
from .tables import report


def measure() -> None:
    load_before = os.getloadavg()[0]
    with serving() as server, tempfile.TemporaryDirectory(dir=OUT) as home:
        bench = Bench(server, Path(home))
        bench.start_up()
        bench.run_job()
        bench.profile()
    print(report(bench))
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
    sys.exit(measure() if sys.argv[1:] == ["--installed"] else install_and_measure())
