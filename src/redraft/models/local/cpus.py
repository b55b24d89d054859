"""How many threads llama.cpp can really run at once.

Its threads wait for each other at every step, so one that has no core to itself holds up all the rest.
"""

import os
import sys
from pathlib import Path
from time import sleep

# Beyond this, memory rather than arithmetic sets the pace of a small model.
_MOST_THREADS = 8
_WATCH_SECONDS = 0.1


def default_threads() -> int:
    if sys.platform != "linux":
        # Half are commonly hyperthreads or efficiency cores.
        return min(max((os.cpu_count() or 1) // 2, 1), _MOST_THREADS)
    allowed = os.sched_getaffinity(0)
    return max(min(_cores(allowed), _idle(allowed), _quota(), _MOST_THREADS), 1)


def _cores(cpus: set[int]) -> int:
    topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    return len({_read(topology.format(cpu)) or cpu for cpu in cpus})


def _idle(cpus: set[int]) -> int:
    before = _busy_seconds(cpus)
    sleep(_WATCH_SECONDS)
    return len(cpus) - round((_busy_seconds(cpus) - before) / _WATCH_SECONDS)


def _busy_seconds(cpus: set[int]) -> float:
    names = {f"cpu{cpu}" for cpu in cpus}
    rows = [line.split() for line in _read("/proc/stat").splitlines()]
    # The columns are the ticks spent in user code, in niced code and in the kernel.
    return sum(int(ticks) for row in rows if row[0] in names for ticks in row[1:4]) / 100


def _quota() -> int:
    """A container's share of the CPUs, under cgroups version 2 or 1."""
    old = "/sys/fs/cgroup/cpu/cpu.cfs_{}_us"
    limit = _read("/sys/fs/cgroup/cpu.max") or f"{_read(old.format('quota'))} {_read(old.format('period'))}"
    quota, _, period = limit.partition(" ")
    return int(quota) // int(period) if quota.isdecimal() else _MOST_THREADS


def _read(path: str) -> str:
    try:
        return Path(path).read_text().strip()
    except OSError:
        return ""
