"""Runs in a library's own environment. Each line of input orders some tasks, and gets their CPU and wall time."""

import asyncio
import importlib
import json
import os
import sys
import time

from .job import REVISION, TASK


async def in_flight(arun, tasks: int, at_once: int) -> list[str]:
    async def one_lane():
        return [await arun(TASK) for _ in range(tasks // at_once)]

    return [output for lane in await asyncio.gather(*(one_lane() for _ in range(at_once))) for output in lane]


def main(module: str, style: str) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Whatever a library prints stays out of the answers.
    library = importlib.import_module(f".{module}", __package__)
    with asyncio.Runner() as runner:
        for line in sys.stdin:
            tasks, at_once = json.loads(line)
            cpu, wall = time.process_time(), time.perf_counter()
            if style == "sync":
                outputs = [library.run(TASK) for _ in range(tasks)]
            else:
                outputs = runner.run(in_flight(library.arun, tasks, at_once))
            spent = [time.process_time() - cpu, time.perf_counter() - wall]
            if outputs != [REVISION] * tasks:
                sys.exit(f"{module} ({style}) did not end on the revision: {set(outputs)!r:.300}")
            print(json.dumps(spent), file=answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
