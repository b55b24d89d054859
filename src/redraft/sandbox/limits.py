"""How much a run may use."""

from dataclasses import dataclass

KEPT_OUTPUT_BYTES = 2**20


@dataclass(frozen=True)
class Limits:
    memory: int = 2 * 2**30
    processes: int = 256
    """Threads count too."""
    file: int = 256 * 2**20
    disk: int = 2**30
    output: int = 16 * 2**20


PROJECT_LIMITS = Limits(memory=8 * 2**30, processes=4096, file=4 * 2**30, disk=16 * 2**30)
"""Compilers and test runners start a worker for each core, and write much."""
