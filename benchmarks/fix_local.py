"""`redraft fix` with the embedded model on HumanEvalFix: each bug is a project, and its full tests are held out.

python benchmarks/fix_local.py            runs what is left of the sample; a stopped run goes on
python benchmarks/fix_local.py --table    prints the figures so far
"""

import argparse
import asyncio
import contextlib
import json
import os
import random
import textwrap

from public_data import OUT, rows

from redraft import Loop, Model, Project, aevaluate, checks
from redraft.projects.snapshot import Snapshot

FOLDER = OUT / "fix_local"
RESULTS = FOLDER / "results.jsonl"
MODEL_ATTEMPTS = 2


async def passes(code, tests):
    return (await aevaluate(code, [checks.asserts(tests, timeout=60)])).passed


async def sample(size):
    """A bug that the example tests do not show gives `fix` nothing to do, so it is passed over."""
    tasks, chosen = rows("humanevalfix/tasks.jsonl"), []
    random.Random(0).shuffle(tasks)
    for seen, task in enumerate(tasks, 1):
        buggy, right = (task["prompt"] + task[name] for name in ("buggy_solution", "canonical_solution"))
        with contextlib.suppress(ValueError):  # Six tasks have no example test, and one has a broken one.
            if await passes(right, task["example_test"]) and not await passes(buggy, task["example_test"]):
                chosen.append(task)
        if len(chosen) == size:
            print(f"{size} of the first {seen} tasks have example tests that show the bug.", flush=True)
            break
    return chosen


def lay_out(task):
    root = FOLDER / task["task_id"].replace("/", "-")
    root.mkdir(parents=True, exist_ok=True)
    (root / "solution.py").write_text(task["prompt"].lstrip("\n") + task["buggy_solution"], encoding="utf-8")
    tests = (
        f"from solution import *\n\n\ndef test_examples():\n{textwrap.indent(task['example_test'].strip(), '    ')}\n"
    )
    (root / "test_solution.py").write_text(tests, encoding="utf-8")
    return root


async def fix(task, model, turn):
    async with turn:
        root = lay_out(task)
        check = checks.pytest(root / "test_solution.py")
        loop = Loop(model, [check], max_attempts=1 + MODEL_ATTEMPTS, journal=FOLDER / "journal.db")
        result = await loop.arun("", project=Project(root), run_id=root.name)
        row = {"task": task["task_id"], "status": result.status}
        for name, attempt, usage in [
            ("first attempt", result.attempts[1], result.attempts[1].usage),
            ("result", result.best, result.usage),
        ]:
            changed = Snapshot(root).changes(attempt.draft).get("solution.py") if attempt.finish == "whole" else None
            right = bool(changed) and await passes(changed.decode(), task["test"])
            row[name] = {
                "solved": right,
                "false passes": attempt.passed and not right,
                "unusable": attempt.finish != "whole",
                "calls": usage.calls,
                "tokens in": usage.input_tokens,
                "tokens out": usage.output_tokens,
            }
        with RESULTS.open("a") as file:
            print(json.dumps(row), file=file)
        print(json.dumps(row), flush=True)


def finished():
    return [json.loads(line) for line in RESULTS.read_text().splitlines()] if RESULTS.exists() else []


def table():
    done, names = finished(), ("solved", "false passes", "unusable", "calls", "tokens in", "tokens out")
    print(f"| {len(done)} tasks | {' | '.join(names)} |\n|{'---|' * (len(names) + 1)}")
    for part in ("first attempt", "result"):
        print(f"| {part} | {' | '.join(f'{sum(row[part][name] for row in done):,}' for name in names)} |")


async def run(size, name):
    done = {row["task"] for row in finished()}
    model = Model(name, seed=0, max_tokens=700, timeout=3600)
    turn = asyncio.Semaphore(int(os.environ.get("REDRAFT_LOCAL_SLOTS", "1")))
    left = [task for task in await sample(size) if task["task_id"] not in done]
    for outcome in await asyncio.gather(*(fix(task, model, turn) for task in left), return_exceptions=True):
        if outcome:
            print(f"A task has no result: {outcome!r}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tasks", type=int, default=30)
    parser.add_argument("--model", default="local:3B")
    parser.add_argument("--table", action="store_true")
    given = parser.parse_args()
    if not given.table:
        asyncio.run(run(given.tasks, given.model))
    table()
