"""`redraft batch` on 50,000 rows, as ratios to 5,000: one call for each row, to a scripted server. Unix only.

Then the same command again, with a row inserted at the top, which moves every stored run and must cost one call.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from peers.job import IN_FLIGHT, MODEL
from peers.server import Server, serving

OUT = Path(__file__).parent / "out"
SIZES = (5_000, 50_000)
_MAXRSS_UNITS_IN_A_MIB = 2**20 if sys.platform == "darwin" else 2**10


class Cost(NamedTuple):
    wall: float
    cpu: float
    memory: float


def write_rows(path: Path, numbers: range) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["body"])
        writer.writerows([f"Ticket {number} says something. " * 8] for number in numbers)


def run_batch(server: Server, folder: Path) -> Cost:
    command = [sys.executable, "-m", "redraft", "batch", "rows.csv", "--task", "Answer: {body}", "--out", "out.jsonl"]
    command += ["--model", f"openai:{MODEL}", "--base-url", server.url, "--contains", "payments"]
    command += ["--concurrency", str(IN_FLIGHT), "--quiet"]
    environment = os.environ | {"REDRAFT_HOME": str(folder), "OPENAI_API_KEY": "scripted", "no_proxy": "127.0.0.1"}
    began = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The batch failed.")
    return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / _MAXRSS_UNITS_IN_A_MIB)


def measure(server: Server, folder: Path, numbers: range, new_rows: int) -> Cost:
    write_rows(folder / "rows.csv", numbers)
    cost = run_batch(server, folder)
    with (folder / "out.jsonl").open() as lines:
        statuses = Counter(json.loads(line)["status"] for line in lines)
    calls = server.reset()["calls"]
    if statuses != {"passed": len(numbers)} or calls != new_rows:
        sys.exit(f"{len(numbers)} rows took {calls} calls, and ended as {dict(statuses)}.")
    return cost


def measure_twice(server: Server, count: int) -> tuple[Cost, Cost]:
    with tempfile.TemporaryDirectory(dir=OUT) as name:
        return measure(server, Path(name), range(count), count), measure(server, Path(name), range(-1, count), 1)


def main() -> None:
    OUT.mkdir(exist_ok=True)
    with serving() as server:
        small, large = [measure_twice(server, count) for count in SIZES]
    print("| Run | Rows | Wall time | CPU time | Peak memory |\n|---|---|---|---|---|")
    for run, *costs in zip(("First", "Again"), small, large, strict=True):
        for count, cost in zip(SIZES, costs, strict=True):
            print(f"| {run} | {count:,} | {cost.wall:.1f} s | {cost.cpu:.1f} s | {cost.memory:.0f} MiB |")
        ratios = Cost(*(more / less for less, more in zip(*costs, strict=True)))
        print(f"| {run} | Ratio | {ratios.wall:.1f} | {ratios.cpu:.1f} | {ratios.memory:.2f} |")
    print("| | Target | at most 11 | at most 11 | at most 1.3 |")


if __name__ == "__main__":
    main()
