"""Replays 820 recorded GPT repair runs through the real loop and sandbox. Exits 1 if a target is missed.

REDRAFT_DATA=FOLDER python benchmarks/replay_repairs.py

The runs are the logs of Zhong, Wang and Shang 2024 (FloridSleeves/LLMDebugger, Apache-2.0).
Each disagreement is written to benchmarks/out/replay_repairs.jsonl.
"""

import json
import sys

from public_data import OUT, rows

from redraft import Loop, evaluate
from redraft.checks.code.asserts import asserts

TIMEOUT = 4  # The limit under which the data's `correct` labels were made.
AGREEMENT_TARGET, RIGHT_TARGET = 0.99, 761


def replay(run):
    """The round that the loop returned, and an attempt for every round, even those that it never asked for."""
    drafts = [recorded["draft"] for recorded in run["rounds"]]
    check = asserts(run["visible_tests"], timeout=TIMEOUT)
    replies = iter(drafts)
    result = Loop(lambda prompt: next(replies), [check], max_attempts=len(drafts)).run(run["prompt"])
    attempts = [*result.attempts, *(evaluate(draft, [check]) for draft in drafts[len(result.attempts) :])]
    return run["rounds"][result.attempts.index(result.best)], attempts


def disagreements(run, attempts):
    for number, (recorded, attempt) in enumerate(zip(run["rounds"], attempts, strict=True)):
        if attempt.error or attempt.passed == bool(recorded["failed_visible"]):
            ours = attempt.error or list(attempt.problems)
            where = {"run": run["run"], "task_id": run["task_id"], "round": number}
            yield where | {"recorded": recorded["failed_visible"], "ours": ours, "right": recorded["correct"]}


def main():
    runs = rows("ldb_rounds/runs.jsonl.gz")
    right, differing = 0, []
    for run in runs:
        returned, attempts = replay(run)
        right += bool(returned and returned["correct"])
        differing += disagreements(run, attempts)
    OUT.mkdir(exist_ok=True)
    (OUT / "replay_repairs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in differing))
    drafts = sum(len(run["rounds"]) for run in runs)
    agreement = 1 - len(differing) / drafts
    first, last = (sum(run["rounds"][end]["correct"] for run in runs) for end in (0, -1))
    print(f"Verdicts agree on {drafts - len(differing)} of {drafts} drafts: {agreement:.2%} (target 99%).")
    failing = sum(bool(recorded["failed_visible"]) for run in runs for recorded in run["rounds"])
    print(f"{failing} of those drafts were recorded as failing.")
    print(f"The returned draft is right in {right} of {len(runs)} runs (target {RIGHT_TARGET}).")
    print(f"The first draft is right in {first}, the last in {last}.")
    return agreement >= AGREEMENT_TARGET and right >= RIGHT_TARGET


if __name__ == "__main__":
    sys.exit(not main())
